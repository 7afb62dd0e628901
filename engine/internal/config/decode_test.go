package config

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type inlined struct {
	Place
	Mode string `yaml:"mode" enum:"fast,safe" default:"safe"`
}

type part struct {
	Name string `yaml:"name" short:"true" required:"true" doc:"Its name."`
	Size int    `yaml:"size" min:"1" default:"3"`
}

type whole struct {
	inlined
	On    bool      `yaml:"on" default:"true"`
	Wait  Duration  `yaml:"wait"`
	Main  *part     `yaml:"main"`
	Parts []part    `yaml:"parts"`
	Named Map[part] `yaml:"named"`
}

func decoded(text string) (whole, Problems) {
	var settings whole
	var problems Problems
	Decode(Parse("f", text, &problems), &settings, &problems)
	return settings, problems.Sorted()
}

func TestDefaultsAndShortForms(t *testing.T) {
	t.Parallel()
	settings, problems := decoded("parts: a\nnamed: {z: b, y: {name: c, size: 9}}")
	require.Empty(t, problems)
	require.Equal(t, "safe", settings.Mode)
	require.True(t, settings.On)
	require.Nil(t, settings.Main)
	require.Equal(t, []part{{"a", 3}}, settings.Parts)
	require.Equal(t, Map[part]{{"z", Pos{"f", 2, 9}, part{"b", 3}}, {"y", Pos{"f", 2, 15}, part{"c", 9}}}, settings.Named)
	require.True(t, settings.Has("named"))
	require.False(t, settings.Has("mode"))
	require.Equal(t, []Pos{{"f", 2, 1}, {"f", 1, 1}}, []Pos{settings.At("named"), settings.At("mode")})
}

func TestDurations(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]time.Duration{"90s": 90 * time.Second, "1h30m": 90 * time.Minute, "30d": 720 * time.Hour, "off": 0, "none": 0, "0": 0} {
		settings, problems := decoded("wait: " + text)
		require.Empty(t, problems)
		require.Equal(t, Duration(want), settings.Wait, text)
	}
	for _, text := range []string{"5", "-1s", "1.5d", "999999d", "5 min", "[1s]"} {
		_, problems := decoded("wait: " + text)
		require.Len(t, problems, 1, text)
	}
}

func TestEachMistakeIsOneProblem(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"mdoe: fast":                      `f:1:1: unknown setting "mdoe"; did you mean "mode"?`,
		"Mode: fast":                      `f:1:1: unknown setting "Mode"; did you mean "mode"?`,
		"colour: red":                     `f:1:1: unknown setting "colour"; choose from mode, on, wait, main, parts, named`,
		"mode: fsat":                      `f:1:7: mode cannot be "fsat"; did you mean "fast"?`,
		"mode: [fast]":                    "f:1:7: mode must be a single value, and is a list",
		"on: yes":                         `f:1:5: on must be true or false, and is "yes"`,
		"main: {size: 1}":                 `f:1:8: "name" is missing here. Its name.`,
		"main: {name: }":                  `f:1:8: "name" is missing here. Its name.`,
		"main: {nmae: a}":                 `f:1:8: unknown setting "nmae"; did you mean "name"?`,
		"main: {name: ż, size: 0}":        "f:1:23: size must be at least 1",
		"parts:\n- name: a\n  size: 1.5":  `f:3:9: size must be a whole number, and is "1.5"`,
		"named: a":                        "f:1:8: this must be a mapping, as in {name: value}, and is a single value",
		"parts: [&p {name: a, x: 1}, *p]": `f:1:22: unknown setting "x"; choose from name, size`,
	} {
		if _, problems := decoded(text); assert.Len(t, problems, 1, text) {
			assert.Equal(t, want, problems[0].String())
		}
	}
}

package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

// parsed returns a text as JSON, or else its first problem.
func parsed(text string) string {
	var problems Problems
	if root := Parse("f", text, &problems); len(problems) == 0 {
		return string(root.AppendJSON(nil))
	}
	return problems.Sorted()[0].String()
}

func TestValuesKeepTheirText(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"":                                      "null",
		"# only a comment":                      "null",
		"a: 123456789012345678.1234567890":      `{"a":123456789012345678.1234567890}`,
		"[007, 0x1F, 1_000, 1e3, .5, '5']":      `["007","0x1F","1_000",1e3,".5","5"]`,
		"[no, NO, on, True, 'true', ~]":         `["no","NO","on",true,"true",null]`,
		"[2020-01-01, 12:30, !!str 5]":          `["2020-01-01","12:30","5"]`,
		"{1: a, true: b, 'c d': e}":             `{"1":"a","true":"b","c d":"e"}`,
		"a: |\n  x\n   y # z\nb: >\n  p\n  q\n": `{"a":"x\n y # z\n","b":"p q\n"}`,
		`a: "tab\there \u017c"`:                 `{"a":"tab\there ż"}`,
		"a: postgres://u:p@h/d?x=1#y":           `{"a":"postgres://u:p@h/d?x=1#y"}`,
		"%YAML 1.2\n---\na: 1\n...\n":           `{"a":1}`,
		"---\na: 1\n---\n":                      `{"a":1}`,
		"a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}": `{"a":{"p":1,"q":2},"b":{"q":3,"p":1}}`,
		"a: &x [1]\nb: *x":                      `{"a":[1],"b":[1]}`,
		"a:\nb: 1":                              `{"a":null,"b":1}`,
		"? a\n: 1":                              `{"a":1}`,
		"a:\t1\t# why\nb: x\t":                  `{"a":1,"b":"x"}`,
	} {
		assert.Equal(t, want, parsed(text), text)
	}
}

func TestWhatIsNotYAMLNamesItsPlace(t *testing.T) {
	t.Parallel()
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	for text, want := range map[string]string{
		"a: 1\nb: [1, 2":             `^f:2:4: not valid YAML`,
		"a: 1\n b: 2":                `^f:1:4: not valid YAML`,
		"a:\n\tb: 1":                 `^f:2:1: .*tab`,
		"a:\n\u00a0\u00a0b: 1":       `^f:2:1: .*no-break space`,
		"a: 1\na: 2":                 `^f:2:1: .*"a"`,
		"a: 1\n---\nb: 2":            `^f:3:\d+: a second YAML document`,
		"a: *nowhere":                `^f:1:4: this alias has no anchor`,
		"a: &x [*x]":                 `^f:1:8: this alias has no anchor`,
		"a: !secret x":               `^f:1:4: YAML tags are not read`,
		"a: {<<: 1}":                 `^f:1:5: << takes a mapping`,
		"a: {b: ${HOME}}":            `^f:1:\d+: .*in quotes`,
		`a: "C:\data"`:               `^f:1:\d+: .*single quotes`,
		"a: select x: y":             `^f:1:4: .*in quotes`,
		"```yaml\na: 1\n```":         `^f:1:1: .*Markdown fence`,
		"a: 1\nb:\u00a0\n  c: 1":     `^f:2:1: .*no-break space`,
		"a:\u00a0 b # c\nd: 1":       `^f:2:1: .*no-break space`,
		"a: @cursor":                 `^f:1:4: .*in quotes`,
		"a: 'hunter2\nb: 1":          `^f:1:4: not valid YAML`,
		strings.Repeat("[", 50_000):  `^f:1:101: values nest deeper than 100`,
		strings.Repeat("- ", 50_000): `^f:1:201: values nest deeper than 100`,
		bomb:                         `^f:6:\d+: .*past 200000 values`,
	} {
		got := parsed(text)
		assert.Regexp(t, want, got, "%.40s", text)
		assert.NotContains(t, got, "hunter2")
	}
}

func TestVariablesAreExpandedAfterParsing(t *testing.T) {
	t.Setenv("SET", "a: [b] # ${SET}")
	t.Setenv("EMPTY", "")
	for text, want := range map[string]string{
		"a: ${SET}":                    `{"a":"a: [b] # ${SET}"}`,
		"a: x${EMPTY}y":                `{"a":"xy"}`,
		"a: ${EMPTY:-d}${NEVER_SET:-}": `{"a":"d"}`,
		"a: ${NEVER_SET:-8}":           `{"a":8}`,
		"a: $${SET}$$ $SET $1":         `{"a":"$${SET}$$ $SET $1"}`,
		"${SET}: 1 # ${NEVER_SET}":     `{"${SET}":1}`,
		"a: 1\nb: x${NEVER_SET}":       "f:2:4: the environment variable NEVER_SET is not set; set it, or write ${NEVER_SET:-default}",
	} {
		assert.Equal(t, want, parsed(text), text)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	t.Parallel()
	read := func(content string) (string, error) {
		path := filepath.Join(t.TempDir(), "f")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return ReadText(path)
	}
	const text = "a: żółw\nb: 1\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	for _, saved := range []string{text, "\uFEFF" + text, strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r"), wide} {
		got, err := read(saved)
		require.NoError(t, err)
		require.Equal(t, text, got)
	}
	for saved, want := range map[string]string{"a: \xbf\xf3": "not UTF-8", wide[2:]: "not UTF-8", strings.Repeat("#", MaxFileBytes+1): "larger than 1 MiB"} {
		_, err := read(saved)
		require.ErrorContains(t, err, want)
	}
}

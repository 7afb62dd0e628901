package engine_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine"
)

// requireCheap fails if work allocates more than that in all, which bounds both its memory and its time.
func requireCheap(t *testing.T, megabytes uint64, work func()) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	require.Less(t, (after.TotalAlloc-before.TotalAlloc)>>20, megabytes)
}

func numbered(format string, count int) string {
	var text strings.Builder
	for n := range count {
		fmt.Fprintf(&text, format, n, n+1)
	}
	return text.String()
}

func TestProjectFilesPastALimitAreRefusedCheaply(t *testing.T) {
	withTemplate := func(properties string) string {
		return "operators: {in: {input_data: {template: '{" + properties + "\"z\": 1}'}}, out: {from: in, output_none: {}}}"
	}
	for _, c := range []struct{ name, text, message string }{
		{"size", strings.Repeat("# a comment\n", 200_000), "larger than 1 MiB"},
		{"brackets", "a: " + strings.Repeat("[", 100_000), "deeper than 100"},
		{"dashes", strings.Repeat("- ", 100_000), "deeper than 100"},
		{"aliases", "a0: &a0 x\n" + numbered("a%[2]d: &a%[2]d [*a%[1]d, *a%[1]d]\n", 60), "past 200000 values"},
		{"aliases of a long text", "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 10_000) + "]", "past 200000 values"},
		{"keys", numbered("k%[2]d: 1\n", 40_000), "more than 10000 keys"},
		{"a long key", strings.Repeat("k", 100_000) + ": [" + strings.Repeat("1,", 20_000) + "]", "too long"},
		{"columns", withTemplate(numbered(`"%[2]d": 1, `, 50_000)), "more than 4096 properties"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := offlineWorkspace(t)
			w.Write("projects/p.yaml", c.text)
			requireCheap(t, 100, func() {
				_, err := engine.Load(w.Dir)
				require.Error(t, err)
				require.Contains(t, err.Error()[:min(500, len(err.Error()))], c.message)
			})
		})
	}
}

func TestPayloadsPastALimitAreRefusedCheaply(t *testing.T) {
	for _, c := range []struct{ name, payload, message string }{
		{"size", `{"text": "` + strings.Repeat("x", engine.MaxPayloadBytes) + `"}`, "larger than 64 MB"},
		{"nesting", strings.Repeat("[", 1_000_000), "deeper than 100 levels"},
		{"digits", `{"list": [1e999999999]}`, "is not a number"},
		{"rows", `{"list": [` + strings.Repeat("1,", 5_000_000) + `1]}`, "expands to more than 5000000 rows"},
		{"repeated bytes", `{"text": "` + strings.Repeat("x", 1<<20) + `", "list": [` + strings.Repeat("1,", 3000) + `1]}`, "or 2 GB"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := offlineWorkspace(t)
			w.Request.Jobs = []engine.Job{{Payload: []byte(c.payload)}}
			requireCheap(t, 100, func() {
				err := w.Fails(c.message, "in: {input_data: {parameter: $, template: {text: x, list: [1]}}}", "out: {from: in, output_none: {}}")
				require.Equal(t, engine.BadPayload, engine.Classify(err))
			})
		})
	}
}

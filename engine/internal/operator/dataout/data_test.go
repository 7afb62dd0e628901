package dataout_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine"
)

func run(t *testing.T, payload string) (engine.Result, error) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "projects"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "millrace.yaml"), []byte("connections: {}\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "projects", "p.yaml"), []byte(`
operators:
  in: {input_data: {template: {id: x, n: [1]}}}
  flat: {from: in, output_data: }
  nested: {from: flat, output_data: {shape: {id: id, all: [n]}}}
  rest: {from: nested, output_none: }
`), 0o600))
	workspace, err := engine.Load(dir)
	require.NoError(t, err)
	defer workspace.Close()
	return workspace.Run(t.Context(), engine.Request{Project: "p", Jobs: []engine.Job{{Payload: []byte(payload)}}})
}

func TestDataKeepsEveryDigitAndPassesRowsOn(t *testing.T) {
	result, err := run(t, `{"in": [{"id": "a", "n": [50755254975729665, 0.10]}, {"id": "b"}]}`)
	require.NoError(t, err)
	require.Equal(t, `[{"id":"a","n":50755254975729665},{"id":"a","n":0.10},{"id":"b","n":null}]`, string(result.Data["flat"]))
	require.Equal(t, `[{"id":"a","all":[50755254975729665,0.10]},{"id":"b","all":[]}]`, string(result.Data["nested"]))
	require.EqualValues(t, 3, result.Operators["rest"].In)

	result, err = run(t, `{"in": []}`)
	require.NoError(t, err)
	require.Equal(t, "[]", string(result.Data["nested"]))
}

func TestTooMuchDataIsRefused(t *testing.T) {
	_, err := run(t, `{"in": {"id": "`+strings.Repeat("x", 1<<20)+`", "n": [`+strings.Repeat("1,", 64)+`1]}}`)
	require.ErrorContains(t, err, "flat: the data is larger than 64 MB")
}

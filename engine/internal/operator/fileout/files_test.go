package fileout_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/internal/testkit/projecttest"
	"github.com/millrace/millrace/internal/testkit/testdb"
)

func contents(w *projecttest.Workspace) map[string]string {
	all := map[string]string{}
	for _, name := range w.Files() {
		if !strings.HasSuffix(name, ".millrace.lock") {
			all[name] = w.Read(name)
		}
	}
	return all
}

func TestIfExists(t *testing.T) {
	t.Parallel()
	url := testdb.Postgres(t)
	for mode, want := range map[string]map[string]string{
		"overwrite":  {"o/a.csv": "n\n3\n"},
		"fail":       {"o/a.csv": "n\n1\n"},
		"append":     {"o/a.csv": "n\n1\n2\n3\n"},
		"number_new": {"o/a.csv": "n\n1\n", "o/a.1.csv": "n\n2\n", "o/a.2.csv": "n\n3\n"},
		"number_old": {"o/a.csv": "n\n3\n", "o/a.1.csv": "n\n1\n", "o/a.2.csv": "n\n2\n"},
		"append, append_separator: '#\\n', end_of_file: 'END', bom: true": {"o/a.csv": "\uFEFFn\n1\n#\n2\n#\n3\nEND"},
	} {
		w := projecttest.New(t, "db="+url)
		for n := 1; n <= 3; n++ {
			if _, err := w.Try(query(fmt.Sprintf("SELECT %d n", n)), output("path: o/a.csv, if_exists: "+mode)); mode == "fail" && n > 1 {
				require.ErrorContains(t, err, "o/a.csv: the file exists")
			} else {
				require.NoError(t, err)
			}
		}
		require.Equal(t, want, contents(w), mode)
	}
}

func TestNumbersKeepRising(t *testing.T) {
	t.Parallel()
	w, _ := projecttest.OnPostgres(t)
	for _, name := range []string{"a.csv.gz", "a.9.csv.gz", "b", "b.4"} {
		w.Write(name, "old")
	}
	w.Run(query("SELECT 1 n"), output("path: a.csv.gz, if_exists: number_new"), "b: {from: in, output_file: {path: b, format: csv, if_exists: number_new}}")
	require.Equal(t, []string{"a.10.csv.gz", "a.9.csv.gz", "a.csv.gz", "b", "b.4", "b.5"}, w.Files())
}

func TestCompressedAndBinaryFilesCanBeAppendedTo(t *testing.T) {
	t.Parallel()
	w, _ := projecttest.OnPostgres(t)
	for _, path := range []string{"a.csv.GZ", "a.csv.zip", "a.bin.gz"} {
		w.Run(query("SELECT 1 n"), output("if_exists: append, path: "+path))
		w.Run(query("SELECT 2 n"), output("if_exists: append, path: "+path))
	}
	require.Equal(t, "n\n1\n2\n", w.Command("gzip", "-dc", "a.csv.GZ"))
	require.Equal(t, "\x00\x00\x00\x00", w.Read("a.csv.GZ")[4:8], "the header has no date")
	require.Equal(t, "n\n1\n2\n", w.Command("unzip", "-p", "a.csv.zip", "a.csv"))
	require.JSONEq(t, `[{"n":1},{"n":2}]`, string(w.Run("in: {input_file: a.bin.gz}", "out: {from: in, output_data: {}}").Data["out"]))
}

func TestAFailedAppendLeavesTheOldContent(t *testing.T) {
	t.Parallel()
	w, _ := projecttest.OnPostgres(t)
	const old = "\uFEFFn\r\n1"
	w.Write("a.csv", old)
	w.Fails("division by zero", query("SELECT 1 / (20000 - g) n FROM generate_series(1, 20000) g"), output("path: a.csv, if_exists: append"))
	w.Fails("does not begin with the header", query("SELECT 1 n, 2 m"), output("path: a.csv, if_exists: append"))
	require.Equal(t, map[string]string{"a.csv": old}, contents(w))

	w.Run(query("SELECT generate_series(2, 30000) n"), output("path: a.csv, if_exists: append"))
	w.Run(query("SELECT 0 n"), output("path: a.csv, if_exists: append"))
	require.True(t, strings.HasPrefix(w.Read("a.csv"), old+"\n2\n3\n") && strings.HasSuffix(w.Read("a.csv"), "\n30000\n0\n"))
	require.Equal(t, 30002, strings.Count(w.Read("a.csv"), "\n"))
	info, err := os.Stat(w.Path("a.csv"))
	require.NoError(t, err)
	require.EqualValues(t, 0o600, info.Mode().Perm(), "a private file stays private")
}

func TestRunsAtOnceLoseNothing(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"append", "number_new", "number_old"} {
		w := projecttest.New(t)
		w.Write("projects/p.yaml", "run: {concurrency: 8}\noperators:\n  in: {input_data: {template: {n: 1}}}\n  "+output("path: a.jsonl, if_exists: "+mode))
		workspace, err := engine.Load(w.Dir)
		require.NoError(t, err)
		var group sync.WaitGroup
		var want []string
		errs := make([]error, 8)
		for n := range errs {
			want = append(want, fmt.Sprintf(`{"n":%d}`, n))
			job := engine.Job{Payload: fmt.Appendf(nil, `{"in": {"n": %d}}`, n)}
			group.Go(func() { _, errs[n] = workspace.Run(t.Context(), engine.Request{Project: "p", Jobs: []engine.Job{job}}) })
		}
		group.Wait()
		require.Equal(t, make([]error, 8), errs)
		var lines []string
		for _, content := range contents(w) {
			lines = append(lines, strings.Fields(content)...)
		}
		require.ElementsMatch(t, want, lines, mode)
	}
}

func TestAFileForEachPath(t *testing.T) {
	t.Parallel()
	w, _ := projecttest.OnPostgres(t)
	w.Header, w.Request.RunID = "parameters: {region: {default: PL}}", 42
	w.Run(query("SELECT g n, (g % 2)::char(3) odd FROM generate_series(1, 5) g"),
		output("path: '{region}/{odd}/{{{run.id}}}.csv', columns: {n: n}, always_create: ['{region}/1/{{{run.id}}}.csv', other.csv]"))
	require.Equal(t, map[string]string{"PL/0/{42}.csv": "n\n2\n4\n", "PL/1/{42}.csv": "n\n1\n3\n5\n", "other.csv": "n\n"}, contents(w))

	w.Run(query("SELECT 1 n"), output("path: 'at/{run.date}_{run.time}.csv'"))
	require.Regexp(t, `at/\d{4}-\d\d-\d\d_\d{6}\.csv`, strings.Join(w.Files(), " "))
}

func TestAValueCannotLeaveItsFolder(t *testing.T) {
	t.Parallel()
	w, _ := projecttest.OnPostgres(t)
	for _, value := range []string{"'..'", "'.'", "'../x'", `'..\x'`, "'/x'", "''", "NULL", `E'a\nb'`} {
		w.Fails("cannot be part of a path", query("SELECT unnest(ARRAY['fine', "+value+"]) v"), output("path: 'a/b/{v}/c.csv'"))
	}
	w.Header = "parameters: {p: {default: ..}}"
	w.Fails("could lead to another folder", query("SELECT 1 n"), output("path: 'a/{p}/c.csv'"))
	require.Empty(t, w.Files())

	require.NoError(t, os.Symlink("elsewhere", w.Path("link.csv")))
	w.Fails("must name a plain file", query("SELECT 1 n"), output("path: link.csv"))
}

func TestNoRowsAndDryRunsWriteNothing(t *testing.T) {
	t.Parallel()
	w, _ := projecttest.OnPostgres(t)
	w.Run(query("SELECT 1 n WHERE false"), output("path: a/b.csv"))
	w.Request.DryRun = true
	require.EqualValues(t, 1, w.Run(query("SELECT 1 n"), output("path: a/b.csv")).Inserted)
	require.Empty(t, w.Files())
	require.NoDirExists(t, w.Path("a"))
}

func TestRowsAreFlaggedOnlyOnceTheirFileIsThere(t *testing.T) {
	t.Parallel()
	w, url := projecttest.OnPostgres(t)
	testdb.Exec(t, url, "CREATE TABLE t (id int PRIMARY KEY, done bool DEFAULT false); INSERT INTO t VALUES (1)")
	project := func(settings string) []string {
		return []string{query("SELECT id FROM t WHERE NOT done"),
			"out: {from: in, output_file: {path: a.csv" + settings + "}, setup_input: [{input: in, table: t, match: {id: id}, set: {done: true}}]}"}
	}
	w.Write("a.csv", "other\n")
	w.Fails("cannot append", project(", if_exists: append")...)
	require.Equal(t, []string{"f"}, testdb.Rows(t, url, "SELECT done FROM t"))

	require.EqualValues(t, 1, w.Run(project("")...).Flagged)
	require.Zero(t, w.Run(project("")...).Read)
	testdb.Exec(t, url, "INSERT INTO t VALUES (2)")
	w.Run(project("")...)
	require.Equal(t, map[string]string{"a.csv": "other\n", "a.1.csv": "id\n1\n", "a.2.csv": "id\n2\n"}, contents(w), "an incremental project overwrites nothing")
}

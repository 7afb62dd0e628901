package advice_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/internal/testdb"
)

func copying(query, table string) string {
	return `operators: {read: {input_sql: {connection: db, query: "` + query + `"}}, write: {from: read, output_sql: {connection: db, source_id: s, table: ` + table + `}}}`
}

func TestFindings(t *testing.T) {
	t.Parallel()
	r := newRig(t, testdb.Postgres(t), `CREATE TABLE a (id int, name varchar(20), price numeric(9, 3), at date); CREATE TABLE millrace_state (x int);
		CREATE TABLE b (id int PRIMARY KEY, name varchar(10), price numeric(9, 2), small numeric(4, 3), n int, needed int NOT NULL)`)
	for want, project := range map[string]string{
		`problem: read: the query failed: column "nme" does not exist`:                copying("SELECT nme FROM a", "b"),
		`problem: write: b: nme: table public.b has no column "nme"; did you mean`:    copying("SELECT * FROM a", "{name: b, columns: {nme: name}}"),
		"problem: write: public.b.n is integer, and no date of bus column at":         copying("SELECT * FROM a", "{name: b, columns: {n: at}}"),
		"problem: write: public.b.needed is required and gets no value":               copying("SELECT * FROM a", "b"),
		"warning: write: public.b.name holds a length of 10, and bus column name up":  copying("SELECT * FROM a", "b"),
		"warning: write: public.b.price is numeric(9,2), so the 3 fractional digits":  copying("SELECT * FROM a", "b"),
		"warning: write: public.b.small is numeric(4,3), and bus column price has up": copying("SELECT * FROM a", "{name: b, columns: {small: price}}"),
		"warning: public.b has no index on name":                                      copying("SELECT * FROM a", "{name: b, key: name, on_existing: skip}"),
		"problem: there is no table c; mend its name":                                 copying("SELECT * FROM a", "c"),
		"millrace_state exists, but is not laid out":                                  copying("SELECT * FROM a", "{name: b, truncate_on_first_run: true}"),
		"problem: there is no table d":                                                "parameters: {t: {values: [a, d]}}\n" + copying("SELECT * FROM a", "{name: {parameter: t}}"),
		"problem: setup_input: match (id) is not unique": `operators: {read: {input_sql: {connection: db, query: SELECT * FROM a}},
			none: {from: read, output_none: {}, setup_input: {input: read, table: a, match: {id: id}, delete: true}}}`,
		"unchecked: read: cannot read later.csv": "operators: {read: {input_file: later.csv}, none: {from: read, output_none: {}}}",
	} {
		found, _ := r.load(project, "db="+r.admin).check(engine.LevelProblem, engine.LevelWarning, engine.LevelUnchecked)
		require.Contains(t, found, want)
		r.workspace.Close()
	}
}

func TestCheckChangesNothing(t *testing.T) {
	t.Parallel()
	for _, database := range testdb.Engines() {
		t.Run(database.Name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, database.New(t), "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (stale int); INSERT INTO a VALUES (1); INSERT INTO b VALUES (2)")
			r.load(copying("SELECT id FROM a", `{name: b, create: recreate_on_first_run, key: id, columns: {id: id}, children: [
				{name: c, create: if_missing, key: id, parent: {b_id: id}, key_mode: standardization_or_identity, columns: {id: id}},
				{name: a, parent: {id: id}, key_mode: standardization}]}`), "db="+r.admin)
			r.requireSound()
			notes, _ := r.check(engine.LevelNote)
			require.Regexp(t, `create c, create ve_c, .*create millrace_receipts, create millrace_state`, notes)
			require.Contains(t, notes, "add two tracking columns to")
			r.holds("SELECT * FROM a, b", "1|2")
			r.exec("CREATE TABLE c (n int); CREATE TABLE ve_a (n int); CREATE TABLE millrace_receipts (n int)")
		})
	}
}

func TestMissingRightsComeWithTheirMend(t *testing.T) {
	t.Parallel()
	for name, create := range map[string]func(testing.TB) string{"postgres": testdb.Postgres, "mariadb": testdb.MariaDB, "mysql": testdb.MySQL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, create(t), "CREATE TABLE a (id int); CREATE TABLE b (id serial PRIMARY KEY, n int); INSERT INTO a VALUES (1)")
			account := r.account()
			user, _, _ := strings.Cut(account[strings.Index(account, "//")+2:], ":")
			r.exec("GRANT INSERT ON a TO "+user, "GRANT SELECT ON b TO "+user) // MySQL hides a table from those without any right to it
			r.load(copying("SELECT id FROM a", "{name: b, on_existing: update}"), "db="+account)
			for _, want := range []string{`(?s)read: .*denied.*may not SELECT \w+\.a.*may not create millrace_receipts`, `may not INSERT \w+\.b; UPDATE `} {
				found, mends := r.check(engine.LevelProblem)
				require.Regexp(t, want, found)
				require.NotContains(t, found, "hunter2")
				r.exec(mends...)
			}
			r.requireSound()
			require.EqualValues(t, 1, r.run(1).Inserted)
		})
	}
}

func TestNoAnswerIsNotAProblem(t *testing.T) {
	t.Parallel()
	r := newRig(t, testdb.Postgres(t), "CREATE TABLE b (id int)")
	r.load(copying("SELECT 1 AS id FROM pg_sleep(600)", "b"), "db="+r.admin)
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	findings := r.workspace.Check(ctx, r.project)
	require.NotEmpty(t, findings)
	for _, finding := range findings {
		require.Equal(t, engine.LevelUnchecked, finding.Level, finding.Message)
	}
}

func TestMailServerIsLoggedInTo(t *testing.T) {
	t.Parallel()
	const project = `operators: {read: {input_data: {template: {n: 1}}},
		mail: {from: read, output_mail: {connection: mail, from: a@example.com, to: b@example.com, subject: s, text: t}}}`
	r, server := &rig{T: t}, testdb.Mailpit(t).URL
	r.load(project, "mail="+server).requireSound()
	found, _ := r.load(project, "mail="+strings.Replace(server, "smtp:", "smtps:", 1)).check(engine.LevelProblem, engine.LevelUnchecked)
	require.Contains(t, found, "mail: ", "this server has no TLS")
}

package run_test

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/conn"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/postgres"
	"github.com/millrace/millrace/engine/internal/run"
	"github.com/millrace/millrace/engine/internal/run/flagging"
	"github.com/millrace/millrace/internal/testkit/projecttest"
	"github.com/millrace/millrace/internal/testkit/testdb"
)

// whileBlocked does something once a run waits for a lock, as the query blocked finds it. It returns when both are over.
func (p *pair) whileBlocked(blocked string, act func(), operators ...string) (result engine.Result, err error) {
	over := make(chan struct{})
	go func() {
		defer close(over)
		result, err = p.Try(operators...)
	}()
	defer func() { <-over }()
	require.Eventually(p.t, func() bool { return len(testdb.Rows(p.t, p.source, blocked)) > 0 }, 20*time.Second, 5*time.Millisecond)
	act()
	<-over
	return result, err
}

const blockedInPostgres = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"

func (p *pair) committing(tx *sql.Tx) func() { return func() { require.NoError(p.t, tx.Commit()) } }

func reading(name, query string) string {
	return name + ": {input_sql: {connection: source, query: '" + query + "'}}"
}

const (
	parts = `CREATE TABLE parts (n int, body varchar(20)) PARTITION BY RANGE (n);
		CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (10); INSERT INTO parts SELECT n, body FROM items;
		CREATE TABLE spare (LIKE items); CREATE VIEW shown AS SELECT n, body FROM items;
		CREATE FUNCTION listed() RETURNS SETOF items STABLE LANGUAGE plpgsql AS 'BEGIN RETURN QUERY SELECT * FROM items; END'`
	rewrite = "ALTER TABLE items ALTER revision TYPE bigint"
	refill  = "INSERT INTO spare SELECT * FROM items"
	copyIn  = "out: {from: in, output_sql: {" + intoCopies + "}}"
)

func TestDDLThatARunWaitsForHidesNoRow(t *testing.T) {
	for name, c := range map[string]struct {
		from string
		ddl  []string
	}{
		"rewrite":           {"items", []string{rewrite}},
		"truncate and fill": {"items", []string{refill, "TRUNCATE items", "INSERT INTO items SELECT * FROM spare"}},
		"swap by rename":    {"items", []string{refill, "ALTER TABLE items RENAME TO old", "ALTER TABLE spare RENAME TO items"}},
		"drop and create":   {"items", []string{refill, "DROP TABLE items CASCADE", "CREATE TABLE items AS TABLE spare"}},
		"behind a view":     {"shown", []string{rewrite}},
		"replaced view":     {"shown", []string{refill, "DELETE FROM items", "CREATE OR REPLACE VIEW shown AS SELECT n, body FROM spare"}},
		"behind a function": {"listed()", []string{rewrite}},
		"partition":         {"parts", []string{"TRUNCATE low", "INSERT INTO low SELECT n, body FROM items"}},
		"swapped partition": {"parts", []string{"CREATE TABLE fresh AS TABLE low", "DROP TABLE low", "ALTER TABLE parts ATTACH PARTITION fresh DEFAULT"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := postgresPair(t)
			testdb.Exec(t, p.source, parts)
			_, err := p.whileBlocked(blockedInPostgres, p.committing(p.begin(c.ddl...)), reading("in", "SELECT n, body FROM "+c.from), copyIn)
			require.NoError(t, err)
			p.requireRows("copies", "1|a", "2|b", "3|c")
		})
	}
}

func TestAllInputsStartAgainTogether(t *testing.T) {
	t.Parallel()
	p := newPair(t, testdb.Postgres18(t), testdb.Postgres(t))
	testdb.Exec(t, p.source, "CREATE TABLE log (n int, body text)")
	// The second result is longer than a batch, so a second session has to check it.
	long := fmt.Sprintf("SELECT g AS n, body FROM generate_series(1, %d) g LEFT JOIN items ON n = g", 2*bus.BatchRows)
	_, err := p.whileBlocked(blockedInPostgres, p.committing(p.begin(rewrite, "INSERT INTO log VALUES (7, 'migrated')")),
		reading("first", "TABLE log"), reading("second", long), "logged: {from: first, output_sql: {"+intoCopies+"}}",
		"known: {from: second, filter: 'body != null'}", "out: {from: known, output_sql: {"+intoKeyed+"}}")
	require.NoError(t, err)
	p.requireRows("copies", "7|migrated")
	p.requireRows("keyed", "1|a", "2|b", "3|c")
}

func TestATableThatIsFirstReadLateIsCheckedBeforeAnyCommit(t *testing.T) {
	p := postgresPair(t)
	testdb.Exec(t, p.source, "CREATE FUNCTION body() RETURNS text STABLE LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT min(body) FROM items); END'")
	late := fmt.Sprintf("SELECT n, CASE WHEN n > %d THEN body() ELSE $$-$$ END AS body FROM generate_series(1, %d) n", 3*bus.BatchRows/2, 4*bus.BatchRows)
	migration, started := p.begin(rewrite), make(chan struct{})
	p.afterReading(func() { close(started) })
	_, err := p.whileBlocked(blockedInPostgres, func() { <-started; p.committing(migration)() },
		reading("in", late), "out: {from: in, output_sql: {commit: batch, "+intoKeyed+"}}")
	require.Equal(t, engine.TryAgain, engine.Classify(err), err)
	require.Empty(t, testdb.Rows(t, p.target, "SELECT n FROM keyed WHERE body IS NULL LIMIT 1"))
}

func TestATableThatIsRewrittenBeforeItsTurnFailsTheRun(t *testing.T) {
	p := postgresPair(t)
	testdb.Exec(t, p.source, "CREATE TABLE log (n int PRIMARY KEY, body text); INSERT INTO log VALUES (7, 'read')")
	operators := []string{
		"first: {input_table: {connection: source, table: log}}", "logged: {from: first, output_sql: {" + intoCopies + "}}",
		"second: {input_table: {connection: source, table: items, columns: [n, body]}}", "out: {from: second, output_sql: {" + intoKeyed + "}}",
	}
	p.afterReading(func() { testdb.Exec(t, p.source, rewrite) })
	_, err := p.Try(operators...)
	require.ErrorContains(t, err, "items was rewritten")
	require.Equal(t, engine.TryAgain, engine.Classify(err))
	p.requireRows("copies")

	p.Run(operators...)
	p.requireRows("keyed", "1|a", "2|b", "3|c")
}

func TestALookUpSeesARewrittenTable(t *testing.T) {
	for _, source := range []string{"table: items", "query: 'SELECT n, body FROM listed()'"} {
		t.Run(source, func(t *testing.T) {
			p := postgresPair(t)
			testdb.Exec(t, p.source, parts)
			_, err := p.whileBlocked(blockedInPostgres, p.committing(p.begin(rewrite)), reading("keys", "SELECT 2 AS n"),
				"in: {from: keys, lookup: {connection: source, "+source+", match: {n: n}, columns: {body: body}}}", copyIn)
			require.NoError(t, err)
			p.requireRows("copies", "2|b")
		})
	}
}

func TestHarmlessDDLStopsNoRun(t *testing.T) {
	p := postgresPair(t)
	testdb.Exec(t, p.source, "INSERT INTO items SELECT n, '', 1, -n FROM generate_series(10, 40000) n")
	p.afterReading(func() {
		testdb.Exec(t, p.source, "GRANT SELECT ON items TO PUBLIC; CREATE INDEX ON items (body); ANALYZE items")
	})
	require.EqualValues(t, 39994, p.Run(reading("in", "SELECT n, body FROM items"), copyIn).Inserted)
}

func TestMySQLSwapsNoTableUnderASnapshot(t *testing.T) {
	for name, server := range map[string]func(testing.TB) string{"mysql": testdb.MySQL, "mariadb": testdb.MariaDB} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPair(t, server(t), testdb.SQLite(t))
			testdb.Exec(t, p.source, "CREATE TABLE spare LIKE items; CREATE TABLE log (n int, body text); INSERT INTO log VALUES (7, 'x')")
			gate := p.begin("DO GET_LOCK(DATABASE(), 0)")
			waiting := func(state string) string {
				return "SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND state = '" + state + "'"
			}
			swapped := make(chan error, 1)
			_, err := p.whileBlocked(waiting("User lock"), func() {
				testdb.Exec(t, p.source, "INSERT INTO spare SELECT * FROM items")
				go func() {
					_, err := testdb.Open(t, p.source).Exec("RENAME TABLE items TO old, spare TO items")
					swapped <- err
				}()
				require.Eventually(t, func() bool {
					return len(swapped) > 0 || len(testdb.Rows(t, p.source, waiting("Waiting for table metadata lock"))) > 0
				}, 20*time.Second, 5*time.Millisecond)
				_, err := gate.Exec("DO RELEASE_LOCK(DATABASE())")
				require.NoError(t, err)
			}, reading("first", "SELECT n, GET_LOCK(DATABASE(), 20 + n) AS body FROM log"), reading("in", "SELECT n, body FROM items; -- all"),
				"logged: {from: first, output_none: {}}", copyIn)
			require.NoError(t, err)
			require.NoError(t, <-swapped)
			p.requireRows("copies", "1|a", "2|b", "3|c")
		})
	}
}

func TestRowVersionsAreReadBesideTheInput(t *testing.T) {
	p := postgresPair(t)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	source, target := conn.NewPool("source", postgres.Dialect{}, p.source, dialect.Options{}), conn.NewPool("target", postgres.Dialect{}, p.target, dialect.Options{})
	defer source.Close()
	defer target.Close()
	flags := &flagging.Flags{Connection: "source", Table: dialect.Name{Table: "items"}, Match: []string{"n"}, Set: []string{"mark"}, RowVersion: true}
	attempt, err := run.Start(ctx, run.Plan{Project: "p", Pools: []*conn.Pool{source, target}, Decider: "target", Resumable: true, Flags: []*flagging.Flags{flags}})
	require.NoError(t, err)
	defer attempt.Close(ctx, nil)
	require.NoError(t, attempt.Settle(ctx))

	// The query never ends, so nothing could be flagged if the rest of it had to be read first.
	_, err = attempt.Reader("source").Query(ctx, dialect.Statement{SQL: fmt.Sprintf(
		"SELECT CASE WHEN n = %d THEN pg_sleep(100)::text ELSE '' END FROM generate_series(1, %[1]d) n", 2*bus.BatchRows)})
	require.NoError(t, err)
	testdb.Exec(t, p.source, "UPDATE items SET body = 'edited' WHERE n = 2")
	keys := bus.VectorOf(bus.IntValue(1), bus.IntValue(2))
	require.NoError(t, flags.Add(flagging.MarkSet, []*bus.Vector{keys, keys}))
	require.NoError(t, attempt.Checkpoint(ctx, nil, 0))
	p.requireFlagged("1")
}

func TestASettingEndsWithItsRun(t *testing.T) {
	for name, c := range map[string]struct {
		server         func(testing.TB) string
		set, get, want string
	}{
		"postgres": {testdb.Postgres, "SET lock_timeout = 77", "SELECT current_setting($$lock_timeout$$) AS v", "0"},
		"mysql":    {testdb.MySQL, "SET foreign_key_checks = 0", "SELECT @@foreign_key_checks AS v", "1"},
		"sqlite":   {testdb.SQLite, "PRAGMA ignore_check_constraints = 1", "SELECT ignore_check_constraints AS v FROM pragma_ignore_check_constraints", "0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := c.server(t)
			testdb.Exec(t, url, "CREATE TABLE t (n int)")
			w := projecttest.New(t, "source="+url)
			w.Write("projects/set.yaml", "operators:\n  "+reading("in", "SELECT 1 AS n")+"\n  out: {from: in, output_sql: {connection: source, table: t, pre: {sql: '"+c.set+"'}}}")
			w.Write("projects/get.yaml", "operators:\n  "+reading("in", c.get)+"\n  out: {from: in, output_data: {}}")
			workspace, err := engine.Load(w.Dir)
			require.NoError(t, err)
			defer workspace.Close()
			_, err = workspace.Run(t.Context(), engine.Request{Project: "set"})
			require.NoError(t, err)
			result, err := workspace.Run(t.Context(), engine.Request{Project: "get"})
			require.NoError(t, err)
			require.Equal(t, "[{v:"+c.want+"}]", strings.ReplaceAll(string(result.Data["out"]), `"`, ""))
		})
	}
}

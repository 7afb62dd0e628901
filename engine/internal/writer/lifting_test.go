package writer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/internal/testkit/projecttest"
	"github.com/millrace/millrace/internal/testkit/testdb"
)

const (
	indexedTables = `
		CREATE TABLE region (id int PRIMARY KEY); INSERT INTO region VALUES (1);
		CREATE TABLE sale (id int PRIMARY KEY, code text CONSTRAINT one_code UNIQUE, region int REFERENCES region);
		CREATE INDEX noted ON sale (region); COMMENT ON INDEX noted IS 'stays';
		CREATE INDEX lowered ON sale (lower(code) DESC) INCLUDE (region) WITH (fillfactor = 70) WHERE id > 5;
		CREATE TABLE line (id int PRIMARY KEY, sale int NOT NULL REFERENCES sale ON DELETE CASCADE, qty int CHECK (qty > 0));
		CREATE INDEX ON line (sale)`
	definitions = `SELECT pg_get_indexdef(indexrelid) || coalesce(obj_description(indexrelid), '') FROM pg_index WHERE indrelid::regclass::text IN ('sale', 'line')
		UNION ALL SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid::regclass::text IN ('sale', 'line') ORDER BY 1`
	// An index that was built again is newer than the table "mark".
	rebuilt = `SELECT relname FROM pg_class WHERE relkind = 'i' AND oid > 'mark'::regclass AND relnamespace = 'public'::regnamespace AND relname NOT LIKE 'millrace%'
		UNION ALL SELECT conname FROM pg_constraint WHERE contype = 'f' AND oid > 'mark'::regclass ORDER BY 1`
)

// loadSales delivers 30 sales of one line in batches of 10. id, code and qty are expressions over n.
func loadSales(id, code, qty, settings string) []string {
	return []string{
		fmt.Sprintf(`in: {input_sql: {connection: source, query: "SELECT %s AS id, %s AS code, 1 AS region, n AS line, %s AS qty FROM generate_series(1, 30) n"}}`, id, code, qty),
		`out: {from: in, output_sql: {connection: target, indexes: rebuild, batch_size: 10, ` + settings + `table: {name: sale, on_existing: update, columns: {id: id, code: code, region: region},
			children: [{name: line, parent: {sale: id}, prune: true, columns: {id: line, qty: qty}}]}}}`,
	}
}

func indexedTarget(t *testing.T, newDatabase func(testing.TB) string) (*projecttest.Workspace, string) {
	target := newDatabase(t)
	testdb.Exec(t, target, indexedTables+"; CREATE TABLE mark ()")
	before := testdb.Rows(t, target, definitions)
	t.Cleanup(func() { require.Equal(t, before, testdb.Rows(t, target, definitions)) })
	return projecttest.New(t, "source="+target, "target="+target), target
}

func oneLine(operators []string) []string {
	for i := range operators {
		operators[i] = strings.Join(strings.Fields(operators[i]), " ")
	}
	return operators
}

func TestRebuildBuildsIndexesAfterTheRows(t *testing.T) {
	t.Parallel()
	for name, newDatabase := range map[string]func(testing.TB) string{"15": testdb.Postgres, "18": testdb.Postgres18} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, target := indexedTarget(t, newDatabase)
			// A lock on the table that is not loaded would fail, since an application is writing it.
			application, err := pgx.Connect(t.Context(), target)
			require.NoError(t, err)
			defer application.Close(t.Context())
			_, err = application.Exec(t.Context(), "BEGIN; INSERT INTO region VALUES (2)")
			require.NoError(t, err)

			result := w.Run(oneLine(loadSales("n", "'c' || n", "1", ""))...)
			require.Equal(t, int64(60), result.Inserted)
			require.Empty(t, result.Warnings)
			require.Equal(t, []string{"line_pkey", "line_sale_fkey", "line_sale_idx", "lowered", "one_code", "sale_pkey"}, testdb.Rows(t, target, rebuilt))
			require.Equal(t, []string{"30"}, testdb.Rows(t, target, "SELECT reltuples FROM pg_class, pg_stats WHERE relname = 'line' AND tablename = 'line' AND attname = 'qty'"))
		})
	}
}

func TestRebuildGivesTheResultOfAPlainLoad(t *testing.T) {
	t.Parallel()
	const flat = `out: {from: in, output_sql: {connection: target, indexes: rebuild, batch_size: 10, table: {name: sale, on_existing: update, columns: {id: id, code: code}}}}`
	for _, c := range []struct {
		name      string
		operators []string
		failure   string
		// sales is the count of rows, and the code of the second.
		sales    string
		rejected int64
	}{
		{name: "a duplicate fails by name", operators: loadSales("n", "'c' || n % 25", "1", ""), failure: "id=26", sales: "0|NULL"},
		{name: "duplicates are rejected", operators: loadSales("n", "'c' || n % 25", "1", "on_error: reject, "), sales: "25|c2", rejected: 5},
		{name: "a check refuses one", operators: loadSales("n", "'c' || n", "abs(n - 17)", "on_error: reject, "), sales: "29|c2", rejected: 1},
		{name: "a key comes again in a later batch", operators: []string{loadSales("n % 25", "'c' || n", "1", "")[0], flat}, sales: "25|c27"},
		{name: "a key comes again in its batch", operators: []string{loadSales("least(n, 15)", "'c' || n", "1", "")[0], flat}, sales: "15|c2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w, target := indexedTarget(t, testdb.Postgres)
			result, err := w.Try(oneLine(c.operators)...)
			if c.failure == "" {
				require.NoError(t, err)
				require.Equal(t, c.rejected, result.Rejected)
				require.Equal(t, []string{fmt.Sprint(result.Inserted)}, testdb.Rows(t, target, "SELECT (SELECT count(*) FROM sale) + count(*) FROM line"))
			} else {
				require.ErrorContains(t, err, c.failure)
			}
			require.Equal(t, []string{c.sales}, testdb.Rows(t, target, "SELECT count(*), max(code) FILTER (WHERE id = 2) FROM sale"))
		})
	}
}

func TestRebuildLeavesATableThatIsInUseOrHasRows(t *testing.T) {
	t.Parallel()
	w, target := indexedTarget(t, testdb.Postgres)
	reader, err := pgx.Connect(t.Context(), target)
	require.NoError(t, err)
	defer reader.Close(t.Context())
	_, err = reader.Exec(t.Context(), "BEGIN; TABLE sale")
	require.NoError(t, err)
	require.Contains(t, strings.Join(w.Run(oneLine(loadSales("n", "'c' || n", "1", ""))...).Warnings, ""), "loaded with its indexes in place")

	require.NoError(t, reader.Close(t.Context()))
	require.Equal(t, int64(60), w.Run(oneLine(loadSales("n", "'c' || n", "1", ""))...).Unchanged)
	require.Empty(t, testdb.Rows(t, target, rebuilt))
}

func TestRebuildOnOtherDatabases(t *testing.T) {
	t.Parallel()
	for _, engine := range []testdb.Engine{{Name: "mariadb", New: testdb.MariaDB}, {Name: "mysql", New: testdb.MySQL}, {Name: "sqlite", New: testdb.SQLite}} {
		t.Run(engine.Name, func(t *testing.T) {
			t.Parallel()
			target := engine.New(t)
			testdb.Exec(t, target, "CREATE TABLE sale (id int PRIMARY KEY, code varchar(20) UNIQUE, qty int CHECK (qty > 0)); CREATE INDEX by_qty ON sale (qty DESC, code)")
			definition := "SHOW CREATE TABLE sale"
			if engine.Name == "sqlite" {
				definition = "SELECT sql FROM sqlite_master WHERE tbl_name = 'sale'"
			}
			before := testdb.Rows(t, target, definition)
			w := projecttest.New(t, "source="+testdb.Postgres(t), "target="+target)
			const out = `out: {from: in, output_sql: {connection: target, indexes: rebuild, batch_size: 10, table: {name: sale}}}`
			w.Fails("id=17", loadSales("n", "'c' || n", "abs(n - 17)", "")[0], out)
			require.Equal(t, before, testdb.Rows(t, target, definition))
			require.Equal(t, int64(30), w.Run(loadSales("n", "'c' || n", "1", "")[0], out).Inserted)
			require.Equal(t, before, testdb.Rows(t, target, definition))
			if engine.Name == "sqlite" {
				return
			}
			// This is what a kill leaves: the note of the index, and no index.
			build := "ALTER TABLE sale ADD KEY by_qty (qty DESC, code)"
			testdb.Exec(t, target, `DROP INDEX by_qty ON sale; UPDATE millrace_state SET value = '[{"build": "`+build+`", "missing": "SELECT 1"}]' WHERE name LIKE 'lifted%'`)
			w.Run(loadSales("n + 100", "'d' || n", "1", "")[0], strings.Replace(out, "indexes: rebuild, ", "", 1))
			require.Equal(t, before, testdb.Rows(t, target, definition))
		})
	}
}

func TestAStreamedLoadNamesItsBadRecord(t *testing.T) {
	t.Parallel()
	target := testdb.Postgres(t)
	testdb.Exec(t, target, "CREATE TABLE sale (id serial PRIMARY KEY, qty int CHECK (qty <> 0), tags int[])")
	w := projecttest.New(t, "source="+target, "target="+target)
	const out = `out: {from: in, output_sql: {connection: target, batch_size: 2000, table: {name: sale}}}`
	in := func(columns string) string {
		return `in: {input_sql: {connection: source, query: "SELECT n AS id, ` + columns + ` FROM generate_series(1, 8100) n"}}`
	}
	for _, bad := range []string{"4001", "8000", "8100"} {
		w.Fails("id="+bad, in("n - "+bad+" AS qty"), out)
		require.Equal(t, []string{"0"}, testdb.Rows(t, target, "SELECT count(*) FROM sale"))
	}
	for _, columns := range []string{"n AS qty", "n AS qty, ARRAY[n] AS tags"} { // in binary, and as text
		testdb.Exec(t, target, "TRUNCATE sale")
		require.Equal(t, int64(8100), w.Run(in(columns), out).Inserted)
		require.Equal(t, []string{"8100|32809050"}, testdb.Rows(t, target, "SELECT count(*), sum(qty) FROM sale"))
	}
	require.Equal(t, []string{"true"}, testdb.Rows(t, target, "SELECT (nextval('sale_id_seq') > 8100)::text"))
}

func TestALargeUpdateStoresEveryColumnThatDiffers(t *testing.T) {
	t.Parallel()
	target := testdb.Postgres(t)
	testdb.Exec(t, target, "CREATE TABLE sale (id int PRIMARY KEY, a int, b int, c int); INSERT INTO sale SELECT n, 0, n, n FROM generate_series(1, 300) n")
	projecttest.New(t, "source="+target, "target="+target).Run(
		`in: {input_sql: {connection: source, query: "SELECT n AS id, 1 AS a, nullif(n, 299) AS b, n AS c FROM generate_series(1, 300) n"}}`,
		`out: {from: in, output_sql: {connection: target, table: {name: sale, on_existing: update}}}`)
	require.Equal(t, []string{"300|299|45150"}, testdb.Rows(t, target, "SELECT sum(a), count(b), sum(c) FROM sale"))
}

func TestAStreamedTreeGivesTheResultOfAPlainLoad(t *testing.T) {
	t.Parallel()
	const sales = `SELECT count(*), count(DISTINCT sale), sum(qty), count(*) FILTER (WHERE code = 'c' || source_key)
		FROM line JOIN sale s ON s.id = sale JOIN ve_sale ON key_id = s.id`
	for name, c := range map[string]struct{ line, qty, failure, stored string }{
		"all new":            {line: "n", qty: "1", stored: "8100|8100|8100|8100"},
		"a late bad child":   {line: "n", qty: "abs(n - 7000)", failure: "line=7000", stored: "0|0|NULL|0"},
		"the last bad child": {line: "n", qty: "8100 - n", failure: "line=8100", stored: "0|0|NULL|0"},
		"a child moves":      {line: "CASE n WHEN 7001 THEN 7000 ELSE n END", qty: "1", stored: "8099|8099|8099|8099"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			target := testdb.Postgres(t)
			testdb.Exec(t, target, `CREATE TABLE sale (id serial PRIMARY KEY, code text); SELECT setval('sale_id_seq', 50000);
				CREATE TABLE line (id serial PRIMARY KEY, sale int REFERENCES sale, qty int CHECK (qty > 0))`)
			_, err := projecttest.New(t, "source="+target, "target="+target).Try(oneLine([]string{
				`in: {input_sql: {connection: source, query: "SELECT n, 'c' || n AS code, ` + c.line + ` AS line, ` + c.qty + ` AS qty FROM generate_series(1, 8100) n"}}`,
				`out: {from: in, output_sql: {connection: target, source_id: shop, batch_size: 2000, table: {
					name: sale, key_mode: standardization_or_identity, on_existing: update, columns: {id: n, code: code},
					children: [{name: line, parent: {sale: id}, key_mode: standardization_or_identity, on_existing: update, reparent: true, columns: {id: line, qty: qty}}]}}}`,
			})...)
			if c.failure == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, c.failure)
			}
			require.Equal(t, []string{c.stored}, testdb.Rows(t, target, sales))
			if name == "all new" {
				require.Equal(t, []string{"58100|8100"}, testdb.Rows(t, target, "SELECT s.last_value, l.last_value FROM sale_id_seq s, line_id_seq l"), "no key is drawn in vain")
			}
		})
	}
}

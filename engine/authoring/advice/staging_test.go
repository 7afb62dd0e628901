package advice_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine/authoring"
	"github.com/millrace/millrace/engine/authoring/advice"
	"github.com/millrace/millrace/internal/testkit/testdb"
)

var allOperations = []advice.Operation{advice.Insert, advice.Update, advice.Delete}

func onEveryDatabase(t *testing.T, tables, outputs string, test func(r *rig, database string)) {
	t.Parallel()
	for _, database := range testdb.Engines() {
		t.Run(database.Name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, database.New(t), tables)
			r.load("operators: {read: {input_data: {template: {id: 1, name: x, a: 1, b: 1, line: 1, part: 1}}}, "+outputs+"}", "db="+r.admin)
			test(r, database.Name)
		})
	}
}

func writing(name, table string) string {
	return name + ": {from: read, output_sql: {connection: db, table: " + table + "}}, "
}

// staging returns the staging script as a client gets it.
func (r *rig) staging(operations ...advice.Operation) string {
	r.Helper()
	scripts, err := authoring.Of(r.workspace).Scripts(r.Context(), r.project, "", operations...)
	require.NoError(r, err)
	return strings.Join(scripts[0].Staging, ";\n") + ";"
}

// failsToRun stops at the first error and ends its session, as a client does.
func (r *rig) failsToRun(script string) {
	r.Helper()
	db := testdb.Open(r, r.admin)
	_, err := db.ExecContext(r.Context(), script)
	require.Error(r, err)
	require.NoError(r, db.Close())
}

// stagingCase is one table. Its rows are written as in VALUES.
type stagingCase struct {
	table string
	// stale is stored and not staged. old becomes changed. fresh is only staged. untouched is never deleted.
	stale, old, changed, fresh, untouched []string
}

func (c stagingCase) fill() string {
	insert := func(table string, rows ...[]string) string {
		return "INSERT INTO " + table + " VALUES (" + strings.Join(slices.Concat(rows...), "), (") + ");"
	}
	return insert(c.table, c.stale, c.old, c.untouched) + insert("staging_"+c.table, c.changed, c.fresh)
}

func (c stagingCase) after(operations []advice.Operation) (rows []string) {
	choose := func(operation advice.Operation, with, without []string) []string {
		if slices.Contains(operations, operation) {
			return with
		}
		return without
	}
	for _, row := range slices.Concat(c.untouched, choose(advice.Insert, c.fresh, nil), choose(advice.Update, c.changed, c.old), choose(advice.Delete, nil, c.stale)) {
		rows = append(rows, strings.NewReplacer(", ", "|", "'", "").Replace(row))
	}
	return rows
}

func TestStagingMakesEverySubsetOfOperations(t *testing.T) {
	const tables = `CREATE TABLE s (a int NOT NULL, b int NOT NULL, name varchar(9), PRIMARY KEY (a, b));
		CREATE TABLE pairs (a int NOT NULL, b int NOT NULL, PRIMARY KEY (a, b));
		CREATE TABLE t (name varchar(9) UNIQUE, a int);
		CREATE TABLE orders (id int PRIMARY KEY, name varchar(9));
		CREATE TABLE items (id int PRIMARY KEY, order_id int NOT NULL, name varchar(9), FOREIGN KEY (order_id) REFERENCES orders (id));
		CREATE TABLE parts (id int PRIMARY KEY, item_id int NOT NULL, FOREIGN KEY (item_id) REFERENCES items (id))`
	outputs := writing("s", "s") + writing("pairs", "pairs") + writing("t", "{name: t, key: name}") +
		writing("orders", `{name: orders, children: [{name: items, parent: {order_id: id}, columns: {id: line, name: name},
			children: [{name: parts, parent: {item_id: id}, columns: {id: part}}]}]}`)
	list := func(rows ...string) []string { return rows }
	cases := []stagingCase{
		{table: "s", stale: list("1, 3, 'x'", "2, 1, NULL"), fresh: list("2, 2, NULL", "3, 1, 'y'"),
			old: list("1, 1, 'old'", "1, 2, NULL", "4, 4, NULL"), changed: list("1, 1, NULL", "1, 2, 'new'", "4, 4, NULL")},
		{table: "pairs", stale: list("1, 2"), old: list("1, 1"), changed: list("1, 1"), fresh: list("2, 1")},
		{table: "t", stale: list("'x', 1"), old: list("'y', 2"), changed: list("'y', 3"), fresh: list("'z', NULL"), untouched: list("NULL, 4")},
		{table: "orders", stale: list("1, 'x'"), old: list("2, 'old'"), changed: list("2, 'new'"), fresh: list("3, NULL")},
		{table: "items", stale: list("10, 1, 'x'", "21, 2, 'x'"), old: list("20, 2, NULL"), changed: list("20, 2, 'new'"), fresh: list("30, 3, 'y'")},
		{table: "parts", stale: list("100, 10"), old: list("200, 20"), changed: list("200, 20"), fresh: list("300, 30")},
	}
	onEveryDatabase(t, tables, outputs, func(r *rig, _ string) {
		for subset := range 1 << len(allOperations) {
			var chosen []advice.Operation
			for i, operation := range allOperations {
				if subset>>i&1 == 1 {
					chosen = append(chosen, operation)
				}
			}
			script, made := r.staging(chosen...), chosen
			if chosen == nil {
				made = []advice.Operation{advice.Insert, advice.Update}
				r.exec(script) // it comes first, and makes the staging tables
			}
			reset := ""
			for _, c := range cases {
				reset = "DELETE FROM " + c.table + ";" + reset + c.fill()
			}
			r.exec(reset, script, script) // the second time nothing is staged, and nothing may change
			for _, c := range cases {
				require.ElementsMatch(r, c.after(made), testdb.Rows(r, r.admin, "SELECT * FROM "+c.table), "%s after %v", c.table, chosen)
				require.Empty(r, testdb.Rows(r, r.admin, "SELECT * FROM staging_"+c.table))
			}
		}
	})
}

func TestStagingIsOneMergeWhereTheServerHasIt(t *testing.T) {
	onEveryDatabase(t, "CREATE TABLE names (id int PRIMARY KEY, name varchar(9))", writing("w", "names"), func(r *rig, database string) {
		want := []string{"DELETE", "UPDATE", "INSERT"}
		switch {
		case strings.HasPrefix(database, "postgres") && testdb.Rows(r, r.admin, "SHOW server_version_num")[0] < "170000":
			want = []string{"DELETE", "MERGE"}
		case strings.HasPrefix(database, "postgres"), database == "sqlserver" && !testdb.IsBabelfish(r, r.admin):
			want = []string{"MERGE"}
		}
		var verbs []string
		for statement := range strings.SplitSeq(r.staging(allOperations...), ";\n") {
			if verb := strings.Fields(statement)[0]; slices.Contains([]string{"MERGE", "INSERT", "UPDATE", "DELETE"}, verb) {
				verbs = append(verbs, verb)
			}
		}
		require.Equal(r, append(want, "DELETE"), verbs, "the last one empties the staging table")
		upsert := map[string]string{"postgres": "ON CONFLICT", "postgres18": "ON CONFLICT", "sqlite": "ON CONFLICT", "mysql": "ON DUPLICATE KEY", "mariadb": "ON DUPLICATE KEY"}
		if clause, has := upsert[database]; has {
			require.Contains(r, r.staging(), clause)
		}
	})
}

func TestStagingKeepsAnIdentityAheadOfItsRows(t *testing.T) {
	const names = `{name: names, create: if_missing, key_mode: identity, on_existing: update,
		columns: {id: id, name: name}, definition: {id: {type: int, key: true}, name: {type: string, size: 9}}}`
	onEveryDatabase(t, "SELECT 1", writing("w", names), func(r *rig, _ string) {
		upsert, all := r.staging(), r.staging(allOperations...)
		r.exec(r.script("").Tables...)
		r.exec("INSERT INTO names (name) VALUES ('old')", upsert)
		r.exec("INSERT INTO staging_names VALUES (1, 'new'), (5, 'five')", upsert, "INSERT INTO names (name) VALUES ('next')")
		r.holds("SELECT name FROM names ORDER BY id", "new", "five", "next")
		r.exec("INSERT INTO staging_names VALUES (5, 'kept'), (50, 'fifty')", all, "INSERT INTO names (name) VALUES ('last')")
		r.holds("SELECT name FROM names ORDER BY id", "kept", "fifty", "last")
	})
}

func TestStagingMovesAChildFromAParentThatGoesToOneThatComes(t *testing.T) {
	const tables = `CREATE TABLE owners (id int PRIMARY KEY);
		CREATE TABLE pets (id int PRIMARY KEY, a int, note varchar(9), FOREIGN KEY (a) REFERENCES owners (id) ON DELETE CASCADE);
		INSERT INTO owners VALUES (1); INSERT INTO pets VALUES (7, 1, 'kept')`
	onEveryDatabase(t, tables, writing("owners", "owners")+writing("pets", "{name: pets, columns: {id: id, a: a}}"), func(r *rig, _ string) {
		script := r.staging(allOperations...)
		r.exec(script, "INSERT INTO staging_owners VALUES (2); INSERT INTO staging_pets VALUES (7, 2)", script)
		r.holds("SELECT * FROM owners", "2")
		r.holds("SELECT * FROM pets", "7|2|kept")
	})
}

func TestStagingAndASecondUniqueColumn(t *testing.T) {
	const tables = `CREATE TABLE first (id int PRIMARY KEY);
		CREATE TABLE names (id int PRIMARY KEY, name varchar(9) UNIQUE, a int); INSERT INTO names VALUES (5, 'ann', 1)`
	onEveryDatabase(t, tables, writing("first", "first")+writing("names", "names"), func(r *rig, _ string) {
		r.exec(r.staging(), "INSERT INTO staging_names VALUES (2, 'ann', 2)")
		r.failsToRun(r.staging())
		r.holds("SELECT * FROM names", "5|ann|1")

		r.exec("INSERT INTO staging_first VALUES (1)")
		r.failsToRun(r.staging(advice.Insert, advice.Update))
		r.holds("SELECT count(*) FROM first", "0")
		r.holds("SELECT count(*) FROM staging_first", "1")

		r.exec(r.staging(allOperations...))
		r.holds("SELECT * FROM names", "2|ann|2")
	})
}

func TestStagingOverwritesNoRowThroughAUniqueExpression(t *testing.T) {
	t.Parallel()
	r := newRig(t, testdb.MySQL(t), "CREATE TABLE names (id int PRIMARY KEY, name varchar(9), UNIQUE ((lower(name)))); INSERT INTO names VALUES (5, 'ann')")
	r.load("operators: {read: {input_data: {template: {id: 1, name: x}}}, "+writing("w", "names")+"}", "db="+r.admin)
	r.exec(r.staging(), "INSERT INTO staging_names VALUES (2, 'ANN')")
	r.failsToRun(r.staging())
	r.holds("SELECT * FROM names", "5|ann")
}

func TestStagingCoversEveryBranchInOneTransaction(t *testing.T) {
	t.Parallel()
	r := newRig(t, testdb.SQLite(t), "CREATE TABLE east (id int PRIMARY KEY); CREATE TABLE west (id int PRIMARY KEY)")
	r.load(fmt.Sprintf("parameters: {side: {values: [east, west]}}\noperators: {read: {input_data: {template: {id: 1}}}, %s}", writing("w", "{name: {parameter: side}}")), "db="+r.admin)
	script := r.staging(advice.Insert)
	require.Equal(t, 1, strings.Count(script, "COMMIT"))
	require.True(t, strings.HasSuffix(script, "COMMIT;"))
	r.exec(script, "INSERT INTO staging_east VALUES (1); INSERT INTO staging_west VALUES (2)", script)
	r.holds("SELECT * FROM east UNION ALL SELECT * FROM west", "1", "2")
}

func TestStagingKeepsForeignKeysInASQLiteClientThatIgnoresThem(t *testing.T) {
	t.Parallel()
	r := newRig(t, testdb.SQLite(t), `CREATE TABLE orders (id int PRIMARY KEY); CREATE TABLE items (id int PRIMARY KEY, order_id int REFERENCES orders ON DELETE CASCADE);
		INSERT INTO orders VALUES (1), (2); INSERT INTO items VALUES (10, 1), (20, 2)`)
	r.load("operators: {read: {input_data: {template: {id: 1, line: 1}}}, "+
		writing("orders", "{name: orders, children: [{name: items, parent: {order_id: id}, columns: {id: line}}]}")+"}", "db="+r.admin)
	const client = "PRAGMA foreign_keys = OFF;"
	r.exec(r.staging(), "INSERT INTO staging_orders VALUES (1)", client+r.staging(allOperations...))
	r.holds("SELECT id FROM items", "10")

	r.exec("INSERT INTO staging_items VALUES (30, 99)")
	r.failsToRun(client + r.staging())
	r.failsToRun(client + r.staging(allOperations...))
	r.holds("SELECT id FROM items", "10")
}

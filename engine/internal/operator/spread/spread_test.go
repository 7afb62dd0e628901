package spread_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine/admin"
	"github.com/millrace/millrace/engine/admin/verify"
	"github.com/millrace/millrace/internal/testkit/projecttest"
	"github.com/millrace/millrace/internal/testkit/testdb"
)

const sales = `CREATE TABLE sales (place text, id integer, amount integer, done boolean NOT NULL DEFAULT false, PRIMARY KEY (place, id));
	INSERT INTO sales (place, id, amount) VALUES ('sales_eu', 1, 10), ('sales_us', 1, 20), ('sales_eu', 2, 30);`

var allSales = projecttest.Query("SELECT place, id, amount FROM sales ORDER BY id, place")

func TestEachRowGoesToTheTableThatItNames(t *testing.T) {
	for kind, name := range map[string]string{"values": "values: [sales_eu, sales_us]", "pattern": `pattern: "sales_*"`} {
		t.Run(kind, func(t *testing.T) {
			onEveryEngine(t, func(t *testing.T, f *fixture) {
				f.inSource(sales)
				output := store(`table: {name: {column: place, ` + name + `}, key: [id], on_existing: update, create: if_missing}`)
				assert.EqualValues(t, 3, f.Run(allSales, output).Inserted)
				f.expect("SELECT * FROM sales_eu", "1|10", "2|30")
				f.expect("SELECT * FROM sales_us", "1|20")

				f.inSource("UPDATE sales SET amount = 21 WHERE place = 'sales_us'")
				result := f.Run(allSales, output)
				assert.Equal(t, []int64{0, 1, 2}, []int64{result.Inserted, result.Updated, result.Unchanged})
				assert.Equal(t, verify.Counts{Equal: 3}, f.verify(verify.Request{}).Counts)

				f.inSource("DELETE FROM sales WHERE place = 'sales_us'")
				f.inTarget("UPDATE sales_eu SET amount = 0 WHERE id = 1; DELETE FROM sales_eu WHERE id = 2")
				report := f.verify(verify.Request{Repair: true, Delete: true})
				assert.Equal(t, verify.Counts{Different: 1, Missing: 1}, report.Tables["sales_eu"].Counts)
				assert.Equal(t, verify.Counts{Extra: 1}, report.Tables["sales_us"].Counts)
				f.expect("SELECT * FROM sales_eu", "1|10", "2|30")
				f.expect("SELECT * FROM sales_us")
			})
		})
	}
}

const orders = `CREATE TABLE orders (place text, id integer, note text, done boolean NOT NULL DEFAULT false, PRIMARY KEY (place, id));
	CREATE TABLE lines (place text, order_id integer, line_id integer, item text, shelf text);
	INSERT INTO orders (place, id, note) VALUES ('eu', 7, 'a'), ('us', 7, 'b'), ('eu', 8, 'c');
	INSERT INTO lines VALUES ('eu', 7, 1, 'tea', 'lines_a'), ('us', 7, 1, 'pie', 'lines_a'), ('eu', 7, 2, 'jam', 'lines_b');`

func TestChildrenAndDictionariesFollowTheirParentsTable(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, f *fixture) {
		f.inSource(orders)
		project := []string{projecttest.Query(`SELECT o.place, 'orders_' || o.place AS head, 'lines_' || o.place AS tail, o.id, note, line_id, item
			FROM orders o LEFT JOIN lines l ON l.place = o.place AND l.order_id = o.id WHERE NOT done OR @all_rows ORDER BY line_id, o.id`),
			`store: {from: in, setup_input: [{input: in, table: orders, match: {place: place, id: id}, set: {done: true}, if_unchanged: false}],
			output_sql: {connection: dst, source_id: shop, table: {name: {column: head, pattern: "orders_*"}, create: if_missing,
				key: [id], key_mode: standardization_or_identity, on_existing: update, columns: {id: id, note: note},
				children: [{name: {column: tail, pattern: "lines_*"}, create: if_missing, prune: true, parent: {order_id: id},
					key: [id], key_mode: standardization_or_identity, columns: {id: line_id, item: item}}]}}}`}
		result := f.Run(project...)
		assert.Equal(t, []int64{6, 3}, []int64{result.Inserted, result.Flagged})
		f.expect("SELECT note, item FROM orders_eu o JOIN lines_eu l ON l.order_id = o.id", "a|tea", "a|jam")
		f.expect("SELECT o.id, note, item FROM orders_us o JOIN lines_us l ON l.order_id = o.id", "1|b|pie")
		f.expect("SELECT source_key FROM ve_orders_eu", "7", "8")

		f.inSource("DELETE FROM lines WHERE place = 'us' OR item = 'tea'; UPDATE orders SET done = false WHERE id = 7")
		assert.EqualValues(t, 2, f.Run(project...).Deleted)
		f.expect("SELECT item FROM lines_eu", "jam")
		f.expect("SELECT item FROM lines_us")
		assert.Equal(t, verify.Counts{Equal: 4}, f.verify(verify.Request{}).Counts)

		keys, err := admin.Of(f.loaded()).Keys(t.Context(), admin.KeyFilter{Table: "orders_eu"}, admin.Page{})
		require.NoError(t, err)
		assert.Len(t, keys, 2)
	})
}

func TestOneParentHasChildrenInSeveralTables(t *testing.T) {
	f := newFixture(t, testdb.Postgres)
	f.inSource(orders)
	project := []string{projecttest.Query(`SELECT o.id, note, line_id, item, shelf FROM orders o LEFT JOIN lines l ON l.place = o.place AND l.order_id = o.id WHERE o.place = 'eu'`),
		store(`on_error: reject, source_id: shop, table: {name: orders, create: if_missing, key: [id], on_existing: update, columns: {id: id, note: note},
			children: [{name: {column: shelf, pattern: "lines_?"}, create: if_missing, prune: true, parent: {order_id: id},
				key: [id], key_mode: standardization_or_identity, columns: {id: line_id, item: item}}]}`),
		"few: {from: store, select: {keep: [item, line_id]}}", "out: {from: few, output_data: {}}"}
	assert.JSONEq(t, `[{"item":"tea","line_id":1},{"item":"jam","line_id":1},{"item":null,"line_id":null}]`, string(f.Run(project...).Data["out"]))
	f.expect("SELECT order_id, item FROM lines_a", "7|tea")
	f.expect("SELECT order_id, item FROM lines_b", "7|jam")

	f.inSource("UPDATE lines SET shelf = 'lines_a'")
	f.Run(project...)
	f.expect("SELECT item FROM lines_a", "tea", "jam")
	f.expect("SELECT item FROM lines_b")

	f.inSource("UPDATE lines SET shelf = NULL WHERE item = 'jam'; UPDATE orders SET note = 'new'")
	assert.EqualValues(t, 1, f.Run(project...).Rejected)
	f.expect("SELECT id, note FROM orders", "7|a", "8|new")
	f.expect("SELECT item FROM lines_a", "tea", "jam")
	f.expect("SELECT error FROM millrace_rejects", "shelf is empty, so the row has no table")
}

func TestANameThatIsNotAllowedMakesABadRecord(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, f *fixture) {
		f.inSource(sales)
		bad := []string{"", "users", "sales_x.y", `sales_"; DROP TABLE sales_eu; --`, "sales_" + strings.Repeat("x", 1100), "ve_sales_eu"}
		for i, name := range bad {
			f.inSource(fmt.Sprintf("INSERT INTO sales (place, id, amount) VALUES (nullif('%s', ''), %d, 0)", name, 5+i))
		}
		table := `table: {name: {column: place, pattern: "*sales_*"}, key: [id], on_existing: update, create: if_missing}`
		f.Fails("place is empty, so the row has no table (record id=5)", allSales, store(table))

		f.Fails("more than max_rejects (5)", allSales, store("on_error: reject, max_rejects: 5, "+table))
		result := f.Run(allSales, store("on_error: reject, "+table))
		assert.Equal(t, []int64{3, 6}, []int64{result.Inserted, result.Rejected})
		f.expect("SELECT count(*) FROM millrace_rejects", "6")
		report := f.verify(verify.Request{})
		assert.Equal(t, verify.Counts{Equal: 3, Pending: 6}, report.Counts)
		assert.EqualValues(t, 6, report.Rejects)

		f.inTarget("DELETE FROM millrace_rejects")
		assert.EqualValues(t, 6, f.verify(verify.Request{Repair: true}).Left.Missing)
	})
}

func TestARejectIsKeptForItsOwnTableUntilItIsMended(t *testing.T) {
	f := newFixture(t, testdb.Postgres)
	f.inSource(sales + "INSERT INTO sales (place, id, amount) VALUES ('sales_uk', 1, 5)")
	f.inTarget(`CREATE TABLE sales (place text, id int, amount int) PARTITION BY LIST (place);
		CREATE TABLE sales_eu PARTITION OF sales (PRIMARY KEY (id), CHECK (amount > 10)) FOR VALUES IN ('sales_eu');
		CREATE TABLE sales_us PARTITION OF sales (PRIMARY KEY (id)) FOR VALUES IN ('sales_us');
		CREATE TABLE sales_view (unrelated int)`)
	f.Run(allSales, store(`on_error: reject, table: {name: {column: place, pattern: "sales_*"}, on_existing: update}`))
	f.expect("SELECT record FROM millrace_rejects", "id=1 of sales_eu", "id=1")
	f.expect("SELECT count(*) FROM millrace_rejects WHERE error LIKE '%\"sales_uk\", which does not exist%'", "1")

	f.inTarget(`ALTER TABLE sales_eu DROP CONSTRAINT sales_eu_amount_check; CREATE TABLE sales_uk PARTITION OF sales (PRIMARY KEY (id)) FOR VALUES IN ('sales_uk')`)
	_, err := admin.Of(f.loaded()).ReplayRejects(t.Context(), "p")
	require.NoError(t, err)
	f.expect("SELECT place, amount FROM sales", "sales_eu|10", "sales_us|20", "sales_eu|30", "sales_uk|5")
	f.expect("SELECT record FROM millrace_rejects")
}

func TestARejectedSourceRowIsFlaggedOnceItNamesATable(t *testing.T) {
	f := newFixture(t, testdb.Postgres)
	f.inSource("CREATE TABLE sales (id integer PRIMARY KEY, place text, done boolean DEFAULT false); INSERT INTO sales (id, place) VALUES (1, 'typo'), (2, 'sales_eu')")
	project := []string{projecttest.Query("SELECT id, place FROM sales WHERE NOT done"),
		`store: {from: in, setup_input: [{input: in, table: sales, match: {id: id}, set: {done: true}, if_unchanged: false}], output_sql: {connection: dst, on_error: reject,
			table: {name: {column: place, values: [sales_eu]}, key: [id], on_existing: update, create: if_missing}}}`}
	assert.EqualValues(t, 1, f.Run(project...).Flagged)
	f.inSource("UPDATE sales SET place = 'sales_eu'")
	assert.EqualValues(t, 1, f.Run(project...).Flagged)
	f.expect("SELECT id FROM sales_eu", "1", "2")
	f.expect("SELECT record FROM millrace_rejects")
}

func TestAFlaggedRowThatMovesToAnotherTableLeavesNoReject(t *testing.T) {
	f := newFixture(t, testdb.Postgres)
	f.inSource("CREATE TABLE sales (id integer PRIMARY KEY, place text, done boolean DEFAULT false); INSERT INTO sales (id, place) VALUES (1, 'a'), (2, 'a')")
	f.inTarget("CREATE TABLE a (id int PRIMARY KEY CHECK (id > 2)); CREATE TABLE b (id int PRIMARY KEY)")
	project := []string{projecttest.Query("SELECT id, place FROM sales WHERE NOT done"),
		`store: {from: in, setup_input: [{input: in, table: sales, match: {id: id}, set: {done: true}, if_unchanged: false}], output_sql: {connection: dst, on_error: reject,
			table: {name: {column: place, values: [a, b]}, on_existing: update}}}`}
	f.Run(project...)
	f.Run(project...)
	f.expect("SELECT record FROM millrace_rejects", "id=1 of a", "id=2 of a")
	f.inSource("UPDATE sales SET place = 'b' WHERE id = 1")
	assert.EqualValues(t, 1, f.Run(project...).Flagged)
	f.expect("SELECT record FROM millrace_rejects", "id=2 of a")
}

func TestARecordThatNamesNoTableIsNotPruned(t *testing.T) {
	for name, keys := range map[string][2]string{"own keys": {"", ""}, "new keys": {"source_id: s, ", "key_mode: standardization_or_identity, "}} {
		t.Run(name, func(t *testing.T) {
			onEveryEngine(t, func(t *testing.T, f *fixture) {
				f.inSource("CREATE TABLE o (id integer PRIMARY KEY, place text); INSERT INTO o VALUES (1, 'a'), (2, 'a'), (3, 'b'), (4, 'b'), (5, 'b')")
				project := []string{projecttest.Query("SELECT id, place, id * 10 AS amount FROM o"), store(keys[0] + `on_error: reject, table: {` + keys[1] +
					`name: {column: place, values: [a, b]}, create: if_missing, key: [id], on_existing: update, prune: true}`)}
				f.Run(project...)
				f.inSource("UPDATE o SET place = 'typo' WHERE id = 1; DELETE FROM o WHERE id = 2; UPDATE o SET place = NULL WHERE id = 3; UPDATE o SET place = 'a' WHERE id = 4")
				assert.EqualValues(t, 2, f.Run(project...).Rejected)
				f.expect("SELECT amount FROM a", "10", "40")
				f.expect("SELECT amount FROM b", "30", "50")
			})
		})
	}
}

func TestASourceRowThatIsPartlyRejectedIsNotStoredAgainAndAgain(t *testing.T) {
	f := newFixture(t, testdb.Postgres)
	f.inSource("CREATE TABLE sales (id integer PRIMARY KEY, done boolean DEFAULT false); INSERT INTO sales (id) VALUES (1)")
	f.inTarget("CREATE TABLE a (id int); CREATE TABLE b (id int CHECK (id > 1))")
	f.Fails("only some are rejected", projecttest.Query("SELECT id, place FROM sales, (SELECT 'a' AS place UNION SELECT 'b') WHERE NOT done"),
		`store: {from: in, setup_input: [{input: in, table: sales, match: {id: id}, set: {done: true}, if_unchanged: false}],
			output_sql: {connection: dst, on_error: reject, table: {name: {column: place, values: [a, b]}}}}`)
	f.expect("SELECT id FROM a")
}

func TestDeletesReachTheListedTablesThatGetNoRow(t *testing.T) {
	for name, settings := range map[string][2]string{"prune": {"", "prune: true, "}, "delete_all": {"pre: [{delete_all: true}], ", ""}} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, testdb.Postgres)
			f.inSource(orders)
			project := []string{projecttest.Query(`SELECT 'orders_' || o.place AS head, 'lines_' || o.place AS tail, o.id, line_id
				FROM orders o LEFT JOIN lines l ON l.place = o.place AND l.order_id = o.id`),
				store(settings[0] + `table: {` + settings[1] + `name: {column: head, values: [orders_eu, orders_us]}, create: if_missing, key: [id], on_existing: update, columns: {id: id},
					children: [{name: {column: tail, values: [lines_eu, lines_us]}, create: if_missing, parent: {order_id: id}, key: [id], columns: {id: line_id}}]}`)}
			f.Run(project...)
			f.inSource("DELETE FROM orders WHERE place = 'us'")
			f.Run(project...)
			f.expect("SELECT id FROM orders_us UNION ALL SELECT id FROM lines_us")
			f.expect("SELECT id FROM orders_eu UNION ALL SELECT id FROM lines_eu", "7", "8", "1", "2")

			f.inSource("DELETE FROM orders")
			f.Fails("the input is empty", project...)
			f.expect("SELECT id FROM orders_eu", "7", "8")
		})
	}
}

func TestPreAndPostRunOnceAndAFailureUndoesEveryTable(t *testing.T) {
	onEveryEngine(t, func(_ *testing.T, f *fixture) {
		f.inSource(sales)
		f.inTarget("CREATE TABLE steps (step int); CREATE TABLE sales_us (id int, amount int CHECK (amount < 25))")
		output := store(`pre: [{sql: "INSERT INTO steps VALUES (1)"}], post: ["INSERT INTO steps VALUES (2)"], table: {name: {column: place, pattern: "sales_*"}, create: if_missing}`)
		f.Fails("of sales_us", projecttest.Query("SELECT place, id, amount + 10 AS amount FROM sales"), output)
		f.expect("SELECT step FROM steps UNION ALL SELECT id FROM sales_eu")
		f.Run(allSales, output)
		f.Run(projecttest.Query("SELECT place, id, amount FROM sales WHERE 1 = 0"), output)
		f.expect("SELECT step FROM steps", "1", "2", "1", "2")
	})
}

func TestSpellingsOfOneTableKeepTheirOrder(t *testing.T) {
	f := newFixture(t, testdb.Postgres)
	f.Run(projecttest.Query("SELECT column1 AS place, 1 AS id, column2 AS amount FROM (VALUES ('s_eu', 1), (' s_EU ', 2), ('s_eu', 3), ('s_Eu', 4))"),
		store(`trim: true, table: {name: {column: place, pattern: "s_*"}, key: [id], on_existing: update, create: if_missing}`))
	f.expect("SELECT amount FROM s_eu", "4")
	f.expect("SELECT tablename FROM pg_tables WHERE tablename ILIKE 's\\_%'", "s_eu")
}

func TestManyRowsKeepTheirOrderInEachTable(t *testing.T) {
	f := newFixture(t, testdb.Postgres)
	const rows, tables = 60_000, 3
	f.Run(projecttest.Query(fmt.Sprintf(`WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %d)
		SELECT 't_' || (i %% %d) AS place, i / 30 AS id, i, printf('%%.400c', 'x') AS filler FROM n`, rows, tables)),
		store(`table: {name: {column: place, pattern: "t_*"}, key: [id], on_existing: update, create: if_missing, columns: {id: id, i: i}}`))
	for table := range tables {
		f.expect(fmt.Sprintf("SELECT count(*) FROM t_%d WHERE i = id * 30 + 27 + %[1]d", table), "2000")
	}
}

func TestChildrenThatCouldBeMistakenForOthersAreRefused(t *testing.T) {
	f := newFixture(t, testdb.Postgres)
	output := store(`table: {name: {column: head, pattern: "o_*"}, create: if_missing, key: [id], key_mode: identity, columns: {id: id},
		children: [{name: {column: tail, pattern: "l_*"}, create: if_missing, parent: {order_id: id}, columns: {item: item}, prune: true}]}`)
	rows := func(values string) string {
		return projecttest.Query("SELECT column1 AS head, column2 AS tail, 0 AS id, 'tea' AS item FROM (VALUES " + values + ")")
	}
	f.Fails("o_a would have its children in both l_a and l_b", rows("('o_a', 'l_a'), ('o_a', 'l_b')"), output)
	f.Fails("l_a would hold the children of both o_a and o_b", rows("('o_a', 'l_a'), ('o_b', 'l_a')"), output)
}

func TestSettingsWithoutOneMeaningAreRefused(t *testing.T) {
	f := newFixture(t, testdb.MariaDB)
	const pattern, values = `name: {column: place, pattern: "s_*"}`, "name: {column: place, values: [a, b]}"
	for message, settings := range map[string]string{
		"exactly one of values":              "table: {name: {column: place}}",
		"add column":                         "table: {name: {name: a, values: [a]}}",
		"there twice":                        "table: {name: {column: place, values: [a, A]}}",
		"a pattern needs a *":                "table: {name: {column: place, pattern: sales}}",
		"a pattern's schema has no *":        `table: {name: {column: place, pattern: "*.sales"}}`,
		"write commit: run":                  "commit: batch, table: {" + values + ", key: [id], on_existing: update}",
		"list the tables in values":          "table: {" + pattern + ", prune: true}",
		"sql must stand before the deletes":  "pre: [{delete_all: true}, {sql: SELECT 1}], table: {" + values + "}",
		"name it by a column too":            "table: {" + values + ", key_mode: identity, children: [{name: c, parent: {p: id}}]}",
		"list as many values":                "table: {" + values + ", prune: true, children: [{name: {column: c, values: [x]}, parent: {p: id}}]}",
		"with an earlier output":             "source_id: s, table: {" + values + ", references: {id: a}}",
		"no table of dst fits the pattern":   "table: {" + pattern + "}",
		"pre and post have no first or last": "post: [SELECT @id], table: {" + pattern + ", create: if_missing}",
		`no column "nope"`:                   "table: {name: {column: nope, values: [a]}, create: if_missing}",
	} {
		f.Fails(message, projecttest.Query("SELECT 's_a' AS place, 1 AS id"), store(settings))
	}
	f.Fails("commits when a table is created", allSales, store("table: {"+pattern+", create: if_missing}"), "other: {from: in, output_sql: {connection: dst, table: t}}")
}

func TestAChildThatLeavesItsTableTakesItsOwnChildrenAlong(t *testing.T) {
	f := newFixture(t, testdb.Postgres)
	output := func(notes string) string {
		return store(`table: {name: orders, create: if_missing, key: [id], on_existing: update, columns: {id: id},
			children: [{name: {column: line_table, values: [lines_a, lines_b]}, create: if_missing, prune: true, parent: {order_id: id}, key: [id], columns: {id: line},
				children: [{name: {column: note_table, ` + notes + `}, create: if_missing, prune: true, parent: {line_id: id}, key: [id], columns: {id: note}}]}]}`)
	}
	in := func(shelf string) string {
		return projecttest.Query(fmt.Sprintf("SELECT 1 AS id, 2 AS line, 3 AS note, 'lines_%s' AS line_table, 'notes_%[1]s' AS note_table", shelf))
	}
	f.Fails("list as many values for note_table as for line_table", in("a"), output(`pattern: "notes_*"`))
	f.Fails("in the order of their parents", in("a"), output("values: [notes_b, notes_a]"))
	f.Run(in("a"), output("values: [notes_a, notes_b]"))
	f.Run(in("b"), output("values: [notes_a, notes_b]"))
	f.expect("SELECT id FROM lines_a UNION ALL SELECT id FROM notes_a")
	f.expect("SELECT id FROM lines_b UNION ALL SELECT id FROM notes_b", "2", "3")
}

package dialecttest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine"
)

func TestAwkwardTableNamesGetADictionary(t *testing.T) {
	onEveryEngine(t, func(b *bed) {
		quote := b.dialect.Quote
		for _, name := range []string{"OrderLines", "order", `it's a "name"`, strings.Repeat("n", 63), strings.Repeat("n", 62) + "x"} {
			b.exec("CREATE TABLE " + quote(name) + " (" + quote("select") + " {identity} PRIMARY KEY, " + quote("unit price") + " int)")
			settings := fmt.Sprintf("source_id: shop, table: {name: %q, key_mode: standardization_or_identity, on_existing: update}", name)
			b.write(values(`"select", "unit price"`, "(7, 1), (8, 2)"), settings)
			b.write(values(`"select", "unit price"`, "(8, 3)"), settings)
			b.holds("SELECT "+quote("select")+", "+quote("unit price")+" FROM "+quote(name)+" ORDER BY 1", "1|1", "2|3")
		}
	})
}

func TestWideRowsAreSplitUnderTheParameterLimit(t *testing.T) {
	onEveryEngine(t, func(b *bed) {
		query := "SELECT n AS id"
		for i := 1; i < 300; i++ {
			query += fmt.Sprintf(", n + %d AS c%[1]d", i)
		}
		b.write(query+" FROM generate_series(1, 1000) n", "table: {name: t, create: if_missing}")
		b.holds("SELECT COUNT(*), SUM(id) FROM t WHERE c1 = id + 1 AND c299 = id + 299", "1000|500500")
	})
}

func TestDeletesReachChildrenAndTheDictionary(t *testing.T) {
	onceOnEveryEngine(t, func(b *bed) {
		b.exec(`CREATE TABLE heads (id int PRIMARY KEY, v int);
			CREATE TABLE parts (head int, line int, PRIMARY KEY (head, line), FOREIGN KEY (head) REFERENCES heads (id))`)
		write := func(source, before, root, ids string) {
			b.Helper()
			b.write("SELECT id, id AS v, 1 AS line FROM unnest('{"+ids+"}'::int[]) id", "source_id: "+source+", pre: ["+before+"], table: {name: heads, key_mode: standardization, "+root+
				" children: [{name: parts, parent: {head: id}, columns: {line: line}}]}")
		}
		for _, c := range []struct{ before, root, ids, left string }{
			{"{delete_constant: 2}", "", "", "1 3 4 9"},
			{"{delete_range: {from: 2, to: 3}}", "", "", "1 4 9"},
			{"{delete_min_max: true}", "", "2,4", "1 2 4 9"},
			{"{delete_source: true}", "", "5", "5 9"},
			{"{delete_all: true}", "", "5", "5"},
			{"", "on_existing: replace,", "2", "1 2 3 4 9"},
			{"", "on_existing: delete,", "2,7", "1 3 4 9"},
			{"", "prune: true,", "2", "2 9"},
			{"", "prune: {where: v > 2},", "4", "1 2 4 9"},
			{"", "truncate_on_first_run: true,", "6", "6"},
		} {
			write("other", "{delete_all: true}", "", "9")
			write("shop", "", "", "1,2,3,4")
			write("shop", c.before, c.root, c.ids)
			for _, query := range []string{"SELECT id FROM heads", "SELECT head FROM parts", "SELECT source_key FROM ve_heads"} {
				require.Equal(b, c.left, strings.Join(b.rows(query+" ORDER BY 1"), " "), "%s%s %s", c.before, c.root, query)
			}
		}
	})
}

func TestTablesAreCreatedFromADefinition(t *testing.T) {
	onceOnEveryEngine(t, func(b *bed) {
		b.exec("CREATE TABLE t (old int)")
		const settings = `source_id: shop, table: {name: t, create: recreate_on_first_run, key_mode: standardization_or_identity, on_existing: update,
			timestamp_column: written, definition: {id: {type: int, key: true}, code: {type: string, index: true}, written: {type: timestamp},
			price: {type: decimal, precision: 5, scale: 2, nullable: false, default: 1.25}}}`
		b.write(values("id, code", "(7, 'a')"), settings)
		b.write(values("id, code", "(8, 'b')"), settings)
		b.holds("SELECT id, code, price FROM t WHERE written > '2020-01-01' ORDER BY id", "1|a|1.25", "2|b|1.25")
	})
}

func TestActionsReturningAndAudit(t *testing.T) {
	onEveryEngine(t, func(b *bed) {
		b.exec("CREATE TABLE t (id {identity} PRIMARY KEY, code varchar(5), price decimal(9,2), stock int DEFAULT 3); CREATE TABLE seen (id int, stock int)")
		const settings = `audit: {author: ann}, each: [{sql: "INSERT INTO seen VALUES (@id, @stock)"}],
			table: {name: t, key_mode: identity, match_on: [code], on_existing: update, returning: {stock: stock}}`
		b.write(values("id, code, price", "(0, 'a', 1.25), (0, 'b', 2.5)"), settings)
		b.write(values("id, code, price", "(0, 'b', 2.500), (0, 'a', 1.75)"), settings)
		b.holds("SELECT * FROM seen ORDER BY id", "1|3", "1|3", "2|3", "2|3")
		b.holds("SELECT old_values, new_values FROM millrace_changes WHERE operation = 'update'", `{"price":1.25}|{"price":1.75}`)
	})
}

func TestBatchesBeforeAFailureStay(t *testing.T) {
	onceOnEveryEngine(t, func(b *bed) {
		b.exec("CREATE TABLE t (id int PRIMARY KEY CHECK (id <> 4))")
		_, err := b.try("SELECT generate_series(1, 5) AS id", "commit: batch, batch_size: 2, table: {name: t, on_existing: update}")
		b.fails(err, engine.BadData, "id=4")
		b.holds("SELECT id FROM t ORDER BY id", "1", "2")
	})
}

func TestProceduresPutTheirOutputsOnTheBus(t *testing.T) {
	onceOnEveryEngine(t, func(b *bed) {
		if b.is("SQLite") {
			b.Skip("it has no procedures")
		}
		b.exec("CREATE TABLE seen (total int)")
		b.exec(map[string]string{
			"PostgreSQL": "CREATE PROCEDURE twice(n int, OUT total int) LANGUAGE plpgsql AS 'BEGIN total := 2 * n; END'",
			"MySQL":      "CREATE PROCEDURE twice(n int, OUT total int) SET total = 2 * n",
			"SQL Server": "CREATE PROCEDURE twice @n int, @total int OUTPUT AS BEGIN SET @total = 2 * @n END",
		}[b.dialect.Traits().Name])
		b.write(values("n", "(1), (21)"), `procedure: {name: twice, out: {doubled: total}}, each: [{sql: "INSERT INTO seen VALUES (@doubled)"}]`)
		b.holds("SELECT total FROM seen ORDER BY 1", "2", "42")
	})
}

package transform_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/internal/testdb"
)

func shop(t *testing.T) string {
	url := testdb.Postgres(t)
	testdb.Exec(t, url, `CREATE TABLE orders (id int PRIMARY KEY, city int, qty int, state text NOT NULL DEFAULT 'new');
		INSERT INTO orders VALUES (1, 1, 4), (2, 1, 0), (3, 9, 2), (4, 1, -1), (5, 1, 5);
		CREATE TABLE cities (id int PRIMARY KEY, name text);
		INSERT INTO cities VALUES (1, 'Kiel')`)
	return url
}

var pending = query("in", "SELECT id, city, qty FROM orders WHERE state = 'new' ORDER BY id")

func flag(column, state string) string {
	return "setup_input: {input: in, table: orders, match: {id: " + column + "}, set: {state: " + state + "}}"
}

const states = "SELECT state FROM orders ORDER BY id"

func TestOnlyRowsThatReachAnOutputAreFlagged(t *testing.T) {
	t.Parallel()
	url := shop(t)
	project := []string{
		pending, query("cities", "SELECT id AS city, name FROM cities"),
		"j: {from: [in, cities], join: city}", "s: {from: j, sort: qty desc}", "f: {from: s, filter: qty > 0}",
		"r: {from: f, select: {rename: {id: order_id}}}", "t: {from: r, group: {by: order_id, sum: qty}}",
		"out: {from: t, output_data: {}, " + flag("order_id", "sent") + "}",
		"rest: {from: f.else, output_none: , " + flag("id", "void") + "}",
	}
	require.Equal(t, "[{order_id:5,qty:5},{order_id:1,qty:4}]", data(run(t, url, "", project...), "out"))
	require.Equal(t, []string{"sent", "void", "new", "void", "sent"}, testdb.Rows(t, url, states))
	require.Equal(t, "[]", data(run(t, url, "", project...), "out"))
}

func TestWhatWouldFlagTheWrongRowsIsRefused(t *testing.T) {
	t.Parallel()
	url := shop(t)
	for operator, want := range map[string]string{
		"group: {by: city, max: id}":               "t merges rows that differ in id",
		"group: {max: id}":                         "t merges rows that differ in id",
		"distinct: city":                           "t merges rows that differ in id",
		"format: {shape: {city: city, ids: [id]}}": "t merges rows that differ in id",
		"compute: {id: id + 1}":                    "replaced the source's keys in id",
		"select: {drop: id, rename: {qty: id}}":    "replaced the source's keys in id",
		"lookup: {connection: db, table: cities, match: {id: city}, columns: id}": "replaced the source's keys in id",
	} {
		_, err := try(t, url, "", pending, "t: {from: in, "+operator+"}", "out: {from: t, output_none: , "+flag("id", "sent")+"}")
		require.ErrorContains(t, err, want, operator)
	}
	require.Empty(t, testdb.Rows(t, url, "SELECT id FROM orders WHERE state <> 'new'"))
}

package dialecttest

import (
	"slices"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
)

func (f *fixture) counted() *dialect.Table {
	f.Helper()
	return f.keyed(dialect.ColumnDef{Name: "id", Type: bus.Int, Identity: true}, integer("n"))
}

// generate inserts values into the second column, and returns "key|value" for each.
func (f *fixture) generate(table *dialect.Table, values []bus.Value) []string {
	f.Helper()
	set := f.inserting(table, f.cells(table.Columns[1], values...))
	set.Generate = table.Key
	keys := f.write(set).Generated[0]
	require.Equal(f, len(values), keys.Len())
	rows := make([][]bus.Value, len(values))
	for i := range rows {
		require.Equal(f, table.Key[0].Type, keys.At(i).Type())
		rows[i] = []bus.Value{keys.At(i), values[i]}
	}
	return lines(rows)
}

func testGenerated(f *fixture) {
	table := f.counted()
	expected := f.generate(table, ints(30, 10, 10, null, 20))
	expected = append(expected, f.generate(table, series(100, 1500))...)
	f.holds(table, expected...)

	f.fill(table, ints(90_000, 50_000), ints(1, 2))
	expected = append(expected, "50000|2", "90000|1")
	expected = append(expected, f.generate(table, ints(3))...)
	f.holds(table, expected...)

	f.fill(table, ints(0), ints(4)) // a lower id neither asks for a new one nor winds the counter back
	f.holds(table, slices.Concat([]string{"0|4"}, expected, f.generate(table, ints(5)))...)

	bare := f.keyed(dialect.ColumnDef{Name: "id", Type: bus.Int, Identity: true})
	keys := f.write(dialect.WriteSet{Operation: dialect.Insert, Table: bare, Rows: 2, Method: f.method, Generate: bare.Key}).Generated[0]
	f.holds(bare, keys.At(0).Text(), keys.At(1).Text())
}

func testGeneratedByDefault(f *fixture) {
	f.needs(f.target.Random)
	table := f.native("id " + f.target.Random + " NOT NULL PRIMARY KEY, n int")
	require.True(f, table.Key[0].HasDefault)
	expected := f.generate(table, series(1, 50))
	require.ElementsMatch(f, expected, lines(f.rows(table)))
}

func testConcurrentWriters(f *fixture) {
	table := f.counted()
	var writers sync.WaitGroup
	written := make([][]string, 3)
	for i := range written {
		writer := f.another("")
		writers.Go(func() {
			for round := range 5 {
				written[i] = append(written[i], writer.generate(table, series(i*10_000+round*1000, 200))...)
			}
		})
	}
	writers.Wait()
	require.Equal(f, slices.Sorted(slices.Values(slices.Concat(written...))), slices.Sorted(slices.Values(lines(f.rows(table)))))
}

func testTriggers(f *fixture) {
	f.needs(f.target.Trigger...)
	id := dialect.ColumnDef{Name: "id", Type: bus.Int, Identity: true}
	f.create(dialect.TableDef{Name: dialect.Name{Table: "watched"}, Columns: []dialect.ColumnDef{id, integer("n")}, Key: []string{"id"}})
	seen := f.create(dialect.TableDef{Name: dialect.Name{Table: "seen"}, Columns: []dialect.ColumnDef{id, integer("n")}, Key: []string{"id"}})
	f.fill(seen, ints(5000), ints(0)) // so that its ids cannot pass for those of watched
	f.alter(f.target.Trigger...)
	watched := f.describe("watched")
	require.True(f, watched.Triggers)
	require.False(f, seen.Triggers)
	var expected []string
	for _, f.method = range methods {
		expected = append(expected, f.generate(watched, series(1, 10))...)
		f.holds(watched, expected...)
	}
	for _, f.method = range methods {
		require.EqualValues(f, 10, f.write(f.inserting(watched, f.cells(watched.Columns[1], series(1, 10)...))).Affected)
	}
	require.Equal(f, []string{"330"}, lines(f.query("SELECT SUM(n) FROM seen")))
}

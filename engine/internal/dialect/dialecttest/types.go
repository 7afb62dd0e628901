package dialecttest

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// testEdges takes each edge by insert, by update, as a key, and as what a match returns.
func testEdges(f *fixture) {
	table := f.edgeTable()
	refused := f.store(table, f.allEdges())
	require.ElementsMatch(f, f.target.Refuses, refused)
	stored := f.rows(table)
	f.equalsEdges(stored, refused)

	cells, err := fit(table, stored...)
	require.NoError(f, err)
	updated := f.edgeTable()
	f.write(f.inserting(updated, dialect.Cells{Column: updated.Columns[0], Values: cells[0].Values}))
	again, err := fit(updated, stored...)
	require.NoError(f, err)
	require.EqualValues(f, len(stored), f.write(f.updating(updated, again[:1], again[1:]...)).Affected)
	f.equalsEdges(f.rows(updated), refused)

	f.begin()
	found, err := f.session.Match(f.ctx, dialect.Match{Table: table, Keys: cells[:1], Return: table.Columns})
	require.NoError(f, err)
	returned := make([][]bus.Value, len(found.Keys))
	for row := range returned {
		for _, values := range found.Values {
			returned[row] = append(returned[row], values.At(row))
		}
	}
	f.equalsEdges(returned, refused)

	for i, column := range table.Columns {
		if column.Name == "json" {
			continue // not every database can compare it
		}
		var expected [][]bus.Value
		for key, row := range stored {
			if !row[i].IsNull() {
				expected = append(expected, append(ints(key), row[0]))
			}
		}
		require.Equal(f, lines(expected), f.match(table, cells[i:i+1], table.Columns[0]), column.Name)
	}
	f.rollback()
}

// RoundTrip copies the edges from one database to another and back, as a run
// would. What both can hold must arrive equal, and the rest must be refused.
func RoundTrip(t *testing.T, a, b Target) {
	t.Helper()
	here, there := newFixture(t, a, a.New(t), dialect.Auto), newFixture(t, b, b.New(t), dialect.Bulk)
	origin, copied, returned := here.edgeTable(), there.edgeTable(), here.edgeTable()
	refused := here.store(origin, here.allEdges())
	refused = append(refused, there.store(copied, here.rows(origin))...)
	there.equalsEdges(there.rows(copied), refused)
	require.Empty(t, here.store(returned, there.rows(copied)))
	here.equalsEdges(here.rows(returned), refused)
	require.Less(t, len(refused), len(Edges)/4)
}

func testMisfits(f *fixture) {
	table := f.keyed(integer("id"), varchar("code", 10),
		dialect.ColumnDef{Name: "small", Type: bus.Int, Min: 0, Max: 100, Nullable: true},
		dialect.ColumnDef{Name: "price", Type: bus.Decimal, Precision: 5, Scale: 2, Nullable: true},
		dialect.ColumnDef{Name: "day", Type: bus.Date, Nullable: true},
		dialect.ColumnDef{Name: "digest", Type: bus.UUID, Nullable: true})
	f.begin()
	for _, misfit := range []struct {
		column int
		value  bus.Value
	}{
		{0, bus.DecimalValue("1.9")}, {0, bus.DecimalValue("18446744073709551615")}, {0, bus.StringValue("12abc")},
		{1, bus.StringValue("elevenchars")}, {1, bus.StringValue("tencharsxx ")}, {1, bus.StringValue("\xff\xfe")},
		{2, bus.IntValue(70000)}, {3, bus.DecimalValue("1000")}, {3, bus.DecimalValue("999.995")},
		{4, bus.StringValue("2026-02-30")}, {4, bus.Invalid("a zero date")}, {5, bus.StringValue(strings.Repeat("x", 37))},
	} {
		row := append(ints(1), make([]bus.Value, len(table.Columns)-1)...)
		row[misfit.column] = misfit.value
		cells, err := fit(table, row)
		if err == nil {
			err = f.try(f.inserting(table, cells...))
		}
		require.True(f, fault.Is(err, fault.BadData), "%s into %s: %v", misfit.value, table.Columns[misfit.column].Native, err)
	}
	f.apply(f.inserting(table, f.columns(table, ints(1, 2), texts("", "NULL"), ints(100, 0), texts("1.005", "-1.005"))...))
	f.commit()
	f.holds(table, "1||100|1.01|NULL|NULL", "2|NULL|0|-1.01|NULL|NULL")
}

// testArguments binds each edge to a placeholder, in a write and in a condition.
func testArguments(f *fixture) {
	table, syntax := f.edgeTable(), f.target.Dialect.Traits().Syntax
	for id, edge := range Edges {
		if slices.Contains(f.target.Refuses, edge.Name) {
			continue
		}
		row, column := f.edgeRow(id)
		var markers []string
		var args []dialect.Arg
		for i, value := range row {
			markers, args = append(markers, syntax.Marker(i+1)), append(args, dialect.Arg{Type: edgeColumns[i].Type, Value: value})
		}
		affected, err := f.session.Exec(f.ctx, dialect.Statement{SQL: "INSERT INTO " + f.quoted(table) + " VALUES (" + strings.Join(markers, ", ") + ")", Args: args})
		require.NoError(f, err, edge.Name)
		require.EqualValues(f, 1, affected)
		if edge.Column == "int" || edge.Column == "money" || edge.Column == "varchar" || edgeColumns[column].Type.Dated() {
			condition := f.target.Dialect.Quote(edge.Column) + " = " + syntax.Marker(1)
			require.Equal(f, []string{strconv.Itoa(id)}, lines(f.query("SELECT id FROM "+f.quoted(table)+" WHERE "+condition, args[column])), edge.Name)
		}
	}
	_, err := f.session.Exec(f.ctx, dialect.Statement{
		SQL:  "UPDATE " + f.quoted(table) + " SET " + f.target.Dialect.Quote("text") + " = " + syntax.Marker(1),
		Args: []dialect.Arg{{Type: bus.String, Value: bus.Invalid("a zero date")}},
	})
	f.fails(fault.BadData, err)
	f.equalsEdges(f.rows(table), f.target.Refuses)
}

func testLargeValues(f *fixture) {
	table := f.keyed(integer("id"), dialect.ColumnDef{Name: "words", Type: bus.String}, dialect.ColumnDef{Name: "data", Type: bus.Bytes})
	large := func(seed string) bus.Value { return bus.StringValue(strings.Repeat(seed+"'\\\"\né\x01", 400_000)) }
	check := func(first, second bus.Value) {
		rows := f.rows(table)
		require.True(f, rows[0][1] == first && rows[0][2].Str() == second.Str() && rows[1][1] == second && rows[1][2].Str() == first.Str())
	}
	a, b := large("a"), large("b")
	f.fill(table, ints(1, 2), []bus.Value{a, b}, []bus.Value{b, a})
	check(a, b)
	cells := f.columns(table, ints(1, 2), []bus.Value{b, a}, []bus.Value{a, b})
	f.write(f.updating(table, cells[:1], cells[1:]...))
	check(b, a)
}

func testStreaming(f *fixture) {
	table := f.keyed(integer("id"), varchar("name", 10))
	rows, err := f.session.Query(f.ctx, dialect.Statement{SQL: "SELECT id AS number, name FROM " + f.quoted(table)})
	require.NoError(f, err)
	require.Equal(f, []string{"number", "name"}, rows.Schema().Names())
	require.Equal(f, []bus.Type{bus.Int, bus.String}, []bus.Type{rows.Schema()[0].Type, rows.Schema()[1].Type})
	batch, err := rows.Next(f.ctx)
	require.NoError(f, err)
	require.Nil(f, batch)
	rows.Close()

	f.fill(table, series(0, 200))
	from := " FROM " + f.quoted(table) + " a CROSS JOIN " + f.quoted(table) + " b"
	var count, sum int64
	require.NoError(f, dialect.EachBatch(f.ctx, f.session, dialect.Statement{SQL: "SELECT a.id * 200 + b.id AS n" + from}, func(batch *bus.Batch) error {
		require.True(f, batch.Rows > 0 && batch.Rows <= bus.BatchRows)
		for row := range batch.Rows {
			n, err := bus.Convert(batch.At(row, 0), bus.Int)
			require.NoError(f, err)
			count, sum = count+1, sum+n.Int()
		}
		return nil
	}))
	require.Equal(f, []int64{40000, 39999 * 20000}, []int64{count, sum})

	// Reading all of these 1.6 billion rows would outlast the test.
	rows, err = f.session.Query(f.ctx, dialect.Statement{SQL: "SELECT a.id" + from + " CROSS JOIN " + f.quoted(table) + " c CROSS JOIN " + f.quoted(table) + " d"})
	require.NoError(f, err)
	_, err = rows.Next(f.ctx)
	require.NoError(f, err)
	rows.Close()
	require.NoError(f, f.ctx.Err())
}

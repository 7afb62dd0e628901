package dialecttest

import (
	"errors"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

func testWrites(f *fixture) {
	table := f.keyed(integer("id"), varchar("name", 10), integer("n"))
	changed := f.columns(table, ints(3, 1, 9, 2, null), texts("NULL", "a", "x", "B", "y"))
	f.begin()
	written, err := f.session.Apply(f.ctx, []dialect.WriteSet{
		f.inserting(table, f.columns(table, ints(1, 2, 3, 4, 5), texts("a", "b", "c", "", "NULL"), ints(10, 20, 30, null, 50))...),
		f.updating(table, changed[:1], changed[1]),
		f.deleting(table, f.cells(table.Columns[0], ints(5, 5, 8, null)...)),
		f.inserting(table, f.columns(table, ints(5), texts("again"))...),
	})
	require.NoError(f, err)
	require.Equal(f, []int64{5, 3, 1, 1}, []int64{written[0].Affected, written[1].Affected, written[2].Affected, written[3].Affected})
	f.commit()
	expected := []string{"1|a|10", "2|B|20", "3|NULL|30", "4||NULL", "5|again|NULL"}
	f.holds(table, expected...)

	f.begin()
	f.apply(f.deleting(table, f.cells(table.Columns[0], ints(1, 2, 3)...)))
	f.rollback()
	f.holds(table, expected...)
}

// testKeys uses a composite key of exact text, as the dictionary does.
func testKeys(f *fixture) {
	code := dialect.ColumnDef{Name: "code", Type: bus.String, Size: 255, Exact: true}
	table := f.create(dialect.TableDef{Columns: []dialect.ColumnDef{integer("id"), code, integer("n")}, Key: []string{"code", "id"}})
	f.fill(table, ints(1, 2, 3, 4, 5, 6), texts("ab", "AB", "áb", "ab", "😀", "😁"), ints(10, 20, 30, 40, 50, 60))
	f.begin()
	keys := f.columns(table, ints(1, 1, 2, 3, 3, null, 1, 1, 6, 6), texts("ab", "AB", "AB", "ab", "áb", "ab", "NULL", "ab", "😀", "😁"))
	require.Equal(f, []string{"0|10", "2|20", "4|30", "7|10", "9|60"}, f.match(table, keys, table.Columns[2]))
	require.Equal(f, []string{"0", "2", "4", "7", "9"}, f.match(table, keys))
	require.Equal(f, []string{"0|1", "0|4"}, f.match(table, []dialect.Cells{f.cells(table.Columns[1], texts("ab", "a")...)}, table.Columns[0]))
	require.EqualValues(f, 4, f.apply(f.deleting(table, keys...)).Affected)
	f.commit()
	f.holds(table, "4|ab|40", "5|😀|50")

	padded := f.native("code char(5) NOT NULL PRIMARY KEY")
	f.fill(padded, texts("AB"))
	require.Equal(f, "AB", padded.Columns[0].Key(f.rows(padded)[0][0]).Str())
}

func testUnindexed(f *fixture) {
	table := f.create(dialect.TableDef{Columns: []dialect.ColumnDef{integer("id"), varchar("kind", 10), integer("n")}})
	f.fill(table, series(1, 6), texts("a", "b", "a", "NULL", "c", "c"))
	kinds := []dialect.Cells{f.cells(table.Columns[1], texts("a", "NULL", "z", "b")...)}
	f.begin()
	require.Equal(f, []string{"0|1", "0|3", "3|2"}, f.match(table, kinds, table.Columns[0]))
	require.EqualValues(f, 3, f.apply(f.updating(table, kinds, f.cells(table.Columns[2], ints(7, 8, 9, 10)...))).Affected)
	require.EqualValues(f, 2, f.apply(f.deleting(table, f.cells(table.Columns[1], texts("c", "c", "NULL")...))).Affected)
	f.commit()
	f.holds(table, "1|a|7", "2|b|10", "3|a|7", "4|NULL|NULL")
}

// testManyRows passes every database's limits on rows and parameters, with an index and without.
func testManyRows(f *fixture) {
	rows := 17_000
	if f.method == dialect.ByStatement {
		rows = 2500
	}
	table := f.keyed(integer("id"), varchar("code", 10), integer("n"))
	f.begin()
	cells := f.columns(table, series(0, rows), series(0, rows), series(1, rows))
	f.apply(f.inserting(table, cells[:2]...))
	for key := range 2 {
		found, err := f.session.Match(f.ctx, dialect.Match{Table: table, Keys: cells[key : key+1], Return: table.Key})
		require.NoError(f, err)
		require.Len(f, found.Keys, rows)
		for i, key := range found.Keys {
			require.EqualValues(f, key, found.Values[0].At(i).Int())
		}
		require.EqualValues(f, rows, f.apply(f.updating(table, cells[key:key+1], cells[2])).Affected)
	}
	require.Equal(f, []string{strconv.Itoa(rows)}, lines(f.query("SELECT COUNT(*) FROM "+f.quoted(table)+" WHERE n = id + 1")))
	require.EqualValues(f, rows/2, f.apply(f.deleting(table, f.cells(table.Columns[0], series(0, rows/2)...))).Affected)
	require.EqualValues(f, rows/2, f.apply(f.deleting(table, cells[1])).Affected)
	f.commit()
	f.holds(table)
}

func testWide(f *fixture) {
	const width, rows, changed = 300, 1000, 120
	columns, lists := []dialect.ColumnDef{integer("id")}, [][]bus.Value{series(0, rows)}
	for i := 1; i < width; i++ {
		columns, lists = append(columns, integer("c"+strconv.Itoa(i))), append(lists, series(i, rows))
	}
	table := f.keyed(columns...)
	f.fill(table, lists...)
	for i := range lists {
		lists[i] = series(-i, changed)
	}
	cells := f.columns(table, lists...)
	require.EqualValues(f, changed, f.write(f.updating(table, cells[:1], cells[1:]...)).Affected)
	stored := f.rows(table)
	require.Len(f, stored, rows)
	for id, row := range stored {
		for i, value := range row {
			expected := id + i
			if id < changed {
				expected = id - i
			}
			if value.Int() != int64(expected) {
				f.Fatalf("row %d, column %d holds %s, not %d", id, i, value, expected)
			}
		}
	}
}

func testDefaults(f *fixture) {
	table := f.keyed(dialect.ColumnDef{Name: "id", Type: bus.Int, Identity: true},
		dialect.ColumnDef{Name: "n", Type: bus.Int, Nullable: true, Default: bus.IntValue(7)},
		dialect.ColumnDef{Name: "note", Type: bus.String, Default: bus.StringValue(`it's é\`)})
	f.write(dialect.WriteSet{Operation: dialect.Insert, Table: table, Rows: 2, Method: f.method})
	f.write(f.inserting(table, f.cells(table.Columns[1], ints(null, 1)...)))
	require.ElementsMatch(f, []string{`7|it's é\`, `7|it's é\`, `NULL|it's é\`, `1|it's é\`}, lines(f.query("SELECT n, note FROM "+f.quoted(table))))
}

func testComputed(f *fixture) {
	f.needs(f.target.Computed)
	table := f.native("id int NOT NULL PRIMARY KEY, n int, twice " + f.target.Computed)
	require.Equal(f, []bool{false, true}, []bool{table.Columns[1].Computed, table.Columns[2].Computed})
	f.fill(table, ints(1, 2), ints(10, 20))
	f.holds(table, "1|10|20", "2|20|40")
}

func testConstraints(f *fixture) {
	parent := f.native("id int NOT NULL PRIMARY KEY")
	table := f.native("id int NOT NULL PRIMARY KEY, n int NOT NULL CHECK (n > 0), parent int, FOREIGN KEY (parent) REFERENCES " + f.quoted(parent) + " (id)")
	f.fill(parent, ints(1, 2))
	f.begin()
	f.apply(f.inserting(table, f.columns(table, ints(1, 2), ints(1, 1), ints(1, 1))...))
	for name, lists := range map[string][][]bus.Value{
		"stored twice": {ints(3, 1), ints(1, 1)}, "sent twice": {ints(3, 3), ints(1, 1)},
		"null": {ints(3, 4), ints(1, null)}, "left out": {ints(3, 4)}, "check": {ints(3, 4), ints(1, 0)}, "orphan": {ints(3, 4), ints(1, 1), ints(1, 9)},
	} {
		err := f.try(f.inserting(table, f.columns(table, lists...)...))
		require.True(f, fault.Is(err, fault.BadData), "%s: %v", name, err)
		require.Equal(f, strings.HasSuffix(name, "twice"), errors.Is(err, dialect.ErrDuplicate), "%s: %v", name, err)
	}
	for _, bad := range []int{0, null} {
		cells := f.columns(table, ints(1, 2), ints(5, bad))
		f.fails(fault.BadData, f.try(f.updating(table, cells[:1], cells[1])))
	}
	f.fails(fault.BadData, f.try(f.deleting(parent, f.cells(parent.Columns[0], ints(2, 1)...))))
	f.apply(f.inserting(table, f.columns(table, ints(5), ints(5))...))
	f.commit()
	f.holds(table, "1|1|1", "2|1|1", "5|5|NULL")
	f.holds(parent, "1", "2")
}

package sqlserver

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
)

func TestDescribe(t *testing.T) {
	s := open(t, "CREATE SCHEMA sales", "CREATE TYPE sku FROM nvarchar(12)",
		`CREATE TABLE sales.lines (id bigint IDENTITY, line smallint NOT NULL, sku sku NULL, code char(3),
		   price decimal(9,2) NOT NULL DEFAULT 1.5, twice AS (line * 2), PRIMARY KEY (line, id))`,
		"CREATE UNIQUE INDEX by_sku ON sales.lines (sku) INCLUDE (price)",
		"CREATE VIEW prices AS SELECT id, price FROM sales.lines")
	table := describe(t, s, "SALES.LINES")
	require.Equal(t, dialect.Name{Schema: "sales", Table: "lines"}, table.Name)
	require.Equal(t, []string{"line", "id"}, dialect.ColumnNames(table.Key))
	id, line, sku, code, price, twice := table.Columns[0], table.Columns[1], table.Columns[2], table.Columns[3], table.Columns[4], table.Columns[5]
	require.ElementsMatch(t, [][]*dialect.Column{{line, id}, {sku}}, table.Unique)
	require.True(t, id.Identity && !id.Nullable && !id.HasDefault && line.Max == 32767 && code.Padded && twice.Computed && price.HasDefault)
	require.Equal(t, bus.Column{Name: "sku", Type: bus.String, Size: 12}, sku.Column)
	require.Equal(t, bus.Column{Name: "price", Type: bus.Decimal, Precision: 9, Scale: 2}, price.Column)

	require.NoError(t, s.Alter(t.Context(), []string{dialect.AddColumn(Dialect{}, table.Name, dialect.ColumnDef{Name: "added", Native: sku.Native, Nullable: true})}))
	require.Equal(t, sku.Native, describe(t, s, "sales.lines").Column("added").Native)

	view := describe(t, s, "prices")
	require.Equal(t, []string{"id", "price"}, dialect.ColumnNames(view.Columns))
	require.Empty(t, view.Unique)
	for _, missing := range []string{"lines", "nowhere.lines", "pri%", "😀'"} {
		_, err := s.Describe(t.Context(), dialect.ParseName(missing))
		require.ErrorIs(t, err, dialect.ErrNoTable, missing)
	}
}

func TestAwkwardNames(t *testing.T) {
	s := open(t)
	for _, name := range []string{"order", `a "b" 'c' [d ?;%s`, "zażółć", strings.Repeat("n", 63), dialect.Shorten(Dialect{}, "ve_"+strings.Repeat("n", 63))} {
		def := dialect.TableDef{Name: dialect.Name{Table: name}, Key: []string{"select"}, Columns: []dialect.ColumnDef{
			{Name: "select", Type: bus.Int, Identity: true}, {Name: "ż 'b' @p1", Type: bus.Int}, {Name: "n", Type: bus.Int, Nullable: true},
		}}
		require.NoError(t, s.Alter(t.Context(), def.Create(Dialect{})), name)
		table, err := s.Describe(t.Context(), def.Name)
		require.NoError(t, err)
		for _, method := range methods {
			keys := []dialect.Cells{cellsOf(t, table.Columns[1], bus.IntValue(7))}
			set := dialect.WriteSet{Table: table, Rows: 1, Method: method, Set: keys, Generate: table.Key}
			require.Equal(t, 1, apply(t, s, set).Generated[0].Len())
			set.Operation, set.Where, set.Set, set.Generate = dialect.Update, keys, []dialect.Cells{cellsOf(t, table.Columns[2], bus.IntValue(8))}, nil
			require.EqualValues(t, 1, apply(t, s, set).Affected)
			set.Operation, set.Where, set.Set = dialect.Delete, set.Set, nil
			require.EqualValues(t, 1, apply(t, s, set).Affected)
		}
	}
}

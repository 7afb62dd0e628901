package dialecttest

import (
	"math"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// null stands for a null among the arguments of ints.
const null = math.MinInt

func ints(numbers ...int) []bus.Value {
	values := make([]bus.Value, len(numbers))
	for i, n := range numbers {
		if n != null {
			values[i] = bus.IntValue(int64(n))
		}
	}
	return values
}

// texts takes "NULL" for a null.
func texts(words ...string) []bus.Value {
	values := make([]bus.Value, len(words))
	for i, word := range words {
		if word != "NULL" {
			values[i] = bus.StringValue(word)
		}
	}
	return values
}

// series is n integers from first on.
func series(first, n int) []bus.Value {
	values := make([]bus.Value, n)
	for i := range values {
		values[i] = bus.IntValue(int64(first + i))
	}
	return values
}

func lines(rows [][]bus.Value) (joined []string) {
	for _, row := range rows {
		fields := make([]string, len(row))
		for i, v := range row {
			if fields[i] = v.KeyText(); v.IsNull() {
				fields[i] = "NULL"
			}
		}
		joined = append(joined, strings.Join(fields, "|"))
	}
	return joined
}

// Edge is a value that databases and drivers are known to get wrong.
type Edge struct {
	Name string
	// Column is the name of its column in edgeColumns.
	Column string
	Text   string
}

var edgeColumns = []dialect.ColumnDef{
	{Name: "id", Type: bus.Int},
	{Name: "bool", Type: bus.Bool},
	{Name: "int", Type: bus.Int},
	{Name: "money", Type: bus.Decimal, Precision: 12, Scale: 2},
	{Name: "decimal", Type: bus.Decimal, Precision: 38, Scale: 10},
	{Name: "float", Type: bus.Float},
	{Name: "varchar", Type: bus.String, Size: 100, Exact: true},
	{Name: "text", Type: bus.String},
	{Name: "bytes", Type: bus.Bytes},
	{Name: "date", Type: bus.Date},
	{Name: "time", Type: bus.Time},
	{Name: "timestamp", Type: bus.Timestamp},
	{Name: "timestamptz", Type: bus.TimestampTZ},
	{Name: "uuid", Type: bus.UUID},
	{Name: "json", Type: bus.JSON},
}

// Edges must each come back equal from a column of their type, or be refused as bad data.
var Edges = []Edge{
	{"true", "bool", "true"}, {"false", "bool", "false"},
	{"least int", "int", "-9223372036854775808"}, {"greatest int", "int", "9223372036854775807"},
	{"int beyond a double", "int", "50755254975729665"}, {"zero", "int", "0"},
	{"greatest money", "money", "9999999999.99"}, {"cent", "money", "-0.01"}, {"whole money", "money", "5"},
	{"long decimal", "decimal", "123456789012345678.123456"}, {"unsigned bigint", "decimal", "18446744073709551615"},
	{"least decimal", "decimal", "-9999999999999999999999999999.9999999999"}, {"tiny decimal", "decimal", "0.0000000001"},
	{"decimal NaN", "decimal", "NaN"},
	{"tenth", "float", "0.1"}, {"seventeen digits", "float", "0.30000000000000004"}, {"greatest float", "float", "1.7976931348623157e308"},
	{"tiny float", "float", "-2.2250738585072014e-308"}, {"float NaN", "float", "NaN"}, {"float infinity", "float", "-Infinity"},
	{"empty", "varchar", ""}, {"spaces", "varchar", " a  "}, {"the word null", "varchar", "null"}, {"digits", "varchar", "007"},
	{"quotes", "varchar", `'; " \' \\ \N ? $1 @p1 %_ -- /*` + "`"}, {"controls", "varchar", "a\tb\r\nc\x1a\x7f"},
	{"unicode", "varchar", "Zażółć 漢字 😀 e\u0301 \ufeff\u2028"}, {"full", "varchar", strings.Repeat("é", 100)}, {"NUL", "varchar", "a\x00b"},
	{"empty text", "text", ""}, {"long text", "text", strings.Repeat("ż😀\\'\"\n", 9000)},
	{"no bytes", "bytes", `\x`}, {"awkward bytes", "bytes", `\x00ff275c22c35c27bf270d0a1a00`}, {"long bytes", "bytes", `\x` + strings.Repeat("00fe5c27", 20000)},
	{"first date", "date", "0001-01-01"}, {"last date", "date", "9999-12-31"}, {"calendar gap", "date", "1582-10-10"},
	{"date BC", "date", "0044-03-15 BC"}, {"infinite date", "date", "infinity"},
	{"midnight", "time", "00:00:00"}, {"last microsecond", "time", "23:59:59.999999"},
	{"skipped hour", "timestamp", "2026-03-29 02:30:00"}, {"skipped hour in New York", "timestamp", "2026-03-08 02:30:00"},
	{"first timestamp", "timestamp", "0001-01-01 00:00:00"}, {"last timestamp", "timestamp", "9999-12-31 23:59:59.999999"},
	{"before 1970", "timestamp", "1969-12-31 23:59:59.000001"}, {"infinite timestamp", "timestamp", "-infinity"},
	{"repeated hour", "timestamptz", "2026-10-25 02:30:00.5+02:00"}, {"after 2038", "timestamptz", "2040-01-01 00:00:00-09:30"},
	{"uuid", "uuid", "00112233-4455-6677-8899-aabbccddeeff"}, {"nil uuid", "uuid", "00000000-0000-0000-0000-000000000000"},
	{"json numbers", "json", `[50755254975729665, 123456789012345678.123456, 1.10]`}, {"json scalar", "json", `1.10`},
	{"json null", "json", `null`}, {"json text", "json", `{"a": "ż\n\"\\😀"}`},
}

func (f *fixture) edgeTable() *dialect.Table {
	f.Helper()
	columns := slices.Clone(edgeColumns)
	for i := range columns[1:] {
		columns[i+1].Nullable = true
	}
	return f.keyed(columns...)
}

// edgeRow is Edges[id] as a row of edgeColumns, null but for its id and its own column.
func (f *fixture) edgeRow(id int) (row []bus.Value, column int) {
	f.Helper()
	column = slices.IndexFunc(edgeColumns, func(c dialect.ColumnDef) bool { return c.Name == Edges[id].Column })
	value, err := bus.Parse(edgeColumns[column].Type, Edges[id].Text)
	require.NoError(f, err)
	row = make([]bus.Value, len(edgeColumns))
	row[0], row[column] = bus.IntValue(int64(id)), value
	return row, column
}

// fit turns rows into cells, as the writer does.
func fit(table *dialect.Table, rows ...[]bus.Value) ([]dialect.Cells, error) {
	cells := make([]dialect.Cells, len(table.Columns))
	for i, column := range table.Columns {
		values := &bus.Vector{}
		for _, row := range rows {
			values.Append(row[i])
		}
		var err error
		if cells[i], err = column.Cells(values); err != nil {
			return nil, err
		}
	}
	return cells, nil
}

// store commits the rows of edges that the database takes, and returns the names of the others.
func (f *fixture) store(table *dialect.Table, rows [][]bus.Value) (refused []string) {
	f.Helper()
	f.begin()
	var attempt func(rows [][]bus.Value)
	attempt = func(rows [][]bus.Value) {
		cells, err := fit(table, rows...)
		if err == nil {
			err = f.try(f.inserting(table, cells...))
		}
		if err == nil {
			return
		}
		if f.fails(fault.BadData, err); len(rows) == 1 {
			refused = append(refused, Edges[rows[0][0].Int()].Name)
			return
		}
		attempt(rows[:len(rows)/2])
		attempt(rows[len(rows)/2:])
	}
	attempt(slices.DeleteFunc(slices.Clone(rows), func(row []bus.Value) bool {
		name := Edges[row[0].Int()].Name
		unsendable := slices.Contains(f.target.Unsendable, name)
		if unsendable {
			refused = append(refused, name)
		}
		return unsendable
	}))
	f.commit()
	return refused
}

func (f *fixture) allEdges() (rows [][]bus.Value) {
	for id := range Edges {
		row, _ := f.edgeRow(id)
		rows = append(rows, row)
	}
	return rows
}

// equalsEdges checks that rows are all the edges but the refused ones.
func (f *fixture) equalsEdges(rows [][]bus.Value, refused []string) {
	f.Helper()
	require.Len(f, rows, len(Edges)-len(refused))
	for _, row := range rows {
		expected, _ := f.edgeRow(int(row[0].Int()))
		for i, value := range row {
			value, err := bus.Convert(value, edgeColumns[i].Type)
			require.NoError(f, err)
			if value.IsNull() != expected[i].IsNull() || value.KeyText() != expected[i].KeyText() {
				f.Errorf("%s: column %s holds %s, not %s", Edges[row[0].Int()].Name, edgeColumns[i].Name, value, expected[i])
			}
		}
	}
}

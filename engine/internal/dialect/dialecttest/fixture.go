package dialecttest

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// patience bounds a test. It is there to end a hang, not to measure anything.
const patience = 3 * time.Minute

// fixture is one test's session. Tests share a database, so each names its own tables.
type fixture struct {
	*testing.T
	target  Target
	url     string
	method  dialect.Method
	ctx     context.Context
	session dialect.Session
}

func newFixture(t *testing.T, target Target, url string, method dialect.Method) *fixture {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return (&fixture{T: t, target: target, url: url, method: method, ctx: ctx}).another("")
}

// another opens a further session, with that tag.
func (f *fixture) another(tag string) *fixture {
	f.Helper()
	other := *f
	session, err := f.target.Dialect.Connect(f.ctx, f.url, dialect.Options{Tag: tag})
	require.NoError(f, err)
	f.Cleanup(session.Close)
	other.session = session
	return &other
}

func (f *fixture) needs(sql ...string) {
	if len(sql) == 0 || sql[0] == "" {
		f.Skip("the target gives no SQL for this")
	}
}

func unique(name string) string { return name + "_" + strings.ToLower(rand.Text()[:8]) }

func integer(name string) dialect.ColumnDef {
	return dialect.ColumnDef{Name: name, Type: bus.Int, Nullable: name != "id"}
}

func varchar(name string, size int) dialect.ColumnDef {
	return dialect.ColumnDef{Name: name, Type: bus.String, Size: size, Nullable: true}
}

// keyed creates a table whose first column is its primary key.
func (f *fixture) keyed(columns ...dialect.ColumnDef) *dialect.Table {
	f.Helper()
	return f.create(dialect.TableDef{Columns: columns, Key: []string{columns[0].Name}})
}

func (f *fixture) create(def dialect.TableDef) *dialect.Table {
	f.Helper()
	def.Name.Table = cmp.Or(def.Name.Table, unique("t"))
	f.alter(def.Create(f.target.Dialect)...)
	return f.describe(def.Name.Table)
}

// native creates a table from its columns and constraints in SQL.
func (f *fixture) native(body string) *dialect.Table {
	f.Helper()
	name := unique("t")
	f.alter("CREATE TABLE " + name + " (" + body + ")")
	return f.describe(name)
}

func (f *fixture) alter(ddl ...string) { f.Helper(); require.NoError(f, f.session.Alter(f.ctx, ddl)) }

func (f *fixture) describe(name string) *dialect.Table {
	f.Helper()
	table, err := f.session.Describe(f.ctx, dialect.Name{Table: name})
	require.NoError(f, err)
	return table
}

func (f *fixture) begin() {
	f.Helper()
	require.NoError(f, f.session.Begin(f.ctx, dialect.TxOptions{}))
}

func (f *fixture) commit() { f.Helper(); require.NoError(f, f.session.Commit(f.ctx)) }

func (f *fixture) rollback() { f.Helper(); require.NoError(f, f.session.Rollback(f.ctx)) }

func (f *fixture) cells(column *dialect.Column, values ...bus.Value) dialect.Cells {
	f.Helper()
	cells, err := column.Cells(bus.VectorOf(values...))
	require.NoError(f, err)
	return cells
}

// columns fits lists of values to the table's first columns.
func (f *fixture) columns(table *dialect.Table, lists ...[]bus.Value) []dialect.Cells {
	f.Helper()
	cells := make([]dialect.Cells, len(lists))
	for i, values := range lists {
		cells[i] = f.cells(table.Columns[i], values...)
	}
	return cells
}

func (f *fixture) inserting(table *dialect.Table, cells ...dialect.Cells) dialect.WriteSet {
	return dialect.WriteSet{Operation: dialect.Insert, Table: table, Rows: cells[0].Values.Len(), Method: f.method, Set: cells}
}

func (f *fixture) updating(table *dialect.Table, where []dialect.Cells, set ...dialect.Cells) dialect.WriteSet {
	return dialect.WriteSet{Operation: dialect.Update, Table: table, Rows: where[0].Values.Len(), Method: f.method, Where: where, Set: set}
}

func (f *fixture) deleting(table *dialect.Table, where ...dialect.Cells) dialect.WriteSet {
	return dialect.WriteSet{Operation: dialect.Delete, Table: table, Rows: where[0].Values.Len(), Method: f.method, Where: where}
}

// apply performs one set in the open transaction.
func (f *fixture) apply(set dialect.WriteSet) dialect.Written {
	f.Helper()
	written, err := f.session.Apply(f.ctx, []dialect.WriteSet{set})
	require.NoError(f, err)
	return written[0]
}

// try is apply under a savepoint, for a set that may fail.
func (f *fixture) try(set dialect.WriteSet) error {
	return f.session.Try(f.ctx, func() error {
		_, err := f.session.Apply(f.ctx, []dialect.WriteSet{set})
		return err
	})
}

// write performs one set in a transaction of its own.
func (f *fixture) write(set dialect.WriteSet) dialect.Written {
	f.Helper()
	f.begin()
	written := f.apply(set)
	f.commit()
	return written
}

// fill commits rows, given as a list for each of the table's first columns.
func (f *fixture) fill(table *dialect.Table, lists ...[]bus.Value) {
	f.Helper()
	require.EqualValues(f, len(lists[0]), f.write(f.inserting(table, f.columns(table, lists...)...)).Affected)
}

func (f *fixture) quoted(table *dialect.Table) string { return table.Name.Quoted(f.target.Dialect) }

func (f *fixture) query(sql string, args ...dialect.Arg) [][]bus.Value {
	f.Helper()
	rows, err := dialect.AllRows(f.ctx, f.session, dialect.Statement{SQL: sql, Args: args})
	require.NoError(f, err, "%.500s", sql)
	return rows
}

// rows reads a table in the order of its first column.
func (f *fixture) rows(table *dialect.Table) [][]bus.Value {
	f.Helper()
	return f.query("SELECT * FROM " + f.quoted(table) + " ORDER BY 1")
}

// holds checks a table's rows, each written as its values joined by "|".
func (f *fixture) holds(table *dialect.Table, expected ...string) {
	f.Helper()
	require.Equal(f, expected, lines(f.rows(table)))
}

// match returns a sorted line for each match: the key's index, and then the returned values.
func (f *fixture) match(table *dialect.Table, keys []dialect.Cells, returned ...*dialect.Column) []string {
	f.Helper()
	found, err := f.session.Match(f.ctx, dialect.Match{Table: table, Keys: keys, Return: returned})
	require.NoError(f, err)
	rows := make([][]bus.Value, len(found.Keys))
	for row, key := range found.Keys {
		rows[row] = ints(key)
		for i, values := range found.Values {
			require.Contains(f, []bus.Type{returned[i].Type, bus.Untyped}, values.At(row).Type())
			rows[row] = append(rows[row], values.At(row))
		}
	}
	slices.SortFunc(rows, func(a, b []bus.Value) int { return slices.CompareFunc(a, b, bus.Compare) })
	return lines(rows)
}

func (f *fixture) fails(class fault.Class, err error) {
	f.Helper()
	require.Error(f, err)
	require.Equal(f, class, fault.ClassOf(err), "%v", err)
}

package runtx

import (
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// Rehearsal makes a dry run, which only opens its operators, run no DDL and read
// none of Millrace's tables. It notes what a real run would need instead.
type Rehearsal struct {
	// Own lists the tables of Millrace's that were asked for, whether or not they exist.
	Own []Planned
	// Created lists the other tables that would be created.
	Created []Planned
}

// Planned is a table on a connection.
type Planned struct {
	Connection string
	dialect.TableDef
}

// Rehearsing reports that tables are only imagined, and never created.
func (t *Target) Rehearsing() bool { return t.rehearsal != nil }

// imagine makes Describe answer with table, which is nil for one that is gone.
func (t *Target) imagine(name dialect.Name, table *dialect.Table) {
	if t.imagined == nil {
		t.imagined = map[string]*dialect.Table{}
	}
	t.imagined[strings.ToLower(name.Table)] = table
}

func (t *Target) describeImagined(name dialect.Name) (table *dialect.Table, imagined bool, err error) {
	if table, imagined = t.imagined[strings.ToLower(name.Table)]; imagined && table == nil {
		err = fault.New(fault.Setup, "%w: %s", dialect.ErrNoTable, name)
	}
	return table, imagined, err
}

func describeDef(d dialect.Dialect, def dialect.TableDef) *dialect.Table {
	table := &dialect.Table{Name: def.Name}
	for _, c := range def.Columns {
		column := &dialect.Column{
			Column: bus.Column{Name: c.Name, Type: c.Type, Size: c.Size, Precision: c.Precision, Scale: c.Scale},
			Native: c.Native, Min: c.Min, Max: c.Max, Nullable: c.Nullable, HasDefault: !c.Default.IsNull(), Identity: c.Identity,
		}
		if c.Identity, c.Keyed = false, def.Keyed(c.Name); c.Native == "" {
			column.Native = d.ColumnType(c)
		}
		table.Columns = append(table.Columns, column)
	}
	for _, name := range def.Key {
		table.Key = append(table.Key, table.Column(name))
	}
	if len(table.Key) > 0 {
		table.Unique = append(table.Unique, table.Key)
	}
	return table
}

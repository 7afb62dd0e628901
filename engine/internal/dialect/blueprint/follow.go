package blueprint

import (
	"fmt"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
)

// follow lists the steps that let an existing table take the source's rows, and describes it after them. It takes nothing away.
func (d *draft) follow(def dialect.TableDef) ([]Step, *dialect.Table, error) {
	var steps []Step
	table, current := *d.Existing.Table, *d.Existing
	table.Columns, current.Details = slices.Clone(table.Columns), slices.Clone(current.Details)
	for at, existing := range d.Existing.Details {
		changed, kind := d.outgrown(existing)
		if changed == nil {
			continue
		}
		current.Details[at] = changed
		sql := d.speller.Redefine(&current, existing, changed)
		if len(sql) == 0 {
			return nil, nil, fmt.Errorf("%s cannot change column %s of %s from %s to %s; do that by hand, or drop the table there to have it loaded again",
				d.target.Product, existing.Name, table.Name, existing.Native, changed.Native)
		}
		steps = append(steps, Step{kind, existing.Name, sql})
		replaceColumn(&table, at, changed.Column)
	}
	for i, c := range d.columns {
		if c.existing == nil {
			steps = append(steps, d.addColumn(d.table.Details[i], def.Columns[i]))
			table.Columns = append(table.Columns, d.table.Columns[i])
		} else { // indexes must suit the columns that are there
			d.table.Details[i] = current.Detail(c.Name)
		}
	}
	for _, p := range d.table.Partitions {
		if d.existingPartition(p) != nil {
			continue
		}
		grown := *d.Existing
		if d.rules.PartitionsAreTables { // a new partition's parent may be new too
			grown.Partitions = d.table.Partitions
		}
		if sql := d.speller.AddPartition(&grown, p); sql != "" {
			steps = append(steps, Step{AddPartition, p.Name, []string{sql}})
		}
	}
	return steps, &table, nil
}

// outgrown returns what an existing column must become, or nil if it can stay.
func (d *draft) outgrown(existing *Column) (*Column, Kind) {
	widens, nullable := false, !existing.HasDefault // for a column that no longer gets values
	changed := existing.bareType()
	if i := slices.IndexFunc(d.columns, func(c *draftColumn) bool { return c.existing == existing }); i >= 0 {
		c, wanted := d.columns[i], d.table.Details[i]
		nullable = wanted.Nullable && c.Value == nil
		widens = c.intact() && needsWidening(existing, c.origin().source, wanted)
		if widens {
			changed = wanted.bareType()
		}
	}
	relaxes := nullable && !existing.Nullable && !existing.Identity && !existing.Computed && !slices.Contains(d.Existing.Key, existing.Column)
	changed.Name, changed.Nullable = existing.Name, existing.Nullable || relaxes
	changed.HasDefault, changed.Identity, changed.Computed = existing.HasDefault, existing.Identity, existing.Computed
	switch {
	case widens:
		return changed, WidenColumn
	case relaxes:
		return changed, AllowNull
	}
	return nil, ""
}

func (d *draft) widensAny(columns []string) bool {
	return d.Existing != nil && slices.ContainsFunc(d.Existing.Details, func(c *Column) bool {
		if !slices.Contains(columns, c.Name) {
			return false
		}
		_, kind := d.outgrown(c)
		return kind == WidenColumn
	})
}

// releaseForeignKeys drops the carried keys that would keep a column from being widened, and counts them as missing.
func (d *draft) releaseForeignKeys(all drafts) []Step {
	if d.Existing == nil || !d.rules.StrictReferences {
		return nil
	}
	var steps []Step
	existing := *d.Existing
	existing.ForeignKeys = nil
	for _, key := range d.Existing.ForeignKeys {
		parentWidens := func(source ForeignKey) bool {
			parent := all[source.Parent]
			return parent != nil && parent.table.Name == key.Parent && parent.widensAny(key.ParentColumns)
		}
		if slices.ContainsFunc(d.table.ForeignKeys, key.equals) && (d.widensAny(key.Columns) || slices.ContainsFunc(d.Source.ForeignKeys, parentWidens)) {
			steps = append(steps, Step{ReleaseForeignKey, key.Name, []string{"ALTER TABLE " + existing.Name.Quoted(d.speller) + " DROP CONSTRAINT " + d.speller.Quote(key.Name)}})
		} else {
			existing.ForeignKeys = append(existing.ForeignKeys, key)
		}
	}
	d.Existing = &existing
	return steps
}

// needsWidening reports that the source has values that the existing column cannot hold, and that wanted holds all of both.
func needsWidening(existing, source, wanted *Column) bool {
	have, want := existing.shape(), wanted.shape()
	sameEnum := existing.Declared == wanted.Declared // whose labels are added to the type itself
	return !sameEnum && !have.holds(source.shape()) && !have.holds(want) && want.holds(have)
}

func replaceColumn(table *dialect.Table, at int, column *dialect.Column) {
	old := table.Columns[at]
	replaced := func(columns []*dialect.Column) []*dialect.Column {
		columns = slices.Clone(columns)
		if i := slices.Index(columns, old); i >= 0 {
			columns[i] = column
		}
		return columns
	}
	table.Columns, table.Key, table.Unique = replaced(table.Columns), replaced(table.Key), slices.Clone(table.Unique)
	for i, unique := range table.Unique {
		table.Unique[i] = replaced(unique)
	}
}

// addColumn works on a table with rows. Those get a constant default, or else null: any other value would be made up.
func (d *draft) addColumn(c *Column, def dialect.ColumnDef) Step {
	if c.HasDefault && c.Default.Value.IsNull() {
		d.note("the default of the new column %s, %s, is not carried", c.Name, c.Default.SQL)
		def.Default, def.DefaultSQL, c.HasDefault, c.OnUpdate = bus.Null, "", false, ""
	}
	if !c.HasDefault && !c.Nullable {
		d.note("the new column %s takes null, because the table may have rows", c.Name)
		def.Nullable, c.Nullable = true, true
	}
	def.Identity, c.Identity, c.Counter = false, false, nil
	c.Stored = c.Stored && !d.rules.InlineConstraints // such a database cannot rewrite its rows either
	around := d.speller.Define(d.table.Name, c, &def)
	return Step{AddColumn, c.Name, slices.Concat(around.Before, []string{dialect.AddColumn(d.speller, d.table.Name, def)}, around.After)}
}

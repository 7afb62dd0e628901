package sqlout

import (
	"context"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
)

// handles are the columns that must be read from a row before it is deleted.
func (t *table) handles() (columns []*dialect.Column) {
	for _, child := range t.children {
		for _, l := range child.links {
			if child.call == nil {
				columns = append(columns, t.kept[l.kept].column)
			}
		}
	}
	if t.dictionary != nil {
		columns = append(columns, t.dictionary.Key...)
	}
	return distinct(columns)
}

func distinct(columns []*dialect.Column) (once []*dialect.Column) {
	for _, column := range columns {
		if !slices.Contains(once, column) {
			once = append(once, column)
		}
	}
	return once
}

// remove deletes the rows that match, after their mapped children, and with their dictionary entries unless they are to come back.
// authors, if not nil, has a value for each key.
func (o *output) remove(ctx context.Context, t *table, where []dialect.Cells, comeBack bool, authors *bus.Vector) error {
	if len(where) == 0 || where[0].Values.Len() == 0 {
		return nil
	}
	if handles := t.handles(); len(handles) > 0 {
		found, err := o.session.Match(ctx, dialect.Match{Table: t.info, Keys: where, Return: handles})
		if err != nil || len(found.Keys) == 0 {
			return err
		}
		valuesOf := func(column *dialect.Column) *bus.Vector { return found.Values[slices.Index(handles, column)] }
		if err := o.removeChildren(ctx, t, valuesOf, takeAuthors(authors, found.Keys)); err != nil {
			return err
		}
		if t.dictionary != nil && !comeBack {
			var key []*bus.Vector
			for _, column := range t.dictionary.Key {
				key = append(key, valuesOf(column))
			}
			set, err := t.dictionary.Forget(key)
			if err := o.applyMade(ctx, set, err); err != nil {
				return err
			}
		}
	}
	if err := o.recordDeletes(ctx, t, where, authors); err != nil {
		return err
	}
	written, err := o.apply(ctx, dialect.WriteSet{Operation: dialect.Delete, Table: t.info, Rows: where[0].Values.Len(), Where: where})
	o.env.Counts.Deleted += written.Affected
	return err
}

// removeChildren goes through the children backwards, since a later one may refer to an earlier one.
func (o *output) removeChildren(ctx context.Context, t *table, valuesOf func(*dialect.Column) *bus.Vector, authors *bus.Vector) error {
	for _, child := range slices.Backward(t.children) {
		if child.call != nil {
			continue
		}
		where, err := child.childrenOf(func(kept int) *bus.Vector { return valuesOf(t.kept[kept].column) })
		if err == nil {
			err = o.remove(ctx, child, where, false, authors)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// childrenOf finds a table's rows by values of its parent's kept columns.
func (t *table) childrenOf(parents func(kept int) *bus.Vector) (where []dialect.Cells, err error) {
	where = make([]dialect.Cells, len(t.links))
	for i, l := range t.links {
		if where[i], err = t.fields[l.field].column.Cells(parents(l.kept)); err != nil {
			return nil, err
		}
	}
	return where, nil
}

// rowFinder lists the columns by which a sweep deletes the rows that it has read.
func (t *table) rowFinder() []*dialect.Column {
	switch {
	case len(t.keyColumns) > 0:
		return t.keyColumns
	case len(t.handles()) > 0:
		return t.handles()
	}
	return t.info.Columns[:1]
}

// selectKeys starts a query for the rowFinder of the table's rows, up to its WHERE.
func (o *output) selectKeys(t *table) *dialect.Compose {
	d := o.target.Dialect
	query := &dialect.Compose{Dialect: d}
	return query.SQL("SELECT ", dialect.QuoteAll(d, dialect.ColumnNames(t.rowFinder())), " FROM ", t.info.Name.Quoted(d), " WHERE ")
}

// sweep deletes the rows that a query of selectKeys finds.
func (o *output) sweep(ctx context.Context, t *table, query dialect.Statement) error {
	var doomed bus.Spool
	defer doomed.Close()
	if err := o.session.eachBatch(ctx, query, doomed.Add); err != nil {
		return err
	}
	return o.removeAll(ctx, t, &doomed)
}

// eachFinder visits, a batch at a time, the values of rowFinder that a sweep has read.
func (t *table) eachFinder(found *bus.Spool, visit func(where []dialect.Cells) error) error {
	return found.Each(func(batch *bus.Batch) (err error) {
		where := make([]dialect.Cells, len(batch.Vectors))
		for i, column := range t.rowFinder() {
			if where[i], err = column.Cells(batch.Vectors[i]); err != nil {
				return err
			}
		}
		return visit(where)
	})
}

// removeAll deletes rows by their rowFinder. Those that refer to each other are untied first, since they may fall in different batches.
func (o *output) removeAll(ctx context.Context, t *table, doomed *bus.Spool) error {
	for _, f := range t.fields {
		if !f.refersForward() || f.reference.table.Name != t.info.Name || !t.info.IsUnique(t.keyColumns) {
			continue
		}
		err := t.eachFinder(doomed, func(where []dialect.Cells) error {
			rows := where[0].Values.Len()
			untied := []dialect.Cells{{Column: f.column, Values: bus.Repeat(bus.Value{}, rows)}}
			_, err := o.apply(ctx, dialect.WriteSet{Operation: dialect.Update, Table: t.info, Rows: rows, Where: where, Set: untied})
			return err
		})
		if err != nil {
			return err
		}
	}
	return t.eachFinder(doomed, func(where []dialect.Cells) error {
		if err := o.remove(ctx, t, where, false, nil); err != nil {
			return err
		}
		return o.history.flush(ctx)
	})
}

// empty deletes all of a table's rows, their mapped children, and its whole dictionary.
func (o *output) empty(ctx context.Context, t *table) error {
	d := o.target.Dialect
	if len(t.children) > 0 || o.history.log != nil || slices.ContainsFunc(t.fields, (*field).refersForward) {
		if err := o.sweep(ctx, t, o.selectKeys(t).SQL("1 = 1").Statement()); err != nil {
			return err
		}
	}
	deleted, err := o.session.Exec(ctx, dialect.Statement{SQL: "DELETE FROM " + t.info.Name.Quoted(d)})
	if o.env.Counts.Deleted += deleted; err == nil && t.dictionary != nil {
		_, err = o.session.Exec(ctx, dialect.Statement{SQL: "DELETE FROM " + t.dictionary.Table.Name.Quoted(d)})
	}
	return err
}

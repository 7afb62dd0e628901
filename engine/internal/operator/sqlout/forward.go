package sqlout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// forwardCell is a value of a wave that refers to a row which is not stored yet.
type forwardCell struct {
	row, field int
	wanted     sourceRow
}

// forwardReference is a column that was written as null, and gets its key when the input has ended.
type forwardReference struct {
	wanted sourceRow
	key    []bus.Value
	author bus.Value
	// ordinal and label are those of its record.
	ordinal int64
	label   string
	// overwritten is true if a later record gave the column another value.
	overwritten bool
}

// forwardColumn holds the open references of one field.
type forwardColumn struct {
	table *table
	field *field
	list  []*forwardReference
	byKey map[string]*forwardReference
}

type forwardReferences []*forwardColumn

// noteForward takes over a written wave's open references.
func (w *wave) noteForward(r *rows) {
	t := r.table
	for at, f := range t.fields {
		if !f.refersForward() {
			continue
		}
		place := slices.IndexFunc(w.forward, func(c *forwardColumn) bool { return c.field == f })
		if place == none {
			place, w.output.forward = len(w.forward), append(w.forward, &forwardColumn{table: t, field: f, byKey: map[string]*forwardReference{}})
		}
		column, open := w.forward[place], map[int]sourceRow{}
		for _, cell := range r.forward {
			if cell.field == at {
				open[cell.row] = cell.wanted
			}
		}
		for i, s := range r.steps {
			if written := s.act == insert || s.act == replace || s.act == update && !f.fixed && !r.cells[at].Cell(i).IsAbsent(); !written {
				continue
			}
			key := r.keyText(t.key, i)
			if earlier := column.byKey[key]; earlier != nil {
				earlier.overwritten = true
			}
			if wanted, isOpen := open[i]; isOpen {
				ref := w.forwardFrom(r, i, wanted)
				column.list, column.byKey[key] = append(column.list, ref), ref
			}
		}
	}
}

func (w *wave) forwardFrom(r *rows, i int, wanted sourceRow) *forwardReference {
	record := r.steps[i].record
	ref := &forwardReference{wanted: sourceRow{strings.Clone(wanted.sourceID), strings.Clone(wanted.sourceKey)}, ordinal: w.records + int64(record)}
	if !w.settings.rejects() {
		ref.label = w.label(w.chunk.entered, w.chunk.starts[record], ref.ordinal+1)
	}
	if authors := w.authorsOf(r, []int{i}); authors != nil {
		ref.author = authors.At(0).Clone()
	}
	for _, at := range r.table.key {
		ref.key = append(ref.key, r.cells[at].At(i).Clone())
	}
	return ref
}

// resolveForward fills the open references. If some lead nowhere, it dooms their records and returns errMarked.
func (o *output) resolveForward(ctx context.Context) error {
	doomed := len(o.doomed)
	for _, column := range o.forward {
		for refs := range slices.Chunk(column.list, bus.BatchRows) {
			if err := o.fillForward(ctx, column.table, column.field, refs); err != nil {
				return err
			}
		}
	}
	if len(o.doomed) > doomed {
		return errMarked
	}
	return nil
}

func (o *output) fillForward(ctx context.Context, t *table, f *field, refs []*forwardReference) error {
	wanted := make([]sourceRow, len(refs))
	for i, ref := range refs {
		wanted[i] = ref.wanted
	}
	stored, err := o.resolve(ctx, f, wanted)
	if err != nil {
		return err
	}
	keys := bus.NewBuilder(make(bus.Schema, len(t.key)))
	var values, authors bus.Vector
	for _, ref := range refs {
		v, err := f.column.Fit(stored[ref.wanted])
		if err = blame(t, f.column.Name, err); err == nil && v.IsNull() && !f.reference.setsNull {
			err = unknownReference(t, f, ref.wanted)
		}
		switch {
		case err != nil && !o.settings.rejects():
			return fmt.Errorf("%w (%s)", err, ref.label)
		case err != nil:
			if o.doomed == nil {
				o.doomed = map[int64]error{}
			}
			o.doomed[ref.ordinal] = err
		case !ref.overwritten && !v.IsNull():
			keys.Append(bus.Origin{}, ref.key...)
			values.Append(v)
			authors.Append(ref.author)
		}
	}
	where := make([]dialect.Cells, len(t.key))
	for i, column := range t.keyColumns {
		where[i] = dialect.Cells{Column: column, Values: keys.Vectors[i]}
	}
	if _, err := o.change(ctx, t, where, []dialect.Cells{{Column: f.column, Values: &values}}, &authors); err != nil {
		return fault.New(fault.ClassOf(err), "%s.%s: filling in references to later rows: %w", t, f.column.Name, err)
	}
	return o.history.flush(ctx)
}

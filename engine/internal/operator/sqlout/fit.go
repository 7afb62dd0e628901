package sqlout

import (
	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/fault"
)

// fit gives each field its values as the column will store them, and marks the
// records whose values cannot be stored. Links and references are filled later.
func (w *wave) fit(r *rows) {
	t := r.table
	r.cells = make([]*bus.Vector, len(t.fields))
	for at, f := range t.fields {
		switch {
		case f.drawn:
			r.cells[at] = bus.Repeat(bus.Absent, r.len())
		case f.source == none:
			r.cells[at] = bus.Repeat(f.constant, r.len())
		case r.len() == w.batch.Rows:
			r.cells[at] = w.batch.Vectors[f.source]
		default:
			r.cells[at] = w.batch.Vectors[f.source].Take(r.busRow)
		}
		asksForKey := t.placeholders() && t.key[t.generated] == at
		if !f.drawn && (w.needsFitting(f) || asksForKey || f.skipEmpty || f.when != nil) {
			r.cells[at] = w.fitted(r, f, r.cells[at], asksForKey)
		}
	}
	if !t.Standardized() && len(t.SourceKey) == 0 {
		return
	}
	for i, s := range r.steps {
		for _, column := range t.sourceKey {
			if cell := w.batch.Vectors[column].Cell(r.busRow[i]); cell.IsNull() || cell.Value().IsInvalid() {
				w.mark(s.record, fault.New(fault.BadData, "%s: %s is part of the source key, and has no value", t, w.entering[column].Name))
			}
		}
	}
}

// needsFitting reports that a field's values must be converted or checked.
func (o *output) needsFitting(f *field) bool {
	return f.source != none && !f.drawn && f.reference == nil && (f.column.Form == "" || f.column.Form != o.entering[f.source].Form)
}

func (w *wave) fitted(r *rows, f *field, values *bus.Vector, asksForKey bool) *bus.Vector {
	fitted := bus.NewVector(r.len())
	for i := range r.steps {
		s := &r.steps[i]
		if !f.finds && (s.ignored || s.onlyDeletes()) {
			fitted.Append(bus.Absent)
			continue
		}
		v, err := w.valueOf(f, values.At(i), r.busRow[i], asksForKey)
		if err != nil {
			w.mark(s.record, blame(r.table, f.column.Name, err))
			v = bus.Absent
		}
		fitted.Append(v)
	}
	return fitted
}

func (w *wave) valueOf(f *field, v bus.Value, row int, asksForKey bool) (bus.Value, error) {
	if asksForKey && isPlaceholder(v) || f.skipEmpty && (v.IsNull() || v.Type() == bus.String && v.Str() == "") {
		return bus.Absent, nil
	}
	if f.when != nil {
		if wanted, err := f.when.Test(w.batch, row); err != nil || !wanted {
			return bus.Absent, err
		}
	}
	if f.reference != nil {
		return v, nil
	}
	if f.finds && f.source != none {
		v = w.entering[f.source].Key(v)
	}
	return f.column.Fit(v)
}

// link fills a child's foreign key, and leaves out the rows whose parent is not stored.
func (w *wave) link(r *rows) {
	parents := make([]int, r.len())
	for i := range r.steps {
		s := &r.steps[i]
		parents[i] = s.parent
		above := &r.up.steps[s.parent]
		switch s.follows = above.follows; above.act {
		case omit, remove:
			s.act = omit
		case pass:
			s.act = pass
		case ignore:
			s.ignored = true
		}
	}
	for _, l := range r.table.links {
		column, values := r.table.fields[l.field].column, r.up.kept[l.kept]
		fitted := bus.NewVector(r.len())
		for i, parent := range parents {
			v, err := column.Fit(values.At(parent))
			if err != nil && r.steps[i].act == undecided {
				w.markStep(&r.steps[i], blame(r.table, column.Name, err))
			}
			fitted.Append(v)
		}
		r.cells[l.field] = fitted
	}
}

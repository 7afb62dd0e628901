package sqlout

import (
	"context"
	"errors"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// shape is rows that have values for the same fields, and so fit one statement.
type shape struct{ fields, rows []int }

// shapes groups rows by the fields, of those given, that are not absent.
func (r *rows) shapes(fields, subset []int) []*shape {
	optional := slices.DeleteFunc(slices.Clone(fields), func(at int) bool {
		return !r.cells[at].MayHaveAbsent() || !slices.ContainsFunc(subset, func(i int) bool { return r.cells[at].Cell(i).IsAbsent() })
	})
	if len(optional) == 0 && len(subset) > 0 {
		return []*shape{{fields, subset}}
	}
	var shapes []*shape
	byPattern, pattern := map[string]*shape{}, make([]byte, len(optional))
	for _, i := range subset {
		for place, at := range optional {
			if pattern[place] = 0; r.cells[at].Cell(i).IsAbsent() {
				pattern[place] = 1
			}
		}
		group := byPattern[string(pattern)]
		if group == nil {
			group = &shape{fields: slices.DeleteFunc(slices.Clone(fields), func(at int) bool { return r.cells[at].Cell(i).IsAbsent() })}
			byPattern[string(pattern)], shapes = group, append(shapes, group)
		}
		group.rows = append(group.rows, i)
	}
	return shapes
}

// needsKeys reports that something uses the keys that the database generates.
func (w *wave) needsKeys(t *table) bool {
	return t.looksUp || len(t.children)+len(t.outputs) > 0 || t.prunes() || w.history.log != nil || slices.ContainsFunc(t.fields, (*field).refersForward)
}

func (w *wave) insert(ctx context.Context, r *rows) error {
	t := r.table
	fresh := r.where(func(s *step) bool { return s.act == insert || s.act == replace })
	if len(fresh) == 0 {
		return nil
	}
	if err := w.countUp(ctx, r, fresh); err != nil {
		return err
	}
	missingKeys := func(s *shape) []int {
		return slices.DeleteFunc(slices.Clone(t.key), func(at int) bool {
			column := t.fields[at].column
			return slices.Contains(s.fields, at) || !column.Identity && !column.HasDefault
		})
	}
	shapes := w.statements(r, bus.Sequence(len(t.fields)), fresh)
	slices.SortStableFunc(shapes, func(a, b *shape) int { return len(missingKeys(a)) - len(missingKeys(b)) }) // given keys push the identity past them
	generated := make([][]bus.Value, len(t.fields))
	for _, s := range shapes {
		set := dialect.WriteSet{Operation: dialect.Insert, Table: t.info, Rows: len(s.rows), Set: r.cellsOf(s.fields, s.rows)}
		wanted := missingKeys(s)
		if w.needsKeys(t) {
			set.Generate = t.columnsOf(wanted)
		}
		if err := w.screen(ctx, r, s.rows, set); err != nil {
			return err
		}
		written, err := w.apply(ctx, set)
		if fault.Is(err, fault.BadData) {
			t.refusal = err
		}
		if hint, ok := errors.AsType[dialect.RowHint](err); ok {
			if row, known := hint.RefusedRow(); known && row < len(s.rows) {
				w.blamed = r.steps[s.rows[row]].record
			}
		}
		if err != nil {
			return w.nameRefused(r, s, err)
		}
		w.env.Counts.Inserted += int64(set.Rows)
		for place, values := range written.Generated {
			if generated[wanted[place]] == nil {
				generated[wanted[place]] = make([]bus.Value, r.len())
			}
			for n, i := range s.rows {
				generated[wanted[place]][i] = values.At(n)
			}
		}
	}
	w.shareKeys(r, generated)
	w.warnOfCopies(r, fresh)
	w.recordInserts(r, fresh)
	return nil
}

// shareKeys gives the new rows their generated keys, and later steps for the same rows those rows' keys.
func (w *wave) shareKeys(r *rows, generated [][]bus.Value) {
	for _, at := range r.table.key {
		if generated[at] == nil && !r.table.looksUp {
			continue
		}
		given := r.cells[at]
		r.rewrite(at, func(i int) (bus.Value, bool) {
			if row := r.steps[i].stored; row != nil && row.inserter != none && row.inserter < i {
				i = row.inserter
			}
			if generated[at] != nil && !generated[at][i].IsNull() {
				return generated[at][i], true
			}
			return given.At(i), true
		})
	}
}

func (w *wave) warnOfCopies(r *rows, fresh []int) {
	t := r.table
	if t.up == nil || t.looksUp || t.prunes() {
		return
	}
	if slices.ContainsFunc(fresh, func(i int) bool { act := r.up.steps[r.steps[i].parent].act; return act == update || act == leave }) {
		w.env.Run.Warn("%s: rows were added to %s under parents that existed, and it has no key to tell whether it had them; say prune: true, or give it a key or match_on", w.env.Name, t)
	}
}

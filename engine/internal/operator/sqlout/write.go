package sqlout

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
)

// writeTree writes a table's rows, and then their children.
func (w *wave) writeTree(ctx context.Context, r *rows) error {
	if r.up != nil {
		w.link(r)
	}
	if err := w.translate(ctx, r); err != nil {
		return err
	}
	w.requireKeys(r)
	for {
		if err := w.writeDue(ctx, r); err != nil {
			return err
		}
		if r.due == r.len() {
			break
		}
		r.done, r.due = r.due, min(r.len(), r.due+2*(r.due-r.done))
	}
	if r.done = 0; r.table.call != nil {
		return w.callEach(ctx, r)
	}
	if err := w.keep(ctx, r); err != nil {
		return fmt.Errorf("%s: %w", r.table, err)
	}
	for _, child := range r.children {
		if err := w.writeTree(ctx, child); err != nil {
			return err
		}
	}
	if !w.hasOneRecord() {
		if err := w.removeRows(ctx, r, remove); err != nil {
			return fmt.Errorf("%s: %w", r.table, err)
		}
	}
	return nil
}

// writeDue plans the steps that are due, and writes as many as do not wait for each other.
func (w *wave) writeDue(ctx context.Context, r *rows) (err error) {
	var found []finding
	if r.table.looksUp {
		if err = w.readStored(ctx, r); err == nil {
			found, err = w.locate(ctx, r)
		}
	}
	if err == nil && w.doubted != 0 {
		err = w.cutBefore(w.doubted)
	}
	if err == nil {
		err = w.plan(r, found)
	}
	if err != nil {
		return err
	}
	if w.marked && (r.up != nil || !w.settings.rejects()) {
		return errMarked
	}
	if w.marked && slices.ContainsFunc(r.steps, func(s step) bool { return s.act != omit && s.act != undecided && w.isBad(s.record) }) {
		return errMarked
	}
	w.marked = false
	for i := r.done; i < r.due; i++ {
		if s := &r.steps[i]; w.isBad(s.record) {
			s.act = omit
		} else if s.act == pass || s.act == leave || s.act == ignore {
			w.env.Counts.Skipped++
		}
	}
	if r.table.call != nil {
		return nil
	}
	if err := w.writeTable(ctx, r, found); err != nil {
		return fmt.Errorf("%s: %w", r.table, err)
	}
	return nil
}

// writeTable deletes first within a record, so that what goes makes room for what comes. Among several
// records deletes come last: one that went early could take along a row that an earlier record
// moves out of its way, while one that is too late only fails the wave, which is then split.
func (w *wave) writeTable(ctx context.Context, r *rows, found []finding) error {
	w.takeStoredKeys(r)
	if err := w.pruneChildren(ctx, r, found); err != nil {
		return err
	}
	if w.hasOneRecord() {
		if err := w.removeRows(ctx, r, remove); err != nil {
			return err
		}
	}
	if err := w.removeRows(ctx, r, replace); err != nil {
		return err
	}
	if err := w.insert(ctx, r); err != nil {
		return err
	}
	if err := w.enter(ctx, r, found); err != nil {
		return err
	}
	return w.update(ctx, r)
}

func (w *wave) removeRows(ctx context.Context, r *rows, act act) error {
	doomed := r.where(func(s *step) bool { return s.act == act })
	return w.remove(ctx, r.table, r.cellsOf(r.table.key, doomed), act == replace, w.authorsOf(r, doomed))
}

// rewrite changes some of a field's values, in the steps that are due.
func (r *rows) rewrite(field int, value func(i int) (bus.Value, bool)) {
	old, rewritten := r.cells[field], bus.NewVector(r.len())
	for i := range r.len() {
		if i >= r.done && i < r.due {
			if v, changed := value(i); changed {
				rewritten.Append(v)
				continue
			}
		}
		rewritten.AppendCell(old.Cell(i))
	}
	r.cells[field] = rewritten
}

// takeStoredKeys gives the rows that were found the keys under which they are stored, and every row its entry id.
func (w *wave) takeStoredKeys(r *rows) {
	t := r.table
	if !t.looksUp {
		return
	}
	for part, at := range t.key {
		r.rewrite(at, func(i int) (bus.Value, bool) {
			if s := &r.steps[i]; s.stored != nil && s.act != insert {
				if s.stored.key != nil {
					return s.stored.key[part], true
				}
			} else if s.act == pass && part == t.generated {
				return bus.Value{}, true
			}
			return bus.Value{}, false
		})
	}
	if t.entryField != none {
		r.rewrite(t.entryField, func(i int) (bus.Value, bool) {
			if row := r.steps[i].stored; row != nil {
				return row.entryID, true
			}
			return bus.Value{}, false
		})
	}
}

// keep collects the stored values that children and the bus need.
func (w *wave) keep(ctx context.Context, r *rows) error {
	t := r.table
	r.kept = make([]*bus.Vector, len(t.kept))
	var unread []int
	match := dialect.Match{Table: t.info}
	for at, kept := range t.kept {
		if kept.field != none {
			r.kept[at] = r.cells[kept.field]
		} else {
			unread, match.Return = append(unread, at), append(match.Return, kept.column)
		}
	}
	if len(unread) == 0 {
		return nil
	}
	stored := r.storedWithKey()
	match.Keys = r.cellsOf(t.key, stored)
	matches, err := w.session.Match(ctx, match)
	if err != nil {
		return err
	}
	matchOf := slices.Repeat([]int{none}, r.len())
	for m, key := range matches.Keys {
		matchOf[stored[key]] = m
	}
	for place, at := range unread {
		r.kept[at] = bus.NewVector(r.len())
		for _, m := range matchOf {
			if m == none {
				r.kept[at].Append(bus.Value{})
			} else {
				r.kept[at].AppendCell(matches.Values[place].Cell(m))
			}
		}
	}
	return nil
}

// isStored reports that the step's row is in the table once the wave is written.
func (s *step) isStored() bool { return s.act >= leave && s.act != remove }

// storedWithKey lists the rows that are in the table, under a key that is known.
func (r *rows) storedWithKey() []int {
	var subset []int
	for i := range r.steps {
		if r.steps[i].isStored() && !slices.ContainsFunc(r.table.key, func(at int) bool { return r.cells[at].Cell(i).IsNull() }) {
			subset = append(subset, i)
		}
	}
	return subset
}

package sqlout

import (
	"context"
	"errors"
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
		found, err = w.locate(ctx, r)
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
	shapes := r.shapes(bus.Sequence(len(t.fields)), fresh)
	slices.SortStableFunc(shapes, func(a, b *shape) int { return len(missingKeys(a)) - len(missingKeys(b)) }) // given keys push the identity past them
	generated := make([][]bus.Value, len(t.fields))
	for _, s := range shapes {
		set := dialect.WriteSet{Operation: dialect.Insert, Table: t.info, Rows: len(s.rows), Set: r.cellsOf(s.fields, s.rows)}
		wanted := missingKeys(s)
		if w.needsKeys(t) {
			set.Generate = t.columnsOf(wanted)
		}
		written, err := w.apply(ctx, set)
		if hint, ok := errors.AsType[dialect.RowHint](err); ok {
			if row, known := hint.RefusedRow(); known && row < len(s.rows) {
				w.blamed = r.steps[s.rows[row]].record
			}
		}
		if err != nil {
			return err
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

// enter brings the dictionary up to date with the rows that were inserted or adopted.
func (w *wave) enter(ctx context.Context, r *rows, found []finding) error {
	t := r.table
	entering := r.where(func(s *step) bool { return s.enters })
	if len(entering) == 0 {
		return nil
	}
	texts := func(subset []int) (sourceIDs, sourceKeys *bus.Vector) {
		sourceIDs, sourceKeys = bus.NewVector(len(subset)), bus.NewVector(len(subset))
		for _, i := range subset {
			sourceIDs.Append(bus.StringValue(found[i].sourceID))
			sourceKeys.Append(bus.StringValue(found[i].sourceKey))
		}
		return sourceIDs, sourceKeys
	}
	stale := slices.DeleteFunc(slices.Clone(entering), func(i int) bool { return !found[i].entry.Present })
	set, err := t.dictionary.Delete(texts(stale))
	if err := w.applyMade(ctx, set, err); err != nil {
		return err
	}
	entryIDs := bus.Repeat(bus.Value{}, len(entering))
	if t.entryField == none { // nothing else would tell a new row from a deleted one that had its key
		set, err = t.dictionary.Forget(dialect.Vectors(r.cellsOf(t.key, r.where(func(s *step) bool { return s.act == insert }))))
	} else {
		entryIDs = take(r.cells[t.entryField], entering)
		adopted := r.where(func(s *step) bool {
			first := s.enters && s.stored.untracked
			if first {
				s.stored.untracked = false
			}
			return first
		})
		set = dialect.WriteSet{Operation: dialect.Update, Table: t.info, Rows: len(adopted), Where: r.cellsOf(t.key, adopted), Set: r.cellsOf([]int{t.entryField}, adopted)}
	}
	if err := w.applyMade(ctx, set, err); err != nil {
		return err
	}
	sourceIDs, sourceKeys := texts(entering)
	set, err = t.dictionary.Add(sourceIDs, sourceKeys, entryIDs, w.env.Run.ID, dialect.Vectors(r.cellsOf(t.key, entering)))
	return w.applyMade(ctx, set, err)
}

// update writes in layers, in none of which a stored row comes twice.
func (w *wave) update(ctx context.Context, r *rows) error {
	t := r.table
	var layers [][]int
	for i := r.done; i < r.due; i++ {
		if s := &r.steps[i]; s.act == update {
			if s.layer == len(layers) {
				layers = append(layers, nil)
			}
			layers[s.layer] = append(layers[s.layer], i)
		}
	}
	settable := slices.DeleteFunc(bus.Sequence(len(t.fields)), func(at int) bool { return t.fields[at].fixed })
	for _, layer := range layers {
		for _, s := range r.shapes(settable, layer) {
			affected, err := w.change(ctx, t, r.cellsOf(t.key, s.rows), r.cellsOf(s.fields, s.rows), w.authorsOf(r, s.rows))
			if err != nil {
				return err
			}
			w.env.Counts.Updated += max(affected, int64(len(s.rows)))
		}
	}
	return nil
}

// change updates rows by key, and notes what really changed.
func (o *output) change(ctx context.Context, t *table, key, values []dialect.Cells, authors *bus.Vector) (int64, error) {
	if len(values) == 0 {
		return 0, nil
	}
	before, err := o.readAudited(ctx, t, key)
	if err != nil {
		return 0, err
	}
	written, err := o.apply(ctx, dialect.WriteSet{Operation: dialect.Update, Table: t.info, Rows: key[0].Values.Len(), Where: key, Set: values})
	if err != nil {
		return 0, err
	}
	return written.Affected, o.recordUpdates(ctx, t, key, before, authors)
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

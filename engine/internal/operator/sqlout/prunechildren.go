package sqlout

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// prunesNow reports that the table's stored rows are pruned before the steps that are due.
func (r *rows) prunesNow() bool { return r.up != nil && r.table.prunes() && r.done == 0 }

// existingParents lists the parents that may have children already.
func (r *rows) existingParents() []int {
	return r.up.where(func(s *step) bool { return s.act == update || s.act == leave })
}

// under finds the table's stored rows that belong to those parents.
func (r *rows) under(parents []int) ([]dialect.Cells, error) {
	return r.table.childrenOf(func(kept int) *bus.Vector { return take(r.up.kept[kept], parents) })
}

// readStored reads the stored children that prune will judge. It comes before the look-up, which then need not read them again.
func (w *wave) readStored(ctx context.Context, r *rows) error {
	t := r.table
	if undone := w.marked || w.doubted != 0; undone || !r.prunesNow() {
		r.stored = dialect.Matches{}
		return nil
	}
	links := t.columnsOf(t.linkFields())
	columns := slices.Concat(t.keyColumns, links)
	if t.Standardized() {
		columns = t.dictionary.RowColumns(links)
	}
	where, err := r.under(r.existingParents())
	if err == nil {
		r.stored, err = w.session.Match(ctx, dialect.Match{Table: t.info, Keys: where, Return: columns})
	}
	if err != nil {
		return fmt.Errorf("%s: %w", t, err)
	}
	return nil
}

// pruneChildren deletes the stored children that their parents' records no longer have.
func (w *wave) pruneChildren(ctx context.Context, r *rows, found []finding) error {
	t := r.table
	if !r.prunesNow() || t.looksUp && len(r.stored.Keys) == 0 {
		return nil
	}
	parents := r.existingParents()
	authors := w.authorsOf(r.up, parents)
	if !t.looksUp {
		where, err := r.under(parents)
		if err != nil {
			return err
		}
		return w.remove(ctx, t, where, false, authors)
	}
	doomed := r.undelivered(parents, found)
	columns := slices.Concat(t.keyColumns, t.columnsOf(t.linkFields()))
	var where []dialect.Cells
	for _, column := range distinct(columns) {
		where = append(where, dialect.Cells{Column: column, Values: r.stored.Values[slices.Index(columns, column)].Take(doomed)})
	}
	return w.remove(ctx, t, where, false, takeAuthors(takeAuthors(authors, r.stored.Keys), doomed))
}

// undelivered lists the stored rows that no step of their parent's record has found.
func (r *rows) undelivered(parents []int, found []finding) (doomed []int) {
	var key []byte
	inRecord := func(record int) []byte { return binary.AppendUvarint(key[:0], uint64(record)) }
	delivered := make(map[string]bool, r.len())
	for i, s := range r.steps {
		if row := found[i].row; row != nil {
			key = textOf(inRecord(s.record), row, r.table.keyColumns)
			delivered[string(key)] = true
		}
	}
	for m, parent := range r.stored.Keys {
		if key = dialect.AppendKey(inRecord(r.up.steps[parents[parent]].record), r.table.keyColumns, r.stored.Values, m); !delivered[string(key)] {
			doomed = append(doomed, m)
		}
	}
	return doomed
}

// requireKeys refuses a null in a key by which prune works: that row could be neither found nor deleted, so each run would add a copy.
func (w *wave) requireKeys(r *rows) {
	t := r.table
	if !t.prunes() || t.up != nil && !t.looksUp {
		return
	}
	for _, at := range t.key {
		for i, s := range r.steps {
			if cell := r.cells[at].Cell(i); cell.IsNull() && !cell.IsAbsent() && s.act == undecided && !s.ignored {
				w.mark(s.record, blame(t, t.fields[at].column.Name, fault.New(fault.BadData, "prune tells rows apart by their key, and this part of it is null; give it a value, or choose another key")))
			}
		}
	}
}

package sqlout

import (
	"context"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
)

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

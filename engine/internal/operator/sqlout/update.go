package sqlout

import (
	"context"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
)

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
		for _, s := range w.statements(r, settable, layer) {
			affected, err := w.change(ctx, t, r.cellsOf(t.key, s.rows), r.cellsOf(s.fields, s.rows), w.authorsOf(r, s.rows))
			if err != nil {
				return w.nameRefused(r, s, err)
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

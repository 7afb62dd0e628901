package sqlout

import (
	"context"
	"slices"

	"github.com/millrace/millrace/engine/internal/dialect"
)

// screening is what a chunk knows ahead of the records that the server will refuse. Each of those gets a wave
// to itself, so that its failure does not undo the rows before it, which would be written twice.
type screening struct {
	// suspects is nil until rows were tried.
	suspects []bool
	// screenedTo says, per table, before which record the rows were tried.
	screenedTo map[*table]int
}

func (s *screening) isSuspect(record int) bool { return s.suspects != nil && s.suspects[record] }

// clearWay shortens a wave so that it holds a suspect only by itself.
func (s *screening) clearWay(from, to int) int {
	if s.suspects != nil {
		if at := slices.Index(s.suspects[from:to], true); at != none {
			return from + max(1, at)
		}
	}
	return to
}

// screen tries an insert of those steps against the constraint that last refused a row of its table, and cuts the wave if it holds a suspect.
func (w *wave) screen(ctx context.Context, r *rows, steps []int, set dialect.WriteSet) error {
	t, c := r.table, w.chunk
	screener, able := w.target.Session.(dialect.Screener)
	if !able || t.refusal == nil || w.to-w.from < largeChunk || w.to <= c.screenedTo[t] {
		return nil
	}
	if c.screenedTo == nil {
		c.screenedTo, c.suspects = map[*table]int{}, make([]bool, c.len())
	}
	c.screenedTo[t] = w.to
	return w.session.within(ctx, func(ctx context.Context) error {
		suspects, err := screener.Suspects(ctx, set, t.refusal)
		if err != nil || len(suspects) == 0 {
			return err
		}
		for _, row := range suspects {
			c.suspects[r.steps[steps[row]].record] = true
		}
		return w.cutBefore(c.clearWay(w.from, w.to))
	})
}

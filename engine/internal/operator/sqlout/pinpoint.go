package sqlout

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace/millrace/engine/internal/fault"
)

// mostPinpointed is the most rows that are written one by one, to tell which of them the server refuses.
const mostPinpointed = 100

// statements groups rows by their shape, or gives each its own where they are to be told apart.
func (w *wave) statements(r *rows, fields, subset []int) (shapes []*shape) {
	if r.table == w.pinpointed && len(subset) <= mostPinpointed {
		for _, i := range subset {
			shapes = append(shapes, r.shapes(fields, []int{i})...)
		}
		return shapes
	}
	return r.shapes(fields, subset)
}

// nameRefused adds to the refusal of a child's row its key in the source, since the server's message has only
// the target's. Where it could be any of a record's rows, it asks for another attempt that tells them apart.
func (w *wave) nameRefused(r *rows, s *shape, err error) error {
	t := r.table
	switch {
	case !fault.Is(err, fault.BadData) || t.up == nil || len(t.sourceKey) == 0 || !w.hasOneRecord():
	case len(s.rows) == 1:
		return fmt.Errorf("the row with %s: %w", w.batch.Describe(r.busRow[s.rows[0]], t.sourceKey), err)
	case len(s.rows) <= mostPinpointed:
		w.vague = t
	}
	return err
}

// errRehearsed undoes an attempt that was made only to see where it fails.
var errRehearsed = fault.New(fault.BadData, "the rows were only tried")

// pinpoint returns the wave's refusal, with the row named if that takes another attempt. It writes nothing.
func (w *wave) pinpoint(ctx context.Context, refusal error) error {
	if w.vague == nil || w.marked {
		return refusal
	}
	again := w.readyWave(w.chunk, w.from, w.to)
	again.pinpointed = w.vague
	if err := again.attempt(ctx); err != nil && !again.marked && !errors.Is(err, errRehearsed) && !errors.Is(err, errCut) {
		return err
	}
	return refusal
}

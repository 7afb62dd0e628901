package exec

import (
	"context"
	"errors"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/writer/model"
	"github.com/millrace/millrace/engine/internal/writer/plan"
)

// trial is an attempt while it is written, with what the server has said of it.
type trial struct {
	attempt *plan.Attempt
	// entries holds, for each table, the dictionary's entries for its steps.
	entries [][]plan.Entry
	// probes asks who holds the unique values that the rows need, before they are written.
	probes bool
	// blamed is the record that the server pointed at, or none.
	blamed int
	// vague is the table that refused one of several rows of the one record.
	vague *model.Table
	// rowByRow is the table whose rows each get a statement. Such a trial is only made to see where it fails.
	rowByRow *model.Table
	// findsDuplicates lets the screen judge by unique indexes. twins holds such verdicts of the attempt before.
	findsDuplicates bool
	twins           twins
	// screened is true once the screen has found some of its records bad, and learned once it has a new constraint to try all rows against.
	screened, learned bool
	// streams is true where its inserts do not wait for the target's answer, and final where it also has no savepoint.
	streams, final bool
}

func (w *Writer) newTrial(a *plan.Attempt) *trial {
	w.finder.guessed = false
	return &trial{attempt: a, entries: make([][]plan.Entry, len(a.Tables)), blamed: none, probes: w.postponed.probes && w.postponed.hasRoom()}
}

// errOnlyTried undoes a trial that was made to see where it fails, and did not.
var errOnlyTried = fault.New(fault.BadData, "the rows were only tried")

// try writes an attempt, or leaves no trace of it. It returns the attempt's Filled.
func (w *Writer) try(ctx context.Context, t *trial) (filled []*bus.Vector, err error) {
	a := t.attempt
	if a.Marked && !w.model.Spec.Rejects() {
		return nil, plan.ErrMarked
	}
	if !slices.Contains(a.Work.Causes[a.From:a.To], nil) {
		return nil, nil
	}
	before, discardHistory := *w.counts, w.history.mark()
	a.Marked = false
	t.streams = w.streams()
	t.final = t.streams && writesLast(w.model)
	undoably := w.session.try
	if t.final {
		undoably = func(_ context.Context, work func() error) error { return work() }
	}
	err = undoably(ctx, func() error {
		w.announceInserts(t)
		if err := w.storer.storeTree(ctx, t, a.Root()); err != nil {
			return err
		}
		if t.rowByRow != nil {
			return errOnlyTried
		}
		if !t.twins.isConfirmedBy(a) {
			return plan.ErrMarked
		}
		if w.counts.Deleted > before.Deleted {
			if err := w.confirmReferences(ctx, a); err != nil {
				return err
			}
		}
		filled = a.Filled()
		if err := w.runEach(ctx, a, filled); err != nil {
			return err
		}
		// A bad record must show while it can still be set aside. Without rejects, the commit can say so.
		if w.model.Spec.Rejects() && !w.references.breaksConstraints {
			return w.session.checkDeferred(ctx)
		}
		return nil
	})
	if err != nil {
		*w.counts = before
		discardHistory()
		w.postponed.noteKeys(a.Work, a.From, a.To)
	}
	return filled, err
}

func (w *Writer) runEach(ctx context.Context, a *plan.Attempt, filled []*bus.Vector) error {
	if len(w.model.Actions.Each) == 0 {
		return nil
	}
	left := plan.Leaving(w.model, a.Batch.Take(a.GoodRows()), filled)
	for row := range left.Rows {
		if err := runAll(ctx, w.session, "each", w.model.Actions.Each, left.Slice(row, row+1)); err != nil {
			return err
		}
	}
	return nil
}

// confirmReferences halves an attempt that has deleted a row which one of its records refers to.
func (w *Writer) confirmReferences(ctx context.Context, a *plan.Attempt) error {
	if a.HasOneRecord() {
		return nil
	}
	for _, r := range a.Tables {
		for _, translation := range r.Translated {
			reference := r.Table.Fields[translation.Field].Reference
			if !reference.InTree {
				continue
			}
			now, err := w.finder.resolve(ctx, reference, translation.Wanted)
			if err != nil {
				return err
			}
			for name, key := range translation.Keys {
				if !key.IsNull() && now[name] != key {
					return a.CutBefore((a.From + a.To) / 2)
				}
			}
		}
	}
	return nil
}

// mostRowByRow is the most rows that are written one by one, to tell which of them the server refuses.
const mostRowByRow = 100

// shapes groups steps into statements.
func (t *trial) shapes(r *plan.Rows, fields, steps []int) (shapes []*plan.Shape) {
	if r.Table != t.rowByRow || len(steps) > mostRowByRow {
		return r.Shapes(fields, steps)
	}
	for _, i := range steps {
		shapes = append(shapes, r.Shapes(fields, []int{i})...)
	}
	return shapes
}

// nameRefused adds to the refusal of a child's row its key in the source, since the server's message has only
// the target's. Where it could be any of a record's rows, it asks for another trial that tells them apart.
func (t *trial) nameRefused(r *plan.Rows, shape *plan.Shape, err error) error {
	table := r.Table
	switch {
	case !fault.Is(err, fault.BadData) || table.Parent == nil || len(table.SourceKey) == 0 || !t.attempt.HasOneRecord():
	case len(shape.Steps) == 1:
		return r.WithSourceKey(shape.Steps[0], err)
	case len(shape.Steps) <= mostRowByRow:
		t.vague = table
	}
	return err
}

// pinpoint returns a trial's refusal, with the row named if that takes another trial. It writes nothing.
func (w *Writer) pinpoint(ctx context.Context, t *trial, refusal error) error {
	if t.vague == nil || t.attempt.Marked {
		return refusal
	}
	again := w.newTrial(t.attempt.Work.Attempt(t.attempt.From, t.attempt.To))
	again.rowByRow = t.vague
	_, err := w.try(ctx, again)
	if err == nil || again.attempt.Marked || errors.Is(err, errOnlyTried) || errors.Is(err, plan.ErrCut) {
		return refusal
	}
	return err
}

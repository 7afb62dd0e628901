package sqlout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// errMarked undoes a wave in which records were found bad after it had begun.
var errMarked = fault.New(fault.BadData, "a record is bad")

// errCut undoes a wave in which a record depends on an earlier one. The wave says where.
var errCut = fault.New(fault.BadData, "records depend on each other")

// These bound what each later failure makes the server take again: once if it says which row it refused, and else in a search.
const (
	windowAfterBlame  = 2048
	windowAfterSearch = 1024
)

// writeWaves writes every record of a chunk, or notes its cause. The size of a
// wave halves towards a failure and doubles after it, so the work stays
// proportional to the records however many of them fail.
func (o *output) writeWaves(ctx context.Context, c *chunk) error {
	// A failure lies before suspect, or at blamed if the server said so; calm is where the last one ended.
	size, suspect, blamed, calm := c.len(), 0, none, 0
	for from, retried := 0, none; from < c.len(); {
		if from <= blamed {
			size = min(size, max(1, blamed-from))
		} else if from < suspect {
			size = min(size, max(1, (suspect-from)/2))
		}
		if o.oneByOne {
			size = 1
		}
		w := o.readyWave(c, from, c.clearWay(from, min(c.len(), from+min(size, o.window))))
		switch err := w.attempt(ctx); {
		case w.marked && !o.settings.rejects():
			// However the attempt ended: the next one would pass over that record.
			return o.failure(c)
		case err == nil:
			from, size = w.to, 2*(w.to-from)
		case errors.Is(err, errCut):
			size = w.cutAt - from
		case errors.Is(err, errMarked): // again, without them
		case !fault.Is(err, fault.BadData):
			return err
		case w.presumed:
			o.disproved = true
		case w.to-from > 1:
			suspect, blamed, o.window = w.to, w.blamed, windowAfterSearch
			if blamed != none {
				o.window = windowAfterBlame
			}
		case errors.Is(err, dialect.ErrDuplicate) && retried != from && slices.ContainsFunc(o.root.all(), func(t *table) bool { return t.looksUp }):
			retried = from // another run may have stored the row since the look-up
		default:
			if c.causes[from] = w.pinpoint(ctx, err); !fault.Is(c.causes[from], fault.BadData) {
				return c.causes[from]
			}
			if !o.settings.rejects() {
				return o.failure(c)
			}
			from, size, suspect, calm = w.to, w.to-calm, 0, w.to
			if c.isSuspect(w.from) {
				o.window = bus.BatchRows
			}
			if blamed != none || c.isSuspect(w.from) { // finding the next one costs little
				size = o.window
			}
		}
	}
	return nil
}

func (o *output) failure(c *chunk) error {
	record := slices.IndexFunc(c.causes, func(cause error) bool { return cause != nil })
	return fmt.Errorf("%w (%s)", c.causes[record], o.label(c.entered, c.starts[record], o.records+int64(record)+1))
}

// wave is one attempt at the records from..to-1 of a chunk.
type wave struct {
	*output
	chunk    *chunk
	from, to int
	// batch holds its rows, after trim.
	batch *bus.Batch
	// marked is true once a record was found bad, and cutAt is set with errCut.
	marked bool
	cutAt  int
	// blamed is the record that the server pointed at, or none.
	blamed int
	// vague is the table that refused one of several rows of the one record, and pinpointed the table whose rows go one by one.
	vague, pinpointed *table
	// presumed is true if rows were taken for new without asking the dictionary.
	presumed bool
	// doubted, unless 0, is the first record that markStep has left for later.
	doubted int
	// locating asks only where the records are stored, bad ones too.
	locating bool
	sets     []*rows
}

func (o *output) newWave(c *chunk, from, to int) *wave {
	return &wave{output: o, chunk: c, from: from, to: to, blamed: none, batch: c.values.Slice(c.starts[from], c.starts[to])}
}

func (w *wave) isBad(record int) bool { return w.chunk.causes[record] != nil }

// mark finds a record bad, whatever the other records of the wave do. Its first cause stands.
func (w *wave) mark(record int, err error) {
	if w.marked = true; !w.isBad(record) {
		w.chunk.causes[record] = fault.Wrap(fault.BadData, err)
	}
}

// markStep is mark for a fault that counts only if the row's parent is stored. Where that rests on
// an earlier record of the wave, it is left for a later wave to find again.
func (w *wave) markStep(s *step, err error) {
	if !s.follows {
		w.mark(s.record, err)
	} else if w.doubted == 0 || s.record < w.doubted {
		w.doubted = s.record
	}
}

func (w *wave) cutBefore(record int) error {
	w.cutAt = record
	return errCut
}

func (w *wave) hasOneRecord() bool { return w.to-w.from == 1 }

// isolate cuts the wave, unless the record has it to itself.
func (w *wave) isolate(record int) error {
	if w.hasOneRecord() {
		return nil
	}
	return w.cutBefore(max(record, w.from+1))
}

// attempt writes a ready wave, or leaves no trace of it.
func (w *wave) attempt(ctx context.Context) error {
	root := w.sets[0]
	if w.marked && !w.settings.rejects() {
		return errMarked
	}
	if !slices.Contains(w.chunk.causes[w.from:w.to], nil) {
		return nil
	}
	counts := *w.env.Counts
	var left []*bus.Vector
	w.marked = false
	err := w.session.Try(ctx, func() error {
		if err := w.writeTree(ctx, root); err != nil {
			return err
		}
		if w.pinpointed != nil {
			return errRehearsed
		}
		if w.env.Counts.Deleted > counts.Deleted {
			if err := w.confirmReferences(ctx); err != nil {
				return err
			}
		}
		left = w.leavingValues()
		if err := w.runEach(ctx, left); err != nil {
			return err
		}
		return w.checkDeferred(ctx)
	})
	if err != nil {
		*w.env.Counts = counts
		w.history.discard()
		return err
	}
	for column, values := range left {
		w.chunk.left[column] = joined(w.chunk.left[column], values)
	}
	for _, r := range w.sets {
		w.noteForward(r)
	}
	if err := w.spare(ctx, root); err != nil {
		return err
	}
	return w.history.flush(ctx)
}

// checkDeferred finds the bad record while it can still be set aside. Without rejects, the commit can say so.
func (w *wave) checkDeferred(ctx context.Context) error {
	if deferrer, ok := w.target.Session.(dialect.Deferrer); ok && w.settings.rejects() {
		return w.session.within(ctx, deferrer.CheckDeferred)
	}
	return nil
}

func joined(first, second *bus.Vector) *bus.Vector {
	if first == nil {
		return second
	}
	for i := range second.Len() {
		first.AppendCell(second.Cell(i))
	}
	return first
}

// goodRows lists the wave's rows that belong to no bad record.
func (w *wave) goodRows() []int {
	good, base := make([]int, 0, w.batch.Rows), w.chunk.starts[w.from]
	for record := w.from; record < w.to; record++ {
		for row := w.chunk.starts[record]; row < w.chunk.starts[record+1] && !w.isBad(record); row++ {
			good = append(good, row-base)
		}
	}
	return good
}

// leavingValues gives, per bus column that the output fills, the value for each good row.
func (w *wave) leavingValues() []*bus.Vector {
	left := make([]*bus.Vector, len(w.leaving))
	for _, r := range w.sets {
		for _, out := range r.table.outputs {
			values := bus.NewVector(w.batch.Rows)
			for _, row := range w.goodRows() {
				if i := r.ofBusRow[row]; i == none || r.kept[out.kept].Cell(i).IsAbsent() {
					values.Append(bus.Value{})
				} else {
					values.AppendCell(r.kept[out.kept].Cell(i))
				}
			}
			left[out.column] = values
		}
	}
	return left
}

// leave puts the values that the output fills into rows that entered.
func (o *output) leave(entered *bus.Batch, filled []*bus.Vector) *bus.Batch {
	vectors := slices.Clone(filled)
	for column, vector := range entered.Vectors {
		if vectors[column] == nil {
			vectors[column] = vector
		}
	}
	return entered.With(o.leaving, vectors)
}

package records

import (
	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/bus/regroup"
	"github.com/millrace/millrace/engine/internal/writer/model"
)

// Options say what the reader of an Input needs.
type Options struct {
	// Hold keeps every row back until Finish, which may then be called more than once.
	Hold bool
	// Resumable is true where a commit before the last flags the source rows so far.
	Resumable bool
}

// Input takes an output's rows in any order, and gives them back as chunks of whole records.
// It gives them at once where it can, and otherwise holds them, on disk if they are many.
type Input struct {
	// Extent is complete before the first chunk, where a delete in pre depends on it.
	Extent Extent

	model     *model.Model
	cutter    *cutter
	regrouper *regroup.Regrouper
	// promise is set where grouped: true has to be checked.
	promise    *groupedPromise
	boundaries *boundaries
	holds      bool
	held       bus.Spool
	ended      bool
}

// NewInput returns an input that must be closed.
func NewInput(m *model.Model, options Options) *Input {
	in := &Input{Extent: newExtent(m), model: m, cutter: newCutter(m)}
	if options.Resumable && needsBoundaries(m) {
		in.boundaries = &boundaries{}
	}
	if severalRows := len(m.Root.Children) > 0 || m.Grouping.WholeSourceRow != nil; severalRows && m.Spec.Grouped {
		in.promise = &groupedPromise{model: m}
	} else if severalRows {
		in.regrouper = regroup.New(m.Input.Schema, func(dst []byte, batch *bus.Batch, row int) []byte { return appendRecordKey(dst, m, batch, row) })
	}
	// A broken promise shows only at the end of the input, which must come before the first commit.
	commitsUnchecked := in.promise != nil && !m.Spec.CommitsOnce()
	in.holds = options.Hold || in.boundaries != nil || in.Extent.precedesRecords || commitsUnchecked
	return in
}

// Add takes rows, and passes to take the chunks that they complete.
func (in *Input) Add(batch *bus.Batch, take func(*Chunk) error) error {
	in.Extent.note(batch)
	if in.promise != nil {
		if err := in.promise.note(batch); err != nil {
			return err
		}
	}
	switch {
	case in.regrouper != nil:
		return in.regrouper.Add(batch)
	case in.holds:
		return in.held.Add(batch)
	}
	return in.cutter.add(batch, take)
}

// AddWhole is Add for rows that each are a record, and that make one chunk. No earlier row may be waiting.
func (in *Input) AddWhole(rows *bus.Batch, take func(*Chunk) error) error {
	in.Extent.note(rows)
	return take(in.cutter.chunkOfRows(rows))
}

// Finish passes the remaining chunks to take. With Options.Hold those are all of them, each time.
func (in *Input) Finish(take func(*Chunk) error) error {
	if !in.ended {
		if err := in.end(); err != nil {
			return err
		}
	}
	replay := in.held.Each
	if in.holds {
		in.cutter = newCutter(in.model)
	} else if in.regrouper != nil {
		replay = in.regrouper.Each
	}
	if err := replay(func(batch *bus.Batch) error { return in.cutter.add(batch, take) }); err != nil {
		return err
	}
	return in.cutter.flush(take)
}

func (in *Input) end() error {
	in.ended = true
	if in.promise != nil {
		if err := in.promise.check(); err != nil {
			return err
		}
	}
	if in.holds && in.regrouper != nil {
		if err := in.regrouper.Each(in.held.Add); err != nil {
			return err
		}
	}
	if in.boundaries == nil {
		return nil
	}
	return in.boundaries.find(&in.held, in.model.Input.Flagged)
}

// MayCommitAfter reports that a commit may follow that many rows. The number must not fall from call to call.
func (in *Input) MayCommitAfter(rows int64) bool {
	return in.boundaries == nil || in.boundaries.allow(rows)
}

// Close frees the memory and the disk.
func (in *Input) Close() {
	in.held.Close()
	in.cutter = nil
	if in.regrouper != nil {
		in.regrouper.Close()
	}
	if in.promise != nil {
		in.promise.keys.Close()
	}
	if in.boundaries != nil {
		in.boundaries.close()
	}
}

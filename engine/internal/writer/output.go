package writer

import (
	"context"
	"errors"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/conn"
	"github.com/millrace/millrace/engine/internal/run"
	"github.com/millrace/millrace/engine/internal/tally"
	"github.com/millrace/millrace/engine/internal/writer/exec"
	"github.com/millrace/millrace/engine/internal/writer/model"
	"github.com/millrace/millrace/engine/internal/writer/records"
)

// Config is what an Output needs of its run.
type Config struct {
	Name   string
	Model  *model.Model
	Run    *run.Run
	Target *conn.Target
	Counts *tally.Counts
	Sink   Sink
	// Circle, unless 0, is equal for the outputs that refer to each other's rows. They are written together, when the last one's input ends.
	Circle int
	// Truncates is true in the first run, when tables with truncate_on_first_run are emptied.
	Truncates bool
	// RepeatsGoodParts is true where a rejected source row is read again, and the output would then store a second copy of its good records.
	RepeatsGoodParts bool
	// FollowsDeletes is true where the rows are the flagged ones of a table, and TakeKeys tells which rows that table has lost.
	FollowsDeletes bool
	// MayLock reports that the run can be repeated, and that none of its reads would wait for a lock on the target's tables. It may be nil.
	MayLock func(context.Context) (bool, error)
	// IsSlice is true where the rows are a part of a first load, whose owner sees to the indexes and statistics.
	IsSlice bool
	// Keeping is shared by the outputs that stand for one operator. It is nil where there is only this one.
	Keeping *exec.Keeping
}

// Sink is told what becomes of an output's rows.
type Sink interface {
	// Delivered takes rows as they entered the output and, row for row, as they leave it.
	Delivered(ctx context.Context, entered, left *bus.Batch) error
	// Rejected takes rows that were set aside, with a cause for each.
	Rejected(ctx context.Context, entered *bus.Batch, causes *bus.Vector) error
	// Committed says that all so far outlasts a failure of the run.
	Committed()
}

// Output is an output_sql in one run.
type Output struct {
	config Config
	group  *Group
	start  start
	input  *records.Input
	pass   *pass
	// gone holds the rows that have left the source, where the root is pruned of those alone, or follows the spelling of its keys.
	gone bus.Spool
	// present holds all keys of a flagged table, where nothing tells which are gone.
	present bus.Spool
	// ended is true once all its rows have come, and finished once they are written.
	ended, finished bool
}

// mayRepeat reports that a record can turn out bad after it was written, and that the others must then be written again.
func (o *Output) mayRepeat() bool {
	m := o.config.Model
	return m.Spec.Rejects() && m.RefersForward()
}

func openOutput(ctx context.Context, group *Group, config Config) (*Output, error) {
	o := &Output{config: config, group: group}
	config.Run.OnSuccess(o.analyzeLoaded)
	if err := o.liftOutsideTransaction(ctx); err != nil {
		return o, err
	}
	o.input = records.NewInput(config.Model, records.Options{Hold: config.Circle != 0 || o.mayRepeat() || config.Model.Root.Pairs, Resumable: config.Run.Resumable})
	return o, o.startPass(ctx, exec.NewReferences(false), 0, false)
}

// startPass forgets the pass so far. The first creates the tables that Millrace keeps, so it must precede the transaction.
func (o *Output) startPass(ctx context.Context, references *exec.References, place int, tentative bool) (err error) {
	if o.pass != nil {
		o.pass.close()
	}
	o.pass, err = newPass(ctx, o.config, o.input, exec.Parts{References: references, Place: place, Bare: &o.group.lifting.bare}, tentative)
	if err == nil {
		o.pass.beforeChunk = func(ctx context.Context, rows int) error { return o.group.beforeChunk(ctx, o, rows) }
		o.pass.gone, o.pass.present = &o.gone, &o.present
	}
	return err
}

// Push takes rows, and writes those that need not wait.
func (o *Output) Push(ctx context.Context, batch *bus.Batch) error {
	m := o.config.Model
	batch, gone := records.SplitGone(m, batch)
	if gone.Rows > 0 && (m.Root.Prunes || m.Spec.Mirrors() || m.FollowsSpelling(m.Root)) && m.Input.OnlyChanges {
		if err := o.gone.Add(gone); err != nil {
			return err
		}
	}
	if batch.Rows == 0 {
		return nil
	}
	return o.input.Add(batch, func(chunk *records.Chunk) error { return o.pass.submit(ctx, chunk) })
}

// Spare takes rows that are set aside elsewhere, and keeps their stored ones from being pruned.
func (o *Output) Spare(ctx context.Context, rows *bus.Batch) error {
	return o.pass.writer.Spare(ctx, &records.Chunk{Rows: rows, Starts: bus.Sequence(rows.Rows + 1)})
}

// TakeKeys takes rows of which only the key is known: under OnlyChanges those that are gone, and else all that the source has.
func (o *Output) TakeKeys(rows *bus.Batch) error {
	if o.config.Model.Input.OnlyChanges {
		return o.gone.Add(rows)
	}
	return o.present.Add(rows)
}

// writeRest writes all that is left of the input.
func (o *Output) writeRest(ctx context.Context) error {
	var err error
	if o.config.Model.Root.Pairs {
		err = o.pass.writeBag(ctx)
	} else {
		err = o.input.Finish(func(chunk *records.Chunk) error { return o.pass.submit(ctx, chunk) })
	}
	if err != nil {
		return err
	}
	return o.pass.finish(ctx)
}

// Close frees the memory and the disk. It may be called again.
func (o *Output) Close() {
	o.gone.Close()
	o.present.Close()
	if o.input != nil {
		o.input.Close()
	}
	if o.pass != nil {
		o.pass.close()
	}
	o.input, o.pass = nil, nil
}

// Failure is an error of one output that arose while another was ending.
type Failure struct {
	Output string
	Err    error
}

func (f Failure) Error() string { return f.Err.Error() }
func (f Failure) Unwrap() error { return f.Err }

// blame names the output in an error that is not yet another's.
func (o *Output) blame(err error) error {
	if _, named := errors.AsType[Failure](err); named || err == nil {
		return err
	}
	return Failure{o.config.Name, err}
}

package writer

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/store/rejects"
	"github.com/millrace/millrace/engine/internal/writer/exec"
	"github.com/millrace/millrace/engine/internal/writer/plan"
	"github.com/millrace/millrace/engine/internal/writer/records"
)

// pass is one go through an output's input. There is another only if references turn out to lead nowhere.
type pass struct {
	config Config
	input  *records.Input
	// gone and present are the output's.
	gone, present *bus.Spool

	writer     *exec.Writer
	deleter    *exec.Deleter
	history    *exec.History
	keeper     *exec.Keeper
	references *exec.References
	// pruner is nil where the root is not pruned, and doomed until it has read the table.
	pruner   *exec.Pruner
	doomed   *exec.Doomed
	handover handover
	// bare is the group's, which beforeChunk may turn on.
	bare        *exec.Bare
	beforeChunk func(ctx context.Context, rows int) error

	// worksAhead prepares each chunk while the one before it, which is waiting, is written. Slices run beside each other instead.
	worksAhead bool
	waiting    *exec.Prepared
	begun      bool
	rows       int64
	// last is the last row that was written, as it left, where there is a post.
	last *bus.Batch
}

// leastAhead is the number of rows from which preparing a chunk is worth a goroutine.
const leastAhead = 500

// newPass takes the parts that are shared with other outputs, and tentative for a pass that may be undone, and so hands no row on yet.
func newPass(ctx context.Context, config Config, input *records.Input, parts exec.Parts, tentative bool) (*pass, error) {
	m, run := config.Model, config.Run
	history, err := exec.OpenHistory(ctx, m, config.Target, run.Project, config.Name)
	if err != nil {
		return nil, err
	}
	owner := rejects.Owner{Project: run.Project, Operator: config.Name, Branch: run.Branch, RunID: run.ID, Time: run.Started}
	keeper, err := exec.OpenKeeper(ctx, m, config.Target, owner, cmp.Or(config.Keeping, &exec.Keeping{}))
	if err != nil {
		return nil, err
	}
	p := &pass{
		config: config, input: input, history: history, keeper: keeper, references: parts.References, bare: parts.Bare,
		deleter:    exec.NewDeleter(m, config.Target, history, config.Counts),
		handover:   handover{sink: config.Sink, model: m, holds: tentative},
		worksAhead: m.Spec.CommitsOnce() && !tentative && !m.OneByOne() && !m.HasConditions() && !config.IsSlice,
	}
	if config.RepeatsGoodParts {
		p.handover.partial = records.WatchPartialRejects(m)
	}
	if m.Root.Prunes {
		p.pruner = exec.NewPruner(m, config.Target)
	}
	parts.Target, parts.Counts, parts.History, parts.Deleter, parts.Pruner = config.Target, config.Counts, history, p.deleter, p.pruner
	if run.Samples != nil {
		parts.Watch = newSampler(run.Samples, config.Name).note
	}
	p.writer = exec.NewWriter(m, parts)
	return p, nil
}

// submit writes the chunk before this one, while this one is prepared beside it.
// The first chunk goes at once, since the target is idle until it comes.
func (p *pass) submit(ctx context.Context, chunk *records.Chunk) error {
	if !p.worksAhead || !p.begun || chunk.Rows.Rows < leastAhead {
		if err := p.writeWaiting(ctx); err != nil {
			return err
		}
		return p.write(ctx, p.writer.Prepare(chunk))
	}
	var next *exec.Prepared
	prepare, prepared := p.writer.PrepareAhead(chunk), make(chan error, 1)
	go func() {
		prepared <- fault.Catch(func() error {
			next = prepare()
			return nil
		})
	}()
	err := p.writeWaiting(ctx)
	err = cmp.Or(err, <-prepared)
	p.waiting = next
	return err
}

func (p *pass) writeWaiting(ctx context.Context) error {
	waiting := p.waiting
	if waiting == nil {
		return nil
	}
	p.waiting = nil
	return p.write(ctx, waiting)
}

// begin does, once, what comes before the first record. first is nil if no row arrived.
func (p *pass) begin(ctx context.Context, first *bus.Batch) error {
	m := p.config.Model
	due := !p.begun && (p.config.Truncates || len(m.Spec.Pre) > 0)
	p.begun = true
	if !due {
		return nil
	}
	if err := cmp.Or(p.config.Target.Begin(ctx), p.bare.Restore(ctx)); err != nil {
		return err
	}
	for _, t := range slices.Backward(m.Tables) {
		if p.config.Truncates && t.Spec.TruncateOnFirstRun {
			if err := p.deleter.Empty(ctx, t); err != nil {
				return fmt.Errorf("truncate_on_first_run: %w", err)
			}
		}
	}
	return p.deleter.Pre(ctx, first, &p.input.Extent)
}

// write writes a chunk, hands its rows on, and commits if that is due.
func (p *pass) write(ctx context.Context, prepared *exec.Prepared) error {
	chunk := prepared.Chunk()
	if err := p.begin(ctx, chunk.Rows); err != nil {
		return err
	}
	if err := p.config.Target.Begin(ctx); err != nil {
		return err
	}
	if err := p.beforeChunk(ctx, chunk.Rows.Rows); err != nil {
		return err
	}
	p.keeper.Expect(chunk)
	result, err := p.writer.Write(ctx, prepared)
	if err == nil {
		err = p.handOn(ctx, result)
	}
	p.rows += int64(chunk.Rows.Rows)
	if err != nil || p.config.Model.Spec.CommitsOnce() || !p.input.MayCommitAfter(p.rows) {
		return err
	}
	return p.commit(ctx, chunk.Rows.Origin(chunk.Rows.Rows-1).Record%bus.RecordsPerInput)
}

// commit takes the number of a payload's records that are then written.
func (p *pass) commit(ctx context.Context, payloadRecords int64) error {
	if err := p.writePostponed(ctx, nil); err != nil {
		return err
	}
	if err := p.writer.CheckRecentKeys(); err != nil {
		return err
	}
	if err := p.handover.partial.Check(); err != nil {
		return err
	}
	if err := p.history.Drain(ctx); err != nil {
		return err
	}
	if err := p.config.Run.Checkpoint(ctx, p.config.Target, payloadRecords); err != nil || p.config.Target.DryRun {
		return err
	}
	p.config.Sink.Committed()
	p.history.Committed()
	return nil
}

func (p *pass) writePostponed(ctx context.Context, prune func() (*exec.Doomed, error)) error {
	return p.writer.WritePostponed(ctx, prune, func(result exec.Result) error { return p.handOn(ctx, result) })
}

// handOn passes on the rows of records that are written or bad.
func (p *pass) handOn(ctx context.Context, result exec.Result) error {
	if err := p.keeper.Keep(ctx, result); err != nil {
		return err
	}
	chunk := result.Chunk
	good := chunk.Rows
	if cmp.Or(result.Causes...) != nil {
		goodRecords := make([]int, 0, chunk.Len())
		var badRecords []int
		var causes bus.Vector
		for record, cause := range result.Causes {
			if cause == nil {
				goodRecords = append(goodRecords, record)
				continue
			}
			badRecords = append(badRecords, record)
			for range chunk.Starts[record+1] - chunk.Starts[record] {
				causes.Append(bus.StringValue(rejects.Printable(cause.Error())))
			}
		}
		p.config.Counts.Rejected += int64(len(badRecords))
		if err := p.handover.rejected(ctx, chunk.Take(badRecords).Rows, &causes); err != nil {
			return err
		}
		good = chunk.Take(goodRecords).Rows
	}
	if good.Rows == 0 {
		return nil
	}
	left := plan.Leaving(p.config.Model, good, result.Filled)
	if len(p.config.Model.Spec.Post) > 0 {
		p.last = left.Slice(left.Rows-1, left.Rows)
	}
	return p.handover.delivered(ctx, good, left)
}

// finish writes the records that still wait, once the last chunk is submitted.
func (p *pass) finish(ctx context.Context) error {
	if err := p.writeWaiting(ctx); err != nil {
		return err
	}
	if err := p.bare.Restore(ctx); err != nil {
		return err
	}
	if err := p.writer.Flush(); err != nil {
		return err
	}
	if err := p.begin(ctx, nil); err != nil {
		return err
	}
	var prune func() (*exec.Doomed, error)
	if p.pruner != nil {
		prune = func() (*exec.Doomed, error) { return p.listDoomed(ctx) }
	}
	if err := p.writePostponed(ctx, prune); err != nil {
		return err
	}
	return cmp.Or(p.writer.CheckAllKeys(), p.writer.CheckFormerKeys(p.gone))
}

// conclude follows the root's prune.
func (p *pass) conclude(ctx context.Context) error {
	if err := p.writer.RespellKeys(ctx, p.gone); err != nil {
		return err
	}
	if err := p.history.Drain(ctx); err != nil {
		return err
	}
	return exec.Post(ctx, p.config.Model, p.config.Target, p.last)
}

func (p *pass) close() {
	p.writer.Close()
	p.handover.close()
	if p.pruner != nil {
		p.pruner.Close()
	}
	if p.doomed != nil {
		p.doomed.Close()
	}
}

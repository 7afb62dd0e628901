package jobs

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/rs/zerolog"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/internal/base/faultpoint"
)

// Why an attempt is interrupted, besides the worker's stop.
var (
	errCancelled = errors.New("cancelled on request")
	errTakenOver = errors.New("another worker has taken the run over")
	errSilent    = errors.New("the worker has been out of touch with the control database")
)

// maxTakeovers ends a run that kills every worker that tries it.
const maxTakeovers = 10

// attempt is one try at a run on this worker.
type attempt struct {
	worker    *Worker
	workspace *engine.Workspace
	project   *engine.Project
	log       zerolog.Logger
	run       int64
	carrier   int64    // the River job
	fence     [16]byte // a UUID, as the driver sends it without a detour through text
	began     time.Time

	runState
	jobs   []claim
	stamps map[int64]int64 // by the job's id
	origin origin

	// Shared with the heartbeat.
	interrupt context.CancelCauseFunc
	started   atomic.Bool
	progress  atomic.Pointer[engine.Counts]
}

// runState is what the run's row said when the attempt began.
type runState struct {
	number     int
	takeovers  int
	postponed  int
	inDoubt    bool // an attempt may have committed without saying so
	cancelling bool
	more       bool // other jobs wait, and may be folded in
}

// claim is a job as a run holds it.
type claim struct {
	engine.Job
	group     *int64
	followUps int
}

func (c *claim) fields() []any {
	return []any{&c.ID, &c.Payload, &c.IgnoreUnknown, &c.group, &c.followUps}
}

// work carries out one River job. It records the outcome by itself, under the
// fence, and removes the River job with it; what it returns to River matters
// only if that failed, and then the reaper takes the run over.
func (w *Worker) work(riverCtx context.Context, workspace *engine.Workspace, project *engine.Project, run, carrier int64) error {
	growStack(0)
	ctx, interrupt := context.WithCancelCause(w.running)
	defer interrupt(nil)
	defer context.AfterFunc(riverCtx, func() {
		if errors.Is(context.Cause(riverCtx), river.ErrJobCancelledRemotely) {
			interrupt(errCancelled)
		}
		interrupt(nil) // River's client has failed, so the run is handed back
	})()

	a := &attempt{
		worker: w, workspace: workspace, project: project, run: run, carrier: carrier,
		fence: uuid.New(), began: time.Now(), interrupt: interrupt,
		log: w.log.With().Str("project", project.Name).Int64("run", run).Logger(),
	}
	w.attempts.add(a)
	defer w.attempts.remove(a)

	err := w.persist("starting a run", a.start)
	if err == nil && len(a.jobs) > 0 {
		a.started.Store(true)
		result, failure := a.execute(ctx)
		err = a.conclude(ctx, result, failure)
	}
	if err != nil {
		a.log.Error().Err(err).Msg("the run could not be recorded, and will be taken over")
	}
	return err
}

func (a *attempt) start(ctx context.Context) error {
	var batch pgx.Batch
	started := batch.Queue(`SELECT * FROM millrace.start_run($1, $2, $3, $4, $5)`, a.run, a.carrier, a.fence, a.worker.id, a.project.Hash)
	started.Query(func(rows pgx.Rows) (err error) {
		a.jobs, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (job claim, err error) {
			err = row.Scan(append(job.fields(), &a.number, &a.takeovers, &a.postponed, &a.inDoubt, &a.cancelling, &a.more)...)
			return job, err
		})
		return err
	})
	a.origin.queue(&batch, a.run)
	return a.sendAndReadStamps(ctx, &batch)
}

// sendAndReadStamps sends a batch that gives the run jobs, and reads their stamps in the same round trip.
func (a *attempt) sendAndReadStamps(ctx context.Context, batch *pgx.Batch) error {
	a.stamps = map[int64]int64{}
	batch.Queue(`SELECT * FROM millrace.job_stamps($1)`, a.run).Query(func(rows pgx.Rows) error {
		var id, stamp int64
		_, err := pgx.ForEachRow(rows, []any{&id, &stamp}, func() error {
			a.stamps[id] = stamp
			return nil
		})
		return err
	})
	return a.worker.control.quick.SendBatch(ctx, batch).Close()
}

// execute returns a nil result if the engine was never asked.
func (a *attempt) execute(ctx context.Context) (*engine.Result, error) {
	if a.cancelling {
		a.interrupt(errCancelled)
		return nil, errCancelled
	}
	if a.takeovers >= maxTakeovers {
		return nil, fmt.Errorf("%d workers died or froze during this run: look for a lack of memory in their logs", a.takeovers)
	}
	if err := a.fold(ctx); err != nil {
		return nil, err
	}
	faultpoint.Reach(faultpoint.JobsClaimed)
	// After a freeze the run may be another's by now, or cancelled.
	if a.worker.lease.expired() {
		a.interrupt(errSilent)
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	a.log.Debug().Int("attempt", a.number).Int("jobs", len(a.jobs)).Msg("run started")
	if a.origin.verifies() {
		return a.verify(ctx)
	}
	if a.origin.replays() {
		return a.replay(ctx)
	}
	request := a.request()
	request.Progress = func(counts engine.Counts) { a.progress.Store(&counts) }
	request.Summon = a.summon
	result, err := a.workspace.Run(ctx, request)
	return &result, err
}

func (a *attempt) request() engine.Request {
	jobs := make([]engine.Job, len(a.jobs))
	for i := range jobs {
		jobs[i] = a.jobs[i].Job
		jobs[i].Stamp, jobs[i].Receiver = a.stamps[jobs[i].ID], a.origin.receiver
	}
	return engine.Request{Project: a.project.Name, Jobs: jobs, RunID: a.run, Installation: a.worker.installation, Changes: a.readChanges}
}

// countList orders counts as the schema's functions take them.
func countList(c engine.Counts) []int64 {
	return []int64{c.Read, c.Inserted, c.Updated, c.Deleted, c.Skipped, c.Rejected, c.Flagged, c.Unchanged}
}

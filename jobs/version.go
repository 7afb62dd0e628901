package jobs

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/rs/zerolog"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/sql"
)

// version is one loading of the workspace, with a River client that fetches the
// runs of exactly its projects. A reload starts a new one and drains the old.
type version struct {
	workspace *engine.Workspace
	projects  []*engine.Project     // those on the worker's queues
	river     *river.Client[pgx.Tx] // nil when there are none
}

// runArgs are the arguments of a run's River job, as millrace.carry writes them.
type runArgs struct {
	Run     int64 `json:"run"`
	project int
}

func (a runArgs) Kind() string { return "run_v1_" + strconv.Itoa(a.project) }

func newVersion(ctx context.Context, w *Worker, workspace *engine.Workspace) (*version, error) {
	v := &version{workspace: workspace}
	queues := map[string]river.QueueConfig{}
	var names []string
	for _, project := range workspace.Projects() {
		if len(w.options.Queues) == 0 || slices.Contains(w.options.Queues, project.Queue) {
			v.projects, names = append(v.projects, project), append(names, project.Name)
			queues[project.Queue] = river.QueueConfig{MaxWorkers: workspace.Workers()}
		}
	}
	for _, queue := range w.options.Queues {
		if _, used := queues[queue]; !used {
			w.log.Warn().Str("queue", queue).Msg("no project has this run.queue")
		}
	}
	if len(v.projects) == 0 {
		return v, nil
	}

	numbers, err := projectNumbers(ctx, w.control, names)
	if err != nil {
		return nil, fmt.Errorf("registering the projects: %w", err)
	}
	workers := river.NewWorkers()
	for i, project := range v.projects {
		river.AddWorkerArgs(workers, runArgs{project: numbers[i]}, river.WorkFunc(func(ctx context.Context, job *river.Job[runArgs]) error {
			return w.work(ctx, workspace, project, job.Args.Run, job.ID)
		}))
	}
	v.river, err = river.NewClient(riverpgxv5.New(w.control.quick), &river.Config{
		ID:                  w.id,
		Schema:              sql.Schema,
		Queues:              queues,
		Workers:             workers,
		FetchOnlyKnownKinds: true,
		FetchCooldown:       river.FetchCooldownMin,
		FetchPollInterval:   max(w.timers.Poll, time.Millisecond),
		JobTimeout:          -1, // the engine applies the project's
		// A finished attempt deletes its River job, and the reaper rescues sooner
		// than River's leader would, which leaves that nothing to do.
		LeaderElectionDisabled: true,
		Logger:                 slog.New(zerolog.NewSlogHandler(w.log.Level(max(w.log.GetLevel(), zerolog.WarnLevel)))),
	})
	return v, err
}

func projectNumbers(ctx context.Context, c *control, names []string) (numbers []int, err error) {
	var batch pgx.Batch
	batch.Queue(`INSERT INTO millrace.projects (name) SELECT n FROM unnest($1::text[]) n
		WHERE NOT EXISTS (SELECT FROM millrace.projects WHERE name = n) ORDER BY n ON CONFLICT DO NOTHING`, names)
	batch.Queue(`SELECT array_agg(number ORDER BY place) FROM unnest($1::text[]) WITH ORDINALITY n (name, place)
		JOIN millrace.projects p ON p.name = n.name`, names).QueryRow(func(row pgx.Row) error { return row.Scan(&numbers) })
	err = c.pool.SendBatch(ctx, &batch).Close()
	return numbers, err
}

func (v *version) start() error {
	if v.river == nil {
		return nil
	}
	return v.river.Start(context.Background())
}

// stopFetching begins River's stop without waiting for it.
func (v *version) stopFetching() {
	if v.river != nil {
		ended, cancel := context.WithCancel(context.Background())
		cancel()
		_ = v.river.Stop(ended) // the only error is that context's
	}
}

// wait returns when the runs of a version that no longer fetches have ended.
func (v *version) wait() {
	if v.river != nil {
		<-v.river.Stopped()
	}
}

// register records that the worker lives, and offers the version's projects.
func (w *Worker) register(ctx context.Context, v *version) error {
	var names, locks, queues, reports []string
	var concurrency []int
	for _, p := range v.projects {
		names, locks, queues = append(names, p.Name), append(locks, p.Lock), append(queues, p.Queue)
		reports, concurrency = append(reports, p.OnFailure), append(concurrency, p.Concurrency)
	}
	host, _ := os.Hostname() // only shown to people

	var batch pgx.Batch
	batch.Queue(`INSERT INTO millrace.workers (id, host, pid) VALUES ($1, $2, $3)
		ON CONFLICT (id) DO UPDATE SET seen_at = now(), dead_at = NULL`, w.id, host, os.Getpid())
	batch.Queue(`DELETE FROM millrace.offers WHERE worker = $1`, w.id)
	batch.Queue(`INSERT INTO millrace.offers (worker, project, lock_name, queue, concurrency)
		SELECT $1, * FROM unnest($2::text[], $3::text[], $4::text[], $5::integer[])`, w.id, names, locks, queues, concurrency)
	batch.Queue(`UPDATE millrace.projects p SET on_failure = nullif(n.report, '') FROM unnest($1::text[], $2::text[]) n (name, report)
		WHERE p.name = n.name AND p.on_failure IS DISTINCT FROM nullif(n.report, '')`, names, reports)
	batch.Queue(`UPDATE millrace.jobs SET error = NULL WHERE id = ANY (ARRAY(
		SELECT id FROM millrace.line WHERE project = ANY ($1) AND error IS NOT NULL LIMIT 50000 FOR UPDATE SKIP LOCKED))`, names)
	sent := time.Now()
	if err := w.control.pool.SendBatch(ctx, &batch).Close(); err != nil {
		return err
	}
	w.lease.renew(sent, w.timers)
	return nil
}

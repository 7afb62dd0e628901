package jobs

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"
)

// fetch runs River's client while there may be runs, and stops it in between: it wakes twenty
// times a second for nothing. No wake-up can be lost for longer than a heartbeat, since each
// of those asks for one while any run is carried.
func (w *Worker) fetch(ctx context.Context) {
	outage := outage{log: w.log, chore: "starting to fetch runs"}
	idle := time.NewTimer(w.timers.Rest)
	defer idle.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.runsToFetch:
			outage.note(ctx, w.current.Load().wake(ctx))
			idle.Reset(w.timers.Rest)
		case <-idle.C:
			if len(w.attempts.list()) > 0 {
				// Control is out of reach. A new client would not count these against the limit of workers.
				idle.Reset(w.timers.Rest)
			} else {
				w.current.Load().rest()
				w.log.Debug().Msg("resting until there is work")
				w.wakeForMissedRuns(ctx)
			}
		}
	}
}

// wakeForMissedRuns follows a rest, since the client may not have fetched a run that was announced before. If it cannot ask, it leaves that to the heartbeat.
func (w *Worker) wakeForMissedRuns(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	var due bool
	err := w.control.quick.QueryRow(ctx, `SELECT EXISTS (SELECT FROM millrace.river_job WHERE state = 'available' AND scheduled_at <= now())`).Scan(&due)
	if err == nil && due {
		signal(w.runsToFetch)
	}
}

// fetcher holds a version's River client, if one runs.
type fetcher struct {
	pool *pgxpool.Pool
	// config is nil where there is nothing to fetch.
	config *river.Config

	mu       sync.Mutex
	client   *river.Client[pgx.Tx] // nil while at rest
	retired  bool
	draining sync.WaitGroup
}

// wake returns once every queue has been fetched from.
// Only that proves a client sound: one that loses a connection as it starts reports no error, and never fetches.
func (f *fetcher) wake(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.client != nil || f.config == nil || f.retired {
		return nil
	}
	config, fetched := *f.config, make(chan struct{})
	config.Hooks = []rivertype.Hook{afterFirstFetches(len(config.Queues), fetched)}
	client, err := river.NewClient(riverpgxv5.New(f.pool), &config)
	if err != nil {
		return err
	}
	// The context of Start is that of every run, so it cannot bound the start.
	started, failed := make(chan struct{}), make(chan error, 1)
	go func() {
		defer close(started)
		if err := client.Start(context.WithoutCancel(ctx)); err != nil {
			failed <- err
		}
	}()
	waiting, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	select {
	case <-fetched:
		<-started
		f.client = client
		return nil
	case err = <-failed:
	case <-waiting.Done():
		err = context.Cause(waiting)
		f.draining.Go(func() {
			<-started
			_ = client.Stop(context.Background()) // the only error is that context's
		})
	}
	return err
}

// afterFirstFetches closes done when that many queues have been fetched from.
func afterFirstFetches(queues int, done chan<- struct{}) river.HookMetricEmitFunc {
	var seen sync.Map
	var count atomic.Int64
	return func(_ context.Context, params *rivertype.HookMetricEmitParams) {
		if fetch, ok := params.Metric.(*rivertype.JobGetAvailableCountMetric); ok {
			if _, again := seen.LoadOrStore(fetch.Queue, true); !again && count.Add(1) == int64(queues) {
				close(done)
			}
		}
	}
}

// stopFetching ends the fetching for good, without waiting for the runs.
func (f *fetcher) stopFetching() {
	f.mu.Lock()
	f.retired = true
	f.mu.Unlock()
	f.rest()
}

// rest stops fetching until the next wake. A run that is being fetched just then is still carried out.
func (f *fetcher) rest() {
	f.mu.Lock()
	defer f.mu.Unlock()
	client := f.client
	if f.client = nil; client == nil {
		return
	}
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_ = client.Stop(ended) // the only error is that context's
	f.draining.Go(func() { <-client.Stopped() })
}

// wait returns, after stopFetching, when the runs have ended.
func (f *fetcher) wait() { f.draining.Wait() }

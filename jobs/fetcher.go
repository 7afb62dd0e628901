package jobs

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"
)

// pollsBeforeRest is how long a worker goes without work before it stops River's client, which wakes
// twenty times a second for nothing. By default that is a minute, when its idle sessions end too.
const pollsBeforeRest = 60

// fetcher keeps a River client running while there is work.
type fetcher struct {
	pool *pgxpool.Pool
	// config is nil where there is nothing to fetch.
	config *river.Config

	mu       sync.Mutex
	client   *river.Client[pgx.Tx] // nil while at rest
	lastWork time.Time
	retired  bool
	draining sync.WaitGroup
}

// noteWork puts off the next rest, and reports whether the work will be fetched without a wake.
func (f *fetcher) noteWork() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lastWork = time.Now()
	return f.client != nil || f.config == nil
}

// wake notes that there is work, and returns once every queue has been fetched from.
// Only that proves a client sound: one that loses a connection as it starts reports no error, and never fetches.
func (f *fetcher) wake(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.lastWork = time.Now(); f.client != nil || f.config == nil || f.retired {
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
	return fmt.Errorf("starting River: %w", err)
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

// restAfter stops fetching until the next wake, if there was no work for that long. It reports whether it did so now.
func (f *fetcher) restAfter(idle time.Duration) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.client == nil || time.Since(f.lastWork) <= idle {
		return false
	}
	f.stopClient()
	return true
}

// stopFetching ends the fetching for good, without waiting for the runs.
func (f *fetcher) stopFetching() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.retired = true
	f.stopClient()
}

func (f *fetcher) stopClient() {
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

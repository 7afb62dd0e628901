package jobs

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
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

// wake notes that there is work, and returns once it is being fetched.
func (f *fetcher) wake() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.lastWork = time.Now(); f.client != nil || f.config == nil || f.retired {
		return nil
	}
	client, err := river.NewClient(riverpgxv5.New(f.pool), f.config)
	if err == nil {
		err = client.Start(context.Background())
	}
	if err != nil {
		return fmt.Errorf("starting River: %w", err)
	}
	f.client = client
	return nil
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

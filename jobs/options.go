package jobs

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace/millrace/engine"
)

// Options configure a [Worker]. The zero value works every queue and logs nothing.
type Options struct {
	// Queues limits the worker to the projects with these values of run.queue.
	Queues []string
	// NoMigrate demands a current schema, in place of making it so.
	NoMigrate bool
	Log       zerolog.Logger
	Timers    Timers
	// Finished, if set, is told of each run whose end this worker has recorded. It must not block.
	Finished func(project string, status Status, counts engine.Counts, took time.Duration)
}

// Timers set a worker's pace. A zero field takes its default. Workers that share
// a control database should agree on Heartbeat and DeadAfter.
type Timers struct {
	// Heartbeat is how often a worker reports that it lives, with the progress
	// of its runs, and looks for dead workers. The default is 1s.
	Heartbeat time.Duration
	// DeadAfter is the silence after which a worker's runs are taken over. The default is 8s.
	DeadAfter time.Duration
	// Poll is how often a worker looks for work that nothing announced. The default is 1s.
	Poll time.Duration
	// Rest is the time without runs after which a worker stops fetching, until there is one. The default is 1m.
	Rest time.Duration
	// Backoff is the first delay before a retry or a follow-up job. The default is 1s.
	Backoff time.Duration
	// StopGrace is how long runs may go on after [Worker.Stop] is called. The default is 5s.
	StopGrace time.Duration
	// Cleanup is how often retention is applied. The default is 1m.
	Cleanup time.Duration
}

func (t Timers) withDefaults() Timers {
	return Timers{
		Heartbeat: cmp.Or(t.Heartbeat, time.Second),
		DeadAfter: cmp.Or(t.DeadAfter, 8*time.Second),
		Poll:      cmp.Or(t.Poll, time.Second),
		Rest:      cmp.Or(t.Rest, time.Minute),
		Backoff:   cmp.Or(t.Backoff, time.Second),
		StopGrace: cmp.Or(t.StopGrace, 5*time.Second),
		Cleanup:   cmp.Or(t.Cleanup, time.Minute),
	}
}

// The longest delays, as multiples of Timers.Backoff. Asking a database whether
// it is back is cheap, and its users are waiting.
const (
	longestRetry  = 60
	longestOutage = 10
)

// backoff doubles with each earlier try. Jitter parts runs that failed together.
func (t Timers) backoff(earlier, longest int) time.Duration {
	delay := t.Backoff * time.Duration(min(1<<min(earlier, 16), longest))
	return delay - rand.N(delay/4+1)
}

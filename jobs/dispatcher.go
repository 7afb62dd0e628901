package jobs

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// dispatcher asks the database to make runs of waiting jobs: for a project that
// was announced, when a job for later falls due, and at each poll for all that
// have work. Announcements that come during a turn share the next.
type dispatcher struct {
	worker *Worker
	woken  chan struct{}

	mu        sync.Mutex
	announced map[string]bool // "" stands for all
}

func newDispatcher(w *Worker) *dispatcher {
	return &dispatcher{worker: w, woken: make(chan struct{}, 1), announced: map[string]bool{}}
}

// maxAnnounced bounds the names kept during a turn, as any role can notify.
const maxAnnounced = 1000

func (d *dispatcher) wake(project string) {
	d.mu.Lock()
	if len(d.announced) >= maxAnnounced {
		project = ""
	}
	d.announced[project] = true
	d.mu.Unlock()
	signal(d.woken)
}

// take returns the announced projects, or nil for all.
func (d *dispatcher) take() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	defer clear(d.announced)
	if d.announced[""] {
		return nil
	}
	return slices.AppendSeq([]string{}, maps.Keys(d.announced))
}

func (d *dispatcher) run(ctx context.Context) {
	outage := outage{log: d.worker.log, chore: "dispatching"}
	poll := time.NewTicker(d.worker.timers.Poll)
	defer poll.Stop()
	nextDue := time.NewTimer(time.Hour)
	defer nextDue.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-poll.C:
			d.wake("")
			continue
		case <-nextDue.C:
		case <-d.woken:
		}
		wait, err := d.turn(ctx, d.take())
		if outage.note(ctx, err); err == nil {
			nextDue.Reset(wait)
		}
	}
}

// turn dispatches, and returns the time until the next job for later is due.
func (d *dispatcher) turn(ctx context.Context, projects []string) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	var seconds float64
	err := d.worker.control.quick.QueryRow(ctx, `SELECT millrace.dispatch_turn($1)`, projects).Scan(&seconds)
	return time.Duration(seconds * float64(time.Second)), err
}

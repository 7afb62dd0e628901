package listener

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/millrace/millrace/listener/internal/trigger"
)

// State is the present state of one of this process's triggers.
type State struct {
	// Kind is notify, schedule or replication.
	Kind string `json:"kind"`
	// Name tells which: a database's connections for notify, and otherwise the project.
	Name string `json:"name"`
	// Problem is why it does not work at present, or "".
	Problem string `json:"problem,omitempty"`
	// Spooled counts the notifications that are heard and not yet stored.
	Spooled int64 `json:"spooled,omitempty"`
}

// States describes this process's triggers, without asking any database. See [Inspect] for all workers.
func (l *Listener) States() []State {
	var states []State
	for _, part := range l.running.Load().parts() {
		if err := part.health.Err(); err != nil {
			part.Problem = err.Error()
		}
		states = append(states, part.State)
	}
	slices.SortFunc(states, func(a, b State) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name)) })
	return states
}

type part struct {
	State
	health *trigger.Health
	ready  func(context.Context) error
}

func (r *running) parts() []part {
	var parts []part
	for _, feed := range r.feeds {
		parts = append(parts, part{State{Kind: "notify", Name: strings.Join(feed.Connections(), ", "), Spooled: feed.Spooled()}, &feed.Health, feed.Ready})
	}
	for key, clock := range r.clocks {
		parts = append(parts, part{State{Kind: "schedule", Name: r.wanted.timetables[key].Job.Project}, &clock.Health, clock.Health.Wait})
	}
	for slot, reader := range r.readers {
		parts = append(parts, part{State{Kind: "replication", Name: r.wanted.sources[slot].Target.Project}, &reader.Health, reader.Health.Wait})
	}
	return parts
}

func (p part) label() string {
	if p.Kind == "notify" {
		return "connection " + p.Name
	}
	return p.Kind + " trigger of project " + p.Name
}

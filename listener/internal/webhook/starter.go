package webhook

import (
	"context"
	"slices"
	"sync"
	"time"
)

// startPause is the least time between two dispatches. Deliveries that follow each other more
// closely mostly find a run in progress, whose end starts the next anyway.
const startPause = 10 * time.Millisecond

// starter has the runs of stored jobs started: at once after a lull, and for many commits together in a stream of them.
type starter struct {
	dispatch func(ctx context.Context, projects []string)

	mutex sync.Mutex
	// owed lists the projects that have had a job since their last dispatch.
	owed    []string
	working bool
}

// owe is called after the commit of a project's job, and does not wait.
func (s *starter) owe(project string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.working {
		s.working = true
		go s.work()
	}
	if !slices.Contains(s.owed, project) {
		s.owed = append(s.owed, project)
	}
}

func (s *starter) work() {
	for due := s.take(); len(due) > 0; due = s.take() {
		ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
		s.dispatch(ctx, due)
		cancel()
		time.Sleep(startPause)
	}
}

func (s *starter) take() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	due := s.owed
	s.owed, s.working = nil, len(due) > 0
	return due
}

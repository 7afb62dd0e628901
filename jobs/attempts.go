package jobs

import (
	"maps"
	"slices"
	"sync"
)

// attempts are those in progress on a worker, by River job.
type attempts struct {
	mu        sync.Mutex
	byCarrier map[int64]*attempt
}

func (s *attempts) add(a *attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byCarrier == nil {
		s.byCarrier = map[int64]*attempt{}
	}
	s.byCarrier[a.carrier] = a
}

func (s *attempts) remove(a *attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// After a crash of the server, River can hand out a job again that is still here.
	if s.byCarrier[a.carrier] == a {
		delete(s.byCarrier, a.carrier)
	}
}

func (s *attempts) has(carrier int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byCarrier[carrier] != nil
}

func (s *attempts) list() []*attempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.byCarrier))
}

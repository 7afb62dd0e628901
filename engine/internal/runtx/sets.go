package runtx

import (
	"context"

	"github.com/millrace/millrace/engine/internal/dialect"
)

// Sets collects write sets, and the first error in making them.
type Sets struct {
	List []dialect.WriteSet
	Err  error
}

// Add takes the results of Owned.Insert or Owned.Delete.
func (s *Sets) Add(set dialect.WriteSet, err error) {
	if s.Err == nil && set.Rows > 0 {
		s.List, s.Err = append(s.List, set), err
	}
}

// Apply writes the sets in the target's transaction.
func (s *Sets) Apply(ctx context.Context, target *Target) error {
	if s.Err != nil || len(s.List) == 0 {
		return s.Err
	}
	if err := target.Begin(ctx); err != nil {
		return err
	}
	_, err := target.Session.Apply(ctx, s.List)
	s.List = nil
	return err
}

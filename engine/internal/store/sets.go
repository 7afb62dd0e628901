package store

import (
	"context"
	"errors"

	"github.com/millrace/millrace/engine/internal/conn"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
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
func (s *Sets) Apply(ctx context.Context, target *conn.Target) error {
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

// Commit is Target.Finish for the sets. A deferred constraint that fails in the commit is still the data's fault.
func (s *Sets) Commit(ctx context.Context, target *conn.Target, committing func()) error {
	if s.Err != nil {
		return NotTheData(s.Err)
	}
	refused, err := target.Finish(ctx, s.List, committing)
	if refused {
		return NotTheData(err)
	}
	return err
}

// NotTheData keeps an error in Millrace's own bookkeeping from being blamed on a payload.
// A duplicate receipt or reject means that another run got there first, which the next attempt will see.
func NotTheData(err error) error {
	switch {
	case errors.Is(err, dialect.ErrDuplicate):
		return fault.Wrap(fault.TryAgain, err)
	case fault.Is(err, fault.BadData):
		return fault.Wrap(fault.Failed, err)
	}
	return err
}

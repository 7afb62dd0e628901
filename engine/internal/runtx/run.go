// Package runtx is the run transaction: it alone decides what commits when.
package runtx

import (
	"context"
	"errors"
	"time"

	"github.com/millrace/millrace/engine/internal/dialect"
)

// Run is one attempt at a run.
type Run struct {
	ID      int64
	Project string
	Started time.Time
	DryRun  bool
}

// Target is the run's session on one connection.
type Target struct {
	Session dialect.Session
	Dialect dialect.Dialect
}

// Target returns the run's session on a connection.
func (r *Run) Target(context.Context, string) (*Target, error) { return nil, errors.ErrUnsupported }

// Describe reads a table from the catalogue, once per run.
func (t *Target) Describe(ctx context.Context, name dialect.Name) (*dialect.Table, error) {
	return t.Session.Describe(ctx, name)
}

package sqlout

import (
	"context"
	"time"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// timedSession holds each statement to the output's timeout.
type timedSession struct {
	dialect.Session
	limit time.Duration
}

func (s timedSession) within(ctx context.Context, statement func(context.Context) error) error {
	if s.limit == 0 {
		return statement(ctx)
	}
	timed, cancel := context.WithTimeout(ctx, s.limit)
	defer cancel()
	err := statement(timed)
	if err != nil && timed.Err() != nil && ctx.Err() == nil {
		return fault.New(fault.TryAgain, "a statement took longer than the timeout of %s; look for a lock or a missing index, or raise timeout", s.limit)
	}
	return err
}

func (s timedSession) Match(ctx context.Context, match dialect.Match) (found dialect.Matches, err error) {
	if match.Keys[0].Values.Len() == 0 {
		for range match.Return {
			found.Values = append(found.Values, &bus.Vector{})
		}
		return found, nil
	}
	err = s.within(ctx, func(ctx context.Context) error {
		found, err = s.Session.Match(ctx, match)
		return err
	})
	return found, err
}

func (s timedSession) Exec(ctx context.Context, statement dialect.Statement) (affected int64, err error) {
	err = s.within(ctx, func(ctx context.Context) error {
		affected, err = s.Session.Exec(ctx, statement)
		return err
	})
	return affected, err
}

func (s timedSession) eachBatch(ctx context.Context, statement dialect.Statement, visit func(*bus.Batch) error) error {
	return s.within(ctx, func(ctx context.Context) error { return dialect.EachBatch(ctx, s.Session, statement, visit) })
}

// apply performs one set, which may be empty.
func (o *output) apply(ctx context.Context, set dialect.WriteSet) (written dialect.Written, err error) {
	if set.Rows == 0 {
		return written, nil
	}
	set.Method = dialect.Method(o.settings.Method)
	err = o.session.within(ctx, func(ctx context.Context) error {
		results, err := o.session.Apply(ctx, []dialect.WriteSet{set})
		if err == nil {
			written = results[0]
		}
		return err
	})
	return written, err
}

// applyMade is apply for a set whose making may have failed.
func (o *output) applyMade(ctx context.Context, set dialect.WriteSet, err error) error {
	if err == nil {
		_, err = o.apply(ctx, set)
	}
	return err
}

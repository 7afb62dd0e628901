package sqlout

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/operator"
)

// FirstRunState is the kind of the state that says that an output has had its first run.
const FirstRunState = "first-run"

func firstRunState(env *operator.Env) string {
	return operator.StateName(FirstRunState, env.Run.Branch, env.Name)
}

func (s *Settings) isFirstRun(ctx context.Context, env *operator.Env) (bool, error) {
	if !slices.ContainsFunc(s.Tables(), (*Table).emptiedOnFirstRun) {
		return false, nil
	}
	_, found, err := env.Run.State(ctx, firstRunState(env))
	return !found, err
}

// Prepare implements operator.Preparer. It does what could wait for ever, or
// for the run's own reading, once the snapshot is taken.
func (s *Settings) Prepare(ctx context.Context, env *operator.Env) error {
	target, err := env.Target(ctx, s.Connection)
	if err != nil {
		return err
	}
	if _, err := s.isFirstRun(ctx, env); err != nil {
		return err
	}
	var locks []string
	for _, t := range s.Tables() {
		name := dialect.ParseName(t.Name.In(env.Arguments))
		if t.countsUp() && !target.DryRun {
			locks = append(locks, "get_max "+strings.ToLower(name.Table))
		}
		if _, err := track(ctx, target, t, name); err != nil && !errors.Is(err, dialect.ErrNoTable) {
			return err
		}
	}
	slices.Sort(locks)
	for _, lock := range locks {
		if err := target.Lock(ctx, lock); err != nil {
			return err
		}
	}
	return nil
}

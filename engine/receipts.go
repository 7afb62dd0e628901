package engine

import (
	"context"
	"slices"

	"github.com/millrace/millrace/engine/internal/operator"
	"github.com/millrace/millrace/engine/internal/runtx"
)

// ForgetReceipts removes the receipts of jobs that the queue no longer has, wherever the project keeps them.
func (w *Workspace) ForgetReceipts(ctx context.Context, installation, project string, jobIDs []int64) error {
	p, err := w.Project(project)
	if err != nil {
		return err
	}
	var seen []string
	for _, arguments := range p.branches() {
		decider := w.plan(p, arguments, Request{}).Decider
		if decider == "" || slices.Contains(seen, decider) {
			continue
		}
		seen = append(seen, decider)
		err := w.onTarget(ctx, decider, func(target *runtx.Target) error { return target.ForgetReceipts(ctx, installation, p.ID, jobIDs) })
		if err != nil {
			return err
		}
	}
	return nil
}

// onTarget lends a session outside any project's lock, and commits what work has written.
func (w *Workspace) onTarget(ctx context.Context, connection string, work func(*runtx.Target) error) error {
	return w.within(ctx, runtx.Plan{Pools: w.pools}, func(run *runtx.Run) error {
		target, err := run.Target(ctx, connection)
		if err == nil {
			err = work(target)
		}
		if err != nil {
			return err
		}
		return run.Commit(ctx, "")
	})
}

// branches lists every combination of the parameters that choose a connection,
// source or table. The other parameters have their defaults, or are null.
func (p *Project) branches() []operator.Arguments {
	all := []operator.Arguments{nil}
	for _, entry := range p.settings.Parameters {
		values := []operator.Constant{{}}
		if slices.Contains(p.graph.Scope.Branching, entry.Key) {
			values = entry.Value.Values
		} else if entry.Value.Default != nil {
			values[0] = *entry.Value.Default
		}
		var longer []operator.Arguments
		for _, arguments := range all {
			for _, value := range values {
				longer = append(longer, append(slices.Clone(arguments), operator.Argument{Name: entry.Key, Type: entry.Value.Type.Type, Value: value.Value}))
			}
		}
		all = longer
	}
	return all
}

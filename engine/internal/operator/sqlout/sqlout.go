// Package sqlout is output_sql as an operator of a graph. Package writer does the work.
package sqlout

import (
	"context"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/operator"
	"github.com/millrace/millrace/engine/internal/operator/spread"
	"github.com/millrace/millrace/engine/internal/scope"
	"github.com/millrace/millrace/engine/internal/writer"
	"github.com/millrace/millrace/engine/internal/writer/model"
	"github.com/millrace/millrace/engine/internal/writer/spec"
)

// Kind is output_sql.
var Kind = operator.Kind{
	Name: "output_sql",
	Doc:  "Writes each record to a table and its children, or hands it to a procedure. Rows pass on with the stored keys.",
	Role: operator.Output,
	New:  func() operator.Settings { return &settings{} },
}

// settings give spec.Output the methods of an operator.
type settings spec.Output

var (
	_ operator.Preparer   = (*settings)(nil)
	_ operator.Opener     = (*settings)(nil)
	_ operator.Replayer   = (*settings)(nil)
	_ operator.RowChanger = (*settings)(nil)
)

func (s *settings) spec() *spec.Output { return (*spec.Output)(s) }

// Check implements operator.Settings.
func (s *settings) Check(c *scope.Checker) operator.Traits {
	writes := s.spec().Check(c)
	traits := operator.Traits{Writes: writes, Settles: true, Rejects: writes.Rejects(), SecondCopy: writes.SecondCopy, RecordByRecord: writes.RecordByRecord}
	traits.Reorders = writes.NamesByColumn()
	if traits.Rejects {
		traits.Ports = []string{operator.RejectsPort}
	}
	return traits
}

// ChangesRows implements operator.RowChanger.
func (s *settings) ChangesRows() bool { return s.spec().ChangesRows() }

// ForReplay implements operator.Replayer.
func (s *settings) ForReplay() operator.Settings { return (*settings)(s.spec().ForSomeRecords()) }

// Prepare implements operator.Preparer. It does what could wait for ever, or for the run's own reading, once the snapshot is taken.
func (s *settings) Prepare(ctx context.Context, env *operator.Env) error {
	target, err := env.Target(ctx, s.Connection)
	if err != nil {
		return err
	}
	if _, err := s.isFirstRun(ctx, env); err != nil {
		return err
	}
	if s.Receipts {
		if err := env.Targets.Group(target).RestoreLifted(ctx, env.Run, target); err != nil {
			return err
		}
	}
	for _, t := range s.spec().Tables() {
		if !t.Standardized() || !t.TrackingColumns || s.spec().Mirrors() { // nothing reads a mirror's source yet
			continue
		}
		for _, name := range t.Name.Listed(env.Arguments) {
			if err := writer.Make(ctx, target, model.Change{Action: model.Track, Table: dialect.ParseName(name)}); err != nil {
				return err
			}
		}
	}
	return writer.LockCounters(ctx, s.spec(), env.Arguments, target)
}

func firstRunState(env *operator.Env) string {
	return operator.StateName("first-run", env.Run.Branch, env.Name)
}

func (s *settings) isFirstRun(ctx context.Context, env *operator.Env) (bool, error) {
	if !slices.ContainsFunc(s.spec().Tables(), (*spec.Table).EmptiedOnFirstRun) {
		return false, nil
	}
	_, found, err := env.Run.State(ctx, firstRunState(env))
	return !found, err
}

// Open implements operator.Opener.
func (s *settings) Open(ctx context.Context, env *operator.Env, inputs []bus.Schema) (operator.Operator, error) {
	target, err := env.Target(ctx, s.Connection)
	if err != nil {
		return nil, err
	}
	input, standing := env.ModelInput(inputs[0]), env.Standing(inputs[0])
	input.FirstRun, err = s.isFirstRun(ctx, env)
	if err != nil {
		return nil, err
	}
	if s.spec().NamesByColumn() {
		return s.openNamed(ctx, env, target, input)
	}
	m, err := writer.Bind(ctx, s.spec(), input, target)
	if err == nil {
		err = s.admit(ctx, env, m, input.FirstRun)
	}
	if err != nil {
		return nil, err
	}
	config := env.WriterConfig(m, target)
	config.Truncates, config.RepeatsGoodParts = input.FirstRun, standing.Rereads && s.spec().MakesCopies()
	config.FollowsDeletes = standing.FollowsDeletes
	return openOutput(ctx, env, config)
}

// admit refuses a model that this run must not write, and notes what the next run needs to know of it.
func (s *settings) admit(ctx context.Context, env *operator.Env, m *model.Model, firstRun bool) error {
	standing := env.Standing(m.Input.Schema)
	if m.Input.OnlyChanges && !standing.FollowsDeletes && (m.Root.Pairs || m.Root.Prunes && m.Gone == model.None) {
		return fault.New(fault.Setup, "it gets only the rows that have changed, so it needs a key, and for prune the bus column %s", spec.GoneColumn)
	}
	if s.spec().WatchesColumns() && !standing.FromPayload {
		if err := refuseLostColumns(ctx, env, m); err != nil {
			return err
		}
	}
	if firstRun {
		env.Run.SetState(firstRunState(env), "done", false)
	}
	return nil
}

func openOutput(ctx context.Context, env *operator.Env, config writer.Config) (_ *output, err error) {
	o := &output{model: config.Model, group: env.Targets.Group(config.Target)}
	o.writer, err = o.group.Open(ctx, config)
	return o, err
}

type output struct {
	model  *model.Model
	group  *writer.Group
	writer *writer.Output
}

func (o *output) Schema(port string) bus.Schema { return operator.PortSchema(o.model, port) }

func (o *output) Push(ctx context.Context, _ int, batch *bus.Batch) error {
	return o.writer.Push(ctx, batch)
}

var _ spread.Taker = (*output)(nil)

// BeginTurns implements spread.Taker.
func (o *output) BeginTurns(ctx context.Context) (bool, error) { return o.writer.BeginTurns(ctx) }

// Turn implements spread.Taker.
func (o *output) Turn(ctx context.Context, rows *bus.Batch) error { return o.writer.Turn(ctx, rows) }

var _ spread.Sparer = (*output)(nil)

// Spare implements spread.Sparer.
func (o *output) Spare(ctx context.Context, rows *bus.Batch) error { return o.writer.Spare(ctx, rows) }

var _ operator.Remover = (*output)(nil)

// ExpectRemovals implements operator.Remover.
func (o *output) ExpectRemovals(key []int) error {
	root := o.model.Root
	if root.Findable() && slices.Equal(slices.Sorted(slices.Values(key)), slices.Sorted(slices.Values(root.SourceKey))) {
		return nil
	}
	return fault.New(fault.Setup, "follow_deletes knows only the bus columns of match, and %s finds its rows by others; "+
		"map those columns to its key or, in a standardizing key_mode, name them in source_key", root)
}

// TakeKeys implements operator.Remover.
func (o *output) TakeKeys(_ context.Context, rows *bus.Batch) error { return o.writer.TakeKeys(rows) }

func (o *output) End(ctx context.Context) error { return o.group.End(ctx, o.writer) }

func (o *output) Close() { o.writer.Close() }

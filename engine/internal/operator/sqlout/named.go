package sqlout

import (
	"context"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/conn"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/operator"
	"github.com/millrace/millrace/engine/internal/operator/spread"
	"github.com/millrace/millrace/engine/internal/writer"
	"github.com/millrace/millrace/engine/internal/writer/exec"
	"github.com/millrace/millrace/engine/internal/writer/model"
	"github.com/millrace/millrace/engine/internal/writer/records"
	"github.com/millrace/millrace/engine/internal/writer/spec"
)

// namedOutput is an output_sql whose tables a column names.
type namedOutput struct {
	*spread.Output
	target *conn.Target
	input  model.Input
	// truncates is true in the first run.
	truncates bool
	// keeping and partial see the records of all tables.
	keeping exec.Keeping
	partial records.PartialRejects
	// created lists the tables that this run has made before its rows came.
	created []dialect.Name
}

// openNamed makes the listed tables now, before the run's transaction begins.
func (s *settings) openNamed(ctx context.Context, env *operator.Env, target *conn.Target, input model.Input) (operator.Operator, error) {
	o := &namedOutput{target: target, input: input, truncates: input.FirstRun}
	o.input.FirstRun = false
	tables, err := spread.Find(ctx, env, s.spec())
	if err != nil {
		return nil, err
	}
	listed := spread.Listed(s.spec())
	if err := tables.Acquaint(ctx, listed); err != nil {
		return nil, err
	}
	for _, settings := range listed {
		m, err := writer.Bind(ctx, settings, input, target)
		if err != nil {
			return nil, err
		}
		o.created = append(o.created, m.Created...)
	}
	o.Output, err = tables.Open(ctx, o.input, o.openPart)
	if err != nil {
		return nil, err
	}
	if env.Standing(input.Schema).Rereads && s.spec().MakesCopies() {
		o.partial = records.WatchPartialRejects(o.Specimen)
	}
	specimen := env.WriterConfig(o.Specimen, target)
	specimen.Truncates = o.truncates
	if specimen.MayTakeTurns() && len(s.spec().Tables()) == 1 && len(o.created) == 0 {
		o.AllowTurns()
	}
	if err := makeOwnTables(ctx, o.Specimen, target); err != nil {
		return nil, err
	}
	return o, s.admit(ctx, env, o.Specimen, input.FirstRun)
}

// makeOwnTables does for the parts what an ordinary output does when it is opened. Later it could commit the writes of another.
func makeOwnTables(ctx context.Context, m *model.Model, target *conn.Target) error {
	for _, def := range m.OwnTables() {
		if _, err := target.Kept(ctx, def, !target.DryRun); err != nil {
			return err
		}
	}
	return nil
}

func (o *namedOutput) openPart(ctx context.Context, env *operator.Env, settings *spec.Output) (operator.Operator, error) {
	m, err := o.bind(ctx, env, settings)
	if err != nil {
		return nil, err
	}
	config := env.WriterConfig(m, o.target)
	config.Truncates, config.Keeping, config.Sink = o.truncates, &o.keeping, watchedSink{config.Sink, &o.partial}
	if settings.Routing().Nowhere {
		config.MayLock = nil
	}
	return openOutput(ctx, env, config)
}

func (o *namedOutput) bind(ctx context.Context, env *operator.Env, settings *spec.Output) (*model.Model, error) {
	if settings.Routing().Nowhere {
		return model.Bind(ctx, settings, o.input, env.Targets.Catalogue(o.target))
	}
	if err := writer.LockCounters(ctx, settings, env.Arguments, o.target); err != nil {
		return nil, err
	}
	m, err := writer.Bind(ctx, settings, o.input, o.target)
	if err == nil {
		m.Created = append(slices.Clip(o.created), m.Created...)
	}
	return m, err
}

func (o *namedOutput) End(ctx context.Context) error {
	if err := o.Output.End(ctx); err != nil {
		return err
	}
	return o.partial.Check()
}

func (o *namedOutput) Close() {
	o.Output.Close()
	o.partial.Close()
}

// watchedSink shows partial what becomes of each row.
type watchedSink struct {
	writer.Sink
	partial *records.PartialRejects
}

func (s watchedSink) Delivered(ctx context.Context, entered, left *bus.Batch) error {
	if err := s.partial.Note(entered, false); err != nil {
		return err
	}
	return s.Sink.Delivered(ctx, entered, left)
}

func (s watchedSink) Rejected(ctx context.Context, entered *bus.Batch, causes *bus.Vector) error {
	if err := s.partial.Note(entered, true); err != nil {
		return err
	}
	return s.Sink.Rejected(ctx, entered, causes)
}

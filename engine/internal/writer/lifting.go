package writer

import (
	"context"
	"slices"

	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/run"

	"github.com/millrace/millrace/engine/internal/conn"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/store/lifted"
	"github.com/millrace/millrace/engine/internal/tally"
	"github.com/millrace/millrace/engine/internal/writer/exec"
	"github.com/millrace/millrace/engine/internal/writer/model"
)

// leastLifted is the number of rows in an output's first chunk from which it may be the start of a large load.
const leastLifted = 2000

// lifting decides when the outputs of a group do without indexes. One does at a time, from its
// second chunk on: the first shows that its rows are all new, and a small load is left alone.
type lifting struct {
	bare  exec.Bare
	owner *Output
	// note lists the indexes that are dropped outside the transaction. restored is true once those of earlier runs were looked for.
	note     *lifted.Note
	restored bool
}

// start is how an output's load began.
type start struct {
	chunks int
	empty  exec.Emptiness
	// before holds the counts as they were before the first chunk.
	before tally.Counts
	// large is true if the first chunk was. analyzed lists the tables that got their statistics with their indexes.
	large    bool
	analyzed []dialect.Name
	// inTurns is true once BeginTurns has agreed. The indexes then stay.
	inTurns bool
}

// beforeChunk precedes each write of an output.
func (g *Group) beforeChunk(ctx context.Context, o *Output, rows int) (err error) {
	if g.lifting.owner != o {
		if err := g.lifting.bare.Restore(ctx); err != nil {
			return err
		}
	}
	config := o.config
	o.start.chunks++
	switch {
	case o.start.inTurns:
	case config.IsSlice: // after a refusal, its owner has the whole load run plainly
		if o.start.chunks == 1 && config.Model.Input.NewTable && config.Circle == 0 && config.Model.OnlyInserts() {
			o.pass.writer.AllowStreaming()
		}
	case o.start.chunks == 1 && config.mayLift() && (rows >= leastLifted || config.Model.Spec.Rebuilds()):
		o.start.before, o.start.large = *config.Counts, rows >= leastLifted
		o.start.empty, err = exec.FindEmpty(ctx, config.Model, config.Target)
	case o.start.chunks == 2 && (o.start.large || len(o.start.empty.Tables) > 0) && config.mayLift() && o.hasOnlyInserted():
		err = g.speedUp(ctx, o)
	}
	return err
}

// speedUp takes the shortcuts that may end in run.ErrRunPlainly.
func (g *Group) speedUp(ctx context.Context, o *Output) error {
	if may, err := o.config.MayLock(ctx); !may {
		return err
	}
	if o.start.large {
		o.pass.writer.AllowStreaming()
	}
	if len(o.start.empty.Tables) == 0 {
		return nil
	}
	return g.lift(ctx, o)
}

func (c Config) mayLift() bool {
	traits := c.Target.Dialect.Traits()
	return traits.LiftsIndexes && traits.TransactionalDDL && c.MayLock != nil && !c.Run.Plain && !c.Run.DryRun && c.Circle == 0 && c.Model.OnlyInserts()
}

func (o *Output) hasOnlyInserted() bool {
	now, before := *o.config.Counts, o.start.before
	now.Inserted, now.Read = before.Inserted, before.Read
	return now == before
}

func (g *Group) lift(ctx context.Context, o *Output) error {
	config := o.config
	var beside []dialect.Name
	for _, other := range g.outputs {
		if other == o || !config.Model.Spec.Rebuilds() || !other.config.Model.Spec.Rebuilds() {
			continue
		}
		empty := other.start.empty
		if other.start.chunks == 0 {
			var err error
			empty, err = exec.FindEmpty(ctx, other.config.Model, config.Target)
			if err != nil {
				return err
			}
		}
		beside = append(beside, empty.Tables...)
	}
	g.lifting.owner = o
	refusal, err := g.lifting.bare.Lift(ctx, config.Model, config.Target, o.start.empty, beside)
	if g.lifting.bare.IsOn() {
		o.start.analyzed = o.start.empty.Tables
	}
	if refusal != nil && config.Model.Spec.Rebuilds() {
		config.Run.Warn("%s was loaded with its indexes in place: %v", config.Model.Root, refusal)
	}
	return err
}

// readLifted returns the note of the indexes that a project's runs have dropped where DDL commits.
func readLifted(ctx context.Context, run *run.Run, target *conn.Target) (*lifted.Note, error) {
	return lifted.Read(ctx, target, "project "+run.Project+" "+run.Branch)
}

// lockLifted keeps the project's other runs from that note until this one ends, and reads it again.
func lockLifted(ctx context.Context, run *run.Run, target *conn.Target) (*lifted.Note, error) {
	if err := target.Lock(ctx, "lift "+run.Project+" "+run.Branch); err != nil {
		return nil, err
	}
	return readLifted(ctx, run, target)
}

// RestoreLifted builds the indexes that a run which was killed has left dropped, whatever the project says now. It precedes every Open.
func (g *Group) RestoreLifted(ctx context.Context, run *run.Run, target *conn.Target) error {
	if g.lifting.restored || target.Dialect.Traits().TransactionalDDL || run.DryRun {
		return nil
	}
	g.lifting.restored = true
	note, err := readLifted(ctx, run, target)
	if fault.Is(err, fault.Setup) { // a role that cannot read the note has written none
		return nil
	}
	if err != nil || len(note.Lifts) == 0 {
		return err
	}
	note, err = lockLifted(ctx, run, target)
	if err != nil {
		return err
	}
	return note.Restore(ctx)
}

// liftOutsideTransaction is indexes: rebuild where DDL commits. It precedes the run's first write, and spares the indexes that look-ups use.
func (o *Output) liftOutsideTransaction(ctx context.Context) error {
	m, target, run := o.config.Model, o.config.Target, o.config.Run
	if !m.Spec.Rebuilds() || target.Dialect.Traits().TransactionalDDL || run.DryRun {
		return nil
	}
	var lifts []dialect.Lift
	for _, t := range m.Tables {
		own, err := liftable(ctx, m, t, target)
		if err != nil {
			return err
		}
		if len(own) > 0 {
			lifts, o.start.empty.Tables = append(lifts, own...), append(o.start.empty.Tables, t.Info.Name)
		}
	}
	shared := &o.group.lifting
	if len(lifts) > 0 && shared.note == nil {
		note, err := lockLifted(ctx, run, target)
		if err != nil {
			return err
		}
		shared.note = note
		run.OnEnd(target, note.Restore)
	}
	return shared.note.Drop(ctx, lifts)
}

func liftable(ctx context.Context, m *model.Model, t *model.Table, target *conn.Target) ([]dialect.Lift, error) {
	if t.Procedure != nil {
		return nil, nil
	}
	if empty, err := dialect.IsEmpty(ctx, target.Dialect, target.Session, t.Info.Name); err != nil || !empty {
		return nil, err
	}
	lifts, err := target.Session.(dialect.Lifter).Lifts(ctx, []dialect.Name{t.Info.Name}, nil)
	searched := slices.Concat(m.Searches(t)...)
	return slices.DeleteFunc(lifts, func(lift dialect.Lift) bool { return slices.Contains(searched, t.Info.Column(lift.First)) }), err
}

// analyzeLoaded follows the commit.
func (o *Output) analyzeLoaded(ctx context.Context) {
	m := o.config.Model
	if o.config.Counts.Inserted < conn.LeastAnalyzed || o.config.Run.DryRun || o.config.IsSlice {
		return
	}
	for _, t := range m.Tables {
		for _, name := range t.Holders() {
			if (m.IsCreated(t) || slices.Contains(o.start.empty.Tables, name)) && !slices.Contains(o.start.analyzed, name) {
				o.config.Target.Analyze(ctx, name)
			}
		}
	}
}

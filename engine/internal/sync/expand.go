package sync

import (
	"context"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/catalog"
	"github.com/millrace/millrace/engine/internal/config"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/blueprint"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/graph"
	"github.com/millrace/millrace/engine/internal/operator"
	"github.com/millrace/millrace/engine/internal/run"
	"github.com/millrace/millrace/engine/internal/scope"
	"github.com/millrace/millrace/engine/internal/store/state"
)

// Expansion is the operators that a sync stands for, as its databases are now.
type Expansion struct {
	// Operators is the body of a project's operators, and Graph the same, checked.
	Operators *config.Node
	Graph     *graph.Graph
	// Tables has the outputs' names, in the order in which they are written.
	Tables []Table
}

// Table is one of a sync's tables.
type Table struct {
	// Source is its name there, and Output the name of the operator that writes it.
	Source, Output string
	// Rows is the source's estimate, or -1.
	Rows int64
	// Origin is the source's table, and Target its name there.
	Origin *blueprint.Table
	Target dialect.Name
	// Parents has the outputs of the tables that it refers to, its own too. Waits is true where the target needs their rows first, foreign keys or none.
	Parents []string
	Waits   bool
	// Merges is true where match_on may make two rows one.
	Merges bool
	// Memory is what must be stored with the table's first rows. It is nil once the project has filled it.
	Memory *state.Entry
}

// Request asks for an expansion.
type Request struct {
	// Run has the project's state, and View reads through it.
	Run       *run.Run
	View      *catalog.View
	Arguments bus.Arguments
	// Scope is that of the project's outline, and Kinds are all operators.
	Scope *scope.Scope
	Kinds []operator.Kind
	// ToRun also refuses what only a run must, and has the run store what it has seen of the tables.
	ToRun bool
}

// Expand writes nothing. For a run, it answers from memory while neither catalogue has changed.
func (s *Settings) Expand(ctx context.Context, request Request) (*Expansion, error) {
	found := &survey{Settings: s, run: request.Run, view: request.View, from: s.From.In(request.Arguments), to: s.To.In(request.Arguments)}
	request.View.Watch(found.from, s.namedSchemas()...)
	version, err := request.View.Version(ctx, found.from, found.to)
	if err != nil {
		return nil, err
	}
	if expansion, kept := catalog.Recall[*Expansion](request.View, "sync", version); kept {
		return expansion, nil
	}
	if err := found.read(ctx, request.Arguments, request.ToRun); err != nil {
		return nil, err
	}
	if err := found.refuseRenamedSource(ctx, request.Scope); err != nil {
		return nil, err
	}
	expansion, err := found.expand(request)
	if err != nil {
		return nil, err
	}
	settled := true
	for _, t := range found.tables {
		if now := t.memory.encode(); t.remembered == nil || now != t.remembered.encode() {
			settled = false
			if request.ToRun && !request.Run.DryRun {
				request.Run.SetState(memoryPrefix(request.Run.Branch)+t.label, now, true)
			}
		}
	}
	if settled {
		catalog.Keep(request.View, "sync", version, expansion)
	}
	return expansion, nil
}

func (s *survey) expand(request Request) (*Expansion, error) {
	operators, err := s.operators()
	if err != nil {
		return nil, err
	}
	var problems, warnings config.Problems
	var bodies config.Map[*config.Node]
	bodies.DecodeNode(operators, &problems)
	own := *request.Scope
	own.Branching, own.InputDigests = slices.Clone(own.Branching), s.digests(bodies)
	expansion := &Expansion{Operators: operators, Graph: graph.Build(bodies, request.Kinds, scope.Checker{Scope: &own, Problems: &problems, Warnings: &warnings})}
	if len(problems) > 0 {
		return nil, fault.New(fault.Setup, "%s", problems.Sorted()[0])
	}
	rows := map[string]int64{}
	for _, entry := range s.entries {
		rows[labelOf(entry)] = entry.Rows
	}
	for _, t := range s.tables {
		described := Table{
			Source: t.label, Output: t.operatorName(), Rows: rows[t.label], Origin: t.source, Target: t.target,
			Waits: s.newKeys(), Merges: len(t.override.MatchOn) > 0 || t.memory.Guests,
		}
		for _, parent := range t.parents {
			described.Parents = append(described.Parents, parent.operatorName())
		}
		if t.remembered == nil {
			described.Memory = &state.Entry{Name: memoryPrefix(request.Run.Branch) + t.label, Value: t.memory.encode()}
		}
		expansion.Tables = append(expansion.Tables, described)
	}
	return expansion, nil
}

// Outputs lists those of all tables.
func (e *Expansion) Outputs() (outputs []string) {
	for _, t := range e.Tables {
		outputs = append(outputs, t.Output)
	}
	return outputs
}

// Table returns the table of an output, which must be one of the expansion's.
func (e *Expansion) Table(output string) *Table {
	return &e.Tables[slices.IndexFunc(e.Tables, func(t Table) bool { return t.Output == output })]
}

package graph

import (
	"context"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/operator"
	"github.com/millrace/millrace/internal/faultpoint"
)

// Request is one pass of rows through a graph.
type Request struct {
	// Env is lent to every operator, with its own name, wiring and counts.
	Env operator.Env
	// Progress, if set, is told the totals after each batch.
	Progress func(operator.Counts)
}

// Outcome is what one operator did.
type Outcome struct {
	Name   string
	Counts operator.Counts
	Data   []byte
}

type execution struct {
	graph   *Graph
	request Request
	steps   map[*Node]*step
}

// newExecution wires a step for each operator. It must be closed.
func newExecution(g *Graph, request Request) *execution {
	e := &execution{graph: g, request: request, steps: map[*Node]*step{}}
	for i, node := range g.Nodes {
		env := request.Env
		env.RecordBase = int64(i) * operator.RecordsPerInput
		s := &step{run: e, node: node, env: &env, held: make([]bus.Spool, len(node.Edges))}
		env.Scope, env.Wiring, env.Name, env.Counts = g.Scope, s, node.Name, &operator.Counts{}
		e.steps[node] = s
		for input, edge := range node.Edges {
			e.steps[edge.Node].readers = append(e.steps[edge.Node].readers, reader{edge.Port, s, input})
		}
	}
	return e
}

func (e *execution) close() {
	for _, node := range slices.Backward(e.graph.Nodes) {
		e.steps[node].close()
	}
}

// Run moves every row and finishes the outputs, and leaves the commit to the caller.
func (g *Graph) Run(ctx context.Context, request Request) ([]Outcome, error) {
	e := newExecution(g, request)
	defer e.close()
	err := e.run(ctx)
	var outcomes []Outcome
	for _, node := range g.Nodes {
		outcomes = append(outcomes, Outcome{node.Name, *e.steps[node].env.Counts, e.steps[node].data})
	}
	return outcomes, err
}

func (e *execution) run(ctx context.Context) error {
	if err := e.each(ctx, (*step).prepare); err != nil {
		return err
	}
	if err := e.each(ctx, (*step).open); err != nil {
		return err
	}
	faultpoint.Reach(faultpoint.SnapshotTaken)
	if err := e.each(ctx, (*step).finish); err != nil {
		return err
	}
	faultpoint.Reach(faultpoint.RowsWritten)
	return e.each(ctx, (*step).publish)
}

func (e *execution) each(ctx context.Context, phase func(*step, context.Context) error) error {
	for _, node := range e.graph.Nodes {
		if err := phase(e.steps[node], ctx); err != nil {
			return e.steps[node].blame(err)
		}
	}
	return nil
}

func (e *execution) report() {
	if e.request.Progress == nil {
		return
	}
	var total operator.Counts
	for _, s := range e.steps {
		total.Add(*s.env.Counts)
	}
	e.request.Progress(total)
}

func (s *step) prepare(ctx context.Context) error {
	if preparer, ok := s.node.Settings.(operator.Preparer); ok {
		return preparer.Prepare(ctx, s.env)
	}
	return nil
}

func (s *step) open(ctx context.Context) error {
	if settings, ok := s.node.Settings.(operator.SourceSettings); ok {
		source, err := settings.OpenSource(ctx, s.env)
		if err != nil {
			return err
		}
		s.source = source
		return checkColumns(source.Schema())
	}
	var inputs []bus.Schema
	for _, edge := range s.node.Edges {
		inputs = append(inputs, s.run.steps[edge.Node].schema(edge.Port))
	}
	if s.node.Traits.Mixes {
		s.run.graph.markMixed(s.node, inputs)
	}
	opened, err := s.node.Settings.(operator.OperatorSettings).Open(ctx, s.env, inputs)
	if err != nil {
		return err
	}
	if s.operator = opened; s.node.Kind.Role != operator.Output {
		return checkColumns(opened.Schema(operator.Main))
	}
	for from, entered := range inputs {
		if err := s.bindFlags(from, entered); err != nil {
			return err
		}
		s.bindingsOf, s.bindings = append(s.bindingsOf, s.bindings), nil
	}
	s.bindings = s.bindingsOf[0]
	return nil
}

func checkColumns(schema bus.Schema) error {
	if len(schema) == 0 || len(schema) > bus.MaxColumns {
		return fault.New(fault.Setup, "it gives %d columns, and a bus has 1 to %d", len(schema), bus.MaxColumns)
	}
	sorted := slices.Sorted(slices.Values(schema.Names()))
	for i := 1; i < len(sorted); i++ {
		if sorted[i] == sorted[i-1] {
			return fault.New(fault.Setup, "it gives two columns named %q; rename one, as in AS other_name", sorted[i])
		}
	}
	return nil
}

func (s *step) publish(ctx context.Context) error {
	if finisher, ok := s.operator.(operator.Finisher); ok && !s.env.Run.DryRun {
		return finisher.Finish(ctx)
	}
	return nil
}

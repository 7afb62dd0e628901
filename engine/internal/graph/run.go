package graph

import (
	"cmp"
	"context"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/catalog"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/likeness"
	"github.com/millrace/millrace/engine/internal/operator"
	"github.com/millrace/millrace/engine/internal/tally"
	"github.com/millrace/millrace/internal/base/faultpoint"
)

// Request is one pass of rows through a graph.
type Request struct {
	// Env is lent to every operator, with its own name, wiring and counts.
	Env operator.Env
	// Progress, if set, is told the totals after each batch.
	Progress func(tally.Counts)
	// InputProgress, if set, is told after each batch how many rows that input has read.
	InputProgress func(input string, rows int64)
	// Shapes lets a part of a graph create and alter its mirrored tables, as a whole graph does.
	Shapes bool
	// Beside marks a pass beside the run that has shaped the tables. It leaves them as they are, and its Env has Targets of its own.
	Beside bool
	// Preload may be nil.
	Preload Preloader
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
	// working lists the steps that have had rows, and finished holds the counts of those that were taken off that list.
	working  []*step
	finished tally.Counts
	// formulas counts, per operator, the values that were changed to keep a spreadsheet from running them.
	formulas map[*Node]int64
	// shaping is that of the last route, if it had any work.
	shaping   *likeness.Shaping
	preloaded Preloaded
}

// newExecution wires a step for each operator. It must be closed.
func newExecution(g *Graph, request Request) *execution {
	if !request.Beside {
		request.Env.Targets = operator.NewTargets()
	}
	if request.Env.Catalog == nil {
		request.Env.Catalog = new(catalog.Library).View(request.Env.Run)
	}
	e := &execution{graph: g, request: request, steps: map[*Node]*step{}, formulas: map[*Node]int64{}}
	for i, node := range g.Nodes {
		env := request.Env
		env.RecordBase = int64(i) * bus.RecordsPerInput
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
// The operators of a table that has not changed have no outcome.
func (g *Graph) Run(ctx context.Context, request Request) ([]Outcome, error) {
	e := newExecution(g, request)
	defer e.close()
	err := e.run(ctx)
	if err == nil {
		e.warnOfFormulas()
	}
	var outcomes []Outcome
	for _, node := range g.Nodes {
		s := e.steps[node]
		committed, preloaded := e.preloaded.Counts[node.Name]
		s.env.Counts.AddCommitted(committed)
		if (preloaded || !s.idle) && !node.IsImplied() {
			outcomes = append(outcomes, Outcome{node.Name, *s.env.Counts, s.data})
		}
	}
	return outcomes, err
}

// start opens the operators that have work.
func (e *execution) start(ctx context.Context) error {
	if err := e.each(ctx, (*step).prepare); err != nil {
		return err
	}
	if err := e.arrange(ctx); err != nil {
		return err
	}
	return e.each(ctx, (*step).open)
}

func (e *execution) run(ctx context.Context) error {
	if err := e.start(ctx); err != nil {
		return err
	}
	faultpoint.Reach(faultpoint.SnapshotTaken)
	checking, stop := context.WithCancel(ctx)
	defer stop() // a failure does not wait for a check of the reads
	err := e.finish(ctx, func() { e.request.Env.Run.EndOfReads(checking) })
	if fault.Is(err, fault.BadData) { // A row may lack its parent only because DDL has hidden that from the snapshot.
		return cmp.Or(e.request.Env.Run.ConfirmReads(ctx), err)
	}
	if err != nil {
		return err
	}
	if err := cmp.Or(e.request.Env.Run.ConfirmReads(ctx), e.refuseEmptySources()); err != nil {
		return err
	}
	faultpoint.Reach(faultpoint.RowsWritten)
	return e.each(ctx, (*step).publish)
}

// finish moves every row, and calls allRead once the last input has ended.
func (e *execution) finish(ctx context.Context, allRead func()) error {
	var lastInput *step
	for _, node := range e.graph.Nodes {
		if s := e.steps[node]; s.source != nil && !s.idle {
			lastInput = s
		}
	}
	return e.each(ctx, func(s *step, ctx context.Context) error {
		err := s.finish(ctx)
		if err == nil && s == lastInput {
			allRead()
		}
		return err
	})
}

// arrange shapes the mirrored tables, and finds out which operators have work. A pass with stand-ins runs no DDL.
func (e *execution) arrange(ctx context.Context) (err error) {
	if e.graph.sliced {
		return e.survey(ctx)
	}
	routes := e.routes()
	switch {
	case e.request.Beside:
	case e.graph.whole == nil || e.request.Shapes:
		err = e.shape(ctx, routes)
	default:
		_, err = e.foresee(ctx, routes, false)
	}
	if err == nil {
		err = e.survey(ctx)
	}
	for i := 0; err == nil && i < len(routes); i++ {
		err = e.acquaint(ctx, routes[i])
	}
	return err
}

func (e *execution) each(ctx context.Context, phase func(*step, context.Context) error) error {
	for _, node := range e.graph.Nodes {
		if e.steps[node].idle {
			continue
		}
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
	total := e.finished
	for _, s := range e.working {
		total.Add(s.env.Counts.Counts)
	}
	e.request.Progress(total)
}

// noteWorking adds a step to those whose counts are reported, and retires those that have ended. So a report costs the same in a graph of any size.
func (e *execution) noteWorking(s *step) {
	if s.working {
		return
	}
	s.working = true
	e.working = slices.DeleteFunc(append(e.working, s), func(other *step) bool {
		if other.done {
			e.finished.Add(other.env.Counts.Counts)
		}
		return other.done
	})
}

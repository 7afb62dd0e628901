package graph

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/engine/internal/operator"
)

// Opened is an input's source, or any other node's operator.
type Opened struct {
	Source   operator.Source
	Operator operator.Operator
}

// Rehearse opens every operator whose columns can be known, and shows it; no row moves.
// It goes on after a failure, and returns all of them, each under its operator's name.
func (g *Graph) Rehearse(ctx context.Context, env operator.Env, show func(*Node, Opened) error) (failures []error) {
	e := newExecution(g, Request{Env: env})
	defer e.close()
	var failed []*Node
	for _, node := range g.Nodes {
		s := e.steps[node]
		s.env.Note = func(err error) { failures = append(failures, s.blame(err)) }
		if i := slices.IndexFunc(failed, func(other *Node) bool { return slices.Contains(node.upstream(), other) }); i >= 0 {
			s.env.Note(fmt.Errorf("its columns come from %s, which cannot be opened", failed[i].Name))
			continue
		}
		err := s.prepare(ctx)
		if err == nil {
			err = s.open(ctx)
		}
		if err == nil {
			err = show(node, Opened{s.source, s.operator})
		} else {
			failed = append(failed, node)
		}
		if err != nil {
			s.env.Note(err)
		}
		if ctx.Err() != nil {
			break
		}
	}
	return failures
}

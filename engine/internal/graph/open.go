package graph

import (
	"context"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/operator"
)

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

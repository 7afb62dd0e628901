// Package transform holds the operators that stand between inputs and outputs.
package transform

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/config"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/operator"
)

// base is a transform that holds nothing between batches.
type base struct {
	env    *operator.Env
	schema bus.Schema
}

func (b *base) Schema(string) bus.Schema { return b.schema }
func (*base) End(context.Context) error  { return nil }
func (*base) Close()                     {}

func (b *base) emit(ctx context.Context, batch *bus.Batch) error {
	return b.env.Emit(ctx, operator.Main, batch)
}

func (b *base) emitIfFull(ctx context.Context, builder *bus.Builder) error {
	if !builder.Full() {
		return nil
	}
	return b.emit(ctx, builder.Batch())
}

// tableMemory is how many bytes an operator's hash table may take before the rest goes through the disk.
func tableMemory() int { return 2 * bus.SpoolMemory }

// entryOverhead is what a hash table spends on an entry besides its key.
const entryOverhead = 80

// pairs is a mapping of names, in which a list [a, b] is short for {a: a, b: b}.
type pairs config.Map[string]

// Form implements config.Former.
func (*pairs) Form() config.Form {
	return config.Form{Like: []reflect.Type{reflect.TypeFor[map[string]string](), reflect.TypeFor[[]string]()}}
}

// DecodeNode implements config.Decoder.
func (p *pairs) DecodeNode(n *config.Node, problems *config.Problems) {
	p.decode(n, problems, strings.Clone)
}

func (p *pairs) decode(n *config.Node, problems *config.Problems, implied func(key string) string) {
	if n.Kind == config.Mapping {
		(*config.Map[string])(p).DecodeNode(n, problems)
		return
	}
	var keys []string
	config.Decode(n, &keys, problems)
	for _, key := range keys {
		*p = append(*p, config.Entry[string]{Key: key, Pos: n.Pos, Value: implied(key)})
	}
}

func (p pairs) keys() []string   { return config.Map[string](p).Keys() }
func (p pairs) values() []string { return config.Map[string](p).Values() }

func setupError(at config.Pos, format string, args ...any) error {
	return fault.New(fault.Setup, "%s: %w", at, fmt.Errorf(format, args...))
}

func findColumns(at config.Pos, schema bus.Schema, wanted []string) (columns []int, err error) {
	columns = make([]int, len(wanted))
	for i, name := range wanted {
		if columns[i], err = schema.Find(name); err != nil {
			return nil, setupError(at, "%w", err)
		}
	}
	return columns, nil
}

func deepest(schema bus.Schema, columns []int) (depth int) {
	for _, column := range columns {
		depth = max(depth, schema[column].Depth)
	}
	return depth
}

// put adds a column, or overwrites one. What it overwrites no longer holds a source's keys, so nothing is flagged by it.
func put(schema bus.Schema, column bus.Column) (bus.Schema, int) {
	column.Translated = column.Translated || schema.Index(column.Name) >= 0
	return schema.With(column)
}

// inRow adds a row's first column, which is its key as a rule, to an error.
func inRow(err error, b *bus.Batch, row int) error {
	return fmt.Errorf("%w (row with %s)", err, b.Describe(row, []int{0}))
}

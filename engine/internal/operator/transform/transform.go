// Package transform holds the operators that stand between inputs and outputs.
package transform

import (
	"context"
	"fmt"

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

func setupError(at config.Pos, format string, args ...any) error {
	return fault.New(fault.Setup, "%s: %w", at, fmt.Errorf(format, args...))
}

// inRow names the row in an error.
func inRow(err error, b *bus.Batch, row int) error {
	return fmt.Errorf("%w (row with %s)", err, b.Label(row))
}

// subset is Take for rows in rising order.
func subset(batch *bus.Batch, rows []int) *bus.Batch {
	if len(rows) == batch.Rows {
		return batch
	}
	return batch.Take(rows)
}

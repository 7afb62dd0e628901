package sqlout

import (
	"bytes"
	"context"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/fault"
)

// A record is held in memory whole, so it has limits.
const (
	maxRecordRows  = 1_000_000
	maxRecordBytes = 512 << 20
)

// cutter cuts rows, in which each record's are adjacent, into chunks.
type cutter struct {
	*output
	// limit is the most records in a chunk, or 0 to go by a batch's size.
	limit      int
	pending    *bus.Builder
	starts     []int
	last, next []byte
	worksAhead bool
	// waiting is a chunk that was made ready ahead, and is written when the next one comes.
	waiting *chunk
	// With checksGrouping, begunKeys holds the key of each record.
	checksGrouping bool
	begunKeys      bus.Sorter
	lastBegun      []byte
}

func (c *cutter) add(ctx context.Context, batch *bus.Batch) error {
	rowIsRecord := len(c.root.children) == 0
	if rowIsRecord && batch.Origins == nil && c.bySourceRow == nil && c.limit == 0 && c.pending.Rows() == 0 && batch.Rows >= bus.BatchRows/16 {
		return c.submit(ctx, &chunk{entered: batch, starts: bus.Sequence(batch.Rows + 1)})
	}
	for row := range batch.Rows {
		if c.beginsRecord(batch, row, rowIsRecord) {
			if c.isFull() {
				if err := c.flush(ctx); err != nil {
					return err
				}
			}
			c.starts = append(c.starts, c.pending.Rows())
			if err := c.noteBeginning(batch, row); err != nil {
				return err
			}
		} else if c.pending.Rows()-c.starts[len(c.starts)-1] >= maxRecordRows || row%64 == 0 && c.pending.Size() > maxRecordBytes {
			return fault.New(fault.Setup, "one record has more than %d rows or %d MB (%s); check the root's source key, or write the children with an output of their own",
				maxRecordRows, maxRecordBytes>>20, c.label(batch, row, 0))
		}
		c.pending.AppendRow(batch, row)
	}
	return nil
}

func (c *cutter) isFull() bool {
	if c.limit > 0 {
		return len(c.starts) == c.limit || c.pending.Size() > maxRecordBytes/8
	}
	return c.pending.Full()
}

// beginsRecord also parts the rows of one key where their operation changes, so that none of them is lost.
func (c *cutter) beginsRecord(batch *bus.Batch, row int, rowIsRecord bool) bool {
	fromPayload := batch.Origin(row).Record != 0
	if rowIsRecord && !fromPayload && !c.hasSourceRow(batch, row) {
		c.last = c.last[:0]
		return true
	}
	if c.next = c.recordKey(c.next[:0], batch, row); c.root.operation != none && !fromPayload && !rowIsRecord {
		c.next = bus.AppendKey(c.next, batch.At(row, c.root.operation))
	}
	c.last, c.next = c.next, c.last
	return len(c.starts) == 0 || !bytes.Equal(c.last, c.next)
}

func (c *cutter) flush(ctx context.Context) error {
	if len(c.starts) == 0 {
		return nil
	}
	whole := &chunk{starts: append(c.starts, c.pending.Rows())}
	whole.entered, c.starts = c.pending.Batch(), nil
	return c.submit(ctx, whole)
}

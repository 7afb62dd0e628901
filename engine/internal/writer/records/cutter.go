package records

import (
	"bytes"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/writer/model"
)

// A record is held in memory whole, so it has limits.
const (
	maxRecordRows  = 1_000_000
	maxRecordBytes = 512 << 20
)

// cutter cuts rows, in which each record's are adjacent, into chunks.
type cutter struct {
	model *model.Model
	// limit is the most records in a chunk, or 0 to go by a batch's size.
	limit int
	// cut counts the records of the chunks so far.
	cut     int64
	pending *bus.Builder
	starts  []int
	// half, unless nil, is the first half of a chunk. Nothing else is then pending.
	half *bus.Batch
	// key is that of the last row's record, and unplaced that row's Grouping.Unplaced columns.
	key, unplaced, scratch []byte
}

func newCutter(m *model.Model) *cutter {
	c := &cutter{model: m, limit: m.Spec.BatchSize, pending: bus.NewBuilder(m.Input.Schema)}
	if m.Spec.Commit == "record" {
		c.limit = 1
	}
	return c
}

// EachRowIsRecord reports that a batch can be cut anywhere, without a look at its rows.
func EachRowIsRecord(m *model.Model, batch *bus.Batch) bool {
	return len(m.Root.Children) == 0 && (batch.RowPerRecord || batch.Origins == nil && m.Grouping.WholeSourceRow == nil)
}

func (c *cutter) add(batch *bus.Batch, take func(*Chunk) error) error {
	asItIs := EachRowIsRecord(c.model, batch) && c.limit == 0 && c.pending.Rows() == 0
	// A commit, and a check of deferred constraints, come after a full batch however the input was cut.
	anySize := c.model.Spec.CommitsOnce() && !c.model.Spec.Rejects()
	if asItIs && anySize && batch.Rows >= bus.BatchRows/16 {
		return take(c.chunkOfRows(batch))
	}
	half, isHalf := c.half, asItIs && isHalfAChunk(batch)
	c.half = nil
	switch {
	case half == nil && isHalf:
		c.half = batch
		return nil
	case half == nil:
		return c.addRows(batch, take)
	case isHalf:
		return take(c.chunkOfRows(bus.Join(half, batch)))
	}
	if err := c.addRows(half, take); err != nil {
		return err
	}
	return c.addRows(batch, take)
}

// isHalfAChunk reports a batch as a database gives it, of which two can be joined without copying row by row.
func isHalfAChunk(batch *bus.Batch) bool {
	return batch.Rows == bus.BatchRows/2 && batch.Size() < bus.BatchBytes/2 && batch.HeldBytes() < bus.BatchBytes
}

func (c *cutter) addRows(batch *bus.Batch, take func(*Chunk) error) error {
	for row := range batch.Rows {
		begins := c.beginsRecord(batch, row)
		if err := c.checkOneRoot(batch, row, begins); err != nil {
			return err
		}
		if begins && c.isFull() {
			if err := c.flush(take); err != nil {
				return err
			}
		}
		if begins {
			c.starts = append(c.starts, c.pending.Rows())
		} else if c.pending.Rows()-c.starts[len(c.starts)-1] >= maxRecordRows || row%64 == 0 && c.pending.Size() > maxRecordBytes {
			return fault.New(fault.Setup, "one record has more than %d rows or %d MB (%s); check the root's source key, or write the children with an output of their own",
				maxRecordRows, maxRecordBytes>>20, label(c.model, batch, row, c.cut+int64(len(c.starts))))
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
func (c *cutter) beginsRecord(batch *bus.Batch, row int) bool {
	root := c.model.Root
	fromPayload, childless := batch.Origin(row).Record != 0, len(root.Children) == 0
	if childless && !fromPayload && !hasWholeSourceRow(c.model, batch, row) {
		c.key = c.key[:0]
		return true
	}
	c.scratch = appendRecordKey(c.scratch[:0], c.model, batch, row)
	if root.Operation != none && !fromPayload && !childless {
		c.scratch = bus.AppendKey(c.scratch, batch.At(row, root.Operation))
	}
	c.key, c.scratch = c.scratch, c.key
	return len(c.starts) == 0 || !bytes.Equal(c.key, c.scratch)
}

// checkOneRoot refuses rows that have only their root's values in common, and come from source rows that may be two roots.
func (c *cutter) checkOneRoot(batch *bus.Batch, row int, begins bool) error {
	m, columns := c.model, c.model.Grouping.Unplaced
	if len(columns) == 0 || len(m.Grouping.RootSourceRow) > 0 || m.Root.HasKey(batch, row) {
		return nil
	}
	c.scratch = batch.AppendKey(c.scratch[:0], row, columns)
	if !begins && !bytes.Equal(c.scratch, c.unplaced) {
		return fault.New(fault.Setup, "the source row with %s has the same values for %s as the one before it, and nothing says whether they are one row there or two; "+
			"name the bus columns that tell its rows apart in source_key", batch.Describe(row, columns), m.Root)
	}
	c.unplaced = append(c.unplaced[:0], c.scratch...)
	return nil
}

func (c *cutter) flush(take func(*Chunk) error) error {
	if half := c.half; half != nil {
		c.half = nil
		return take(c.chunkOfRows(half))
	}
	if len(c.starts) == 0 {
		return nil
	}
	starts := append(c.starts, c.pending.Rows())
	c.starts = nil
	return take(c.chunk(c.pending.Batch(), starts))
}

func (c *cutter) chunkOfRows(rows *bus.Batch) *Chunk { return c.chunk(rows, bus.Sequence(rows.Rows+1)) }

func (c *cutter) chunk(rows *bus.Batch, starts []int) *Chunk {
	chunk := &Chunk{Rows: rows, Starts: starts, First: c.cut}
	c.cut += int64(chunk.Len())
	return chunk
}

// Package records turns the flat rows of a bus into records: a root row with all the
// rows that belong to it. It brings each record's rows together, cuts the records into
// chunks, and knows between which of them a commit may fall. It needs no database.
package records

import (
	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/writer/model"
)

const none = model.None

// Chunk is a run of whole records.
type Chunk struct {
	Rows *bus.Batch
	// Starts holds each record's first row, and then the number of rows.
	Starts []int
	// First is the number of records before it in the input.
	First int64
	// ordinals, if set, replaces First for records that were not adjacent.
	ordinals []int64
}

// Len counts its records.
func (c *Chunk) Len() int { return len(c.Starts) - 1 }

// Ordinal is a record's place in the input, from 0.
func (c *Chunk) Ordinal(record int) int64 {
	if c.ordinals != nil {
		return c.ordinals[record]
	}
	return c.First + int64(record)
}

// RowsOf returns the rows of one record.
func (c *Chunk) RowsOf(record int) *bus.Batch {
	return c.Rows.Slice(c.Starts[record], c.Starts[record+1])
}

// Take returns those records, in that order.
func (c *Chunk) Take(records []int) *Chunk {
	taken := &Chunk{Starts: make([]int, 0, len(records)+1), ordinals: make([]int64, 0, len(records))}
	rows := make([]int, 0, len(records))
	for _, record := range records {
		taken.Starts, taken.ordinals = append(taken.Starts, len(rows)), append(taken.ordinals, c.Ordinal(record))
		for row := c.Starts[record]; row < c.Starts[record+1]; row++ {
			rows = append(rows, row)
		}
	}
	taken.Starts, taken.Rows = append(taken.Starts, len(rows)), c.Rows.Take(rows)
	return taken
}

// Collector copies single records out of their chunks into one of their own. The zero Collector is empty.
type Collector struct {
	rows     *bus.Builder
	starts   []int
	ordinals []int64
}

// Add copies a record.
func (c *Collector) Add(from *Chunk, record int) {
	if c.rows == nil {
		c.rows = bus.NewBuilder(from.Rows.Schema)
	}
	c.starts, c.ordinals = append(c.starts, c.rows.Rows()), append(c.ordinals, from.Ordinal(record))
	for row := from.Starts[record]; row < from.Starts[record+1]; row++ {
		c.rows.AppendRow(from.Rows, row)
	}
}

// Full reports that it holds as much as one record may.
func (c *Collector) Full() bool {
	return c.rows != nil && (c.rows.Rows() >= maxRecordRows || c.rows.Size() > maxRecordBytes)
}

// Chunk hands the records over, and leaves the collector empty. It is nil if there are none.
func (c *Collector) Chunk() *Chunk {
	if c.rows == nil {
		return nil
	}
	chunk := &Chunk{Starts: append(c.starts, c.rows.Rows()), ordinals: c.ordinals}
	chunk.Rows = c.rows.Batch()
	*c = Collector{}
	return chunk
}

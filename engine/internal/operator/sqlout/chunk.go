package sqlout

import (
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
)

// chunk is a run of whole records.
type chunk struct {
	// entered are the rows as they came, and values the same after trim.
	entered, values *bus.Batch
	// starts holds each record's first row, and then the number of rows.
	starts []int
	// ready is a wave of the whole chunk that was made ahead, until the first wave is due.
	ready *wave
	// causes says what is wrong with each bad record.
	causes []error
	screening
	// identities is set where rejects are kept.
	identities func() []identity
	// left holds, per bus column that the output fills, its values for the rows written so far.
	left []*bus.Vector
}

func (c *chunk) len() int { return len(c.starts) - 1 }

func (c *chunk) rowsOf(record int) *bus.Batch {
	return c.entered.Slice(c.starts[record], c.starts[record+1])
}

func (o *output) prepare(c *chunk) {
	c.values, c.causes, c.left = c.entered, make([]error, c.len()), make([]*bus.Vector, len(o.leaving))
	for record := 0; len(o.doomed) > 0 && record < c.len(); record++ {
		c.causes[record] = o.doomed[o.records+int64(record)]
	}
	if !o.settings.Trim {
		return
	}
	vectors := slices.Clone(c.entered.Vectors)
	for column, vector := range vectors {
		if t := o.entering[column].Type; t == bus.String || t == bus.Untyped {
			vectors[column] = bus.NewVector(vector.Len())
			for row := range vector.Len() {
				vectors[column].Append(o.trimmed(vector.At(row)))
			}
		}
	}
	c.values = c.entered.With(c.entered.Schema, vectors)
}

func (o *output) trimmed(v bus.Value) bus.Value {
	if o.settings.Trim && v.Type() == bus.String {
		return bus.StringValue(strings.TrimSpace(v.Str()))
	}
	return v
}

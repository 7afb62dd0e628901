package sqlout

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dictionary"
	"github.com/millrace/millrace/engine/internal/fault"
)

// chunk is a run of whole records.
type chunk struct {
	// entered are the rows as they came, and values the same after trim.
	entered, values *bus.Batch
	// starts holds each record's first row, and then the number of rows.
	starts []int
	// fitted is set where values were fitted ahead.
	fitted fittedColumns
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

// keyValue is a bus value as it counts in a key.
func (o *output) keyValue(batch *bus.Batch, row, column int) bus.Value {
	return o.trimmed(o.entering[column].Key(batch.At(row, column)))
}

func (o *output) appendKey(dst []byte, batch *bus.Batch, row int, columns []int) []byte {
	for _, column := range columns {
		dst = bus.AppendKey(dst, o.keyValue(batch, row, column))
	}
	return dst
}

func (o *output) sourceOf(id sourceID, batch *bus.Batch, row int) (string, error) {
	if id.column == none {
		return id.name, nil
	}
	v := o.keyValue(batch, row, id.column)
	if v.IsNull() || v.IsInvalid() || v.Text() == "" {
		return "", fault.New(fault.BadData, "source_id: %s is empty, so the row's source is unknown", o.entering[id.column].Name)
	}
	name := dictionary.SourceKey(v)
	if len(name) > dictionary.MaxSourceID {
		return "", fault.New(fault.BadData, "source_id: %s is longer than %d bytes", v, dictionary.MaxSourceID)
	}
	return name, nil
}

// isPlaceholder reports a key that asks for a new one.
func isPlaceholder(v bus.Value) bool {
	if v.IsNull() || v.Type() == bus.Int {
		return v.IsNull() || v.Int() <= 0
	}
	number, err := bus.Convert(v, bus.Decimal)
	return err == nil && (number.IsNull() || number.Finite() && number.Decimal().Sign() <= 0)
}

func hasNull(batch *bus.Batch, row int, columns []int) bool {
	return slices.ContainsFunc(columns, func(column int) bool { return batch.Vectors[column].Cell(row).IsNull() })
}

// hasKey reports that a bus row says which of the table's rows it is about.
func (t *table) hasKey(batch *bus.Batch, row int) bool {
	if !t.keyed || hasNull(batch, row, t.sourceKey) {
		return false
	}
	if t.placeholders() && len(t.SourceKey) == 0 {
		f := t.fields[t.key[t.generated]]
		return f.source != none && !isPlaceholder(batch.At(row, f.source))
	}
	return true
}

// recordKey appends what the rows of one record share.
func (o *output) recordKey(dst []byte, batch *bus.Batch, row int) []byte {
	if record := batch.Origin(row).Record; record != 0 {
		return binary.BigEndian.AppendUint64(append(dst, 'p'), uint64(record))
	}
	if o.hasSourceRow(batch, row) {
		return batch.AppendKey(append(dst, 'm'), row, o.bySourceRow)
	}
	return o.rootKey(dst, batch, row)
}

func (o *output) hasSourceRow(batch *bus.Batch, row int) bool {
	return o.bySourceRow != nil && !hasNull(batch, row, o.bySourceRow)
}

func (o *output) rootKey(dst []byte, batch *bus.Batch, row int) []byte {
	tag, columns := byte('v'), o.root.mapped
	if o.root.hasKey(batch, row) {
		tag, columns = 'k', o.root.sourceKey
	}
	if dst = append(dst, tag); o.sourceID.column != none {
		dst = bus.AppendKey(dst, o.keyValue(batch, row, o.sourceID.column))
	}
	return o.appendKey(dst, batch, row, columns)
}

package bus

import (
	"strings"
)

// A batch is full at either of these, whichever comes first.
const (
	BatchRows  = 16384
	BatchBytes = 4 << 20
)

// SheetRows is the most rows in a batch from a Sheet. Several are under way at once, and smaller ones leave the collector less to do.
const SheetRows = BatchRows / 2

// Batch is a run of rows in columns. It is immutable once sent.
type Batch struct {
	Schema  Schema
	Vectors []*Vector
	// Origins is nil where every row has the zero Origin.
	Origins []Origin
	Rows    int
	// RowPerRecord, if set, says that each row is all that its record gives.
	RowPerRecord bool
}

// Origin returns the origin of a row.
func (b *Batch) Origin(row int) Origin {
	if b.Origins == nil {
		return Origin{}
	}
	return b.Origins[row]
}

// At decodes one value.
func (b *Batch) At(row, column int) Value { return b.Vectors[column].At(row) }

// AppendKey appends the composite key of a row over those columns.
func (b *Batch) AppendKey(dst []byte, row int, columns []int) []byte {
	for _, column := range columns {
		dst = AppendKey(dst, b.Schema[column].Key(b.At(row, column)))
	}
	return dst
}

// Describe names some of a row's values in a message.
func (b *Batch) Describe(row int, columns []int) string {
	parts := make([]string, len(columns))
	for i, column := range columns {
		parts[i] = b.Schema[column].Name + "=" + b.At(row, column).String()
	}
	return strings.Join(parts, ", ")
}

// Label names a row in a message by its first column, which is its key as a rule.
func (b *Batch) Label(row int) string { return b.Describe(row, []int{0}) }

// Size is the encoded size of the values in bytes.
func (b *Batch) Size() int {
	size := 0
	for _, v := range b.Vectors {
		size += v.Size()
	}
	return size
}

// Take returns those rows, in that order, sharing their memory.
func (b *Batch) Take(rows []int) *Batch {
	out := &Batch{Schema: b.Schema, Vectors: make([]*Vector, len(b.Vectors)), Rows: len(rows)}
	for i, v := range b.Vectors {
		out.Vectors[i] = v.Take(rows)
	}
	if b.Origins != nil {
		out.Origins = make([]Origin, len(rows))
		for i, row := range rows {
			out.Origins[i] = b.Origins[row]
		}
	}
	return out
}

// Slice returns the rows from..to-1, sharing their memory.
func (b *Batch) Slice(from, to int) *Batch {
	out := &Batch{Schema: b.Schema, Vectors: make([]*Vector, len(b.Vectors)), Rows: to - from}
	for i, v := range b.Vectors {
		out.Vectors[i] = v.Slice(from, to)
	}
	if b.Origins != nil {
		out.Origins = b.Origins[from:to:to]
	}
	return out
}

// With returns the same rows and origins under other columns.
func (b *Batch) With(schema Schema, vectors []*Vector) *Batch {
	return &Batch{Schema: schema, Vectors: vectors, Origins: b.Origins, Rows: b.Rows}
}

// Sequence returns the row numbers 0..n-1.
func Sequence(n int) []int {
	rows := make([]int, n)
	for i := range rows {
		rows[i] = i
	}
	return rows
}

// Columns returns the vectors of those columns.
func (b *Batch) Columns(columns []int) []*Vector {
	vectors := make([]*Vector, len(columns))
	for i, column := range columns {
		vectors[i] = b.Vectors[column]
	}
	return vectors
}

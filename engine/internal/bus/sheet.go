package bus

// Sheet makes a batch of rows that stay as they came from a server, one after the other, with no copy of each value.
type Sheet struct {
	// Data holds the rows. The byte before each value is the sheet's to overwrite.
	Data   []byte
	schema Schema
	spans  grid
}

// NewSheet returns an empty sheet.
func NewSheet(schema Schema) *Sheet { return &Sheet{schema: schema, spans: grid{columns: len(schema)}} }

// Rows counts those that were begun.
func (s *Sheet) Rows() int { return s.spans.rows }

// BeginRow adds a row, each of whose values must then be marked.
func (s *Sheet) BeginRow() { s.spans.addRow() }

// Mark says that Data[from:to] is a column's value in the last row, as AppendWire takes it. A null is empty, with the Wire of Untyped.
func (s *Sheet) Mark(column int, w Wire, from, to int) {
	s.Data[from-1] = byte(w)
	s.spans.set(column, span{uint32(from - 1), uint32(to)})
}

// Batch hands over the rows, and starts again with room for as many more as expected.
func (s *Sheet) Batch(expectsMore bool) *Batch {
	out := &Batch{Schema: s.schema, Vectors: s.spans.vectors(s.Data), Rows: s.spans.rows}
	size := len(s.Data)
	s.Data, s.spans = nil, grid{columns: len(s.schema)}
	if expectsMore {
		s.Data = make([]byte, 0, min(size, BatchBytes)+size/16)
		s.spans.reserve(out.Rows)
	}
	return out
}

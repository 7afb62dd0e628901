package bus

// Builder collects rows into batches.
type Builder struct {
	// Vectors may be appended to directly, one value each, followed by EndRow.
	Vectors []*Vector

	schema  Schema
	origins []Origin
	rows    int
	// expected is the number of rows in the last batch.
	expected int
}

// NewBuilder returns an empty builder.
func NewBuilder(schema Schema) *Builder {
	b := &Builder{schema: schema, Vectors: make([]*Vector, len(schema))}
	for i := range b.Vectors {
		b.Vectors[i] = &Vector{}
	}
	return b
}

// Rows is the number of rows held.
func (b *Builder) Rows() int { return b.rows }

// Size is the bytes held.
func (b *Builder) Size() int {
	size := 0
	for _, v := range b.Vectors {
		size += len(v.data)
	}
	return size
}

// Full reports that the rows held make a whole batch.
func (b *Builder) Full() bool { return b.rows >= BatchRows || b.Size() >= BatchBytes }

// EndRow completes a row whose values were appended to Vectors.
func (b *Builder) EndRow(origin Origin) {
	b.origins = appendOrigin(b.origins, b.rows, b.expected, origin)
	b.rows++
}

// appendOrigin adds the origin of a row. The list stays nil while all are zero.
func appendOrigin(origins []Origin, row, expectedRows int, origin Origin) []Origin {
	if origins == nil {
		if origin == (Origin{}) {
			return nil
		}
		origins = make([]Origin, row, max(row+1, expectedRows))
	}
	return append(origins, origin)
}

// Append adds a row of one value per column.
func (b *Builder) Append(origin Origin, values ...Value) {
	for i, v := range b.Vectors {
		v.Append(values[i])
	}
	b.EndRow(origin)
}

// AppendRow copies a row from a batch of the same columns, undecoded.
func (b *Builder) AppendRow(from *Batch, row int) {
	for i, v := range b.Vectors {
		v.AppendCell(from.Vectors[i].Cell(row))
	}
	b.EndRow(from.Origin(row))
}

// Batch hands over the rows held and starts again, with room for as many.
func (b *Builder) Batch() *Batch {
	out := &Batch{Schema: b.schema, Vectors: b.Vectors, Origins: b.origins, Rows: b.rows}
	b.Vectors, b.origins, b.rows, b.expected = make([]*Vector, len(b.schema)), nil, 0, b.rows
	for i, last := range out.Vectors {
		b.Vectors[i] = &Vector{data: make([]byte, 0, min(len(last.data)+len(last.data)/16, BatchBytes)), spans: make([]span, 0, out.Rows)}
	}
	return out
}

package bus

import "slices"

// grid holds the spans of rows that share one piece of memory, column by column.
type grid struct {
	all []span
	// stride is the number of rows that there is room for.
	columns, rows, stride int
}

func (g *grid) addRow() {
	if g.rows == g.stride {
		g.reserve(max(2*g.rows, 1))
	}
	g.rows++
}

func (g *grid) set(column int, s span) { g.all[column*g.stride+g.rows-1] = s }

func (g *grid) reserve(stride int) {
	all := make([]span, g.columns*stride)
	for column := range g.columns {
		copy(all[column*stride:], g.all[column*g.stride:][:g.rows])
	}
	g.all, g.stride = all, stride
}

func (g *grid) vectors(data []byte) []*Vector {
	vectors := make([]*Vector, g.columns)
	for column := range vectors {
		vectors[column] = &Vector{data: slices.Clip(data), spans: slices.Clip(g.all[column*g.stride:][:g.rows])}
	}
	return vectors
}

package bus

import (
	"bytes"
	"slices"
	"unsafe"
)

// memory identifies the bytes behind a vector. Columns may share them, with each other and with rows that their batch lacks.
type memory struct {
	start *byte
	size  int
}

func (v *Vector) memory() memory { return memory{unsafe.SliceData(v.data), len(v.data)} }

// HeldBytes is about the memory that a batch keeps alive.
func (b *Batch) HeldBytes() int {
	size, counted := b.originBytes()+8*b.Rows*len(b.Vectors), map[memory]bool{}
	for _, v := range b.Vectors {
		if !counted[v.memory()] {
			size, counted[v.memory()] = size+len(v.data), true
		}
	}
	return size
}

// Join returns the rows of two batches with the same columns. It copies all that they hold, and looks at no value.
func Join(a, b *Batch) *Batch {
	out := &Batch{Schema: a.Schema, Rows: a.Rows + b.Rows, RowPerRecord: a.RowPerRecord && b.RowPerRecord}
	joined := map[[2]memory][]byte{}
	for i, first := range a.Vectors {
		second := b.Vectors[i]
		pair := [2]memory{first.memory(), second.memory()}
		if joined[pair] == nil {
			joined[pair] = bytes.Join([][]byte{first.data, second.data}, nil)
		}
		v := &Vector{data: joined[pair], spans: slices.Concat(first.spans, second.spans), absent: first.absent || second.absent}
		shift := uint32(len(first.data))
		for row, s := range second.spans {
			v.spans[a.Rows+row] = span{s.from + shift, s.to + shift}
		}
		out.Vectors = append(out.Vectors, v)
	}
	if a.Origins != nil || b.Origins != nil {
		out.Origins = make([]Origin, out.Rows)
		copy(out.Origins, a.Origins)
		copy(out.Origins[a.Rows:], b.Origins)
	}
	return out
}

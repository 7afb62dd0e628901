package bus

import (
	"encoding/binary"
)

// EncodeRow appends a row and its origin, for Builder.AppendEncoded or Decode in the same process.
func (b *Batch) EncodeRow(dst []byte, row int) []byte {
	origin := b.Origin(row)
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(origin.Job)), uint64(origin.Record))
	dst = append(binary.AppendUvarint(dst, uint64(len(origin.Element))), origin.Element...)
	dst = append(binary.AppendUvarint(dst, uint64(len(origin.Change))), origin.Change...)
	for _, v := range b.Vectors {
		cell := v.Cell(row)
		dst = append(binary.AppendUvarint(dst, uint64(len(cell))), cell...)
	}
	return dst
}

// AppendEncoded adds the rows, one or more, that Batch.EncodeRow wrote to data.
func (b *Builder) AppendEncoded(data []byte) {
	for in := (encoded{data: data}); in.at < len(data); {
		origin := in.origin()
		for _, v := range b.Vectors {
			cell := in.piece()
			v.AppendWire(Wire(data[cell.from]), data[cell.from+1:cell.to])
		}
		b.EndRow(origin)
	}
}

// Decode returns the rows that Batch.EncodeRow wrote to data, which becomes the batch's memory.
func Decode(schema Schema, data []byte) *Batch {
	b, spans, anyAbsent := &Batch{Schema: schema}, grid{columns: len(schema)}, make([]bool, len(schema))
	for in := (encoded{data: data}); in.at < len(data); b.Rows++ {
		if b.Rows == sampledRows {
			spans.reserve(sampledRows + min(len(data)/in.at*(sampledRows+2), BatchRows))
		}
		b.Origins = appendOrigin(b.Origins, b.Rows, spans.stride, in.origin())
		spans.addRow()
		for column := range schema {
			cell := in.piece()
			spans.set(column, cell)
			anyAbsent[column] = anyAbsent[column] || Type(data[cell.from]) == absent
		}
	}
	b.Vectors = spans.vectors(data)
	for column, v := range b.Vectors {
		v.absent = anyAbsent[column]
	}
	return b
}

// sampledRows is how many rows show the size of the rest.
const sampledRows = 16

// encoded reads what EncodeRow wrote.
type encoded struct {
	data []byte
	at   int
}

func (e *encoded) number() uint64 {
	if small := e.data[e.at]; small < 0x80 {
		e.at++
		return uint64(small)
	}
	n, width := binary.Uvarint(e.data[e.at:])
	e.at += width
	return n
}

func (e *encoded) piece() span {
	size := int(e.number())
	e.at += size
	return span{uint32(e.at - size), uint32(e.at)}
}

func (e *encoded) text() string {
	piece := e.piece()
	return string(e.data[piece.from:piece.to])
}

func (e *encoded) origin() Origin {
	return Origin{Job: int32(e.number()), Record: int64(e.number()), Element: e.text(), Change: e.text()}
}

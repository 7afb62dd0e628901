package bus

import "encoding/binary"

// Wire names a database's own encoding of a type. Values stay in it until
// somebody reads them, so a writer of the same database can pass them through.
// Wires are numbered per process and are never stored.
type Wire uint8

const firstWire = 32

var wireDecoders []func(payload string) Value

// NewWire registers an encoding. Call it only while packages initialise.
func NewWire(decode func(payload string) Value) Wire {
	wireDecoders = append(wireDecoders, decode)
	return Wire(firstWire + len(wireDecoders) - 1)
}

// Cell is one encoded value: a type or wire byte, then its payload.
type Cell string

// IsNull is true for absent values too, and decodes nothing.
func (c Cell) IsNull() bool { return Type(c[0]) == Untyped || Type(c[0]) == absent }

// IsAbsent decodes nothing.
func (c Cell) IsAbsent() bool { return Type(c[0]) == absent }

// In returns the payload if the cell is in that wire encoding.
func (c Cell) In(w Wire) (payload string, ok bool) { return string(c[1:]), w != 0 && Wire(c[0]) == w }

func (t Type) counted() bool { return t == Bool || t == Int || t == Float || t == Time || t.Dated() }

// Value decodes the cell.
func (c Cell) Value() Value {
	t, payload := Type(c[0]), string(c[1:])
	switch {
	case t >= firstWire:
		return wireDecoders[t-firstWire](payload)
	case !t.counted():
		return Value{typ: t, s: payload}
	}
	v := Value{typ: t, n: int64(binary.LittleEndian.Uint64([]byte(payload[:8])))}
	if len(payload) > 8 {
		v.nanos = binary.LittleEndian.Uint16([]byte(payload[8:]))
	}
	return v
}

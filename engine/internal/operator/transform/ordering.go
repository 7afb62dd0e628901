package transform

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
)

// ordering writes one column of a sort key, so that the key's bytes order as bus.Compare orders the values.
type ordering struct {
	column                 int
	descending, nullsFirst bool
}

const signBit = 1 << 63

// appendKey puts an invalid value among the nulls; the output will refuse it.
func (o ordering) appendKey(dst []byte, v bus.Value) []byte {
	switch {
	case v.Type() == bus.Untyped && o.nullsFirst:
		return append(dst, 0)
	case v.Type() == bus.Untyped:
		return append(dst, 2)
	}
	from := len(dst) + 1
	switch dst = append(dst, 1); v.Type() {
	case bus.Decimal:
		dst = appendDecimal(dst, v)
	case bus.Float:
		dst = binary.BigEndian.AppendUint64(dst, floatOrder(v.Float()))
	case bus.Bool, bus.Int, bus.Date:
		dst = appendInt(dst, v.Int())
	case bus.Time, bus.Timestamp, bus.TimestampTZ:
		dst = binary.BigEndian.AppendUint16(appendInt(dst, v.Int()), uint16(v.Nanos()))
	default:
		dst = append(append(dst, strings.ReplaceAll(v.Str(), "\x00", "\x00\x01")...), 0, 0)
	}
	if o.descending {
		invert(dst[from:])
	}
	return dst
}

func invert(key []byte) {
	for i := range key {
		key[i] = ^key[i]
	}
}

// appendInt writes a length and then only the bytes that matter, since the sorter is quickest where keys differ early.
func appendInt(dst []byte, n int64) []byte {
	size := 0
	for rest := max(n, ^n); rest > 0; rest >>= 8 {
		size++
	}
	if n < 0 {
		dst = append(dst, byte(0x7f-size))
	} else {
		dst = append(dst, byte(0x80+size))
	}
	for size--; size >= 0; size-- {
		dst = append(dst, byte(n>>(8*size)))
	}
	return dst
}

func floatOrder(f float64) uint64 {
	switch {
	case math.IsNaN(f):
		return math.MaxUint64
	case f < 0:
		return ^math.Float64bits(f)
	}
	return math.Float64bits(f) | signBit
}

// The classes of decimals, in order.
const (
	minusInfinity = iota
	negative
	notNegative
	infinity
	notANumber
)

func appendDecimal(dst []byte, v bus.Value) []byte {
	switch v.Str() {
	case "-Infinity":
		return append(dst, minusInfinity)
	case "Infinity":
		return append(dst, infinity)
	case "NaN":
		return append(dst, notANumber)
	}
	digits, minus := strings.CutPrefix(v.Str(), "-")
	whole, fraction, _ := strings.Cut(digits, ".")
	whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
	class := len(dst)
	dst = append(append(append(appendInt(append(dst, notNegative), int64(len(whole))), whole...), fraction...), 0)
	if minus && len(whole)+len(fraction) > 0 {
		dst[class] = negative
		invert(dst[class+1:])
	}
	return dst
}

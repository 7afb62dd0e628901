package bus

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"
)

// KeyText is Text with one spelling per number, so that 5, 5.0 and "5" are one key.
func (v Value) KeyText() string {
	switch {
	case v.typ == Decimal && strings.Contains(v.s, "."):
		return strings.TrimSuffix(strings.TrimRight(v.s, "0"), ".")
	case v.typ == Float && v.Float() == 0:
		return "0"
	case v.typ == Float && math.Abs(v.Float()) >= 1<<53 && math.Abs(v.Float()) <= 1<<63:
		return strconv.FormatFloat(v.Float(), 'f', 0, 64) // the shortest spelling would be another integer's
	case v.typ == Float && v.Finite():
		return strconv.FormatFloat(v.Float(), 'f', -1, 64)
	}
	return v.Text()
}

// AppendKey appends one part of a composite key. Keys are equal exactly when
// every part has the same KeyText; null differs from the empty string.
func AppendKey(dst []byte, v Value) []byte {
	switch {
	case v.IsNull():
		return append(dst, 0)
	case v.typ == Int:
		at := len(dst)
		dst = strconv.AppendInt(append(dst, 0), v.n, 10)
		dst[at] = byte(len(dst) - at)
		return dst
	}
	text := v.KeyText()
	return append(binary.AppendUvarint(dst, uint64(len(text))+1), text...)
}

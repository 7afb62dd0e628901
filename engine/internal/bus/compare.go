package bus

import (
	"cmp"
	"strings"
)

// Compare orders two values of one type, or two numbers. Nulls come last, NaN
// after every number, and text in byte order.
func Compare(a, b Value) int {
	switch {
	case a.IsNull() || b.IsNull():
		return compareBools(a.IsNull(), b.IsNull())
	case a.typ.Numeric() && b.typ.Numeric() && (a.typ != Int || b.typ != Int):
		if aNaN, bNaN := a.isNaN(), b.isNaN(); aNaN || bNaN {
			return compareBools(aNaN, bNaN)
		}
		if a.typ == Float && b.typ == Float {
			return cmp.Compare(a.Float(), b.Float())
		}
		return a.Decimal().Cmp(b.Decimal())
	}
	return cmp.Or(cmp.Compare(a.n, b.n), cmp.Compare(a.nanos, b.nanos), strings.Compare(a.s, b.s))
}

func (v Value) isNaN() bool { return !v.Finite() && v.Text() == "NaN" }

func compareBools(a, b bool) int { return cmp.Compare(BoolValue(a).n, BoolValue(b).n) }

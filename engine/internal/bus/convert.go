package bus

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/engine/internal/fault"
)

// Convert returns v as type t, or a BadData error where that would change its
// meaning. Null and Absent pass. A zoneless timestamp and an instant meet in UTC.
func Convert(v Value, t Type) (Value, error) {
	switch {
	case v.typ == t || v.IsNull():
		return v, nil
	case v.typ == invalid:
		return Null, fault.New(fault.BadData, "%s", v.s)
	}
	if converted, ok := convert(v, t); ok {
		return converted, nil
	}
	return Null, misfit(v, t)
}

// Converts reports whether Convert accepts any values of one type for another.
func Converts(from, to Type) bool {
	countable := func(t Type) bool { return t == Bool || t.Numeric() }
	switch {
	case from == to || from == Untyped || from == String || to == String || to == JSON:
		return true
	case from == JSON:
		return countable(to) || to == Bytes
	case from == UUID || from == Bytes:
		return to == UUID || to == Bytes
	}
	return countable(from) && countable(to) || from.Dated() && to.Dated()
}

func convert(v Value, t Type) (Value, bool) {
	switch {
	case t == String && v.typ == Bytes:
		return StringValue(v.s), utf8.ValidString(v.s)
	case t == String:
		return StringValue(v.Text()), true
	case t == Bytes && v.typ == String:
		if decoded, ok := parseHex(v.s); ok {
			return decoded, true
		}
		return Value{typ: Bytes, s: v.s}, true
	case v.typ == String:
		return parse(t, v.s)
	case t == JSON:
		return JSONValue(string(v.AppendJSON(nil))), true
	case v.typ == JSON && (t == Bool || t.Numeric()):
		return parse(t, v.s)
	case t == Bytes && (v.typ == UUID || v.typ == JSON), t == UUID && v.typ == Bytes && len(v.s) == 16:
		return Value{typ: t, s: v.s}, true
	case v.typ == Bool && t.Numeric():
		return convertNumber(IntValue(v.n), t)
	case v.typ.Numeric():
		return convertNumber(v, t)
	case v.typ.Dated() && t.Dated():
		return convertDated(v, t)
	}
	return Null, false
}

func convertNumber(v Value, t Type) (Value, bool) {
	switch t {
	case Bool:
		whole, ok := convertNumber(v, Int)
		return BoolValue(whole.n == 1), ok && (whole.n == 0 || whole.n == 1)
	case Int:
		n, err := strconv.ParseInt(v.KeyText(), 10, 64)
		return IntValue(n), err == nil
	case Decimal:
		return parseDecimal(v.Text())
	case Float:
		// A fraction may round; the digits of a whole number may not change.
		text := v.KeyText()
		f, err := strconv.ParseFloat(text, 64)
		if err != nil || f == 0 && text != "0" {
			return Null, false
		}
		exact := math.Abs(f) < 1<<53 || !v.Finite() || strings.Contains(text, ".") ||
			strconv.FormatFloat(f, 'f', -1, 64) == text || strconv.FormatFloat(f, 'f', 0, 64) == text
		return FloatValue(f), exact
	default:
		return Null, false
	}
}

func convertDated(v Value, t Type) (Value, bool) {
	switch {
	case v.IsInfinite():
		return Counted(t, v.n), true
	case t == Date:
		return Counted(Date, v.n/microsPerDay), v.n%microsPerDay == 0 && v.nanos == 0
	case v.typ == Date:
		return Counted(t, v.n*microsPerDay), v.n < Infinity/microsPerDay && v.n > MinusInfinity/microsPerDay
	}
	v.typ = t
	return v, true
}

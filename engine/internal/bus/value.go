package bus

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unsafe"
)

// Value is one decoded value. The zero Value is null. Values are comparable
// with ==, which tells 1.0 from 1.00; Compare and KeyText do not.
type Value struct {
	typ   Type
	nanos uint16 // below the microsecond, for times and timestamps
	n     int64
	s     string
}

var (
	// Null is SQL's NULL.
	Null = Value{}
	// Absent is no value at all: a writer leaves the target's column as it is.
	// Everything else treats it as null.
	Absent = Value{typ: absent}
)

// Infinite dates and timestamps hold these in place of days or microseconds.
const (
	Infinity      = math.MaxInt64
	MinusInfinity = math.MinInt64
)

const microsPerDay = 24 * 60 * 60 * 1_000_000

// Invalid is a value that its source holds but the bus cannot, such as a zero
// date. Converting it fails with problem, so only its own record goes bad.
func Invalid(problem string) Value { return Value{typ: invalid, s: problem} }

// BoolValue returns b as a Value.
func BoolValue(b bool) Value {
	if b {
		return Value{typ: Bool, n: 1}
	}
	return Value{typ: Bool}
}

// IntValue returns n as a Value.
func IntValue(n int64) Value { return Value{typ: Int, n: n} }

// FloatValue returns f as a Value.
func FloatValue(f float64) Value { return Value{typ: Float, n: int64(math.Float64bits(f))} }

// Float32Value keeps the digits that a 32-bit float shows: 0.1, not 0.10000000149011612.
func Float32Value(f float32) Value {
	wide, _ := strconv.ParseFloat(strconv.FormatFloat(float64(f), 'g', -1, 32), 64) // what strconv writes, it reads
	return FloatValue(wide)
}

// DecimalValue trusts plain to be digits with an optional minus and point, or
// NaN, Infinity or -Infinity. Parse takes any other spelling.
func DecimalValue(plain string) Value { return Value{typ: Decimal, s: plain} }

// StringValue returns s as a Value.
func StringValue(s string) Value { return Value{typ: String, s: s} }

// BytesValue holds a copy of b.
func BytesValue(b []byte) Value { return Value{typ: Bytes, s: string(b)} }

// JSONValue trusts text to be valid JSON.
func JSONValue(text string) Value { return Value{typ: JSON, s: text} }

// UUIDValue takes the bytes in the order of the text form.
func UUIDValue(id [16]byte) Value { return Value{typ: UUID, s: string(id[:])} }

// Counted makes a Date from days since 1970, a Time from microseconds since
// midnight, or either timestamp from microseconds since 1970.
func Counted(t Type, count int64) Value { return Value{typ: t, n: count} }

// TimeOfDay makes a Time. It may be negative or exceed a day, as MySQL's can.
func TimeOfDay(d time.Duration) Value {
	micros := floorDiv(int64(d), 1000)
	return Value{typ: Time, n: micros, nanos: uint16(int64(d) - micros*1000)}
}

// FromTime makes a TimestampTZ from the instant of at, and a Date, Time or
// Timestamp from what its own clock reads, so that nothing shifts.
func FromTime(t Type, at time.Time) Value {
	micros, nanos := at.UnixMicro(), uint16(at.Nanosecond()%1000)
	if t != TimestampTZ {
		_, offset := at.Zone()
		micros += int64(offset) * 1_000_000
	}
	switch days := floorDiv(micros, microsPerDay); t {
	case Date:
		return Value{typ: Date, n: days}
	case Time:
		return Value{typ: Time, n: micros - days*microsPerDay, nanos: nanos}
	default:
		return Value{typ: t, n: micros, nanos: nanos}
	}
}

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// Type is Untyped for a null, absent or invalid value.
func (v Value) Type() Type {
	if v.typ >= absent {
		return Untyped
	}
	return v.typ
}

// IsNull is true for absent values too.
func (v Value) IsNull() bool { return v.typ == Untyped || v.typ == absent }

// IsAbsent tells Absent from Null.
func (v Value) IsAbsent() bool { return v.typ == absent }

// IsInvalid reports a value made by Invalid.
func (v Value) IsInvalid() bool { return v.typ == invalid }

// IsInfinite reports an infinite date or timestamp.
func (v Value) IsInfinite() bool { return v.typ.Dated() && (v.n == Infinity || v.n == MinusInfinity) }

// Bool reads a Bool.
func (v Value) Bool() bool { return v.n != 0 }

// Int reads an Int, or the count that Counted takes.
func (v Value) Int() int64 { return v.n }

// Nanos is the part of a time or timestamp below the microsecond.
func (v Value) Nanos() int { return int(v.nanos) }

// Float reads a Float.
func (v Value) Float() float64 { return math.Float64frombits(uint64(v.n)) }

// Str is the text of a String, Decimal or JSON, or the bytes of a Bytes or UUID.
func (v Value) Str() string { return v.s }

// Bytes is Str without a copy; the caller must not change it.
func (v Value) Bytes() []byte { return unsafe.Slice(unsafe.StringData(v.s), len(v.s)) }

// Duration reads a Time as the time since midnight.
func (v Value) Duration() time.Duration { return time.Duration(v.n*1000 + int64(v.nanos)) }

// Time reads a finite Date, Timestamp or TimestampTZ, in UTC.
func (v Value) Time() time.Time {
	if v.typ == Date {
		return time.Unix(v.n*86400, 0).UTC()
	}
	return time.UnixMicro(v.n).Add(time.Duration(v.nanos)).UTC()
}

// Clone detaches the value from the memory of its batch.
func (v Value) Clone() Value {
	v.s = strings.Clone(v.s)
	return v
}

// Finite is false for NaN and the infinities of any type.
func (v Value) Finite() bool {
	switch v.typ {
	case Float:
		return !math.IsNaN(v.Float()) && !math.IsInf(v.Float(), 0)
	case Decimal:
		return v.s[len(v.s)-1] <= '9'
	default:
		return !v.IsInfinite()
	}
}

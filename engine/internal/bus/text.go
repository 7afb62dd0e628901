package bus

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

// Text is the value as Parse and PostgreSQL read it. Null is the empty string.
func (v Value) Text() string {
	if v.typ == String || v.typ == Decimal || v.typ == JSON {
		return v.s
	}
	var scratch [48]byte
	return string(v.AppendText(scratch[:0]))
}

// AppendText appends Text to dst.
func (v Value) AppendText(dst []byte) []byte {
	switch v.typ {
	case Bool:
		return strconv.AppendBool(dst, v.Bool())
	case Int:
		return strconv.AppendInt(dst, v.n, 10)
	case Float:
		return appendFloat(dst, v.Float())
	case Bytes:
		return hex.AppendEncode(append(dst, `\x`...), v.Bytes())
	case UUID:
		return append(dst, uuid.UUID(v.Bytes()).String()...)
	case Time:
		return appendClock(dst, v.Duration())
	case Date, Timestamp, TimestampTZ:
		return v.appendDated(dst, ' ', "+00:00")
	default:
		return append(dst, v.s...)
	}
}

func appendFloat(dst []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64)
}

// AppendPadded appends n, which is not negative, with zeros before it to that width.
func AppendPadded(dst []byte, n, width int) []byte {
	for limit := 10; width > 1; width, limit = width-1, limit*10 {
		if n < limit {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, int64(n), 10)
}

func appendClock(dst []byte, d time.Duration) []byte {
	if d < 0 {
		dst, d = append(dst, '-'), -d
	}
	dst = append(AppendPadded(dst, int(d/time.Hour), 2), ':')
	dst = append(AppendPadded(dst, int(d/time.Minute%60), 2), ':')
	dst = AppendPadded(dst, int(d/time.Second%60), 2)
	if fraction := d % time.Second; fraction != 0 {
		dst = bytes.TrimRight(AppendPadded(append(dst, '.'), int(fraction), 9), "0")
	}
	return dst
}

func (v Value) appendDated(dst []byte, separator byte, zone string) []byte {
	switch v.n {
	case Infinity:
		return append(dst, "infinity"...)
	case MinusInfinity:
		return append(dst, "-infinity"...)
	}
	at := v.Time()
	year, month, day := at.Date()
	era := ""
	if year < 1 {
		year, era = 1-year, " BC"
	}
	dst = append(AppendPadded(dst, year, 4), '-')
	dst = append(AppendPadded(dst, int(month), 2), '-')
	dst = AppendPadded(dst, day, 2)
	if v.typ != Date {
		dst = appendClock(append(dst, separator), FromTime(Time, at).Duration())
	}
	if v.typ == TimestampTZ {
		dst = append(dst, zone...)
	}
	return append(dst, era...)
}

const longestShown = 80

// String shows the value in a message: quoted where it is text, and shortened.
func (v Value) String() string {
	if v.IsNull() {
		return "null"
	}
	text, tail := v.Text(), ""
	if len(text) > longestShown && v.typ != invalid {
		text, tail = strings.ToValidUTF8(text[:longestShown], ""), fmt.Sprintf("... (%d bytes)", len(text))
	}
	if v.typ == String {
		text = strconv.Quote(text)
	}
	return text + tail
}

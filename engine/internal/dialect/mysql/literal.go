package mysql

import (
	"encoding/base64"
	"encoding/hex"
	"strconv"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect/stdsql"
)

// Most sets travel as SQL text, which has no limit on parameters and costs no
// round trip to prepare. The session's character set and sql_mode make these escapes sufficient.

func literal(v bus.Value) string { return string(appendLiteral(nil, nil, v)) }

func text(s string) string { return string(appendQuoted(nil, s)) }

// appendLiteral writes v for a column with that codec, which may be nil.
func appendLiteral(dst []byte, c *codec, v bus.Value) []byte {
	switch v.Type() {
	case bus.Untyped:
		return append(dst, "NULL"...)
	case bus.Bool, bus.Int, bus.Decimal, bus.Float:
		return appendPlain(dst, c, v)
	case bus.String, bus.JSON:
		return appendQuoted(dst, v.Str())
	case bus.Bytes:
		// Raw bytes in a statement would make every query of MySQL's process list fail while it runs.
		return append(base64.StdEncoding.AppendEncode(append(dst, "FROM_BASE64('"...), v.Bytes()), "')"...)
	default:
		return append(appendPlain(append(dst, '\''), c, v), '\'')
	}
}

// appendPlain writes a value whose text needs no escapes.
func appendPlain(dst []byte, c *codec, v bus.Value) []byte {
	switch v.Type() {
	case bus.Bool, bus.Int:
		return strconv.AppendInt(dst, v.Int(), 10)
	case bus.Float:
		if c != nil && c.single {
			// The server compares as doubles, in which a stored 0.1 is 0.10000000149.
			return strconv.AppendFloat(dst, float64(float32(v.Float())), 'e', -1, 64)
		}
		return strconv.AppendFloat(dst, v.Float(), 'e', -1, 64)
	case bus.TimestampTZ:
		return stdsql.As(v, bus.Timestamp).AppendText(dst) // the session is in UTC
	default:
		return v.AppendText(dst)
	}
}

func appendQuoted(dst []byte, s string) []byte {
	dst = append(dst, '\'')
	from := 0
	for i := range len(s) {
		switch s[i] {
		case '\'', '\\':
			dst, from = append(append(dst, s[from:i]...), '\\'), i
		case 0:
			dst, from = append(append(dst, s[from:i]...), `\0`...), i+1
		}
	}
	return append(append(dst, s[from:]...), '\'')
}

// appendJSON writes v as JSON inside an SQL string. Only integers are JSON
// numbers, because the server reads all others as doubles.
func appendJSON(dst []byte, c *codec, v bus.Value) []byte {
	switch v.Type() {
	case bus.Untyped:
		return append(dst, "null"...)
	case bus.Bool, bus.Int:
		return appendPlain(dst, c, v)
	case bus.Bytes:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v.Bytes()), '"')
	case bus.String, bus.JSON:
		return append(appendEscapedTwice(append(dst, '"'), v.Str()), '"')
	default:
		return append(appendPlain(append(dst, '"'), c, v), '"')
	}
}

// worstEscape is the most bytes that appendEscapedTwice writes for one.
const worstEscape = len(`\\u0000`)

func appendEscapedTwice(dst []byte, s string) []byte {
	for i := range len(s) {
		switch b := s[i]; {
		case b == '\'':
			dst = append(dst, `\'`...)
		case b == '"':
			dst = append(dst, `\\"`...)
		case b == '\\':
			dst = append(dst, `\\\\`...)
		case b < ' ':
			dst = hex.AppendEncode(append(dst, `\\u00`...), []byte{b})
		default:
			dst = append(dst, b)
		}
	}
	return dst
}

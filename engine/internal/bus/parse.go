package bus

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/google/uuid"

	"github.com/millrace/millrace/engine/internal/fault"
)

// The most digits that a decimal may have before and after its point.
const (
	MaxWholeDigits    = 100_000
	MaxFractionDigits = 16_383
)

var expectations = map[Type]string{
	Bool: "true or false", Int: "an integer", Decimal: "a number", Float: "a floating-point number",
	String: "text", Bytes: `bytes (base64, or \x and hex)`, Date: "a date (YYYY-MM-DD)", Time: "a time (HH:MM:SS)",
	Timestamp: "a timestamp without zone (YYYY-MM-DD HH:MM:SS)", TimestampTZ: "a timestamp (YYYY-MM-DD HH:MM:SS+HH:MM)",
	UUID: "a UUID", JSON: "JSON",
}

func misfit(v Value, t Type) error {
	return fault.New(fault.BadData, "%s is not %s", v, expectations[t])
}

// Parse reads text as a value of type t. Only spellings with one meaning pass:
// dates are ISO 8601, and numbers have no grouping.
func Parse(t Type, text string) (Value, error) {
	if v, ok := parse(t, text); ok {
		return v, nil
	}
	return Null, misfit(StringValue(text), t)
}

func parse(t Type, text string) (Value, bool) {
	trimmed := strings.TrimSpace(text)
	switch t {
	case Bool:
		return parseBool(trimmed)
	case Int:
		if n, err := strconv.ParseInt(trimmed, 10, 64); err == nil {
			return IntValue(n), true
		}
		if d, ok := parseDecimal(trimmed); ok {
			return convert(d, Int)
		}
		return Null, false
	case Decimal:
		return parseDecimal(trimmed)
	case Float:
		if d, ok := parseDecimal(trimmed); ok {
			return convert(d, Float)
		}
		return Null, false
	case Bytes:
		if v, ok := parseHex(trimmed); ok {
			return v, true
		}
		b, err := base64.StdEncoding.DecodeString(trimmed)
		return BytesValue(b), err == nil
	case Time:
		return parseClock(trimmed)
	case Date, Timestamp, TimestampTZ:
		return parseDated(t, trimmed)
	case UUID:
		id, err := uuid.Parse(trimmed)
		return UUIDValue(id), err == nil && uuid.Validate(trimmed) == nil // Parse takes any two characters for braces
	case JSON:
		return JSONValue(text), json.Valid([]byte(text))
	default:
		return StringValue(text), true
	}
}

func parseBool(text string) (Value, bool) {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "on", "1":
		return BoolValue(true), true
	case "false", "f", "no", "n", "off", "0":
		return BoolValue(false), true
	}
	return Null, false
}

func parseHex(text string) (Value, bool) {
	digits, ok := strings.CutPrefix(text, `\x`)
	if !ok {
		return Null, false
	}
	b, err := hex.DecodeString(digits)
	return BytesValue(b), err == nil
}

func allDigits(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}

func parseDecimal(text string) (Value, bool) {
	whole, fraction, pointed := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	if len(whole) > MaxWholeDigits || len(fraction) > MaxFractionDigits {
		return Null, false
	}
	if allDigits(whole) && (!pointed || allDigits(fraction)) && (whole[0] != '0' || len(whole) == 1 && text[0] != '-') {
		return DecimalValue(text), true
	}
	d, _, err := apd.NewFromString(text)
	if err != nil || d.Form == apd.NaNSignaling || d.Form == apd.NaN && !strings.EqualFold(text, "NaN") ||
		-d.Exponent > MaxFractionDigits || d.NumDigits()+int64(d.Exponent) > MaxWholeDigits {
		return Null, false
	}
	return FromDecimal(d), true
}

// FromDecimal returns d as a Decimal.
func FromDecimal(d *apd.Decimal) Value {
	switch {
	case d.Form == apd.NaN:
		return DecimalValue("NaN")
	case d.IsZero():
		return DecimalValue(apd.New(0, min(d.Exponent, 0)).Text('f'))
	}
	return DecimalValue(d.Text('f'))
}

// Decimal reads an Int, Decimal or Float exactly, for arithmetic.
func (v Value) Decimal() *apd.Decimal {
	if v.typ == Int {
		return apd.New(v.n, 0)
	}
	d, _, err := apd.NewFromString(v.Text())
	if err != nil {
		return &apd.Decimal{Form: apd.NaN}
	}
	return d
}

var (
	clockPattern = regexp.MustCompile(`^(-?)(\d{1,3}):([0-5]\d)(?::([0-5]\d)(?:[.,](\d{1,9}))?)?$`)
	datedPattern = regexp.MustCompile(`^(\d{4,7})-(\d\d?)-(\d\d?)(?:[Tt ]([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:[.,](\d{1,9}))?)?` +
		` ?(?:[Zz]|UTC|([+-])([01]\d|2[0-3])(?::?([0-5]\d)(?::([0-5]\d))?)?)?)?( BC)?$`)
)

// The last years that microseconds, and days, since 1970 can count to.
const lastTimestampYear, lastDateYear = 294_246, 5_874_897

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // the patterns admit digits only; none means 0
	return n
}

func clock(hours, minutes, seconds, fraction string) time.Duration {
	return time.Duration(number(hours)*3600+number(minutes)*60+number(seconds))*time.Second + time.Duration(number((fraction + "000000000")[:9]))
}

func parseClock(text string) (Value, bool) {
	m := clockPattern.FindStringSubmatch(text)
	if m == nil {
		return Null, false
	}
	d := clock(m[2], m[3], m[4], m[5])
	if m[1] == "-" {
		d = -d
	}
	return TimeOfDay(d), true
}

func parseDated(t Type, text string) (Value, bool) {
	switch strings.ToLower(text) {
	case "infinity":
		return Counted(t, Infinity), true
	case "-infinity":
		return Counted(t, MinusInfinity), true
	}
	m := datedPattern.FindStringSubmatch(text)
	if m == nil {
		return Null, false
	}
	year, month, day := number(m[1]), time.Month(number(m[2])), number(m[3])
	if year == 0 || year > lastDateYear || year > lastTimestampYear && (t != Date || m[12] != "") {
		return Null, false
	}
	if m[12] != "" {
		year = 1 - year
	}
	midnight := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	sinceMidnight, offset := clock(m[4], m[5], m[6], m[7]), clock(m[9], m[10], m[11], "")
	if midnight.Month() != month || midnight.Day() != day || offset != 0 && t != TimestampTZ {
		return Null, false
	}
	if t == Date {
		return Counted(Date, midnight.Unix()/86400), sinceMidnight == 0
	}
	if m[8] == "-" {
		offset = -offset
	}
	return FromTime(t, midnight.Add(sinceMidnight-offset)), true
}

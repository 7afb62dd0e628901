package notation

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/fault"
)

// DateFormat is a spelling of dates and times, such as DD.MM.YYYY HH:MI.
type DateFormat struct {
	text string
	// Go layouts. The one for reading also takes a day or month without its leading zero.
	write, read string
	tokens      []string
}

type dateToken struct{ name, write, read string }

// Longer names come before those that they begin with.
var dateTokens = []dateToken{
	{"YYYY", "2006", "2006"}, {"YY", "06", "06"}, {"MONTH", "January", "January"}, {"MMMM", "January", "January"},
	{"MON", "Jan", "Jan"}, {"MMM", "Jan", "Jan"}, {"MM", "01", "1"}, {"MI", "04", "04"}, {"MS", "000", "999"}, {"M", "1", "1"},
	{"DD", "02", "2"}, {"D", "2", "2"}, {"HH24", "15", "15"}, {"HH12", "03", "3"}, {"HH", "15", "15"},
	{"SS", "05", "05"}, {"US", "000000", "999999"}, {"AM", "PM", "PM"}, {"PM", "PM", "PM"}, {"TZ", "Z07:00", "Z07:00"}, {"T", "T", "T"},
}

// ParseDateFormat reads a format. Letter case does not matter, and MM after an hour means minutes.
func ParseDateFormat(text string) (*DateFormat, error) {
	f := &DateFormat{text: text}
	twelve := strings.Contains(strings.ToUpper(text), "AM") || strings.Contains(strings.ToUpper(text), "PM")
	for rest, last := strings.ToUpper(text), ""; rest != ""; {
		i := slices.IndexFunc(dateTokens, func(t dateToken) bool { return strings.HasPrefix(rest, t.name) })
		r, size := utf8.DecodeRuneInString(rest)
		if i < 0 && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '%') {
			return nil, fmt.Errorf("the date format %q cannot be read from %q on; build it from YYYY, YY, MM, Mon, Month, DD, HH, MI, SS, MS, US, AM and TZ", text, rest)
		}
		if i < 0 {
			f.write, f.read, rest = f.write+rest[:size], f.read+rest[:size], rest[size:]
			continue
		}
		token := dateTokens[i]
		switch rest = rest[len(token.name):]; {
		case token.name == "MM" && strings.HasPrefix(last, "HH"):
			token = dateToken{"MI", "04", "04"}
		case token.name == "HH" && twelve:
			token = dateToken{"HH12", "03", "3"}
		case (token.name == "MS" || token.name == "US") && !strings.HasSuffix(f.write, ".") && !strings.HasSuffix(f.write, ","):
			return nil, fmt.Errorf("in the date format %q, %s must follow a point, as in SS.%[2]s", text, token.name)
		case strings.HasSuffix(f.write, "_") && token.name[0] == 'D':
			// Go would take "_2" for a day padded with a space.
			token.write, token.read = "02", "02"
		}
		if next, _ := utf8.DecodeRuneInString(rest); unicode.IsLetter(next) || strings.HasSuffix(strings.ToUpper(text), last+token.name+rest) && last != "" {
			token.read = token.write // nothing else tells where the number ends
		}
		f.write, f.read, last = f.write+token.write, f.read+token.read, token.name
		f.tokens = append(f.tokens, token.name)
	}
	if len(f.tokens) == 0 {
		return nil, fmt.Errorf("%q is not a date format; write one like DD.MM.YYYY", text)
	}
	return f, nil
}

func (f *DateFormat) has(names ...string) bool {
	return slices.ContainsFunc(f.tokens, func(token string) bool { return slices.Contains(names, token) })
}

// Reads fails where the format says too little to give a value of type t.
func (f *DateFormat) Reads(t bus.Type) error {
	switch {
	case t.Dated() && (!f.has("YYYY", "YY") || !f.has("MONTH", "MMMM", "MON", "MMM", "MM", "M")):
		return fmt.Errorf("the format %q lacks a year or a month", f.text)
	case t != bus.TimestampTZ && f.has("TZ"):
		return fmt.Errorf("the format %q has a zone, so the type must be timestamptz", f.text)
	case f.has("HH12") && !f.has("AM", "PM"):
		return fmt.Errorf("the format %q has HH12 without AM", f.text)
	}
	return nil
}

// Append writes a date, time or timestamp, in UTC where it is an instant. Null adds nothing.
func (f *DateFormat) Append(dst []byte, v bus.Value) ([]byte, error) {
	switch {
	case v.IsNull():
		return dst, nil
	case v.Type().Dated() && v.Finite() && v.Time().Year() >= 1:
		return v.Time().AppendFormat(dst, f.write), nil
	case v.Type() == bus.Time && v.Duration() >= 0 && v.Duration() < 24*time.Hour:
		return time.Unix(0, 0).UTC().Add(v.Duration()).AppendFormat(dst, f.write), nil
	}
	return dst, fault.New(fault.BadData, "%s cannot be written as %s", v, f.text)
}

// Parse reads text as a value of type t.
func (f *DateFormat) Parse(t bus.Type, text string) (bus.Value, error) {
	at, err := time.Parse(f.read, text)
	if err != nil {
		return bus.Null, fault.New(fault.BadData, "%s is not a %s in the format %s; mend the value, or the column's format", bus.StringValue(text), t, f.text)
	}
	if t == bus.Date {
		return bus.Convert(bus.FromTime(bus.Timestamp, at), t) // refuses to drop a time of day
	}
	return bus.FromTime(t, at), nil
}

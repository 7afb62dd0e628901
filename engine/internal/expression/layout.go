package expression

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/engine/internal/bus"
)

// The fields of a layout, as indexes.
const (
	noField = iota
	yearField
	monthField
	dayField
	hourField
	minuteField
	secondField
	microField
	fieldCount
)

// piece is a field of so many digits, each worth step; or else text that stands for itself.
type piece struct {
	field, digits, step int
	text                string
}

var layoutFields = map[string]piece{
	"YYYY": {yearField, 4, 1, ""}, "MM": {monthField, 2, 1, ""}, "DD": {dayField, 2, 1, ""}, "HH24": {hourField, 2, 1, ""},
	"MI": {minuteField, 2, 1, ""}, "SS": {secondField, 2, 1, ""}, "MS": {microField, 3, 1000, ""}, "US": {microField, 6, 1, ""},
}

var layoutParts = regexp.MustCompile(`(?is)YYYY|MM|DD|HH24|MI|SS|MS|US|"[^"]*"|T|[^a-z]|([a-z]+)`)

func layoutOf(arg term) (pieces []piece, err error) {
	layout, err := fixedText(arg, "layout")
	for _, match := range layoutParts.FindAllStringSubmatch(layout, -1) {
		next, isField := layoutFields[strings.ToUpper(match[0])]
		if match[1] != "" {
			return nil, fmt.Errorf("knows no field %q; use YYYY, MM, DD, HH24, MI, SS, MS and US, and put other letters in double quotes", match[1])
		} else if !isField {
			next.text = strings.Trim(match[0], `"`)
		}
		pieces = append(pieces, next)
	}
	return pieces, err
}

func fieldsOf(at time.Time) [fieldCount]int {
	return [fieldCount]int{0, at.Year(), int(at.Month()), at.Day(), at.Hour(), at.Minute(), at.Second(), at.Nanosecond() / 1000}
}

func toChar(args []term) (term, error) {
	pieces, err := layoutOf(args[1])
	if err == nil {
		_, err = needDates(args[:1])
	}
	return unary(bus.String, args[0], func(v bus.Value) bus.Value {
		if v.IsInfinite() {
			return notFinite(v)
		}
		fields, text := fieldsOf(v.Time()), make([]byte, 0, 32)
		for _, p := range pieces {
			if text = append(text, p.text...); p.field != noField {
				digits := strconv.Itoa(fields[p.field] / p.step)
				text = append(append(text, "000000"[:max(0, p.digits-len(digits))]...), digits...)
			}
		}
		return bus.StringValue(string(text))
	}), err
}

func fromText(t bus.Type) function {
	return function{2, 2, func(args []term) (term, error) {
		pieces, err := layoutOf(args[1])
		if err == nil {
			err = expect(args, bus.String)
		}
		return binary(t, args[0], args[1], func(text, layout bus.Value) bus.Value {
			if at, ok := readLayout(pieces, strings.TrimSpace(text.Str())); ok {
				return dated(t, at)
			}
			return invalid("%s is not a date of the form %s", text, layout.Str())
		}), err
	}}
}

// readLayout lets a field of two digits lack its leading zero, unless another field touches it.
func readLayout(pieces []piece, text string) (time.Time, bool) {
	fields := [fieldCount]int{yearField: 1, monthField: 1, dayField: 1}
	for i, p := range pieces {
		var found bool
		if text, found = strings.CutPrefix(text, p.text); !found {
			return time.Time{}, false
		}
		if p.field == noField {
			continue
		}
		digits := min(p.digits, len(text)-len(strings.TrimLeft(text, "0123456789")))
		touches := i > 0 && pieces[i-1].field != noField || i+1 < len(pieces) && pieces[i+1].field != noField
		n, err := strconv.Atoi(text[:digits])
		if err != nil || digits < p.digits && (p.digits != 2 || touches) {
			return time.Time{}, false
		}
		fields[p.field], text = n*p.step, text[digits:]
	}
	at := time.Date(fields[yearField], time.Month(fields[monthField]), fields[dayField],
		fields[hourField], fields[minuteField], fields[secondField], fields[microField]*1000, time.UTC)
	return at, text == "" && fields[yearField] > 0 && fieldsOf(at) == fields
}

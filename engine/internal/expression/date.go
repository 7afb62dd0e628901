package expression

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // the binary may run where the system has no zones

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/names"
)

var dates = map[string]function{
	"year":    datePart(time.Time.Year),
	"quarter": datePart(func(t time.Time) int { return (int(t.Month()) + 2) / 3 }),
	"month":   datePart(func(t time.Time) int { return int(t.Month()) }),
	"week":    datePart(func(t time.Time) int { _, week := t.ISOWeek(); return week }),
	"day":     datePart(time.Time.Day),
	"weekday": datePart(func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }),
	"hour":    datePart(time.Time.Hour), "minute": datePart(time.Time.Minute), "second": datePart(time.Time.Second),

	"date_add": {3, 3, dateAdd}, "date_diff": {3, 3, dateDiff}, "date_trunc": {2, 2, dateTrunc}, "at_time_zone": {2, 2, atTimeZone},
	"to_char": {2, 2, toChar}, "to_date": fromText(bus.Date), "to_timestamp": fromText(bus.Timestamp),
}

// unit is a number of months or else of seconds.
type unit struct{ months, seconds int64 }

const secondsPerDay = 24 * 60 * 60

var units = map[string]unit{
	"year": {months: 12}, "quarter": {months: 3}, "month": {months: 1},
	"week": {seconds: 7 * secondsPerDay}, "day": {seconds: secondsPerDay}, "hour": {seconds: 3600}, "minute": {seconds: 60}, "second": {seconds: 1},
}

func unitOf(arg term) (unit, error) {
	name, err := fixedText(arg, "unit, which comes first,")
	found, ok := units[strings.TrimSuffix(strings.ToLower(name), "s")]
	if err == nil && !ok {
		err = fmt.Errorf("knows no unit %q%s", name, names.Hint(name, slices.Sorted(maps.Keys(units))))
	}
	return found, err
}

// index numbers the units through time. Weeks begin on Monday, as the 29th of December 1969 was.
func (u unit) index(at time.Time) int64 {
	count, size := at.Unix(), u.seconds
	if u.months > 0 {
		count, size = int64(at.Year())*12+int64(at.Month())-1, u.months
	} else if u.seconds > secondsPerDay {
		count += 3 * secondsPerDay
	}
	return (count - (count%size+size)%size) / size
}

func (u unit) start(index int64) time.Time {
	switch {
	case u.months > 0:
		return time.Date(0, time.Month(index*u.months+1), 1, 0, 0, 0, 0, time.UTC)
	case u.seconds > secondsPerDay:
		return time.Unix(index*u.seconds-3*secondsPerDay, 0).UTC()
	}
	return time.Unix(index*u.seconds, 0).UTC()
}

var outOfRange = bus.Invalid("the date is out of range")

// add stops at the end of a shorter month.
func (u unit) add(t bus.Type, v bus.Value, n int64) bus.Value {
	switch {
	case v.IsInfinite():
		return bus.Counted(t, v.Int())
	case n < -1<<36 || n > 1<<36:
		return outOfRange
	}
	at := v.Time()
	moved := time.Unix(at.Unix()+n*u.seconds, int64(at.Nanosecond())).UTC()
	if u.months > 0 {
		if moved = at.AddDate(0, int(n*u.months), 0); moved.Day() != at.Day() {
			moved = moved.AddDate(0, 0, -moved.Day())
		}
	}
	return dated(t, moved)
}

func dated(t bus.Type, at time.Time) bus.Value {
	const firstYear, lastYear = -4712, 294_246
	if at.Year() < firstYear || at.Year() > lastYear {
		return outOfRange
	}
	return bus.FromTime(t, at)
}

// needDates makes the arguments dates or timestamps in place, and returns the type of the first.
func needDates(args []term) (_ bus.Type, err error) {
	for i, arg := range args {
		if arg.isTextLiteral() || arg.typ == bus.Untyped {
			args[i], err = arg.as(bus.Timestamp)
		} else if !arg.typ.Dated() {
			err = fmt.Errorf("needs a date or a timestamp, and got %s; convert it with date(...) or timestamp(...)", arg.typ)
		}
		if err != nil {
			return 0, err
		}
	}
	return args[0].typ, nil
}

func notFinite(v bus.Value) bus.Value { return invalid("%s is not a date in the calendar", v) }

func datePart(part func(time.Time) int) function {
	return function{1, 1, func(args []term) (term, error) {
		_, err := needDates(args)
		return unary(bus.Int, args[0], func(v bus.Value) bus.Value {
			if v.IsInfinite() {
				return notFinite(v)
			}
			return bus.IntValue(int64(part(v.Time())))
		}), err
	}}
}

func shiftDays(date, days term, sign int64) (term, error) {
	count := []term{days}
	if date.typ != bus.Date || expect(count, bus.Int) != nil {
		return term{}, errors.New("works on a date and a number of days; for anything else use date_add or date_diff")
	}
	day := units["day"]
	return binary(bus.Date, date, count[0], func(v, n bus.Value) bus.Value { return day.add(bus.Date, v, sign*n.Int()) }), nil
}

func dateAdd(args []term) (term, error) {
	u, err := unitOf(args[0])
	if err == nil {
		err = expect(args[1:], bus.Int)
	}
	if err != nil {
		return term{}, err
	}
	t, err := needDates(args[2:])
	if t == bus.Date && u.seconds%secondsPerDay != 0 {
		t = bus.Timestamp
	}
	return binary(t, args[2], args[1], func(v, n bus.Value) bus.Value { return u.add(t, v, n.Int()) }), err
}

func dateDiff(args []term) (term, error) {
	u, err := unitOf(args[0])
	if err == nil {
		_, err = needDates(args[1:])
	}
	return binary(bus.Int, args[1], args[2], func(from, to bus.Value) bus.Value {
		for _, v := range []bus.Value{from, to} {
			if v.IsInfinite() {
				return notFinite(v)
			}
		}
		return bus.IntValue(u.index(to.Time()) - u.index(from.Time()))
	}), err
}

func dateTrunc(args []term) (term, error) {
	u, err := unitOf(args[0])
	if err != nil {
		return term{}, err
	}
	t, err := needDates(args[1:])
	return unary(t, args[1], func(v bus.Value) bus.Value {
		if v.IsInfinite() {
			return v
		}
		return dated(t, u.start(u.index(v.Time())))
	}), err
}

// atTimeZone gives the clock of an instant in a zone, or the instant at which that zone's clock read so.
func atTimeZone(args []term) (term, error) {
	name, err := fixedText(args[1], "zone")
	if err != nil {
		return term{}, err
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return term{}, fmt.Errorf("knows no zone %q; write it like Europe/Warsaw or UTC", name)
	}
	from, err := needDates(args[:1])
	to := bus.TimestampTZ
	if from == bus.TimestampTZ {
		to = bus.Timestamp
	}
	return unary(to, args[0], func(v bus.Value) bus.Value {
		if v.IsInfinite() {
			return bus.Counted(to, v.Int())
		}
		at := v.Time()
		if to == bus.Timestamp {
			return dated(to, at.In(zone))
		}
		return dated(to, time.Date(at.Year(), at.Month(), at.Day(), at.Hour(), at.Minute(), at.Second(), at.Nanosecond(), zone))
	}), err
}

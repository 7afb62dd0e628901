package filein

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/engine/internal/bus"
)

var (
	spelledDate = regexp.MustCompile(`^(\d{1,4}|[A-Za-z]{3,9})[-./ ] ?(\d\d?|[A-Za-z]{3,9})[-./ ,] ?(\d{1,4})(?:,? (.+))?$`)
	twelveHours = regexp.MustCompile(`(?i)^(0?[1-9]|1[0-2])(:[\d:.]+)[ \x{202f}]?([ap])m$`)
)

// parseDated reads ISO 8601, and any other spelling that can be only one date.
func parseDated(t bus.Type, text string) (bus.Value, error) {
	value, misfit := bus.Parse(t, text)
	if misfit == nil {
		return value, nil
	}
	misfit = fmt.Errorf("%w; mend it, or set the column's format, as in DD.MM.YYYY", misfit)
	m := spelledDate.FindStringSubmatch(text)
	if m == nil {
		return bus.Null, misfit
	}
	orders := [][3]string{{m[3], m[2], m[1]}, {m[3], m[1], m[2]}}
	if _, err := strconv.Atoi(m[1]); err == nil && len(m[1]) == 4 {
		orders = [][3]string{{m[1], m[2], m[3]}}
	} else if len(m[3]) != 4 {
		return bus.Null, doubt(fmt.Sprintf("%q does not show which part is the year; set the column's format, as in DD.MM.YY", text))
	}
	for _, order := range orders {
		reading, err := bus.Parse(t, order[0]+"-"+monthNumber(order[1])+"-"+order[2]+" "+on24Hours(m[4]))
		if err != nil {
			continue
		}
		if !value.IsNull() && reading != value {
			return bus.Null, doubt(fmt.Sprintf("%q could have the day or the month first; set the column's format, as in DD/MM/YYYY or MM/DD/YYYY", text))
		}
		value = reading
	}
	if value.IsNull() {
		return bus.Null, misfit
	}
	return value, nil
}

func monthNumber(name string) string {
	for _, layout := range []string{"Jan", "January"} {
		if at, err := time.Parse(layout, name); err == nil {
			return strconv.Itoa(int(at.Month()))
		}
	}
	return name
}

func on24Hours(clock string) string {
	m := twelveHours.FindStringSubmatch(clock)
	if m == nil {
		return clock
	}
	hour, _ := strconv.Atoi(m[1]) // the pattern admits digits only
	if hour %= 12; strings.EqualFold(m[3], "p") {
		hour += 12
	}
	return strconv.Itoa(hour) + m[2]
}

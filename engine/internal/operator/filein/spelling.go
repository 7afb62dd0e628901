package filein

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/engine/internal/bus"
)

// doubt is a value that could mean two things. It is the settings' fault and
// not the record's, so it always stops the run.
type doubt string

func (d doubt) Error() string { return string(d) }

// parse reads text as the field's type, which is not string. Blank text is null.
func (f *field) parse(text string, n *numbers) (bus.Value, error) {
	switch trimmed := strings.TrimSpace(text); {
	case trimmed == "":
		return bus.Null, nil
	case f.settings.date != nil:
		return f.settings.date.Parse(f.Type, trimmed)
	case f.settings.point != 0:
		return (&numbers{point: f.settings.point}).parse(f.Type, trimmed)
	case f.Type.Numeric():
		return n.parse(f.Type, trimmed)
	case f.Type.Dated():
		return parseDated(f.Type, trimmed)
	case f.Type == bus.Time:
		return bus.Parse(f.Type, on24Hours(trimmed))
	}
	return bus.Parse(f.Type, text)
}

// numbers reads the numbers of one file, which all have the same decimal separator.
type numbers struct {
	// point is that separator, once a setting or a value has shown it.
	point byte
	// pointUsual says that 1.234 is a fraction unless the file has shown otherwise.
	pointUsual bool
}

var (
	twoWays = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}[.,]\d{3}$`)
	grouped = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}(?:[.,' \x{a0}\x{202f}\x{2019}]\d{3})+$`)
)

func (n *numbers) parse(t bus.Type, original string) (bus.Value, error) {
	text := withLeadingMinus(original)
	if last := strings.LastIndexAny(text, ".,"); last >= 0 && n.point == 0 {
		switch mark := text[last]; {
		case twoWays.MatchString(text) && (mark == ',' || !n.pointUsual):
			return bus.Null, doubt(fmt.Sprintf("%q could be a fraction or a number of thousands; set decimal_separator", original))
		case strings.Count(text, string(mark)) > 1:
			if grouped.MatchString(text) {
				n.point = '.' + ',' - mark
			}
		default:
			if _, err := plainNumber(bus.Decimal, text, mark); err == nil {
				n.point = mark
			}
		}
	}
	value, err := plainNumber(t, text, n.point)
	switch {
	case err == nil && t == bus.Int && strings.ContainsAny(text, "eE"):
		return bus.Null, fmt.Errorf("%q has an exponent, so a spreadsheet may have dropped digits; export the column as text", original)
	case err == nil:
		return value, nil
	}
	if _, other := plainNumber(t, text, '.'+','-n.point); other == nil && n.point != 0 {
		return bus.Null, doubt(fmt.Sprintf("%q does not have the file's decimal separator, %q; mend it, or set decimal_separator or the column's format", original, string(n.point)))
	}
	if t == bus.Int {
		return bus.Null, fmt.Errorf("%s is not an integer", bus.StringValue(original))
	}
	return bus.Null, fmt.Errorf("%s is not a number", bus.StringValue(original))
}

// withLeadingMinus rewrites the negatives of typesetters and accountants: −5, 5- and (5).
func withLeadingMinus(text string) string {
	text = strings.Replace(text, "\u2212", "-", 1)
	if digits, trailing := strings.CutSuffix(text, "-"); trailing {
		return "-" + digits
	}
	if strings.HasPrefix(text, "(") && strings.HasSuffix(text, ")") {
		return "-" + text[1:len(text)-1]
	}
	return text
}

// plainNumber reads text whose decimal separator is point. Other marks may only group thousands.
func plainNumber(t bus.Type, text string, point byte) (bus.Value, error) {
	whole, fraction, pointed := strings.Cut(text, string(point))
	if strings.ContainsFunc(whole, isGroupMark) {
		if !grouped.MatchString(whole) {
			return bus.Null, strconv.ErrSyntax
		}
		whole = strings.Join(strings.FieldsFunc(whole, isGroupMark), "")
	} else if point == '.' {
		return bus.Parse(t, text)
	}
	if pointed {
		whole += "." + fraction
	}
	return bus.Parse(t, whole)
}

func isGroupMark(r rune) bool {
	return r == '.' || r == ',' || r == '\'' || r == ' ' || r == '\u00a0' || r == '\u202f' || r == '\u2019'
}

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

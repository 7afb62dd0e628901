package filein

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
)

type csvRows struct {
	settings *Settings
	lines    *lines
	splitter splitter
	numbers  numbers

	header     []string
	headerLine int
	fields     []field
	positions  []int // per field, its cell, or -1

	cells []cell
	line  int
}

func openCSV(s *Settings, l *lines) (rows, error) {
	r := &csvRows{settings: s, lines: l, fields: declaredFields(s), splitter: splitter{quote: string(s.Quote)}}
	err := r.readHeader()
	switch {
	case errors.Is(err, io.EOF) && s.Header: // as a failed export leaves it, and a reload would then empty its target
		return nil, errors.New("the file is empty, without even a header; export it again, or check skip_rows")
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	}
	r.numbers.pointUsual = r.splitter.separator == ","
	if s.DecimalSeparator != "" {
		r.numbers.point = s.DecimalSeparator[0]
	}
	return r, nil
}

func (r *csvRows) columns() []field { return r.fields }

func (r *csvRows) place() string { return fmt.Sprintf("line %d", r.line) }

func (r *csvRows) next() (err error) {
	for {
		if err := r.lines.next(); err != nil {
			return err
		}
		r.line = r.lines.number
		if r.cells, err = r.splitter.split(r.cells[:0], r.lines.text, r.lines); err != nil {
			return fmt.Errorf("line %d: %w", r.line, err)
		}
		for i := 0; i < len(r.cells) && r.settings.QuotedNull; i++ {
			r.cells[i].quoted = r.cells[i].quoted && r.cells[i].text != ""
		}
		switch width := len(r.header); {
		case allBlank(r.cells) && r.settings.EmptyRows == "skip", r.repeatsHeader():
		case len(r.cells) < width || !allBlank(r.cells[width:]):
			return r.ragged()
		default:
			return nil
		}
	}
}

// repeatsHeader finds where files were joined end to end.
func (r *csvRows) repeatsHeader() bool {
	return r.settings.Header && len(r.header) > 1 && len(r.cells) >= len(r.header) &&
		slices.EqualFunc(r.cells[:len(r.header)], r.header, func(c cell, name string) bool { return strings.Trim(c.text, " \uFEFF") == name })
}

func (r *csvRows) ragged() error {
	expected := fmt.Sprintf("the header in line %d has %d", r.headerLine, len(r.header))
	if !r.settings.Header {
		expected = fmt.Sprintf("columns lists %d", len(r.header))
	}
	return fmt.Errorf("line %d has %d values, and %s; mend the line (a value that holds %q needs quotes), or check separator and skip_rows",
		r.line, len(r.cells), expected, r.splitter.separator)
}

func (r *csvRows) value(column int) (bus.Value, error) {
	if r.positions[column] < 0 {
		return bus.Null, nil
	}
	c, f := r.cells[r.positions[column]], &r.fields[column]
	if !c.quoted && (r.settings.Trim || f.Type != bus.String) {
		c.text = strings.TrimSpace(c.text)
	}
	switch {
	case (!c.quoted || r.settings.QuotedNull) && c.text == r.settings.NullText:
		return bus.Null, nil
	case f.Type == bus.String:
		return bus.StringValue(c.text), nil
	}
	return f.parse(c.text, &r.numbers)
}

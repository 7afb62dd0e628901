package filein

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// cell is one value of a CSV row. Unlike encoding/csv it remembers its quotes,
// which tell empty text from null, and keeps the line breaks inside them as they are.
type cell struct {
	text   string
	quoted bool
}

func (c cell) blank() bool { return !c.quoted && strings.TrimSpace(c.text) == "" }

func allBlank(cells []cell) bool {
	return !slices.ContainsFunc(cells, func(c cell) bool { return !c.blank() })
}

// splitter cuts rows into cells.
type splitter struct {
	separator, quote string
	// spaced says that a space follows every separator, and is no part of the value.
	spaced bool
}

// split appends the cells of the row that begins with line. A quoted value may
// go on in the lines of more, if that is not nil.
func (s splitter) split(cells []cell, line string, more *lines) ([]cell, error) {
	for {
		var c cell
		found := false
		if opened := strings.TrimLeft(line, " "); s.quote != "" && s.separator != " " && strings.HasPrefix(opened, s.quote) || s.quote != "" && strings.HasPrefix(line, s.quote) {
			var after string
			var err error
			if c.text, line, err = s.unquote(opened[1:], more); err != nil {
				return cells, err
			}
			c.quoted = true
			if after, line, found = strings.Cut(line, s.separator); strings.TrimSpace(after) != "" {
				return cells, fmt.Errorf("value %d goes on after its closing quote; double the quotes inside it, or check separator and quote", len(cells)+1)
			}
		} else {
			c.text, line, found = strings.Cut(line, s.separator)
		}
		if cells = append(cells, c); !found {
			return cells, nil
		}
		if s.spaced {
			line = strings.TrimPrefix(line, " ")
		}
	}
}

var errOpenQuote = errors.New("a quote is never closed; close it, or set quote: none")

func (s splitter) unquote(line string, more *lines) (text, rest string, err error) {
	var value strings.Builder
	for value.Len() <= maxRowBytes {
		before, after, closed := strings.Cut(line, s.quote)
		switch {
		case closed && strings.HasPrefix(after, s.quote):
			value.WriteString(line[:len(before)+1])
			line = after[1:]
			continue
		case closed && value.Len() == 0:
			return before, after, nil
		case closed:
			value.WriteString(before)
			return value.String(), after, nil
		case more == nil:
			return "", "", errOpenQuote
		}
		value.WriteString(before)
		value.WriteString(more.ending)
		if err := more.next(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", "", err
		}
		line = more.text
	}
	return "", "", errOpenQuote
}

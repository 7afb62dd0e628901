package filein

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/names"
)

// mostTitleLines is how far down a header with the declared columns is looked for.
const mostTitleLines = 50

var usualSeparators = []string{",", ";", "\t", "|"}

// folded is a name without what people vary: case, spaces, underscores and hyphens.
func folded(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' || r == '\uFEFF' {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFC.String(name))
}

// locate finds a name exactly, else folded; -1 if it is not there.
func locate(name string, header []string) (int, error) {
	for _, form := range []func(string) string{strings.TrimSpace, folded} {
		same := func(other string) bool { return form(other) == form(name) }
		if i := slices.IndexFunc(header, same); i >= 0 {
			if slices.ContainsFunc(header[i+1:], same) {
				return i, fmt.Errorf("two columns are named %q; rename one in the file", name)
			}
			return i, nil
		}
	}
	return -1, nil
}

// readHeader settles the separator, the columns and their positions. Where
// columns are declared, the header is the first line that names them all, so a
// title above it does no harm. It returns io.EOF for a file with nothing in it.
func (r *csvRows) readHeader() error {
	separators := usualSeparators
	if r.settings.Separator != "" {
		separators = []string{string(r.settings.Separator)}
	}
	var nearest error
	for best, tried := -1, 0; tried < mostTitleLines; {
		if err := r.lines.next(); errors.Is(err, io.EOF) {
			return cmp.Or(nearest, err)
		} else if err != nil {
			return err
		}
		line := r.lines.text
		if r.lines.number <= r.settings.SkipRows || strings.Trim(line, " \t,;|") == "" && (r.settings.Header || r.settings.EmptyRows == "skip") {
			continue
		}
		if named, ok := strings.CutPrefix(strings.Trim(line, `"`), "sep="); ok && len(named) == 1 && tried == 0 {
			separators = []string{cmp.Or(string(r.settings.Separator), named)}
			continue
		}
		if r.headerLine = r.lines.number; len(r.fields) == 0 || !r.settings.Header {
			return r.takeFirstLine(separators)
		}
		for _, separator := range separators {
			r.splitter.separator = separator
			cells, _ := r.splitter.split(nil, line, nil) // a title need not be CSV
			found, err := r.match(cells)
			if err == nil {
				return nil
			}
			if score := found*bus.MaxColumns + len(cells); score > best && (found > 0 || tried == 0) {
				best, nearest = score, r.lines.errorf("%v", err)
			}
		}
		tried++
	}
	return nearest
}

func (r *csvRows) setHeader(cells []cell) {
	r.header = make([]string, len(cells))
	r.splitter.spaced = len(cells) > 1 && r.settings.Header
	for i, c := range cells {
		r.header[i] = strings.TrimSpace(c.text)
		r.splitter.spaced = r.splitter.spaced && (i == 0 || !c.quoted && strings.HasPrefix(c.text, " "))
	}
	for len(r.header) > 0 && r.header[len(r.header)-1] == "" {
		r.header = r.header[:len(r.header)-1]
	}
}

// match takes cells for the header if they name every declared column, and says how many they name.
func (r *csvRows) match(cells []cell) (found int, problem error) {
	r.setHeader(cells[:min(len(cells), bus.MaxColumns)])
	r.positions = r.positions[:0]
	for _, f := range r.fields {
		position, err := locate(f.settings.From, r.header)
		if position >= 0 {
			found++
		} else if !f.settings.Optional {
			err = fmt.Errorf("the header has no column %q%s (set the column's from, or check separator, skip_rows and header)", f.settings.From, names.Hint(f.settings.From, r.header))
		}
		problem, r.positions = cmp.Or(problem, err), append(r.positions, position)
	}
	if found == 0 {
		problem = cmp.Or(problem, errors.New("the header has none of the columns"))
	}
	if r.splitter.spaced = r.splitter.spaced && problem == nil; found == 1 && len(r.fields) == 1 && len(r.header) == 1 {
		r.splitter.separator = cmp.Or(string(r.settings.Separator), ",")
	}
	return found, problem
}

// takeFirstLine serves where there are no names to look for: only one separator may then split the line.
func (r *csvRows) takeFirstLine(separators []string) error {
	var fitting []string
	for _, separator := range separators {
		r.splitter.separator = separator
		cells, err := r.splitter.split(nil, r.lines.text, nil)
		if errors.Is(err, errOpenQuote) && len(cells) > 0 || err == nil && len(cells) > 1 && (r.settings.Header || len(cells) >= len(r.fields)) {
			fitting = append(fitting, separator)
		}
	}
	if len(fitting) > 1 {
		return r.lines.errorf("it could be split at %q or at %q; set separator", fitting[0], fitting[1])
	}
	r.splitter.separator = append(fitting, separators[0])[0]
	if !r.settings.Header {
		r.lines.unread()
		for i, f := range r.fields {
			r.header, r.positions = append(r.header, f.Name), append(r.positions, i)
		}
		return nil
	}
	cells, err := r.splitter.split(nil, r.lines.text, r.lines)
	if err != nil {
		return r.lines.errorf("%v", err)
	}
	if r.setHeader(cells); len(r.header) > bus.MaxColumns {
		return r.lines.errorf("the header has more than %d columns", bus.MaxColumns)
	}
	for i, name := range r.header {
		if name == "" || slices.Contains(r.header[:i], name) {
			return r.lines.errorf("column %d of the header has no name of its own; list the columns to read in columns, or check skip_rows and header", i+1)
		}
		r.fields, r.positions = append(r.fields, field{Column: bus.Column{Name: name, Type: bus.String}}), append(r.positions, i)
	}
	return nil
}

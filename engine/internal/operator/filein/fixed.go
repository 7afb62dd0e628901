package filein

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/format"
	"github.com/millrace/millrace/engine/internal/format/sheet"
	"github.com/millrace/millrace/engine/internal/scope"
)

// checkFixed gives every column its offset, and the record its length.
func (s *Settings) checkFixed(c *scope.Checker) {
	s.Header = s.Header && s.Has("header")
	if len(s.Columns) == 0 {
		c.Errorf(s.At("columns"), "fixed needs columns, as in {id: {length: 6, type: int}, name: {length: 20}}")
	}
	end, furthest := 0, 0
	for i := range s.Columns {
		entry := &s.Columns[i]
		column := &entry.Value
		if !column.Has("offset") {
			column.Offset = end
		}
		end = column.Offset + column.Length
		furthest = max(furthest, end)
		fixed := format.FixedColumn{Place: column.Place, Name: entry.Key, NameAt: entry.Pos, Offset: column.Offset, Length: column.Length, Pad: column.Pad}
		if fixed.Check(c.Errorf) && column.padHidesDigits() {
			c.Errorf(column.At("pad"), "the digits of a number in %s could not be told from pad %q; pad with zeros in front, or set type: string", entry.Key, column.Pad)
		}
	}
	if !s.Has("record_length") {
		s.RecordLength = furthest
	} else if s.RecordLength < furthest || s.RecordLength > format.LongestFixedLine {
		c.Errorf(s.At("record_length"), "record_length must be from %d, where the columns end, to %d", furthest, format.LongestFixedLine)
	}
	if s.Newline != "" && strings.Trim(string(s.Newline), "\r\n") != "" {
		c.Errorf(s.At("newline"), "newline must be lf, crlf, cr or none")
	}
}

// padHidesDigits is true where dropping the pad could change a number. A column without a type may turn out to be one.
func (column *Column) padHidesDigits() bool {
	mayBeNumber := column.Type.Type.Numeric() || !column.Has("type")
	return mayBeNumber && (strings.ContainsAny(column.Pad, "123456789-") || column.Pad == "0" && column.Align == "left")
}

type fixedGrid struct {
	settings *Settings
	lines    *lines
	fields   []field
	// starts holds where each character of a line that is not ASCII begins.
	starts []int
	// sawShort says that a line was shorter than a record, as where the spaces at the ends were dropped.
	sawShort bool
}

func newFixedGrid(s *Settings, text io.Reader) *fixedGrid {
	if s.Newline == "" {
		text = &lineBreaker{text: bufio.NewReader(text), length: s.RecordLength}
	}
	return &fixedGrid{settings: s, lines: newLines(text, s.Encoding)}
}

// readHeader passes over the header, if there is one: the offsets say where the columns are.
func (g *fixedGrid) readHeader(r *gridRows) error {
	r.takeInOrder()
	r.numbers.pointUsual, g.fields = true, r.fields
	for range g.settings.SkipRows {
		if err := g.lines.next(); err != nil {
			return err
		}
	}
	if !g.settings.Header {
		return nil
	}
	return g.lines.nextFilled()
}

func (g *fixedGrid) read(into *record) error {
	if err := g.lines.next(); err != nil {
		return err
	}
	into.line, into.width = g.lines.number, len(g.fields)
	length := g.measure()
	if beyond := g.slice(g.settings.RecordLength, length); strings.TrimSpace(beyond) != "" {
		into.flaw = fmt.Errorf("line %d goes on after %d characters, with %s; check the columns' lengths and encoding, or set record_length if the rest is not wanted",
			into.line, g.settings.RecordLength, bus.StringValue(beyond))
	}
	short := length < g.settings.RecordLength && strings.TrimSpace(g.lines.text) != ""
	if short && !g.sawShort && g.lines.ending == "" {
		into.flaw = fmt.Errorf("line %d has only %d of %d characters and no line break, so the file seems cut short; copy it again, or end the line", into.line, length, g.settings.RecordLength)
	}
	g.sawShort = g.sawShort || short
	for i := range g.fields {
		f := &g.fields[i]
		end := f.settings.Offset + f.settings.Length
		c := f.unpadded(g.slice(f.settings.Offset, end))
		// An editor drops the spaces at the end of a line, but a number at the right of its field has none.
		if length < end && c.kind != sheet.Empty && f.standsRight() {
			c = cell{kind: sheet.Failed, text: fmt.Sprintf("the line ends inside the field, after %d characters; mend it, or set align: left", length)}
		}
		into.cells = append(into.cells, c)
	}
	return nil
}

// measure counts the characters of the line, as far as slice needs them.
func (g *fixedGrid) measure() int {
	line := g.lines.text
	length := utf8.RuneCountInString(line)
	g.starts = g.starts[:0]
	if length == len(line) {
		return length
	}
	for start := range line {
		if len(g.starts) > g.settings.RecordLength {
			break
		}
		g.starts = append(g.starts, start)
	}
	return length
}

// slice counts in characters, and stops at the end of the line.
func (g *fixedGrid) slice(from, to int) string {
	place := func(character int) int {
		switch {
		case len(g.starts) == 0:
			return min(character, len(g.lines.text))
		case character < len(g.starts):
			return g.starts[character]
		}
		return len(g.lines.text)
	}
	return g.lines.text[place(from):place(max(from, to))]
}

// standsRight goes by the declared type alone, which is known before any line is read.
func (f *field) standsRight() bool {
	return f.settings.Align == "right" || f.settings.Align == "" && f.settings.Type.Type.Numeric()
}

func (f *field) unpadded(text string) cell {
	trimmed, pad := strings.TrimSpace(text), f.settings.Pad
	switch {
	case trimmed == "":
		return cell{kind: sheet.Empty}
	case pad == "0" && f.settings.Align != "left": // zeros in front do not change a number, and may belong to a code
		return cell{text: trimmed}
	case f.untyped && f.settings.Align == "":
		return cell{text: strings.Trim(trimmed, pad)}
	case f.standsRight():
		return cell{text: strings.TrimRight(strings.TrimLeft(text, pad), " ")}
	}
	return cell{text: strings.TrimRight(text, pad+" ")}
}

// lineBreaker makes lines of records that follow each other without a break.
type lineBreaker struct {
	text   *bufio.Reader
	length int
	// pending is what is left of the current record.
	pending []byte
}

func (b *lineBreaker) Read(p []byte) (int, error) {
	if len(b.pending) == 0 {
		if err := b.readRecord(); err != nil {
			return 0, err
		}
	}
	n := copy(p, b.pending)
	b.pending = b.pending[n:]
	return n, nil
}

func (b *lineBreaker) readRecord() error {
	record := make([]byte, 0, b.length+1)
	for range b.length {
		next, err := b.text.Peek(utf8.UTFMax)
		if len(next) == 0 && errors.Is(err, io.EOF) && strings.Trim(string(record), "\r\n\x1a") != "" {
			return fmt.Errorf("it does not end with a whole record of %d characters; copy it again, or check record_length", b.length)
		}
		if len(next) == 0 {
			return err
		}
		_, size := utf8.DecodeRune(next)
		record = append(record, next[:size]...)
		_, _ = b.text.Discard(size) // they are in the buffer
	}
	if bytes.ContainsAny(record, "\r\n") && len(bytes.Trim(record, "\r\n")) > 0 {
		return errors.New("it has line breaks; remove newline: none")
	}
	b.pending = append(record, '\n')
	return nil
}

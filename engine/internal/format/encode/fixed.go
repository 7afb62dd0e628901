package encode

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/config"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/format"
)

const changedNumber = `%s is a number, and would read as another once filled with %q; write pad: "0" without align: left, or pad with no digit`

func (c *Column) padsWithDigit() bool { return strings.ContainsAny(c.Pad, "0123456789") }

// padChangesNumber is false of only one digit: a zero that goes in front.
func (c *Column) padChangesNumber() bool {
	return c.padsWithDigit() && (c.Pad != "0" || c.Align == "left")
}

// checkPad keeps 5 from becoming 500. Text may hold digits too, so it gets them at its end only when asked.
func (c *flatColumn) checkPad() error {
	switch {
	case c.typ.Numeric() && c.padChangesNumber():
		return fault.New(fault.Setup, changedNumber, c.label, c.Pad)
	case !c.typ.Numeric() && c.typ != bus.Untyped && c.padsWithDigit() && c.Align == "":
		return fault.New(fault.Setup, "%s is of type %s, so pad %q would follow its value, as in 5%[3]s%[3]s; write align: right, or align: left if that is meant", c.label, c.typ, c.Pad)
	}
	return nil
}

// checkFixed gives every column its offset, and puts the columns in that order.
func (s *Settings) checkFixed(c Checker) {
	if len(s.Columns) == 0 {
		c.Errorf(s.At("columns"), "fixed needs columns, as in {id: {length: 6}, name: {length: 20}}")
	}
	end := 0
	for i := range s.Columns {
		entry := &s.Columns[i]
		column := &entry.Value
		if !column.Has("offset") {
			column.Offset = end
		}
		end = column.Offset + column.Length
		fixed := format.FixedColumn{Place: column.Place, Name: entry.Key, NameAt: entry.Pos, Offset: column.Offset, Length: column.Length, Pad: column.Pad}
		if fixed.Check(c.Errorf) && column.Format != "" && isNumberFormat(column.Format) && column.padChangesNumber() {
			c.Errorf(column.At("pad"), changedNumber, entry.Key, column.Pad)
		}
	}
	slices.SortStableFunc(s.Columns, func(a, b config.Entry[Column]) int { return a.Value.Offset - b.Value.Offset })
	for i := 1; i < len(s.Columns); i++ {
		if before := s.Columns[i-1]; before.Value.Offset+before.Value.Length > s.Columns[i].Value.Offset {
			c.Errorf(s.Columns[i].Pos, "%s begins inside %s; offsets count from 0", s.Columns[i].Key, before.Key)
		}
	}
}

func (s *Settings) bindFixed(f *Format, schema bus.Schema) error {
	columns, err := s.bindColumns(schema, f.charset)
	if err != nil {
		return err
	}
	gaps, end := make([]string, len(columns)), 0
	for i, c := range columns {
		if err := c.checkPad(); err != nil {
			return err
		}
		gaps[i], end = strings.Repeat(" ", c.Offset-end), c.Offset+c.Length
		if s.hasHeader() {
			if f.Header, err = c.appendFixed(append(f.Header, gaps[i]...), []byte(c.label), " "); err != nil {
				return fault.New(fault.Setup, "the header: %w", err)
			}
		}
	}
	if f.Newline = []byte(s.Newline); s.hasHeader() {
		f.Header = append(f.Header, s.Newline...)
	}
	appendRow := func(dst []byte, batch *bus.Batch, row int) (_ []byte, err error) {
		text := make([]byte, 0, 64)
		for i := range columns {
			c := &columns[i]
			dst = append(dst, gaps[i]...)
			// A null is blank even in a field of zeros, where it would read as 0.
			if value := batch.At(row, c.index); value.IsNull() {
				dst, err = c.appendFixed(dst, []byte(s.NullText), " ")
			} else if text, err = c.appendText(text[:0], value); err == nil {
				dst, err = c.appendFixed(dst, text, c.Pad)
			}
			if err != nil {
				return dst, badValue(batch, row, c.label, err)
			}
		}
		return append(dst, s.Newline...), nil
	}
	f.body = func(out *sink) Writer { return &rowWriter{out, appendRow} }
	return nil
}

func (c *flatColumn) appendFixed(dst, text []byte, pad string) ([]byte, error) {
	spare := c.Length - utf8.RuneCount(text)
	switch {
	case spare < 0:
		return dst, fmt.Errorf("%s has %d characters, and the field's length is %d", bus.StringValue(string(text)), c.Length-spare, c.Length)
	case bytes.ContainsAny(text, "\r\n"):
		return dst, fmt.Errorf("%s holds a line break, which would end the record", bus.StringValue(string(text)))
	case c.Align == "left" || c.Align == "" && !c.typ.Numeric():
		return append(append(dst, text...), strings.Repeat(pad, spare)...), nil
	case pad == "0" && bytes.HasPrefix(text, []byte("-")):
		dst, text = append(dst, '-'), text[1:]
	}
	return append(append(dst, strings.Repeat(pad, spare)...), text...), nil
}

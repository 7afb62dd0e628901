package postgres

import (
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
)

const (
	binaryCopyHeader  = "PGCOPY\n\377\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	binaryCopyTrailer = "\xff\xff"
)

// copyRows is a set as COPY takes it.
type copyRows struct {
	sql     string
	count   int
	columns []copyColumn
	binary  bool
}

type copyColumn struct {
	values *bus.Vector
	codec  *codec
	// asIs tags the cells that are sent as they are.
	asIs bus.Wire
	// pads is true where the server fills a text up with spaces. Sending them would only make it count them.
	pads bool
}

// newCopyRows chooses the binary format, unless a column's type travels as text.
func newCopyRows(set dialect.WriteSet) copyRows {
	c := copyRows{count: set.Rows, sql: "COPY " + set.Table.Name.Quoted(Dialect{}) + " " + columnList(set.Set) + " FROM STDIN"}
	for _, cell := range set.Set {
		code := codecOf(cell.Column)
		c.columns = append(c.columns, copyColumn{cell.Values, code, code.tag(), cell.Column.Padded && cell.Column.Size > 0})
	}
	c.binary = !slices.ContainsFunc(c.columns, func(column copyColumn) bool { return column.codec.cast != "" })
	if c.binary {
		c.sql += " (FORMAT binary)"
	}
	return c
}

// frame returns what stands before the first row, and after the last.
func (c copyRows) frame() (header, trailer string) {
	if c.binary {
		return binaryCopyHeader, binaryCopyTrailer
	}
	return "", ""
}

func (c copyRows) appendRow(dst []byte, row int) []byte {
	if !c.binary {
		return c.appendText(dst, row)
	}
	dst = be.AppendUint16(dst, uint16(len(c.columns)))
	for i := range c.columns {
		column := &c.columns[i]
		cell := column.values.Cell(row)
		payload, same := cell.In(column.asIs)
		if !same {
			dst = column.codec.appendField(dst, cell)
			continue
		}
		if column.pads {
			payload = withoutPadding(payload)
		}
		dst = append(be.AppendUint32(dst, uint32(len(payload))), payload...)
	}
	return dst
}

func withoutPadding(text string) string {
	for found := true; found; {
		text, found = strings.CutSuffix(text, "        ")
	}
	return strings.TrimRight(text, " ")
}

var copyEscapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

func (c copyRows) appendText(dst []byte, row int) []byte {
	for _, column := range c.columns {
		if value := column.values.At(row); value.IsNull() {
			dst = append(dst, "\\N\t"...)
		} else {
			dst = append(append(dst, copyEscapes.Replace(value.Text())...), '\t')
		}
	}
	dst[len(dst)-1] = '\n'
	return dst
}

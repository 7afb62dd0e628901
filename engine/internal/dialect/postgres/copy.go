package postgres

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/dialect"
)

const (
	binaryCopyHeader = "PGCOPY\n\377\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyChunk        = 60 << 10
)

// copyIn loads a set by COPY: in binary, unless a column's type travels as text.
func (s *session) copyIn(ctx context.Context, set dialect.WriteSet) (int64, error) {
	stream := &copyStream{set: set, buffer: s.buffer[:0]}
	sql := "COPY " + set.Table.Name.Quoted(Dialect{}) + " " + columnList(set.Set) + " FROM STDIN"
	for _, cell := range set.Set {
		stream.codecs = append(stream.codecs, codecOf(cell.Column))
	}
	if stream.binary = !slices.ContainsFunc(stream.codecs, func(c *codec) bool { return c.cast != "" }); stream.binary {
		sql, stream.buffer = sql+" (FORMAT binary)", append(stream.buffer, binaryCopyHeader...)
	}
	sql, s.pending = strings.Join(append(s.pending, sql), "; "), s.pending[:0]
	tag, err := s.conn.CopyFrom(ctx, stream, sql)
	if s.buffer = nil; err == nil && cap(stream.buffer) <= 4*copyChunk {
		s.buffer = stream.buffer
	}
	return tag.RowsAffected(), classify(ctx, err)
}

// copyStream encodes rows as they are sent, so that the server loads while the rest is encoded.
type copyStream struct {
	set       dialect.WriteSet
	codecs    []*codec
	binary    bool
	buffer    []byte
	sent, row int
}

func (c *copyStream) Read(into []byte) (int, error) {
	if c.sent == len(c.buffer) {
		if c.row == c.set.Rows {
			return 0, io.EOF
		}
		c.buffer, c.sent = c.buffer[:0], 0
	}
	for ; c.sent == 0 && c.row < c.set.Rows && len(c.buffer) < copyChunk; c.row++ {
		if c.binary {
			c.appendBinary()
		} else {
			c.appendText()
		}
	}
	n := copy(into, c.buffer[c.sent:])
	c.sent += n
	return n, nil
}

func (c *copyStream) appendBinary() {
	buffer := be.AppendUint16(c.buffer, uint16(len(c.codecs)))
	for i, code := range c.codecs {
		buffer = code.appendField(buffer, c.set.Set[i].Values.Cell(c.row))
	}
	if c.buffer = buffer; c.row == c.set.Rows-1 {
		c.buffer = append(buffer, 0xff, 0xff)
	}
}

var copyEscapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

func (c *copyStream) appendText() {
	for _, cell := range c.set.Set {
		if value := cell.Values.At(c.row); value.IsNull() {
			c.buffer = append(c.buffer, "\\N\t"...)
		} else {
			c.buffer = append(append(c.buffer, copyEscapes.Replace(value.Text())...), '\t')
		}
	}
	c.buffer[len(c.buffer)-1] = '\n'
}

package mysql

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/stdsql"
	"github.com/millrace/millrace/engine/internal/fault"
)

// loadRows is the size from which LOAD DATA repays the round trips that check it.
const loadRows = 500

// readFromText lists the types that take a field of text as they take a literal. A year or a bit does not.
var readFromText = []string{
	"tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "float", "double", "date", "time", "datetime", "timestamp",
	"char", "varchar", "tinytext", "text", "mediumtext", "longtext", "enum", "json", "uuid",
}

// mayLoad reports that LOAD DATA either stores what INSERT would or warns, and that a rollback leaves no trace of it.
func (s *session) mayLoad(set dialect.WriteSet) bool {
	wanted := set.Method == dialect.Bulk || set.Method != dialect.ByStatement && set.Rows >= loadRows
	if !s.loads || !wanted || len(set.Set) == 0 || len(set.Generate) > 0 || set.Table.NonTransactional || set.Table.Triggers {
		return false
	}
	given := stdsql.Columns(set.Set)
	for _, column := range set.Table.Columns {
		// LOAD DATA reserves ids in ever larger steps, which leaves gaps.
		if !slices.Contains(given, column) && (column.Identity || !column.Nullable && !column.HasDefault && !column.Computed) {
			return false
		}
	}
	size := 0
	for _, cell := range set.Set {
		c := codecOf(cell.Column)
		if c.ofView || cell.Column.Type != bus.Bytes && !slices.Contains(readFromText, c.kind) {
			return false
		}
		for row := 0; !cell.Column.Nullable && row < set.Rows; row++ {
			if cell.Values.Cell(row).IsNull() { // a timestamp would get the time of day, with no warning
				return false
			}
		}
		size += cell.Values.Size()
	}
	return 2*size < s.packet // a row that is too large for an INSERT is refused by every method
}

var errWarned = errors.New("LOAD DATA warned")

// load reports whether it stored the set. LOAD DATA LOCAL turns errors into warnings, so after any
// warning or refusal it is undone, and the session goes on with INSERTs, which tell what is wrong.
func (s *session) load(ctx context.Context, set dialect.WriteSet) (bool, error) {
	name := "millrace-" + rand.Text() // the driver's readers are shared by all connections
	gomysql.RegisterReaderHandler(name, func() io.Reader { return &loadStream{set: set, codecs: codecsOf(set.Set)} })
	defer gomysql.DeregisterReaderHandler(name)
	err := s.Try(ctx, func() error {
		affected, _, err := s.script(ctx, loadStatement(name, set))
		if err != nil {
			return err
		}
		warnings, err := s.all(ctx, "SELECT @@warning_count")
		if err == nil && (affected != int64(set.Rows) || number(warnings[0][0]) > 0) {
			return errWarned
		}
		return err
	})
	if err == nil || fault.Is(err, fault.TryAgain) {
		return err == nil, err
	}
	s.loads = false
	return false, s.Ready(ctx)
}

func loadStatement(reader string, set dialect.WriteSet) string {
	fields, decoding, separator := make([]string, len(set.Set)), "", " SET "
	for i, cell := range set.Set {
		if fields[i] = quote(cell.Column.Name); cell.Column.Type == bus.Bytes {
			variable := fmt.Sprint("@millrace_", i)
			decoding += separator + fields[i] + " = FROM_BASE64(" + variable + ")"
			fields[i], separator = variable, ", "
		}
	}
	return "LOAD DATA LOCAL INFILE 'Reader::" + reader + "' INTO TABLE " + set.Table.Name.Quoted(Dialect{}) +
		" CHARACTER SET utf8mb4 (" + strings.Join(fields, ", ") + ")" + decoding
}

// loadStream encodes rows as they are sent, so that the server loads while the rest is encoded.
type loadStream struct {
	set       dialect.WriteSet
	codecs    []*codec
	buffer    []byte
	sent, row int
}

func (l *loadStream) Read(into []byte) (int, error) {
	if l.sent == len(l.buffer) {
		if l.row == l.set.Rows {
			return 0, io.EOF
		}
		for l.buffer, l.sent = l.buffer[:0], 0; l.row < l.set.Rows && len(l.buffer) < len(into)-len(into)/16; l.row++ {
			for i, cell := range l.set.Set {
				l.buffer = append(appendField(l.buffer, l.codecs[i], cell.Values.At(l.row)), '\t')
			}
			l.buffer[len(l.buffer)-1] = '\n'
		}
	}
	n := copy(into, l.buffer[l.sent:])
	l.sent += n
	return n, nil
}

func appendField(dst []byte, c *codec, v bus.Value) []byte {
	switch v.Type() {
	case bus.Untyped:
		return append(dst, `\N`...)
	case bus.Bytes:
		return base64.StdEncoding.AppendEncode(dst, v.Bytes())
	case bus.String, bus.JSON:
		text, from := v.Str(), 0
		for i := range len(text) {
			if b := text[i]; b == '\\' || b == '\t' || b == '\n' {
				dst, from = append(append(dst, text[from:i]...), '\\'), i
			}
		}
		return append(dst, text[from:]...)
	default:
		return appendPlain(dst, c, v)
	}
}

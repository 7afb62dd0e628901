// Package charset converts what a database sends unasked, changes and notifications, into UTF-8.
package charset

import (
	"bytes"
	"context"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/text/encoding/charmap"
)

// A database in one of these encodings can hold a byte that stands for no character.
// Asked for UTF-8, the server would stop at that change for ever, or end a listener's
// session, so the worker converts in its place.
// SQL_ASCII says nothing of its bytes, which are taken as UTF-8.
var singleByteEncodings = map[string]*charmap.Charmap{
	"SQL_ASCII": nil,
	"LATIN1":    charmap.ISO8859_1, "LATIN2": charmap.ISO8859_2, "LATIN3": charmap.ISO8859_3, "LATIN4": charmap.ISO8859_4,
	"LATIN5": charmap.ISO8859_9, "LATIN6": charmap.ISO8859_10, "LATIN7": charmap.ISO8859_13, "LATIN8": charmap.ISO8859_14,
	"LATIN9": charmap.ISO8859_15, "LATIN10": charmap.ISO8859_16,
	"ISO_8859_5": charmap.ISO8859_5, "ISO_8859_6": charmap.ISO8859_6, "ISO_8859_7": charmap.ISO8859_7, "ISO_8859_8": charmap.ISO8859_8,
	"KOI8R": charmap.KOI8R, "WIN866": charmap.CodePage866, "WIN874": charmap.Windows874,
	"WIN1250": charmap.Windows1250, "WIN1251": charmap.Windows1251, "WIN1252": charmap.Windows1252, "WIN1253": charmap.Windows1253,
	"WIN1254": charmap.Windows1254, "WIN1255": charmap.Windows1255, "WIN1256": charmap.Windows1256, "WIN1257": charmap.Windows1257,
	"WIN1258": charmap.Windows1258,
}

// Charset is the encoding of a connection's text. Its zero value is UTF-8.
type Charset struct {
	// unconverted is false where the server sends valid UTF-8.
	unconverted bool
	table       *charmap.Charmap
}

// Adopt takes the conversion over from the server, if its encoding calls for that.
func Adopt(ctx context.Context, conn *pgconn.PgConn) (Charset, error) {
	table, known := singleByteEncodings[conn.ParameterStatus("server_encoding")]
	if !known {
		return Charset{}, nil
	}
	return Charset{true, table}, conn.Exec(ctx, "SET client_encoding = SQL_ASCII").Close()
}

// ToUTF8 reports whether every byte stood for a character.
func (c Charset) ToUTF8(text []byte) ([]byte, bool) {
	if c.table == nil {
		return text, !c.unconverted || utf8.Valid(text)
	}
	converted, _ := c.table.NewDecoder().Bytes(text) // It replaces what it cannot convert.
	return converted, !bytes.ContainsRune(converted, utf8.RuneError)
}

// Text converts the database's text. With a byte that is no character it stays as it is.
func (c Charset) Text(text string) string {
	if c.table != nil {
		if converted, ok := c.ToUTF8([]byte(text)); ok {
			return string(converted)
		}
	}
	return text
}

// Content converts a message, which holds the database's text or, sent as bytea, UTF-8.
// What is neither stays as it is, and fails its job.
func (c Charset) Content(raw []byte) string {
	if utf8.Valid(raw) {
		return string(raw)
	}
	return c.Text(string(raw))
}

// FromUTF8 converts a statement for the server.
func (c Charset) FromUTF8(text string) (string, error) {
	if c.table == nil {
		return text, nil
	}
	return c.table.NewEncoder().String(text)
}

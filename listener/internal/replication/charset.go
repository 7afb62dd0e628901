package replication

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// A database in one of these encodings can hold a byte that stands for no character.
// Asked for UTF-8, the server would stop at that change for ever, so the worker converts
// in its place. SQL_ASCII says nothing of its bytes, which are taken as UTF-8.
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

// charset is the encoding of a stream's text.
type charset struct {
	// unconverted is false where the server sends valid UTF-8.
	unconverted bool
	table       *charmap.Charmap
}

func charsetOf(serverEncoding string) charset {
	table, known := singleByteEncodings[serverEncoding]
	return charset{known, table}
}

// toUTF8 reports whether every byte stood for a character.
func (c charset) toUTF8(text []byte) ([]byte, bool) {
	if c.table == nil {
		return text, !c.unconverted || utf8.Valid(text)
	}
	converted, _ := c.table.NewDecoder().Bytes(text) // It replaces what it cannot convert.
	return converted, !bytes.ContainsRune(converted, utf8.RuneError)
}

func (c charset) name(text string) string {
	converted, _ := c.toUTF8([]byte(text))
	return string(converted)
}

// content converts a message, which holds the database's text or, sent as bytea, UTF-8.
// What is neither stays as it is, and fails its job.
func (c charset) content(raw []byte) string {
	if !utf8.Valid(raw) {
		if converted, ok := c.toUTF8(raw); ok {
			return string(converted)
		}
	}
	return string(raw)
}

package mysql

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/stdsql"
)

// Match implements dialect.Session.
func (s *session) Match(ctx context.Context, match dialect.Match) (dialect.Matches, error) {
	found := dialect.Matches{Values: stdsql.Vectors(len(match.Return))}
	var selected, locking string
	for _, column := range match.Return {
		selected += "t." + quote(column.Name) + ", "
	}
	if match.Lock {
		locking = " FOR UPDATE SKIP LOCKED"
	}
	for from, rows := 0, match.Keys[0].Values.Len(); from < rows; {
		to := s.span(match.Keys, from, rows)
		sql := fmt.Appendf(s.buffer[:0], "SELECT %sk.n + %d FROM ", selected, from-1)
		sql = append(appendJoin(sql, match.Table, match.Keys, nil, from, to), locking...)
		statement, err := s.finish(sql)
		if err == nil {
			err = s.collect(ctx, statement, match.Return, found.Values, &found.Keys)
		}
		if err != nil {
			return dialect.Matches{}, err
		}
		from = to
	}
	return found, nil
}

// span returns where the rows end that one join takes, from from on. It takes at least one.
func (s *session) span(cells []dialect.Cells, from, rows int) int {
	const cellOverhead = 8 // wire encodings and base64 grow less than escapes do
	room := min(s.packet/2/worstEscape, statementBytes)
	for to := from; to < rows; to++ {
		for _, c := range cells {
			room -= len(c.Values.Cell(to)) + cellOverhead
		}
		if room < 0 {
			return max(to, from+1)
		}
	}
	return rows
}

// appendJoin joins rows from..to-1, as k (n, c0, c1, ...) with n from 1, to the
// table, as t, on the keys. The rows travel as one JSON document, which needs
// neither a temporary table nor the right to create one.
//
// The server cannot estimate a document's rows, so the order of the join is
// fixed here: each key probes an index or, where there is none, the table is
// read once and probes the keys, which LIMIT makes the server store and index.
func appendJoin(dst []byte, table *dialect.Table, keys, values []dialect.Cells, from, to int) []byte {
	var selected, declared, on, guards, indexes []string
	cells := slices.Concat(keys, values)
	for i, cell := range cells {
		name, c := "c"+strconv.Itoa(i), codecOf(cell.Column)
		declared = append(declared, fmt.Sprintf("%s %s PATH '$[%d]'", name, carrier(cell, from, to), i))
		value := "j." + name
		if cell.Column.Type == bus.Bytes {
			value = "FROM_BASE64(" + value + ")"
		}
		if i < len(keys) {
			value, guards = c.comparable(value, guards)
			on, indexes = append(on, "t."+quote(cell.Column.Name)+" = k."+name), append(indexes, c.leads...)
		}
		selected = append(selected, value+" AS "+name)
	}
	before, padding, limit, after := "", "", "", " JOIN "+table.Name.Quoted(Dialect{})+" t"
	if len(indexes) > 0 {
		after = " STRAIGHT_JOIN " + table.Name.Quoted(Dialect{}) + " t FORCE INDEX (" + dialect.QuoteAll(Dialect{}, indexes) + ")"
	} else if !codecOf(keys[0].Column).ofView {
		before, padding, limit, after = table.Name.Quoted(Dialect{})+" t STRAIGHT_JOIN ", seemLarger, " LIMIT "+strconv.Itoa(to-from), ""
	}
	dst = fmt.Appendf(dst, "%s(SELECT j.n, %s FROM %sJSON_TABLE('", before, strings.Join(selected, ", "), padding)
	dst = appendDocument(dst, cells, from, to)
	return fmt.Appendf(dst, "', '$[*]' COLUMNS (n FOR ORDINALITY, %s)) j WHERE %s%s) k%s ON %s",
		strings.Join(declared, ", "), strings.Join(append(guards, "TRUE"), " AND "), limit, after, strings.Join(on, " AND "))
}

// seemLarger adds no row to a join. MySQL takes every document for two rows, and indexes only what it expects to be larger.
const seemLarger = "JSON_TABLE('0', '$' COLUMNS (n FOR ORDINALITY)) p1, JSON_TABLE('0', '$' COLUMNS (n FOR ORDINALITY)) p2, " +
	"JSON_TABLE('0', '$' COLUMNS (n FOR ORDINALITY)) p3, JSON_TABLE('0', '$' COLUMNS (n FOR ORDINALITY)) p4, "

func appendDocument(dst []byte, cells []dialect.Cells, from, to int) []byte {
	codecs := codecsOf(cells)
	dst = append(dst, '[')
	for row := from; row < to; row++ {
		dst = append(dst, '[')
		for i, cell := range cells {
			dst = append(appendJSON(dst, codecs[i], cell.Values.At(row)), ',')
		}
		dst = append(dst[:len(dst)-1], ']', ',')
	}
	return append(dst[:len(dst)-1], ']')
}

func codecsOf(cells []dialect.Cells) []*codec {
	codecs := make([]*codec, len(cells))
	for i := range cells {
		codecs[i] = codecOf(cells[i].Column)
	}
	return codecs
}

// carrier is a type that holds the values unchanged: JSON_TABLE cuts, without an error, what does not fit.
func carrier(cell dialect.Cells, from, to int) string {
	switch column := cell.Column; column.Type {
	case bus.Bool, bus.Int:
		return "bigint"
	case bus.Decimal:
		return fmt.Sprintf("decimal(%d,%d)", cmp.Or(column.Precision, maxPrecision), column.Scale)
	case bus.String, bus.JSON, bus.Bytes:
		longest := 1
		for row := from; row < to; row++ {
			longest = max(longest, len(cell.Values.At(row).Str()))
		}
		if column.Type == bus.Bytes {
			longest = base64.StdEncoding.EncodedLen(longest)
		} else if column.Size > 0 {
			longest = min(longest, column.Size)
		}
		return Dialect{}.ColumnType(dialect.ColumnDef{Type: bus.String, Size: longest, Exact: true})
	default:
		return Dialect{}.ColumnType(dialect.ColumnDef{Type: column.Type})
	}
}

// comparable gives a key the column's collation, so that its index serves. In
// a narrower character set, an added guard keeps a lost character from matching "?".
func (c *codec) comparable(value string, guards []string) (string, []string) {
	switch {
	case c.kind == "json":
		return "CAST(" + value + " AS JSON)", guards
	case c.collation == "":
		return value, guards
	case c.charset == "utf8mb4":
		return value + " COLLATE " + c.collation, guards
	}
	narrowed := "CONVERT(" + value + " USING " + c.charset + ")"
	return narrowed + " COLLATE " + c.collation, append(guards, "HEX(CONVERT("+narrowed+" USING utf8mb4)) = HEX("+value+")")
}

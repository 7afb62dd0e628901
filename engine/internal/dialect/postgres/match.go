package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/dialect"
)

// arrays makes c take cells as one binary array each. For each cell it returns the array,
// and the expression that reads an element, from column c0, c1 and so on of k, in its column's type.
//
// Each array stands behind a subquery, which hides its length: the planner then
// probes an index for every key, where it would otherwise scan the table for every batch.
func (c *call) arrays(cells []dialect.Cells) (arrays, values []string) {
	for i, cell := range cells {
		code, rows := codecOf(cell.Column), cell.Values.Len()
		array := make([]byte, 0, 20+4*rows+cell.Values.Size())
		for _, header := range [...]uint32{1, 1, code.oid, uint32(rows), 1} { // dimensions, may hold nulls, type, length, lower bound
			array = be.AppendUint32(array, header)
		}
		for row := range rows {
			array = code.appendField(array, cell.Values.Cell(row))
		}
		c.params, c.formats = append(c.params, array), append(c.formats, binaryFormat)
		arrays = append(arrays, "(SELECT $"+itoa(i+1)+"::pg_catalog."+code.name+"[])")
		values = append(values, "k.c"+itoa(i))
		if code.cast != "" {
			values[i] = fromText(values[i], code.cast)
		}
	}
	c.keep = cells[0].Values.Len() < bulkRows
	return arrays, values
}

// numbered is the FROM item k of arrays, with each row's place in k.n.
func numbered(arrays []string) string {
	columns := ""
	for i := range arrays {
		columns += "c" + itoa(i) + ", "
	}
	return "unnest(" + strings.Join(arrays, ", ") + ") WITH ORDINALITY k(" + columns + "n)"
}

// unnumbered is the FROM item k of arrays. It takes a third of numbered's time, as the server stores no array's rows first.
func unnumbered(arrays []string) string {
	columns := make([]string, len(arrays))
	for i, array := range arrays {
		columns[i] = "unnest(" + array + ") c" + itoa(i)
	}
	return "(SELECT " + strings.Join(columns, ", ") + ") k"
}

const money = "money"

// fromText converts text to a type. A plain number reaches money through numeric, because
// money's own input follows lc_monetary, and in German reads 12.50 as 1250.
func fromText(text, typeName string) string {
	if typeName == money {
		return "CASE WHEN " + text + ` ~ '^[-+]?[0-9]+[.]?[0-9]*$' THEN ` + text + "::numeric::money ELSE " + text + "::money END"
	}
	return text + "::" + typeName
}

// equations pairs each cell's column, behind prefix, with its value.
func equations(prefix string, cells []dialect.Cells, values []string, separator string) string {
	pairs := make([]string, len(cells))
	for i, cell := range cells {
		pairs[i] = prefix + quote(cell.Column.Name) + " = " + values[i]
	}
	return strings.Join(pairs, separator)
}

func selectList(columns []*dialect.Column) []string {
	list := make([]string, len(columns))
	for i, column := range columns {
		if list[i] = "t." + quote(column.Name); codecOf(column).selectAs != "" {
			list[i] = "t." + codecOf(column).selectAs
		}
	}
	return list
}

// Match implements dialect.Session.
func (s *session) Match(ctx context.Context, match dialect.Match) (dialect.Matches, error) {
	if keys := spanOf(match.Keys); keys != nil && !match.Lock {
		return s.matchSpan(ctx, match, keys)
	}
	c := &call{}
	arrays, values := c.arrays(match.Keys)
	c.sql = "SELECT " + strings.Join(append([]string{"k.n"}, selectList(match.Return)...), ", ") + " FROM " + numbered(arrays) +
		" JOIN " + match.Table.Name.Quoted(Dialect{}) + " t ON " + equations("t.", match.Keys, values, " AND ")
	if match.Lock {
		c.sql += " FOR NO KEY UPDATE OF t SKIP LOCKED"
	}
	matches := dialect.Matches{Values: c.collect(1, match.Return)}
	collect := c.row
	c.row = func(values [][]byte) {
		collect(values)
		noteMatch(&matches, int(be.Uint64(values[0]))-1, match)
	}
	err := s.send(ctx, s.despiteStatistics(match.Table, match.Keys, c)...)
	return matches, err
}

// sampled is the number of rows from which the size of a look-up's result is guessed.
const sampled = 128

// noteMatch follows each row that was collected. Growing the vectors row by row would take longer than reading them.
func noteMatch(matches *dialect.Matches, key int, match dialect.Match) {
	matches.Keys = append(matches.Keys, key)
	if len(matches.Keys) != sampled {
		return
	}
	more := max(0, match.Keys[0].Values.Len()-sampled)
	matches.Keys = slices.Grow(matches.Keys, more)
	for _, values := range matches.Values {
		values.Expect(more)
	}
}

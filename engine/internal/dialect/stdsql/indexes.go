package stdsql

import (
	"iter"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
)

// Indexes groups catalogue rows that begin with an index's name and one of its columns, in order.
// It yields each index's first row and its columns, of which an expression is nil.
func Indexes(table *dialect.Table, rows [][]bus.Value) iter.Seq2[[]bus.Value, []*dialect.Column] {
	return func(yield func([]bus.Value, []*dialect.Column) bool) {
		for rest := rows; len(rest) > 0; {
			first := rest[0]
			var columns []*dialect.Column
			for ; len(rest) > 0 && rest[0][0] == first[0]; rest = rest[1:] {
				columns = append(columns, table.Column(rest[0][1].Str()))
			}
			if !yield(first, columns) {
				return
			}
		}
	}
}

package stdsql

import (
	"context"
	"strconv"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
)

// Vectors returns that many empty vectors.
func Vectors(n int) []*bus.Vector {
	vectors := make([]*bus.Vector, n)
	for i := range vectors {
		vectors[i] = &bus.Vector{}
	}
	return vectors
}

// As gives a value that was read the type of its table column, which a result's metadata may not show.
func As(v bus.Value, t bus.Type) bus.Value {
	converted, err := bus.Convert(v, t)
	if err != nil {
		return bus.Invalid(err.Error())
	}
	return converted
}

// Collect reads a result to its end and closes it. Its first columns are those
// of a table, and are appended to into. If it has one more, that holds indexes, which are appended to keys.
func Collect(ctx context.Context, rows dialect.Rows, columns []*dialect.Column, into []*bus.Vector, keys *[]int) error {
	defer rows.Close()
	for {
		batch, err := rows.Next(ctx)
		if batch == nil || err != nil {
			return err
		}
		for i, column := range columns {
			for row := range batch.Rows {
				into[i].Append(As(batch.At(row, i), column.Type))
			}
		}
		for row := 0; row < batch.Rows && len(batch.Vectors) > len(columns); row++ {
			*keys = append(*keys, int(As(batch.At(row, len(columns)), bus.Int).Int()))
		}
	}
}

// Columns lists the columns of cells.
func Columns(cells []dialect.Cells) []*dialect.Column {
	columns := make([]*dialect.Column, len(cells))
	for i := range cells {
		columns[i] = cells[i].Column
	}
	return columns
}

// FitsFloat reports whether a finite decimal comes back from a double with the same digits.
func FitsFloat(decimal bus.Value) bool {
	const alwaysExact = 15
	if len(decimal.Str()) <= alwaysExact {
		return true
	}
	f, err := strconv.ParseFloat(decimal.Str(), 64)
	return err == nil && bus.FloatValue(f).KeyText() == decimal.KeyText()
}

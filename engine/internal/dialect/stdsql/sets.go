package stdsql

import (
	"context"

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

// Columns lists the columns of cells.
func Columns(cells []dialect.Cells) []*dialect.Column {
	columns := make([]*dialect.Column, len(cells))
	for i := range cells {
		columns[i] = cells[i].Column
	}
	return columns
}

// Apply is dialect.Session.Apply for a database that takes one set after another.
// change updates or deletes. Neither function gets a set without rows.
func Apply(ctx context.Context, sets []dialect.WriteSet,
	insert func(context.Context, dialect.WriteSet) (dialect.Written, error), change func(context.Context, dialect.WriteSet) (int64, error),
) (results []dialect.Written, err error) {
	results = make([]dialect.Written, len(sets))
	for i, set := range sets {
		switch {
		case set.Rows == 0:
			results[i].Generated = Vectors(len(set.Generate))
		case set.Operation == dialect.Insert:
			results[i], err = insert(ctx, set)
		default:
			results[i].Affected, err = change(ctx, set)
		}
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

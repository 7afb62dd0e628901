package transform

import (
	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/config"
)

func findColumns(at config.Pos, schema bus.Schema, wanted []string) (columns []int, err error) {
	columns = make([]int, len(wanted))
	for i, name := range wanted {
		if columns[i], err = schema.Find(name); err != nil {
			return nil, setupError(at, "%w", err)
		}
	}
	return columns, nil
}

func deepest(schema bus.Schema, columns []int) (depth int) {
	for _, column := range columns {
		depth = max(depth, schema[column].Depth)
	}
	return depth
}

// put adds a column, or overwrites one. What it overwrites no longer holds a source's keys, so nothing is flagged by it.
func put(schema bus.Schema, column bus.Column) (bus.Schema, int) {
	column.Translated = column.Translated || schema.Index(column.Name) >= 0
	return schema.With(column)
}

func pick(schema bus.Schema, columns []int) bus.Schema {
	picked := make(bus.Schema, len(columns))
	for i, column := range columns {
		picked[i] = schema[column]
	}
	return picked
}

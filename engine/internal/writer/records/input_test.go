package records_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/writer/model"
	"github.com/millrace/millrace/engine/internal/writer/records"
	"github.com/millrace/millrace/engine/internal/writer/writertest"
)

func TestAFlaggedInputIsHeldOnlyWhereACommitCouldLoseARow(t *testing.T) {
	rows := writertest.Rows(t, "id,n; 1,1; 2,1; 3,1")
	const table = "table: {name: t, create: if_missing, "
	for settings, streams := range map[string]bool{
		table + "key: [id]}":                      true,
		table + "key: [id], on_existing: update}": true,
		"source_id: s, " + table + "key: [id], key_mode: standardization_or_identity}": true,
		table + "on_missing: insert}":                                    false,
		table + "key: [id, n], on_existing: update}":                     false,
		table + "key: [n], source_key: [id], on_existing: update}":       false,
		table + "key: [id], match_on: [n], on_existing: update}":         false,
		"each: [select 1], " + table + "key: [id], on_existing: update}": false,
	} {
		m := writertest.Bind(t, "commit: record, "+settings, model.Input{Schema: rows.Schema, Flagged: []model.Flagged{{Match: []int{0}}}})
		input, chunks := records.NewInput(m, records.Options{Resumable: true}), 0
		count := func(*records.Chunk) error {
			chunks++
			return nil
		}
		require.NoError(t, input.Add(rows, count))
		require.Equal(t, streams, chunks > 0, settings)
		require.NoError(t, input.Finish(count))
		require.Equal(t, 3, chunks, settings)
		input.Close()
	}
}

func TestAnOutputThatRejectsGetsTheSameChunksHoweverItsInputIsCut(t *testing.T) {
	const half, rows = bus.BatchRows / 2, 5 * bus.BatchRows / 2
	schema := writertest.Rows(t, "id; 1").Schema
	m := writertest.Bind(t, "on_error: reject, table: {name: t, create: if_missing, key: [id]}", model.Input{Schema: schema})
	for _, cuts := range [][]int{{rows}, {half, half, half, half, half}, {half, 1, half, half - 1, half, half}, {half, half, half, 2 * half}} {
		var sizes []int
		var sent, taken int64
		take := func(chunk *records.Chunk) error {
			require.Equal(t, taken, chunk.First)
			for record := range chunk.Len() {
				require.Equal(t, taken, chunk.Rows.At(chunk.Starts[record], 0).Int())
				taken++
			}
			sizes = append(sizes, chunk.Len())
			return nil
		}
		input, builder := records.NewInput(m, records.Options{}), bus.NewBuilder(schema)
		for _, size := range cuts {
			for ; builder.Rows() < size; sent++ {
				builder.Append(bus.Origin{}, bus.IntValue(sent))
			}
			require.NoError(t, input.Add(builder.Batch(), take))
		}
		require.NoError(t, input.Finish(take))
		require.Equal(t, []int{bus.BatchRows, bus.BatchRows, half}, sizes, cuts)
		input.Close()
	}
}

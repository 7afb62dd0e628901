package encode

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/fault"
)

func TestASheetEndsAtExcelsLastRow(t *testing.T) {
	schema := bus.Schema{{Name: "n", Type: bus.Int}}
	format, err := (&Settings{Format: "xlsx", Sheet: "s"}).Bind(nil, schema)
	require.NoError(t, err)
	writer := format.Body(io.Discard).(*sheetWriter)
	defer writer.Close()
	builder := bus.NewBuilder(schema)
	builder.Append(bus.Origin{}, bus.IntValue(1))
	row := builder.Batch()

	require.NoError(t, writer.Write(0, row))
	writer.rows = 1_048_575
	require.NoError(t, writer.Write(0, row))
	err = writer.Write(0, row)
	require.ErrorContains(t, err, "a sheet holds at most 1048576 rows")
	require.True(t, fault.Is(err, fault.BadData))
}

package encode

import (
	"io"
	"testing"
	"time"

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

func TestCellFormats(t *testing.T) {
	for given, want := range map[string]string{
		"": "", "DD.MM.YYYY HH:MI": "DD.MM.YYYY HH:MM", "D Mon YY hh12:mi am": "D MMM YY HH:MM AM/PM", "hh:mm AM/PM": "HH:MM AM/PM",
		"#.##0,00": "#,##0.00", "0": "0", "0.0%": "0.0%", "[h]:mm": "[h]:mm",
	} {
		require.Equal(t, want, cellFormat(given))
	}
}

func TestATimeIsNeverStoredBeforeItsSecond(t *testing.T) {
	for second := range 100 {
		days, _ := sheetNumber(bus.FromTime(bus.Timestamp, time.Date(2024, 1, 31, 0, 0, second, 0, time.UTC)))
		require.GreaterOrEqual(t, days-45322, float64(second)/86400)
		require.InDelta(t, second, (days-45322)*86400, 1e-6)
	}
}

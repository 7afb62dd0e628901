package sqlserver

import (
	"database/sql/driver"
	"strings"
	"testing"
	"time"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/stdsql"
	"github.com/millrace/millrace/engine/internal/fault"
)

func TestWhatReachesTheBulkEncoder(t *testing.T) {
	at := func(text string) time.Time {
		parsed, err := time.Parse(time.DateTime, text)
		require.NoError(t, err)
		return parsed
	}
	for _, c := range []struct {
		declared declaration
		given    string
		staged   string
		want     driver.Value
	}{
		{declaration{typeName: "bit"}, "true", "bit", true},
		{declaration{typeName: "tinyint"}, "255", "tinyint", int64(255)},
		{declaration{typeName: "decimal", precision: 9, scale: 2}, "5", "decimal(38,2)", "5"},
		{declaration{typeName: "numeric", precision: 9, scale: 2}, "-1.005", "decimal(38,2)", "-1.01"},
		{declaration{typeName: "money"}, "-922337203685477.5808", "decimal(38,4)", "-922337203685477.5808"},
		{declaration{typeName: "real"}, "0.10000000001", "float", 0.1},
		{declaration{typeName: "varchar", bytes: 2, codePage: 1252}, "é€", "nvarchar(2)", "é€"},
		{declaration{typeName: "varchar", bytes: 8000, codePage: 1250}, "ż", "nvarchar(max)", "ż"},
		{declaration{typeName: "nvarchar", bytes: 4, codePage: 1252}, "😀", "nvarchar(2)", "😀"},
		{declaration{typeName: "xml", bytes: -1}, `<?xml version="1.0" encoding="UTF-8"?><a/>`, "nvarchar(max)", "<a/>"},
		{declaration{typeName: "varbinary", bytes: -1}, "", "varbinary(max)", []byte{}},
		{declaration{typeName: "binary", bytes: 3}, `\x01`, "varbinary(3)", []byte{1, 0, 0}},
		{declaration{typeName: "time", scale: 0}, "10:00:00.5", "time(7)", at("0001-01-01 10:00:01")},
		{declaration{typeName: "datetime2", scale: 3}, "2026-12-31 23:59:59.9995", "datetime2(7)", at("2027-01-01 00:00:00")},
		{declaration{typeName: "datetime"}, "2026-01-01 00:00:00.001", "datetime2(7)", at("2026-01-01 00:00:00")},
		{declaration{typeName: "datetime"}, "2026-01-01 00:00:00.994", "datetime2(7)", at("2026-01-01 00:00:00.993")},
		{declaration{typeName: "datetime"}, "2026-01-01 00:00:00.995", "datetime2(7)", at("2026-01-01 00:00:00.997")},
		{declaration{typeName: "datetime"}, "2026-01-01 23:59:59.999", "datetime2(7)", at("2026-01-02 00:00:00")},
		{declaration{typeName: "smalldatetime"}, "2026-01-01 00:00:29.998", "datetime2(7)", at("2026-01-01 00:00:00")},
		{declaration{typeName: "smalldatetime"}, "2026-01-01 00:00:29.999", "datetime2(7)", at("2026-01-01 00:01:00")},
		{declaration{typeName: "datetimeoffset", scale: 7}, "2026-01-01 02:00:00.1234567+02:00", "datetimeoffset(7)", at("2026-01-01 00:00:00.1234567")},
		{
			declaration{typeName: "uniqueidentifier"}, "00010203-0405-0607-0809-0a0b0c0d0e0f", "uniqueidentifier",
			[]byte{3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15},
		},
	} {
		column := c.declared.column("c")
		fitted, err := column.Fit(bus.StringValue(c.given))
		require.NoError(t, err, "%s into %s", c.given, column.Native)
		require.Equal(t, c.want, bulkValue(fitted), "%s into %s", c.given, column.Native)
		require.Equal(t, c.staged, stagedType(column))
	}
}

func TestWhatTheDriverOrServerWouldMangleIsRefused(t *testing.T) {
	for declared, values := range map[declaration][]string{
		{typeName: "tinyint"}:                            {"300", "-1", "1.9"},
		{typeName: "decimal", precision: 9, scale: 2}:    {"9999999.995", "NaN", "Infinity"},
		{typeName: "money"}:                              {"922337203685477.5808"},
		{typeName: "smallmoney"}:                         {"-214748.3649"},
		{typeName: "float"}:                              {"NaN", "-Infinity", "5e-324"},
		{typeName: "real"}:                               {"1e39", "1e-46"},
		{typeName: "varchar", bytes: 3, codePage: 1252}:  {"ż", "😀", "abcd"},
		{typeName: "varchar", bytes: 3, codePage: 932}:   {"日本"},
		{typeName: "varchar", bytes: 3, codePage: 65001}: {"éé"},
		{typeName: "nvarchar", bytes: 6}:                 {"😀😀", "\xff"},
		{typeName: "xml"}:                                {"<a>", "<!DOCTYPE a><a/>"},
		{typeName: "date"}:                               {"infinity", "10000-01-01", "0001-12-31 BC"},
		{typeName: "time", scale: 3}:                     {"24:00:00", "-00:00:01", "23:59:59.9999"},
		{typeName: "datetime"}:                           {"1752-12-31 23:59:59", "9999-12-31 23:59:59.999"},
		{typeName: "smalldatetime"}:                      {"1899-12-31 00:00:00", "2079-06-06 23:59:30"},
		{typeName: "datetime2", scale: 0}:                {"9999-12-31 23:59:59.5"},
	} {
		for _, value := range values {
			_, err := declared.column("c").Fit(bus.StringValue(value))
			require.True(t, fault.Is(err, fault.BadData), "%q into %s: %v", value, declared.typeName, err)
		}
	}
}

func TestGUIDOrderAgreesWithTheDriver(t *testing.T) {
	const text = "00010203-0405-0607-0809-0a0b0c0d0e0f"
	var id mssql.UniqueIdentifier
	require.NoError(t, id.Scan(text))
	wire, err := id.Value()
	require.NoError(t, err)
	_, decode := resultType(stdsql.ColumnType{DatabaseType: "UNIQUEIDENTIFIER"}, dialect.Statement{})
	var read bus.Vector
	decode(&read, wire)
	require.Equal(t, text, read.At(0).Text())
}

func TestParametersOutOfRangeAreRefused(t *testing.T) {
	for _, v := range []bus.Value{
		bus.Counted(bus.Timestamp, bus.MinusInfinity), bus.FromTime(bus.Date, day(10000, 1, 1)),
		bus.DecimalValue("NaN"), bus.DecimalValue(strings.Repeat("9", 39)), bus.TimeOfDay(25 * time.Hour), bus.StringValue("\xff"),
	} {
		_, err := bindArg(dialect.Arg{Type: v.Type(), Value: v})
		require.True(t, fault.Is(err, fault.BadData), "%s: %v", v, err)
	}
}

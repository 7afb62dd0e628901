package bus

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine/internal/fault"
)

func parsed(t *testing.T, typ Type, text string) Value {
	t.Helper()
	v, err := Parse(typ, text)
	require.NoError(t, err)
	return v
}

func TestParseAndText(t *testing.T) {
	for typ, cases := range map[Type]map[string]string{
		Bool: {"YES": "true", " f ": "false"},
		Int:  {"+7": "7", "007": "7", "5.0": "5", "1e3": "1000", "-9223372036854775808": "-9223372036854775808"},
		Decimal: {"1.50": "1.50", "-0.00": "0.00", ".5": "0.5", "5.": "5", "01.0": "1.0", "1E-3": "0.001", "nan": "NaN", "-inf": "-Infinity",
			"123456789012345678.123456": "123456789012345678.123456"},
		Float: {"0.1": "0.1", "1e300": "1e+300", "5e-324": "5e-324", "NaN": "NaN", "9007199254740992": "9007199254740992"},
		Bytes: {`\x00ff`: `\x00ff`, "AP8=": `\x00ff`, "": `\x`},
		Date:  {"2024-2-29": "2024-02-29", "2024-02-29T00:00:00Z": "2024-02-29", "0044-03-15 BC": "0044-03-15 BC", "-Infinity": "-infinity"},
		Time:  {"9:05": "09:05:00", "-838:59:59": "-838:59:59", "00:00:00,123456789": "00:00:00.123456789", "-00:00:00.0000001": "-00:00:00.0000001"},
		Timestamp: {"2026-03-29T02:30": "2026-03-29 02:30:00", "1969-12-31 23:59:59.9999999": "1969-12-31 23:59:59.9999999",
			"0001-01-01": "0001-01-01 00:00:00"},
		TimestampTZ: {"2026-01-01 00:30:00+01": "2025-12-31 23:30:00+00:00", "2026-01-01T00:00:00-0530": "2026-01-01 05:30:00+00:00"},
		UUID:        {"{6F9619FF-8B86-D011-B42D-00C04FC964FF}": "6f9619ff-8b86-d011-b42d-00c04fc964ff"},
		String:      {" a ": " a "},
	} {
		for text, want := range cases {
			v := parsed(t, typ, text)
			require.Equal(t, want, v.Text(), "%s %q", typ, text)
			require.Equal(t, want, parsed(t, typ, want).Text())
			require.Equal(t, v, VectorOf(v).At(0))
		}
	}
}

func TestParseRefusesWhatItWouldHaveToGuess(t *testing.T) {
	for typ, texts := range map[Type][]string{
		Bool:        {"", "2", "maybe"},
		Int:         {"", "1.9", "1,000", "1 000", "1_000", "0x10", "9223372036854775808", "NaN"},
		Decimal:     {"", "-", ".", "1,5", "1.2.3", "--5", "+-5", "-+5", ".-5", ".+5", "1e", "e5", "1e100001", "sNaN", "nan123", strings.Repeat("9", MaxWholeDigits+1)},
		Float:       {"1e400", "1e-400", "9007199254740993"},
		Bytes:       {`\x0`, "not base64"},
		Date:        {"01/02/2024", "2023-02-29", "0000-00-00", "2024-13-01", "2024-01-01 12:00"},
		Time:        {"12", "12:60", "1:00 PM"},
		Timestamp:   {"2026-01-01 00:00:00+01:00", "2026-01-01 24:00:00", "300000-01-01"},
		TimestampTZ: {"2026-01-01 00:00:00 CET", "1700000000"},
		UUID:        {"6f9619ff", "x6f9619ff-8b86-d011-b42d-00c04fc964ffx"},
		JSON:        {"", "{a: 1}"},
	} {
		for _, text := range texts {
			v, err := Parse(typ, text)
			if !fault.Is(err, fault.BadData) {
				t.Errorf("%s %.20q gave %s, %v", typ, text, v, err)
			}
		}
	}
}

func TestConvertIsExactOrFails(t *testing.T) {
	for _, c := range []struct {
		from Value
		to   Type
		want string // empty for an error
	}{
		{DecimalValue("5.00"), Int, "5"}, {DecimalValue("1.9"), Int, ""}, {DecimalValue("18446744073709551615"), Int, ""},
		{FloatValue(0.1), Decimal, "0.1"}, {FloatValue(1e21), Decimal, "1000000000000000000000"}, {FloatValue(math.NaN()), Int, ""},
		{FloatValue(1 << 62), Int, "4611686018427387904"}, {FloatValue(1 << 63), Int, ""},
		{IntValue(1<<53 + 1), Float, ""}, {IntValue(2), Bool, ""}, {BoolValue(true), Decimal, "1"},
		{parsed(t, Timestamp, "1969-12-31 00:00:00"), Date, "1969-12-31"}, {parsed(t, Timestamp, "1969-12-31 00:00:01"), Date, ""},
		{parsed(t, Date, "infinity"), Timestamp, "infinity"}, {parsed(t, Date, "5000000-01-01"), Timestamp, ""},
		{parsed(t, Timestamp, "2026-03-29 02:30"), TimestampTZ, "2026-03-29 02:30:00+00:00"},
		{BytesValue([]byte{0xff}), String, ""}, {StringValue("é"), Bytes, `\xc3a9`}, {IntValue(1), Date, ""},
		{Invalid("a zero date"), Date, ""},
	} {
		got, err := Convert(c.from, c.to)
		require.Equal(t, c.want, got.Text(), "%s to %s", c.from, c.to)
		require.Equal(t, c.want == "", fault.Is(err, fault.BadData))
	}
	got, err := Convert(Absent, Int)
	require.NoError(t, err)
	require.True(t, got.IsAbsent())
}

func TestAZonelessTimeNeverShifts(t *testing.T) {
	at := time.Date(2026, 3, 29, 0, 30, 0, 0, time.FixedZone("", 5*3600))
	require.Equal(t, "2026-03-29 00:30:00", FromTime(Timestamp, at).Text())
	require.Equal(t, "2026-03-29", FromTime(Date, at).Text())
	require.Equal(t, "2026-03-28 19:30:00+00:00", FromTime(TimestampTZ, at).Text())
}

func TestAppendJSON(t *testing.T) {
	for want, v := range map[string]Value{
		`1.50`: DecimalValue("1.50"), `"NaN"`: FloatValue(math.NaN()), `"<é>\n\""`: StringValue("<é>\n\""), `"AP8="`: BytesValue([]byte{0, 255}),
		`null`: Absent, `"2026-01-01T00:00:00Z"`: parsed(t, TimestampTZ, "2026-01-01"),
	} {
		require.Equal(t, "["+want, string(v.AppendJSON([]byte("["))))
	}
}

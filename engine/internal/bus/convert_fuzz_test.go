package bus

import (
	"encoding/json"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
)

// Owed flags and cursors are stored as text, so every value must survive its own text.
func FuzzParseAndConvert(f *testing.F) {
	for _, seed := range []string{
		"0", "-0.0", "1.9", "1e3", "9223372036854775808", "123456789012345678.123456", "NaN", "-Infinity", "yes", `\x00ff`, "QQ==",
		"2026-03-29 02:30:00", "2026-03-29T02:30:00.123456789+05:45", "0044-03-15 BC", "5874897-12-31", "-838:59:59.5",
		"6f9619ff-8b86-d011-b42d-00c04fc964ff", `{"a": [1.50]}`, "",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for from := Bool; from <= JSON; from++ {
			value, err := Parse(from, text)
			if err != nil {
				continue
			}
			requireSurvivesText(t, value)
			for to := Bool; to <= JSON; to++ {
				converted, err := Convert(value, to)
				if err != nil {
					continue
				}
				require.Equal(t, to, converted.Type())
				requireSurvivesText(t, converted)
				if (from == Int || from == Decimal) && (to == Int || to == Decimal) && value.Finite() {
					before, _ := new(big.Rat).SetString(value.Text())
					after, _ := new(big.Rat).SetString(converted.Text())
					require.Zero(t, before.Cmp(after), "%s became %s", value, converted)
					require.Equal(t, value.KeyText(), converted.KeyText())
				}
			}
		}
	})
}

func requireSurvivesText(t *testing.T, value Value) {
	again, err := Parse(value.Type(), value.Text())
	require.NoError(t, err, value.Type())
	require.Zero(t, Compare(value, again), "the %s %s came back as %s", value.Type(), value, again)
	require.True(t, json.Valid(value.AppendJSON(nil)), "%s", value.AppendJSON(nil))
}

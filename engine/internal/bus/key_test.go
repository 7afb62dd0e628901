package bus

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestKeysAreEqualOnlyWithinAGroup(t *testing.T) {
	char := Column{Padded: true}
	groups := [][][]Value{
		{{IntValue(5)}, {DecimalValue("5.0")}, {FloatValue(5)}, {StringValue("5")}},
		{{IntValue(50)}, {DecimalValue("50")}, {DecimalValue("50.00")}},
		{{IntValue(0)}, {DecimalValue("0.0")}, {FloatValue(math.Copysign(0, -1))}},
		{{IntValue(1 << 62)}, {FloatValue(1 << 62)}},
		{{StringValue("AB")}, {char.Key(StringValue("AB   "))}},
		{{StringValue("AB ")}}, {{StringValue("ab")}}, {{StringValue("áb")}}, {{StringValue("05")}},
		{{StringValue("A"), StringValue("B")}}, {{StringValue("AB"), StringValue("")}},
		{{Null}, {Absent}}, {{StringValue("")}}, {{StringValue("null")}},
	}
	groupOf := map[string]int{}
	for i, group := range groups {
		for _, parts := range group {
			var key []byte
			for _, part := range parts {
				key = AppendKey(key, part)
			}
			groupOf[string(key)] = i
		}
		require.Len(t, groupOf, i+1, "%v", group)
	}
}

func TestCompare(t *testing.T) {
	rising := []Value{
		FloatValue(math.Inf(-1)), IntValue(-10), DecimalValue("-9.5"), FloatValue(0.1), DecimalValue("2"), IntValue(10),
		IntValue(1 << 53), DecimalValue("9007199254740992.5"), IntValue(1<<53 + 1), DecimalValue("Infinity"), FloatValue(math.NaN()), Null,
	}
	for i, a := range rising {
		for j, b := range rising {
			require.Equal(t, max(-1, min(1, i-j)), Compare(a, b), "%s, %s", a, b)
		}
	}
}

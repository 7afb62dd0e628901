package mongoout_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine"
)

func TestTypes(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	const id = "0123456789abcdef01234567"
	for _, c := range []struct{ value, as, want string }{
		{"true", "", `true`},
		{"50755254975729665", "", `{"$numberLong":"50755254975729665"}`},
		{"123456789012345678.123456", "", `{"$numberDecimal":"123456789012345678.123456"}`},
		{"'NaN'::numeric", "", `{"$numberDecimal":"NaN"}`},
		{"'-Infinity'::numeric", "", `{"$numberDecimal":"-Infinity"}`},
		{"1.5::float8", "", `{"$numberDouble":"1.5"}`},
		{"''", "", `""`},
		{"NULL::int", "int32", `null`},
		{`'\x00ff'::bytea`, "", `{"$binary":{"base64":"AP8=","subType":"00"}}`},
		{"'00112233-4455-6677-8899-aabbccddeeff'::uuid", "", `{"$binary":{"base64":"ABEiM0RVZneImaq7zN3u/w==","subType":"04"}}`},
		{"DATE '1970-01-02'", "", `{"$date":{"$numberLong":"86400000"}}`},
		{"TIMESTAMP '1969-12-31 23:59:59.9985'", "", `{"$date":{"$numberLong":"-2"}}`},
		{"TIMESTAMPTZ '1970-01-01 02:00:01+02'", "", `{"$date":{"$numberLong":"1000"}}`},
		{"TIME '12:30'", "", `"12:30:00"`},
		{`'{"a": [1, 1.10, "x", null, true], "b": {}}'::json`, "", `{"a":[{"$numberLong":"1"},{"$numberDecimal":"1.10"},"x",null,true],"b":{}}`},
		{"5.0", "int32", `{"$numberInt":"5"}`},
		{"'5'", "int64", `{"$numberLong":"5"}`},
		{"1.25", "double", `{"$numberDouble":"1.25"}`},
		{"5", "decimal128", `{"$numberDecimal":"5"}`},
		{"DATE 'infinity'", "string", `"infinity"`},
		{"'1970-01-02'", "date", `{"$date":{"$numberLong":"86400000"}}`},
		{"1", "bool", `true`},
		{"'false'", "bool", `false`},
		{`'\x00ff'::text`, "binary", `{"$binary":{"base64":"AP8=","subType":"00"}}`},
		{"'00112233-4455-6677-8899-aabbccddeeff'::uuid", "binary", `{"$binary":{"base64":"ABEiM0RVZneImaq7zN3u/w==","subType":"00"}}`},
		{"'00112233-4455-6677-8899-aabbccddeeff'", "uuid", `{"$binary":{"base64":"ABEiM0RVZneImaq7zN3u/w==","subType":"04"}}`},
		{"'" + id + "'", "object_id", `{"$oid":"` + id + `"}`},
		{`'\x` + id + "'::bytea", "object_id", `{"$oid":"` + id + `"}`},
	} {
		settings := "operation: upsert"
		if c.as != "" {
			settings += ", types: {v: " + c.as + "}"
		}
		s.Run(project("SELECT 'k' _id, "+c.value+" v", settings)...)
		require.Equal(t, []string{`{"_id":"k","v":` + c.want + "}"}, s.extended(true), c.value)
	}
}

func TestAValueThatDoesNotFitStopsTheRunBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	for _, c := range []struct{ value, settings, message string }{
		{"3000000000", "types: {v: int32}", "v: 3000000000 does not fit an int32 (record _id=2)"},
		{"1.9", "types: {v: int64}", "1.9"},
		{"'maybe'", "types: {v: bool}", `v: "maybe" is not`},
		{"'xyz'", "types: {v: uuid}", `v: "xyz" is not`},
		{"'xyz'", "types: {v: object_id}", "is not an ObjectId"},
		{"0.12345678901234567890123456789012345", "", "34 digits"},
		{"DATE 'infinity'", "", "MongoDB has no date"},
		{"repeat('x', 17 << 20)", "", "at most 16 MB"},
		{"(repeat('[', 200) || repeat(']', 200))::json", "", "nests deeper"},
		{"1", "operation: delete, key: v", "the key v is null"},
		{"'merge'", "operation: {column: v}", "is no operation"},
	} {
		err := s.Fails(c.message, project("SELECT 1 _id, NULL v UNION ALL SELECT 2, "+c.value, c.settings)...)
		require.Equal(t, engine.BadData, engine.Classify(err), c.value)
		require.Empty(t, s.text())
	}
}

func TestAValueIsNeverAnOperator(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	const stored = `{"_id":1,"k":"a","l":["a"],"o":[{"k":"a"}]}`
	const value = `SELECT 1 id, '{"$ne": null}'::json j, '$k' t`
	s.hold(stored)
	for _, settings := range []string{
		"operation: delete, key: k, shape: {k: j}",
		"operation: delete, match: {k: j}",
		"operation: update, shape: {_id: id, l: [j], o: [{k: j}]}, arrays: {l: pull, o: pull}",
	} {
		s.Run(project(value, settings)...)
		require.Equal(t, []string{stored}, s.extended(false), settings)
	}
	s.Run(project(value, "operation: update, shape: {_id: id, k: j, t: t, l: [j]}, arrays: {l: push}")...)
	require.Equal(t, "{_id:1,k:{$ne:null},l:[a,{$ne:null}],o:[{k:a}],t:$k}", s.text())
}

func TestGeneratedObjectIds(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	ids := func() []string { return regexp.MustCompile(`\$oid:[0-9a-f]{24}`).FindAllString(s.text(), -1) }
	const rows, shape = "SELECT 'a' k, generate_series(1, 2) n", "key: k, shape: {k: k, lines: [{n: n}]}, generate: [_id, lines._id], operation: "
	s.Run(project(rows, shape+"upsert")...)
	first := ids()
	require.Len(t, first, 3)
	require.NotEqual(t, first[1], first[2])
	for _, operation := range []string{"upsert", "replace"} {
		s.Run(project(rows, shape+operation)...)
		require.Len(t, ids(), 3)
		require.Equal(t, first[0], ids()[0], "a document keeps its _id")
	}

	s.hold()
	s.Run(project("SELECT unnest(ARRAY[repeat('0', 24), NULL]) _id", "generate: _id")...)
	require.Len(t, ids(), 2)
	require.Equal(t, "$oid:000000000000000000000000", ids()[0])
}

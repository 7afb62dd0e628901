package bus

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestJoinKeepsRowsAndOriginsHoweverTheyShareMemory(t *testing.T) {
	schema := Schema{{Name: "a"}, {Name: "b"}}
	own := &Batch{Schema: schema, Vectors: []*Vector{VectorOf(IntValue(1), Null, StringValue("x")), Repeat(StringValue("same"), 3)}, Rows: 3}
	withOrigins := &Batch{Schema: schema, Vectors: []*Vector{VectorOf(Absent), VectorOf(IntValue(2))}, Origins: []Origin{{Job: 1, Record: 7}}, Rows: 1}
	shared := Decode(schema, withOrigins.EncodeRow(own.EncodeRow(own.EncodeRow(nil, 2), 0), 0))
	batches := []*Batch{own, withOrigins, shared, own.Take([]int{2, 0}), shared.Slice(1, 3), shared.Slice(0, 0)}
	for _, a := range batches {
		for _, b := range batches {
			joined := Join(a, b)
			require.Equal(t, slices.Concat(describe(a), describe(b)), describe(joined))
			require.Equal(t, a.Vectors[0].MayHaveAbsent() || b.Vectors[0].MayHaveAbsent(), joined.Vectors[0].MayHaveAbsent())
		}
	}
}

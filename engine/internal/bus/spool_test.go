package bus

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var shouted = NewWire(func(payload string) Value { return StringValue(strings.ToUpper(payload)) })

// limitMemory returns the folder that takes what does not fit.
func limitMemory(t *testing.T, limit int) string {
	before, dir := SpoolMemory, t.TempDir()
	t.Setenv("TMPDIR", dir)
	SpoolMemory = limit
	t.Cleanup(func() { SpoolMemory = before })
	return dir
}

func describe(b *Batch) (rows []string) {
	for row := range b.Rows {
		rows = append(rows, fmt.Sprintf("%#v %#v %v", b.At(row, 0), b.At(row, 1), b.Origin(row)))
	}
	return rows
}

func TestSpoolGivesBackRowsAndOrigins(t *testing.T) {
	values := []Value{Null, Absent, Invalid("why"), StringValue(""), IntValue(-1), TimeOfDay(1), StringValue(strings.Repeat("x", 300))}
	for _, limit := range []int{0, 2000, 1 << 20} {
		dir := limitMemory(t, limit)
		var spool Spool
		var want []string
		builder := NewBuilder(Schema{{Name: "a"}, {Name: "b"}})
		for i := range 100 {
			builder.Vectors[0].Append(values[i%len(values)])
			builder.Vectors[1].AppendWire(shouted, []byte("row "+strconv.Itoa(i)))
			builder.EndRow(Origin{Job: int32(i % 2), Record: int64(i%2) << 40, Element: strings.Repeat("\x00", i%2*4)})
			if i%10 == 9 {
				batch := builder.Batch().Slice(1, 9).Take([]int{7, 0, 1, 2, 3, 3})
				want = append(want, describe(batch)...)
				require.NoError(t, spool.Add(batch))
			}
		}
		require.Equal(t, limit < 1<<20, spool.disk.size > 0)
		for range 2 {
			var got []string
			require.NoError(t, spool.Each(func(b *Batch) error { got = append(got, describe(b)...); return nil }))
			require.Equal(t, want, got)
		}
		require.Contains(t, want[0], "ROW 8")
		spool.Close()
		left, err := os.ReadDir(dir)
		require.NoError(t, err)
		require.Empty(t, left)
	}
}

func TestSorterIsStableOnDiskToo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, limit := range []int{0, 500, 1 << 20} {
		limitMemory(t, limit)
		var sorter Sorter
		var want []Entry
		for i := range 300 {
			key := make([]byte, random.IntN(11)) // on both sides of the prefix's eight bytes
			for j := range key {
				key[j] = byte(random.IntN(8) / 7)
			}
			want = append(want, Entry{key, []byte(strconv.Itoa(i))})
			require.NoError(t, sorter.Add(key, want[i].Payload))
		}
		slices.SortStableFunc(want, func(a, b Entry) int { return bytes.Compare(a.Key, b.Key) })
		for range 2 {
			var got []Entry
			for entry, err := range sorter.All() {
				require.NoError(t, err)
				got = append(got, Entry{bytes.Clone(entry.Key), bytes.Clone(entry.Payload)})
			}
			require.Equal(t, want, got)
		}
		sorter.Close()
	}
}

func TestSpoolWithoutADiskSaysWhatToDo(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(limitMemory(t, 0), "missing"))
	var sorter Sorter
	require.ErrorContains(t, sorter.Add([]byte("k"), nil), "set TMPDIR")
}

func TestSpoolCountsMemoryThatColumnsShareOnce(t *testing.T) {
	wide := StringValue(strings.Repeat("x", 1000))
	schema := Schema{{Name: "a", Type: String}, {Name: "b", Type: String}, {Name: "c", Type: String}}
	row := &Batch{Schema: schema, Vectors: []*Vector{VectorOf(wide), VectorOf(wide), VectorOf(wide)}, Rows: 1}
	limitMemory(t, 7000)
	var spool Spool
	defer spool.Close()
	for range 3 {
		require.NoError(t, spool.Add(Decode(schema, row.EncodeRow(nil, 0))))
	}
	require.Len(t, spool.held, 2)
}

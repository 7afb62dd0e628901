package transform_test

import (
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/internal/testdb"
)

func generated(name, rows string) string {
	return query(name, `SELECT id, id * 7919 % `+rows+` AS k, id % 9 AS qty, (id % 10000 * 0.01)::numeric(9, 2) AS price, 'article ' || id AS name
		FROM (SELECT generate_series(1, `+rows+`::bigint) AS id) s`)
}

// measure runs a project that ends in t, and reports the most memory that the process held meanwhile.
func measure(b *testing.B, wantRows int64, operators ...string) {
	url := testdb.Postgres(b)
	done, peak := make(chan struct{}), make(chan uint64)
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		for most := uint64(0); ; {
			select {
			case <-done:
				peak <- most
				return
			case <-time.After(20 * time.Millisecond):
				metrics.Read(samples)
				most = max(most, samples[0].Value.Uint64()-samples[1].Value.Uint64())
			}
		}
	}()
	defer func() {
		close(done)
		b.ReportMetric(float64(<-peak>>20), "peak-MB")
	}()
	for b.Loop() {
		require.Equal(b, wantRows, run(b, url, "", append(operators, "out: {from: t, output_none: }")...).Operators["out"].In)
	}
}

func BenchmarkMillionRows(b *testing.B) {
	in := generated("in", "1000000")
	b.Run("read", func(b *testing.B) { measure(b, 1_000_000, in, "t: {from: in, select: id}") })
	b.Run("compute and filter", func(b *testing.B) {
		measure(b, 888_800, in, `c: {from: in, compute: {total: "round(qty * price * 1.23, 2)", label: upper(name)}}`, "t: {from: c, filter: total > 0 AND qty > 0}")
	})
}

func BenchmarkTenMillionRows(b *testing.B) {
	const rows = 10_000_000
	in := generated("in", "10000000")
	b.Run("sort", func(b *testing.B) { measure(b, rows, in, "t: {from: in, sort: k}") })
	b.Run("group", func(b *testing.B) { measure(b, rows, in, "t: {from: in, group: {by: k, count: n, sum: price}}") })
	b.Run("distinct", func(b *testing.B) { measure(b, rows, in, "t: {from: in, distinct: k}") })
	b.Run("join", func(b *testing.B) { measure(b, rows, in, "t: {from: [in, in], join: {on: k, prefix: r_}}") })
}

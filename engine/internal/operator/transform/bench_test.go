package transform_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/internal/projecttest"
)

func BenchmarkTenMillionRows(b *testing.B) {
	w, _ := projecttest.OnPostgres(b)
	rows := projecttest.Scaled(10_000_000)
	in := projecttest.Query(fmt.Sprintf(`SELECT id, id * 7919 %% %d AS k, id %% 9 AS qty, (id %% 10000 * 0.01)::numeric(9, 2) AS price, 'article ' || id AS name
		FROM (SELECT generate_series(1, %[1]d::bigint) AS id) s`, rows))
	for _, c := range []struct{ name, operator string }{
		{"sort", "from: in, sort: k"},
		{"group", "from: in, group: {by: k, count: n, sum: price}"},
		{"distinct", "from: in, distinct: k"},
		{"join", "from: [in, in], join: {on: k, prefix: r_}"},
	} {
		b.Run(c.name, func(b *testing.B) {
			defer projecttest.WatchMemory(b)()
			for b.Loop() {
				require.Equal(b, rows, w.Run(in, "t: {"+c.operator+"}", "out: {from: t, output_none: }").Operators["out"].In)
			}
		})
	}
}

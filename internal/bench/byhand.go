package main

import (
	"math/rand/v2"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

type order struct {
	id       int64
	customer string
}

type line struct {
	id int64
	// order is the place of its order in the batch.
	order int
	sku   string
	qty   int32
	price pgtype.Numeric
}

type orderBatch struct {
	orders []order
	lines  []line
}

// warehouse is the target of the hand-written main job.
type warehouse interface {
	begin()
	// known counts the source keys that a table's dictionary has.
	known(table string, sourceKeys []string) int
	drawKeys(table string, count int) []int64
	load(table string, columns []string, rows int, row func(i int) []any)
	commit()
}

// ordersByHand is the main job as one would write it for these tables alone. It reads ahead, works
// on sets, and fills the same tables as Millrace. It keeps no receipt, and does not guard its flags against edits.
func ordersByHand(shop *database, target warehouse) {
	batches := make(chan orderBatch, 1)
	var readErr error
	go func() {
		defer close(batches)
		readErr = readOrders(shop, batches)
	}()
	var delivered []int64
	target.begin()
	for b := range batches {
		sales := storeNew(target, "sales", []string{"customer"}, len(b.orders), func(i int) (int64, []any) { return b.orders[i].id, []any{b.orders[i].customer} })
		storeNew(target, "sale_lines", []string{"sale_id", "sku", "qty", "price"}, len(b.lines), func(i int) (int64, []any) {
			l := b.lines[i]
			return l.id, []any{sales[l.order], l.sku, l.qty, l.price}
		})
		for _, o := range b.orders {
			delivered = append(delivered, o.id)
		}
	}
	check(readErr)
	target.commit()
	must(shop.Exec(shop.ctx, "UPDATE orders SET synced = true WHERE id = ANY($1)", delivered))
}

func readOrders(shop *database, batches chan<- orderBatch) error {
	const ordersPerBatch = 5000
	var b orderBatch
	var o order
	var l line
	rows, _ := shop.Query(shop.ctx, pendingOrders)
	_, err := pgx.ForEachRow(rows, []any{&o.id, &o.customer, &l.id, &l.sku, &l.qty, &l.price}, func() error {
		if len(b.orders) == 0 || b.orders[len(b.orders)-1].id != o.id {
			if len(b.orders) == ordersPerBatch {
				batches <- b
				b = orderBatch{}
			}
			b.orders = append(b.orders, o)
		}
		l.order = len(b.orders) - 1
		b.lines = append(b.lines, l)
		return nil
	})
	batches <- b
	return err
}

func storeNew(target warehouse, table string, columns []string, count int, row func(i int) (int64, []any)) []int64 {
	sourceKeys, entries, values := make([]string, count), make([]int64, count), make([][]any, count)
	for i := range count {
		var sourceKey int64
		sourceKey, values[i] = row(i)
		sourceKeys[i], entries[i] = strconv.FormatInt(sourceKey, 10), rand.Int64()
	}
	expect("rows that the dictionary knows", 0, target.known(table, sourceKeys))
	keys := target.drawKeys(table, count)
	target.load(table, append(columns, "id", "__gravity_id__", "__gravity_process_id__"), count, func(i int) []any { return append(values[i], keys[i], entries[i], 1) })
	target.load("ve_"+table, []string{"source_id", "source_key", "entry_id", "run_id", "key_id", "format"}, count, func(i int) []any {
		return []any{"shop", sourceKeys[i], entries[i], 1, keys[i], 1}
	})
	return keys
}

type postgresWarehouse struct{ *database }

func (w postgresWarehouse) begin()  { w.exec("BEGIN") }
func (w postgresWarehouse) commit() { w.exec("COMMIT") }

func (w postgresWarehouse) known(table string, sourceKeys []string) (count int) {
	query := "SELECT count(key_id) FROM unnest($1::text[]) k, LATERAL (SELECT key_id FROM ve_" + table + " WHERE source_id = 'shop' AND source_key = k LIMIT 1) e"
	check(w.QueryRow(w.ctx, query, pgx.QueryExecModeCacheDescribe, sourceKeys).Scan(&count))
	return count
}

func (w postgresWarehouse) drawKeys(table string, count int) (keys []int64) {
	check(w.QueryRow(w.ctx, "SELECT array_agg(nextval('"+table+"_id_seq')) FROM generate_series(1, $1::int)", count).Scan(&keys))
	return keys
}

func (w postgresWarehouse) load(table string, columns []string, rows int, row func(int) []any) {
	must(w.CopyFrom(w.ctx, pgx.Identifier{table}, columns, pgx.CopyFromSlice(rows, func(i int) ([]any, error) { return row(i), nil })))
}

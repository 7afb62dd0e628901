package main

import (
	"fmt"
	"strings"
)

func (r *rig) compareGrowth(work string, large, small sample) {
	times, memory := float64(large.time)/float64(small.time), float64(large.memory)/float64(small.memory)
	r.line(work, large, "the plain size: "+small.String(), fmt.Sprintf("%.3g×, memory %.2f×", times, memory), "12×, memory 1.5×", times <= 12 && memory <= 1.5)
}

// tenfold measures the large sizes once, since they take minutes.
func tenfold(r *rig) {
	var load, orders, scattered [2]sample
	for i, size := range []struct{ factor, rounds int }{{1, r.Rounds}, {10, 1}} {
		shared := len(r.cleanUps)
		measure := func(turn func() sample) sample { return interleave(size.rounds, turn)[0] }
		items := r.itemsContest(r.size(loadRows) * size.factor)
		load[i] = measure(items.turn(r.workspace(items.source.url, items.target.url).project("load", copyItems).timing("load")))
		r.cleanUp(shared)

		c := r.ordersContest(r.size(mainOrders) * size.factor)
		orders[i] = measure(c.turn(c.timing("orders")))
		c.project("orders", strings.Replace(ordersProject, "ORDER BY o.id", fmt.Sprintf("ORDER BY l.id %% %d, o.id", linesPerOrder), 1))
		scattered[i] = measure(c.turn(c.timing("orders")))
		r.cleanUp(shared)
	}
	r.compareGrowth("W1 ten times over", load[1], load[0])
	r.compareGrowth("W3 ten times over", orders[1], orders[0])
	r.compareGrowth("W3 ten times over, each order's rows scattered", scattered[1], scattered[0])
}

func largeDictionary(r *rig) {
	const orders, runs = 100 / linesPerOrder, 9
	small, large := r.ordersContest(orders), r.ordersContest(orders)
	large.warehouse.exec(fmt.Sprintf("INSERT INTO ve_sale_lines SELECT 'shop', 100000000 + n, n, 1, -n, 1 FROM generate_series(1, %d) n", r.size(10_000_000)), "VACUUM (ANALYZE)", "CHECKPOINT")
	turn := func(c ordersContest) func() sample {
		c.reset()
		return func() sample {
			samples := make([]sample, runs)
			for i := range samples {
				c.exec("UPDATE orders SET synced = false; UPDATE order_lines SET id = id + 1000 WHERE order_id % 2 = 0")
				samples[i] = sample{time: c.timing("orders")().time}
				expect("the warehouse's total", c.text(shopTotal), c.warehouse.text(warehouseTotal))
			}
			return median(samples)
		}
	}
	medians := r.interleave(turn(large), turn(small))
	r.compare("100 rows against 10,000,000 dictionary entries", medians[0], "a small dictionary", medians[1], 1.5, 0)
}

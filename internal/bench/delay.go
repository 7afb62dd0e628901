package main

import (
	"fmt"
	"net"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// slowLink relays connections to a server with a delay and, unless it is 0, a limit to the rate of each. It counts their round trips.
type slowLink struct {
	url   string
	trips atomic.Int64
}

func (r *rig) slowLink(to string, roundTrip time.Duration, bytesPerSecond int) *slowLink {
	listener, location := must(net.Listen("tcp", "127.0.0.1:0")), must(url.Parse(to))
	r.later(func() { _ = listener.Close() })
	address := location.Host
	location.Host = listener.Addr().String()
	link := &slowLink{url: location.String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", address)
			if err != nil {
				_ = client.Close()
				continue
			}
			var asked atomic.Bool
			go relay(client, server, roundTrip/2, bytesPerSecond, func() { asked.Store(true) })
			go relay(server, client, roundTrip/2, bytesPerSecond, func() {
				if asked.Swap(false) {
					link.trips.Add(1)
				}
			})
		}
	}()
	return link
}

func relay(from, to net.Conn, delay time.Duration, bytesPerSecond int, heard func()) {
	type packet struct {
		due  time.Time
		data []byte
	}
	inFlight := make(chan packet, 64)
	go func() {
		defer func() { _ = to.Close() }()
		for p := range inFlight {
			sleepUntil(p.due)
			_, _ = to.Write(p.data) // the reader on that side sees the failure
		}
	}()
	defer close(inFlight)
	for buffer := make([]byte, 256<<10); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		heard()
		inFlight <- packet{time.Now().Add(delay), append([]byte(nil), buffer[:n]...)}
		if bytesPerSecond > 0 {
			sleepUntil(time.Now().Add(time.Duration(n) * time.Second / time.Duration(bytesPerSecond)))
		}
	}
}

// sleepUntil is exact, where time.Sleep can add a millisecond.
func sleepUntil(due time.Time) {
	for left := time.Until(due); left > 0; left = time.Until(due) {
		_, _ = unix.Select(0, nil, nil, nil, new(unix.NsecToTimeval(left.Nanoseconds()))) // a signal only ends it early
	}
}

func delayed(r *rig) {
	c := r.ordersContest(r.size(mainOrders))
	through := func(delay time.Duration) (*workspace, func() int64) {
		shop, warehouse := r.slowLink(c.url, delay, 0), r.slowLink(c.warehouse.url, delay, 0)
		return r.workspace(shop.url, warehouse.url).project("orders", ordersProject), func() int64 { return shop.trips.Swap(0) + warehouse.trips.Swap(0) }
	}
	const delay = 5 * time.Millisecond
	far, _ := through(delay)
	near, trips := through(0)
	medians := r.interleaveShort(c.turn(far.timing("orders")), c.turn(near.timing("orders")))
	r.compare("W3 with 5 ms to each database", medians[0], "no delay", medians[1], 1.3, 0)
	probe, pings := r.connect(r.slowLink(c.url, delay, 0).url), make([]sample, 21)
	for i := range pings {
		pings[i] = timed(func() { probe.exec("SELECT 1") })
	}
	r.line("`SELECT 1` with that delay", median(pings), "", "", "", true)

	c.exec("UPDATE orders SET synced = false WHERE id = 1")
	trips()
	near.run("orders")
	r.line("Round trips of `millrace run` for one order, connecting included", fmt.Sprint(trips()), "", "", "", true)
}

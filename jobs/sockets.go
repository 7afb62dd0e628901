package jobs

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// sockets are a worker's open connections to control. A firewall or proxy that
// drops one in silence has mostly dropped them all, and each would otherwise
// take a timeout of its own to find out.
type sockets struct {
	open sync.Map // of *socket
	// suspectedAt is half-way through the first of the latest unanswered heartbeats.
	suspectedAt time.Time
}

type socket struct {
	net.Conn
	of    *sockets
	heard atomic.Pointer[time.Time]
}

func (s *sockets) track(dial pgconn.DialFunc) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		tracked := &socket{Conn: conn, of: s}
		tracked.heard.Store(new(time.Now()))
		s.open.Store(tracked, true)
		return tracked, nil
	}
}

func (s *socket) Read(into []byte) (int, error) {
	n, err := s.Conn.Read(into)
	if n > 0 {
		s.heard.Store(new(time.Now()))
	}
	return n, err
}

func (s *socket) Close() error {
	s.of.open.Delete(s)
	return s.Conn.Close()
}

// unanswered notes a heartbeat that has timed out.
func (s *sockets) unanswered(sent time.Time) {
	if s.suspectedAt.IsZero() {
		s.suspectedAt = sent.Add(time.Since(sent) / 2)
	}
}

// answered notes a heartbeat that has arrived. After one that did not, it closes
// the connections that have been silent since; every step on them can be repeated.
func (s *sockets) answered() {
	if s.suspectedAt.IsZero() {
		return
	}
	for key := range s.open.Range {
		if silent := key.(*socket); silent.heard.Load().Before(s.suspectedAt) {
			_ = silent.Close()
		}
	}
	s.suspectedAt = time.Time{}
}

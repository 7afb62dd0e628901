package postgres

import (
	"context"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace/millrace/engine/internal/dialect/stall"
)

// A trace is the backend's process id, a time at which it was this session's, and
// its server's start. A balancer may lead the next connection to another server.
const (
	traceSQL   = `SELECT concat_ws(' ', pg_backend_pid(), extract(epoch FROM clock_timestamp()), extract(epoch FROM pg_postmaster_start_time()))`
	traced     = `FROM pg_stat_activity WHERE pid = $1::int AND (extract(epoch FROM backend_start) <= $2::numeric) IS NOT FALSE`
	sameServer = `extract(epoch FROM pg_postmaster_start_time())::text = $3`
)

// Trace implements dialect.Traceable. Behind a pooler there is none, as the backend goes on to serve others.
func (s *session) Trace() string {
	if !strings.HasPrefix(s.trace, itoa(int(s.conn.PID()))+" ") {
		return ""
	}
	return s.trace
}

// End implements dialect.Traceable.
func (s *session) End(ctx context.Context, trace string) error {
	_, err := s.texts(ctx, "SELECT pg_terminate_backend(pid) "+traced+" AND "+sameServer, strings.Fields(trace)...)
	return err
}

// watched is the stream above the driver's background reader, which may read while no answer is due.
type watched struct {
	watch *stall.Watch
	from  io.Reader
	to    io.Writer
}

func (w watched) Read(into []byte) (int, error)  { return w.watch.Read(w.from, into) }
func (w watched) Write(data []byte) (int, error) { return w.watch.Write(w.to, data) }

// connectWatched opens the session's connection.
func (s *session) connectWatched(ctx context.Context, config *pgconn.Config) (err error) {
	own := config.Copy()
	own.BuildFrontend = func(from io.Reader, to io.Writer) *pgproto3.Frontend {
		stream := watched{&s.watch, from, to}
		return config.BuildFrontend(stream, stream)
	}
	s.conn, err = pgconn.ConnectConfig(ctx, own)
	return err
}

func (s *session) startWatch(config *pgconn.Config) {
	socket := s.conn.Conn()
	s.watch.Start(func(ctx context.Context) bool {
		conn, err := pgconn.ConnectConfig(ctx, config)
		if err != nil {
			return false
		}
		other := &session{conn: conn, prepared: map[string]string{}}
		defer other.Close()
		idle, _ := other.text(ctx, "SELECT "+sameServer+" AND NOT EXISTS (SELECT "+traced+
			" AND coalesce(wait_event, '') NOT IN ('ClientRead', 'ClientWrite'))", strings.Fields(s.trace)...)
		return idle == "t"
	}, func() { _ = socket.Close() })
}

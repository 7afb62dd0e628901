package runtx

import (
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
)

// Reader is the run's snapshot of one connection. It has a session of its own,
// which serves one query at a time: when it is needed for anything else, the
// rest of the open query moves to the spool.
type Reader struct {
	Dialect dialect.Dialect
	pool    *Pool

	mutex   sync.Mutex
	session dialect.Session
	live    *stream
	broken  bool
}

// Reader returns the snapshot that all inputs on a connection share. In a
// rehearsal each has its own, so that no query is read to its end to make room for the next.
func (r *Run) Reader(ctx context.Context, connection string) (*Reader, error) {
	if i := slices.IndexFunc(r.readers, func(reader *Reader) bool { return reader.pool.Name == connection }); i >= 0 && r.Rehearsal == nil {
		return r.readers[i], nil
	}
	pool := r.Pool(connection)
	session, err := pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	reader := &Reader{Dialect: pool.Dialect, pool: pool, session: session}
	r.readers = append(r.readers, reader)
	return reader, session.Begin(ctx, dialect.TxOptions{Read: true})
}

// Query streams a result from the snapshot.
func (r *Reader) Query(ctx context.Context, statement dialect.Statement) (dialect.Rows, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if err := r.vacate(ctx); err != nil {
		return nil, err
	}
	rows, err := r.session.Query(ctx, statement)
	if err != nil {
		return nil, err
	}
	r.live = &stream{reader: r, rows: rows}
	return r.live, nil
}

// match looks rows up as the snapshot sees them.
func (r *Reader) match(ctx context.Context, match dialect.Match) (dialect.Matches, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if err := r.vacate(ctx); err != nil {
		return dialect.Matches{}, err
	}
	return r.session.Match(ctx, match)
}

func (r *Reader) vacate(ctx context.Context) error {
	for s := r.live; r.live != nil; {
		batch, err := s.read(ctx)
		if batch != nil {
			err = s.rest.Add(batch)
		}
		if err != nil {
			s.failure = err
			return err
		}
	}
	return nil
}

func (r *Reader) close(ctx context.Context, trusted bool) {
	if r.session == nil {
		return
	}
	if r.live != nil {
		r.live.Close()
	}
	if trusted && !r.broken && r.session.Rollback(ctx) == nil {
		r.pool.Release(r.session)
	} else {
		r.pool.discard(r.session)
	}
	r.session = nil
}

type stream struct {
	reader  *Reader
	rows    dialect.Rows
	rest    bus.Spool
	next    func() (*bus.Batch, error, bool)
	stop    func()
	failure error // a result cut short must never look complete
}

func (s *stream) Schema() bus.Schema { return s.rows.Schema() }

func (s *stream) read(ctx context.Context) (*bus.Batch, error) {
	batch, err := s.rows.Next(ctx)
	if batch == nil || err != nil {
		s.rows.Close()
		s.reader.live, s.reader.broken = nil, s.reader.broken || err != nil
		return nil, err
	}
	return batch, nil
}

func (s *stream) Next(ctx context.Context) (*bus.Batch, error) {
	s.reader.mutex.Lock()
	defer s.reader.mutex.Unlock()
	switch {
	case s.failure != nil:
		return nil, s.failure
	case s.reader.live == s:
		return s.read(ctx)
	case s.next == nil:
		s.next, s.stop = iter.Pull2(s.rest.All())
	}
	batch, err, _ := s.next()
	return batch, err
}

func (s *stream) Close() {
	if s.reader.live == s {
		s.rows.Close()
		s.reader.live, s.reader.broken = nil, true
	}
	if s.stop != nil {
		s.stop()
	}
	s.rest.Close()
}

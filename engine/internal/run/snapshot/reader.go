// Package snapshot reads the queries of a run on one connection as of one moment, and notices when DDL has falsified that.
package snapshot

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/conn"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// Reader runs queries in one snapshot of a connection, which it takes when the first one starts.
// Its session serves one query at a time: when it is needed for the next, the rest of the open one moves to the spool.
//
// DDL can make a snapshot show a table as empty. The reader checks for that before a query's first
// row and after its last. Until it has handed out a row, it answers by running all queries again in a
// new snapshot; later, it fails with TryAgain.
type Reader struct {
	Dialect dialect.Dialect
	pool    *conn.Pool
	// joins, unless empty, names the snapshot of another reader, which this one uses in place of its own.
	joins string

	mutex    sync.Mutex
	expected []dialect.Statement
	horizons map[string]Horizon
	snapshot *snapshot
	streams  []*stream
	// live is the stream that occupies the session.
	live *stream
	// handedOut is set once the snapshot cannot be exchanged any more.
	handedOut bool
	// unchecked is set while rows have been read since the last check.
	unchecked bool
}

// Read lends a reader whose snapshot is its own, and ends with work.
func Read(ctx context.Context, pool *conn.Pool, work func(*Reader) error) error {
	reader, trusted := &Reader{Dialect: pool.Dialect, pool: pool}, false
	defer func() { reader.close(ctx, trusted) }()
	err := work(reader)
	trusted = err == nil
	return err
}

// Columns starts a query, only to learn its columns. With first, it also waits for the first rows.
func Columns(ctx context.Context, pool *conn.Pool, statement dialect.Statement, first bool) (columns bus.Schema, err error) {
	err = Read(ctx, pool, func(reader *Reader) error {
		session, err := reader.idleSession(ctx)
		if err != nil {
			return err
		}
		rows, err := session.Query(ctx, statement)
		if err != nil {
			return err
		}
		defer rows.Close()
		columns, reader.snapshot.broken = rows.Schema(), true
		if first {
			_, err = rows.Next(ctx)
		}
		return err
	})
	return columns, err
}

// Expect announces a query before the snapshot is taken, so that its tables can be locked against DDL first.
func (r *Reader) Expect(statement dialect.Statement) { r.expected = append(r.expected, statement) }

// Query streams a result from the snapshot.
func (r *Reader) Query(ctx context.Context, statement dialect.Statement) (dialect.Rows, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	s := &stream{reader: r, statement: statement}
	r.streams = append(r.streams, s)
	err := r.start(ctx, s)
	for snapshots := 1; snapshots < conn.MostSnapshots && r.mayStartAgain(err); snapshots++ {
		err = r.startAgain(ctx)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// QueryUnconfirmed is Query for one of many results, which are checked together: whoever takes its rows
// must confirm them before anything outlasts the run. It never starts again by itself.
func (r *Reader) QueryUnconfirmed(ctx context.Context, statement dialect.Statement) (dialect.Rows, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.handedOut = true
	s := &stream{reader: r, statement: statement, unconfirmed: true}
	return s, r.start(ctx, s)
}

// Within lends the snapshot's session for statements that end before work does.
func (r *Reader) Within(ctx context.Context, work func(dialect.Statements) error) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	session, err := r.idleSession(ctx)
	if err != nil {
		return err
	}
	r.handedOut, r.unchecked = true, true
	err = work(session)
	r.snapshot.broken = r.snapshot.broken || err != nil
	return err
}

// HasSnapshot reports that some statement has taken the snapshot.
func (r *Reader) HasSnapshot() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.snapshot != nil
}

// DropSnapshot lets the next statement take a newer one. Only its one user may call it, who forgets what it has shown.
func (r *Reader) DropSnapshot(ctx context.Context) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.endSnapshot(ctx, true)
}

// mayStartAgain also accepts the errors by which MySQL and SQL Server report a table that is newer than the snapshot.
func (r *Reader) mayStartAgain(err error) bool {
	return !r.handedOut && fault.Is(err, fault.TryAgain) && !errors.Is(err, dialect.ErrLocked) && !errors.Is(err, errOtherColumns)
}

var errOtherColumns = fault.New(fault.TryAgain, "the columns of a query were altered while the run was starting")

func (r *Reader) startAgain(ctx context.Context) error {
	r.endSnapshot(ctx, true)
	for i, s := range r.streams {
		promised := s.schema
		s.forget()
		if err := r.start(ctx, s); err != nil {
			return err
		}
		if i < len(r.streams)-1 && !slices.Equal(promised, s.schema) {
			return errOtherColumns
		}
	}
	return nil
}

// start runs a stream's query, and makes sure that its first rows are true.
func (r *Reader) start(ctx context.Context, s *stream) error {
	session, err := r.idleSession(ctx)
	if err != nil {
		return err
	}
	if s.rows, err = session.Query(ctx, s.statement); err != nil {
		return err
	}
	r.live, s.schema = s, s.rows.Schema()
	if r.snapshot.shared == nil || s.unconfirmed {
		return nil
	}
	// A short batch is usually the last. Reading on to the end then spares a small run the second session.
	for range 2 {
		batch, err := r.read(ctx)
		if batch == nil {
			return err
		}
		s.first = append(s.first, batch)
		if batch.Rows >= bus.SheetRows {
			break
		}
	}
	return r.check(ctx)
}

// read takes a batch from the live stream. The end of a result counts only if the snapshot is still true.
func (r *Reader) read(ctx context.Context) (*bus.Batch, error) {
	s := r.live
	batch, err := s.rows.Next(ctx)
	r.unchecked = true
	if batch != nil && err == nil {
		return batch, nil
	}
	s.rows.Close()
	r.live = nil
	if err != nil {
		r.snapshot.broken, r.snapshot.failure = true, err
	} else if !s.unconfirmed {
		err = r.check(ctx)
	}
	s.failure = err
	return nil, err
}

// check fails if DDL has falsified any of the rows that were read so far.
func (r *Reader) check(ctx context.Context) error {
	if !r.unchecked || r.snapshot.shared == nil {
		return nil
	}
	if r.snapshot.failure != nil {
		return r.snapshot.failure
	}
	session := r.snapshot.first.Session
	if r.live != nil {
		session = r.snapshot.join(ctx)
	}
	if session == nil {
		return r.spoolLive(ctx) // which checks at the end
	}
	err := r.snapshot.shared.Check(ctx, session)
	r.unchecked = err != nil
	return err
}

// confirm is check for a commit in the middle of a result: a function may first touch a table at any row.
func (r *Reader) confirm(ctx context.Context) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.check(ctx)
}

// confirmAhead starts a check, whose success spares the next. Every later call waits for it.
func (r *Reader) confirmAhead(ctx context.Context) {
	r.mutex.Lock()
	if !r.unchecked || r.live != nil {
		r.mutex.Unlock()
		return
	}
	go func() {
		defer r.mutex.Unlock()
		if err := fault.Catch(func() error { return r.check(ctx) }); err != nil {
			r.snapshot.broken, r.snapshot.failure = true, err
		}
	}()
}

// Match looks rows up as the snapshot sees them.
func (r *Reader) Match(ctx context.Context, match dialect.Match) (dialect.Matches, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.handedOut = true
	if r.live != nil && r.snapshot.join(ctx) != nil {
		found, err := r.snapshot.second.Session.Match(ctx, match)
		if !errors.Is(err, dialect.ErrLocked) {
			return found, err
		}
		r.snapshot.dropSecond()
	}
	session, err := r.idleSession(ctx)
	if err != nil {
		return dialect.Matches{}, err
	}
	return session.Match(ctx, match)
}

// idleSession returns the snapshot's own session, ready for a statement.
func (r *Reader) idleSession(ctx context.Context) (_ dialect.Session, err error) {
	if r.snapshot == nil {
		r.snapshot, err = beginSnapshot(ctx, r.pool, r.expected, r.joins)
	} else {
		err = cmp.Or(r.snapshot.failure, r.spoolLive(ctx))
	}
	if err != nil {
		return nil, err
	}
	return r.snapshot.first.Session, nil
}

func (r *Reader) spoolLive(ctx context.Context) error {
	for s := r.live; r.live != nil; {
		batch, err := r.read(ctx)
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

func (r *Reader) abandonLive() {
	if r.live != nil {
		r.live.rows.Close()
		r.live, r.snapshot.broken = nil, true
	}
}

func (r *Reader) endSnapshot(ctx context.Context, trusted bool) {
	if r.snapshot == nil {
		return
	}
	r.abandonLive()
	r.snapshot.end(ctx, trusted)
	r.snapshot, r.unchecked = nil, false
}

func (r *Reader) close(ctx context.Context, trusted bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.endSnapshot(ctx, trusted)
	for _, s := range r.streams {
		s.forget()
	}
}

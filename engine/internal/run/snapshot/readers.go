package snapshot

import (
	"cmp"
	"context"
	"slices"

	"github.com/millrace/millrace/engine/internal/conn"
)

// Readers are those of one run, one for each connection.
type Readers struct {
	Pools conn.Pools
	// Borrowed, if set, is the snapshot in which its connection is read.
	Borrowed *Loan
	opened   []*Reader
}

// On returns the reader that all inputs on a connection share.
func (s *Readers) On(connection string) *Reader {
	if i := slices.IndexFunc(s.opened, func(reader *Reader) bool { return reader.pool.Name == connection }); i >= 0 {
		return s.opened[i]
	}
	pool := s.Pools.Named(connection)
	reader := &Reader{Dialect: pool.Dialect, pool: pool}
	if loan := s.Borrowed; loan != nil && loan.Connection == connection {
		reader.joins = loan.Exported
		reader = cmp.Or(loan.Reader, reader)
	}
	s.opened = append(s.opened, reader)
	return reader
}

// Loan is the snapshot of one run, for another: the very Reader or, if that is nil, a new session in the Exported snapshot.
type Loan struct {
	Connection string
	Reader     *Reader
	Exported   string
}

// Exported names the reader's snapshot for a Loan. It is empty before the first query, and where the database cannot share one.
func (r *Reader) Exported() string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.snapshot == nil || r.snapshot.shared == nil {
		return ""
	}
	return r.snapshot.shared.Exported()
}

// Confirm fails if DDL has falsified any row that was read so far.
func (s *Readers) Confirm(ctx context.Context) error {
	for _, reader := range s.opened {
		if err := reader.confirm(ctx); err != nil {
			return err
		}
	}
	return nil
}

// ConfirmAhead begins what Confirm does, and returns at once. Confirm is still due, and reports what it has found.
func (s *Readers) ConfirmAhead(ctx context.Context) {
	for _, reader := range s.opened {
		if s.owns(reader) {
			reader.confirmAhead(ctx)
		}
	}
}

// Close ends the snapshots. Only trusted sessions go back to their pools.
func (s *Readers) Close(ctx context.Context, trusted bool) {
	for _, reader := range s.opened {
		if s.owns(reader) {
			reader.close(ctx, trusted)
		}
	}
}

func (s *Readers) owns(reader *Reader) bool { return s.Borrowed == nil || reader != s.Borrowed.Reader }

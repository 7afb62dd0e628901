package mysql

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/millrace/millrace/engine/internal/fault"
)

// lockName fits any name into the server's 64 characters. Its locks are server-wide, so the database is part of it.
func (s *session) lockName(name string) string {
	return fmt.Sprintf("'millrace:%.24x'", sha256.Sum256([]byte(s.database+"\x00"+name)))
}

// Lock implements dialect.Session. It waits in turns, to stay under any max_statement_time.
func (s *session) Lock(ctx context.Context, name string) error {
	for {
		rows, err := s.all(ctx, "SELECT GET_LOCK("+s.lockName(name)+", 5)")
		switch {
		case err != nil:
			return err
		case rows[0][0].IsNull():
			return fault.New(fault.TryAgain, "the server interrupted the wait for lock %q", name)
		case number(rows[0][0]) == 1:
			return nil
		}
	}
}

// Unlock implements dialect.Session.
func (s *session) Unlock(ctx context.Context, name string) error {
	return s.Run(ctx, "DO RELEASE_LOCK("+s.lockName(name)+")")
}

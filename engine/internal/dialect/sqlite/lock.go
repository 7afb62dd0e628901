package sqlite

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/millrace/millrace/engine/internal/fault"
)

const pollInterval = 20 * time.Millisecond

// Lock implements dialect.Session, with a file beside the database that the
// operating system locks, and so frees when its process dies.
func (s *session) Lock(ctx context.Context, name string) error {
	path := fmt.Sprintf("%s-millrace-%.12x.lock", s.path, sha256.Sum256([]byte(name)))
	for s.locks[name] == nil {
		lock := flock.New(path, flock.SetPermissions(0o644))
		if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
			return cmp.Or(ctx.Err(), fault.New(fault.Setup, "take a lock beside the SQLite file: %w", err))
		}
		// The last holder removes the file, and a lock on a removed file excludes nobody.
		held, err := lock.Stat()
		if err != nil {
			return errors.Join(err, lock.Unlock())
		}
		if current, err := os.Stat(path); err == nil && os.SameFile(held, current) {
			s.locks[name] = lock
		} else if err := lock.Unlock(); err != nil {
			return err
		}
	}
	return nil
}

// Unlock implements dialect.Session.
func (s *session) Unlock(_ context.Context, name string) error {
	lock := s.locks[name]
	if lock == nil {
		return nil
	}
	delete(s.locks, name)
	_ = os.Remove(lock.Path()) // a file that stays is used again
	return lock.Unlock()
}

// Evict implements dialect.Session. There is no server that could end another process's session.
func (s *session) Evict(context.Context, string) error { return nil }

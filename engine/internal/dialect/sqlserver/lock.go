package sqlserver

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// Both procedures report failure by their return code.
const (
	lockSQL = `DECLARE @code int, @name nvarchar(255) = CONCAT(@p1, ':', DB_ID());
EXEC @code = sp_getapplock @Resource = @name, @LockMode = 'Exclusive', @LockOwner = 'Session', @LockTimeout = -1;
SELECT @code`
	unlockSQL = `DECLARE @code int, @name nvarchar(255) = CONCAT(@p1, ':', DB_ID());
EXEC @code = sp_releaseapplock @Resource = @name, @LockOwner = 'Session';
SELECT @code`

	lockDeadlocked = -3
)

// resource fits any name into the 255 characters at which the server would cut it.
func resource(name string) string { return fmt.Sprintf("millrace:%x", sha256.Sum256([]byte(name))) }

func (s *session) Lock(ctx context.Context, name string) error {
	switch code, err := s.askOne(ctx, lockSQL, resource(name)); {
	case err != nil:
		return err
	case code.Int() == lockDeadlocked:
		return fault.New(fault.TryAgain, "lock %q: %w", name, dialect.ErrLocked)
	case code.Int() < 0:
		return fmt.Errorf("lock %q: sp_getapplock returned %s", name, code)
	}
	return nil
}

func (s *session) Unlock(ctx context.Context, name string) error {
	code, err := s.askOne(ctx, unlockSQL, resource(name))
	if err == nil && code.Int() < 0 {
		return fmt.Errorf("unlock %q: sp_releaseapplock returned %s", name, code)
	}
	return err
}

// Evict finds nothing for a login that may not see other sessions.
func (s *session) Evict(ctx context.Context, tag string) error {
	if tag == "" {
		return nil
	}
	others, err := s.ask(ctx, "SELECT session_id, program_name FROM sys.dm_exec_sessions WHERE session_id <> @@SPID")
	if err != nil {
		return err
	}
	for _, other := range others {
		if !strings.HasSuffix(other[1].Str(), tagSuffix(tag)) {
			continue
		}
		err := s.Run(ctx, "KILL "+other[0].Text())
		if refusal, ok := errors.AsType[serverError](err); err != nil && (!ok || !refusal.has(noSuchSession)) {
			return err
		}
	}
	return nil
}

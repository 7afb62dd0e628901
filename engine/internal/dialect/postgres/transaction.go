package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

const (
	savepoint   = "SAVEPOINT millrace"
	firstReplan = 256
)

// Begin implements dialect.Session.
func (s *session) Begin(_ context.Context, options dialect.TxOptions) error {
	level := "READ COMMITTED"
	switch {
	case options.Read:
		level = "REPEATABLE READ READ ONLY"
	case options.Isolation == dialect.RepeatableRead || options.Isolation == dialect.Snapshot:
		level = "REPEATABLE READ"
	case options.Isolation == dialect.Serializable:
		level = "SERIALIZABLE"
	}
	s.inTx, s.inserted, s.replanAt = true, 0, firstReplan
	s.deferredChecks, s.nothingDeferrable = 0, false
	s.writesInSnapshot = !options.Read && level != "READ COMMITTED"
	s.pending = append(s.pending, "BEGIN ISOLATION LEVEL "+level)
	return nil
}

// grown drops cached plans as the transaction fills its tables. A plan made for
// an empty table scans it, the server's own foreign-key checks included, and
// no ANALYZE can correct that before the commit.
func (s *session) grown(rows int) {
	if s.inserted += rows; s.inserted >= s.replanAt {
		s.pending, s.replanAt = append(s.pending, "DISCARD PLANS"), 4*s.inserted
	}
}

// Try implements dialect.Session.
func (s *session) Try(ctx context.Context, work func() error) error {
	if s.stream != nil {
		s.stream.endCopy() // or its next rows would be outside the savepoint
	}
	s.pending = append(s.pending, savepoint)
	err := work()
	s.draws = nil
	if err != nil {
		if refusal := s.Flush(); refusal != nil {
			return refusal
		}
	}
	switch {
	case len(s.pending) > 0 && s.pending[len(s.pending)-1] == savepoint: // the server saw nothing of it
		s.pending = s.pending[:len(s.pending)-1]
	case err == nil:
		s.pending = append(s.pending, "RELEASE "+savepoint)
	case !s.conn.IsClosed() && ctx.Err() == nil:
		if s.conn.TxStatus() == 'E' {
			s.pending = nil
		}
		if undoing := s.send(ctx, &call{sql: "ROLLBACK TO " + savepoint}, &call{sql: "RELEASE " + savepoint}); undoing != nil {
			return fmt.Errorf("%w, after: %s", undoing, err.Error()) // which must not pass for the data's fault
		}
	case fault.Is(err, fault.BadData):
		return fault.Wrap(fault.Unavailable, err)
	}
	return err
}

// Flagging implements dialect.Session. The wait is shorter than the default
// deadlock_timeout, so that Millrace gives way before the application can be chosen as a victim.
func (s *session) Flagging(context.Context) error {
	s.pending = append(s.pending, "SET LOCAL millrace.writing = 'on'", "SET LOCAL lock_timeout = '400ms'")
	return nil
}

// Defer implements dialect.Deferrer.
func (s *session) Defer(context.Context) error {
	s.pending = append(s.pending, "SET CONSTRAINTS ALL DEFERRED")
	return nil
}

// CheckDeferred implements dialect.Deferrer. In a database without deferrable constraints, a transaction soon stops asking.
func (s *session) CheckDeferred(ctx context.Context) error {
	if s.nothingDeferrable {
		return nil
	}
	var deferrable [][]string
	calls := []*call{{sql: "SET CONSTRAINTS ALL IMMEDIATE"}, {sql: "SET CONSTRAINTS ALL DEFERRED"}}
	if s.deferredChecks++; s.deferredChecks == 2 { // a transaction with one check is spared the question
		calls = append(calls, textCall(&deferrable, "SELECT EXISTS (SELECT FROM pg_trigger WHERE tgdeferrable)"))
	}
	err := s.send(ctx, calls...)
	s.nothingDeferrable = len(deferrable) > 0 && deferrable[0][0] == "f"
	return err
}

// Commit implements dialect.Session.
func (s *session) Commit(ctx context.Context) error { return s.commitAfter(ctx) }

// Finish implements dialect.Finisher.
func (s *session) Finish(ctx context.Context, sets []dialect.WriteSet) (refused bool, _ error) {
	w, err := s.beginWrites(ctx, sets)
	if err == nil && s.writesInSnapshot { // the commit's check must see their locks
		err, w.unsent = s.send(ctx, w.unsent...), nil
	}
	if err != nil {
		return true, err
	}
	err = s.commitAfter(ctx, w.unsent...)
	return !allSucceeded(w.unsent) && !fault.Is(err, fault.OutcomeUnknown), err
}

func allSucceeded(calls []*call) bool { return len(calls) == 0 || calls[len(calls)-1].succeeded }

// commitAfter sends calls and the commit, which the server skips if one of them fails.
func (s *session) commitAfter(ctx context.Context, calls ...*call) error {
	s.inTx = false
	if err := s.Flush(); err != nil {
		return err
	}
	if s.conn.TxStatus() == 'E' {
		return errors.New("the transaction failed earlier and cannot commit")
	}
	if len(calls) == 0 && s.conn.TxStatus() == 'I' && !s.conn.IsClosed() { // BEGIN is still pending
		s.pending = nil
		return nil
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if s.writesInSnapshot {
		if _, err := s.checkLocked(ctx, "", nil); err != nil {
			_ = s.Rollback(ctx) // err is the cause, and a lost connection fails the next call
			return err
		}
	}
	err := s.send(ctx, append(calls, &call{sql: "COMMIT"})...)
	if _, refused := errors.AsType[*pgconn.PgError](err); err != nil && (!refused || fault.Is(err, fault.Unavailable) && allSucceeded(calls)) {
		return fault.New(fault.OutcomeUnknown, "the answer to COMMIT was lost: %w", err)
	}
	return err
}

// Rollback implements dialect.Session.
func (s *session) Rollback(ctx context.Context) error {
	_ = s.Flush() // its rows are undone anyway
	s.inTx, s.pending, s.export, s.streamFailure = false, nil, nil, nil
	if s.conn.TxStatus() == 'I' && !s.conn.IsClosed() {
		return nil
	}
	return s.send(ctx, &call{sql: "ROLLBACK"})
}

// Alter implements dialect.Session.
func (s *session) Alter(ctx context.Context, ddl []string) error {
	ddl = slices.Concat([]string{"SET LOCAL lock_timeout = '5s'"}, ddl, []string{"SET LOCAL lock_timeout TO DEFAULT"})
	own := !s.inTx
	if own {
		ddl = slices.Concat([]string{"BEGIN"}, ddl, []string{"COMMIT"})
	}
	s.pending = append(s.pending, ddl...)
	err := s.send(ctx)
	if err != nil && own {
		_ = s.Rollback(ctx) // if this fails too, the connection is gone, which the next call reports
	}
	return err
}

// TransactionID implements dialect.Versioned.
func (s *session) TransactionID(ctx context.Context) (string, error) {
	return s.text(ctx, "SELECT pg_current_xact_id()")
}

// Committed implements dialect.Versioned. An id that the server has forgotten,
// or never reached because it crashed, counts as not committed.
func (s *session) Committed(ctx context.Context, id string) (bool, error) {
	status, err := s.text(ctx, "SELECT pg_xact_status($1::text::xid8)", id)
	switch {
	case fault.Is(err, fault.BadData):
		return false, nil
	case status == "in progress":
		return false, fault.New(fault.TryAgain, "transaction %s is still open: %w", id, dialect.ErrLocked)
	}
	return status == "committed", err
}

// Wrote implements dialect.Versioned. A transaction sees no unfinished work but its own and its subtransactions'.
func (s *session) Wrote(ctx context.Context, rowVersion string) (bool, error) {
	status, err := s.text(ctx, "SELECT pg_xact_status((pg_current_xact_id()::text::bigint - age($1::text::xid))::text::xid8)", rowVersion)
	return status == "in progress", err
}

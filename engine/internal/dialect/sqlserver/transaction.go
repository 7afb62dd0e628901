package sqlserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// Lock timeouts in milliseconds.
const (
	waitForEver  = -1
	flaggingWait = 1000
	alterWait    = 5000
)

// probeTimeout bounds the clean-up after an error, whose own context may be over.
const probeTimeout = 30 * time.Second

func setLockTimeout(milliseconds int) string { return fmt.Sprintf("SET LOCK_TIMEOUT %d", milliseconds) }

func setIsolation(level dialect.Isolation) string {
	return "SET TRANSACTION ISOLATION LEVEL " + strings.ToUpper(strings.ReplaceAll(string(level), "_", " "))
}

func (s *session) Begin(ctx context.Context, options dialect.TxOptions) error {
	switch {
	case s.InTransaction():
		return errors.New("a transaction is already open")
	case options.Read && s.snapshot:
		options.Isolation = dialect.Snapshot
	}
	s.isolation = cmp.Or(options.Isolation, dialect.ReadCommitted)
	return s.Start(ctx, setIsolation(s.isolation)+"; BEGIN TRANSACTION")
}

// endsTransaction asks the server, since the same error may or may not roll
// back: any does inside a trigger. What was sent after that would commit by itself.
func (s *session) endsTransaction(cause error) bool {
	if fault.Is(cause, fault.Unavailable) {
		return true
	}
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	_, err := s.link.ExecContext(ctx, "IF XACT_STATE() <> 1 RAISERROR('no transaction', 16, 1)", nil)
	return err != nil
}

func (s *session) Flagging(ctx context.Context) error {
	s.flagging = true
	return s.Run(ctx, setLockTimeout(flaggingWait))
}

// Commit first counts the open transactions, because COMMIT only closes the innermost:
// after a BEGIN TRANSACTION in the user's SQL it would succeed and store nothing.
func (s *session) Commit(ctx context.Context) error {
	if s.InTransaction() {
		depth, err := s.askOne(ctx, "SELECT @@TRANCOUNT")
		if err == nil && depth.Int() != 1 {
			err = fault.New(fault.Setup, "the project's SQL has a BEGIN TRANSACTION, COMMIT or ROLLBACK without its partner; remove it")
		}
		if err != nil {
			_ = s.Rollback(ctx) // err is the cause, and a failed rollback closes the connection
			return err
		}
	}
	defer s.restore(ctx)
	return s.Conn.Commit(ctx)
}

func (s *session) Rollback(ctx context.Context) error {
	defer s.restore(ctx)
	return s.Conn.Rollback(ctx)
}

// restore puts back what the transaction set. Its failure must not look like
// that of a commit, so it closes the session and leaves the next call to report.
func (s *session) restore(ctx context.Context) {
	if !s.flagging && cmp.Or(s.isolation, dialect.ReadCommitted) == dialect.ReadCommitted {
		return
	}
	s.flagging, s.isolation = false, ""
	if s.Run(ctx, setLockTimeout(waitForEver)+"; "+setIsolation(dialect.ReadCommitted)) != nil {
		s.Close()
	}
}

// Alter applies all of ddl or none.
func (s *session) Alter(ctx context.Context, ddl []string) error {
	if s.InTransaction() {
		return s.alter(ctx, ddl)
	}
	if err := s.Begin(ctx, dialect.TxOptions{}); err != nil {
		return err
	}
	if err := s.alter(ctx, ddl); err != nil {
		_ = s.Rollback(ctx) // err is the cause, and a failed rollback closes the connection
		return err
	}
	return s.Commit(ctx)
}

func (s *session) alter(ctx context.Context, ddl []string) error {
	wait := waitForEver
	if s.flagging {
		wait = flaggingWait
	}
	return s.withSetting(ctx, setLockTimeout(alterWait), setLockTimeout(wait), func() error { return s.Run(ctx, ddl...) })
}

// withSetting runs work between two SET statements. A rollback does not undo a
// setting, so the second is sent even when the transaction has been lost.
func (s *session) withSetting(ctx context.Context, on, off string, work func() error) error {
	if err := s.Run(ctx, on); err != nil {
		return err
	}
	if err := work(); err != nil {
		if _, resetErr := s.link.ExecContext(ctx, off, nil); resetErr != nil {
			s.Close()
		}
		return err
	}
	return s.Run(ctx, off)
}

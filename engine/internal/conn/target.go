package conn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// MostSnapshots bounds how often a read starts again because DDL has overtaken it.
const MostSnapshots = 5

// Target is the run's writing session on one connection. All outputs on that
// connection share it, and so share its transaction.
type Target struct {
	Session dialect.Session
	Dialect dialect.Dialect
	DryRun  bool

	pool      *Pool
	lease     *Lease
	isolation dialect.Isolation
	open      bool
	writes    int
	locks     []string
	tables    map[dialect.Name]*dialect.Table
}

// Begin makes sure that the transaction is open. Call it before every write.
func (t *Target) Begin(ctx context.Context) error {
	t.writes++
	if t.open {
		return nil
	}
	t.open = true
	return t.Session.Begin(ctx, dialect.TxOptions{Isolation: t.isolation})
}

// InTransaction reports that Begin was called, and no commit or rollback since.
func (t *Target) InTransaction() bool { return t.open }

// Writes counts the calls of Begin. While it stays the same, the run has written nothing here.
func (t *Target) Writes() int { return t.writes }

// Connection is the name of the target's connection.
func (t *Target) Connection() string { return t.pool.Name }

// Commit ends the open transaction, if there is one. Outputs do not call it: package run decides what commits when.
func (t *Target) Commit(ctx context.Context) error {
	if !t.open {
		return nil
	}
	return t.committed(t.Session.Commit(ctx))
}

// committed takes the answer to a commit.
func (t *Target) committed(err error) error {
	if t.open = false; err != nil {
		return fmt.Errorf("commit on %s: %w", t.pool.Name, err)
	}
	return nil
}

// Rollback undoes the open transaction.
func (t *Target) Rollback(ctx context.Context) error {
	t.open = false
	return t.Session.Rollback(ctx)
}

// CommitSets writes and commits a transaction of its own.
func (t *Target) CommitSets(ctx context.Context, sets ...dialect.WriteSet) error {
	_, err := t.Finish(ctx, sets, func() {})
	return err
}

// Finish writes a transaction's last sets, if it has any, and commits. It calls committing just before the round trip that has the commit.
// refused says that the error is that of the sets, and not the commit's.
func (t *Target) Finish(ctx context.Context, sets []dialect.WriteSet, committing func()) (refused bool, err error) {
	if len(sets) > 0 {
		if err := t.Begin(ctx); err != nil {
			return true, err
		}
		if finisher, able := t.Session.(dialect.Finisher); able {
			committing()
			if refused, err = finisher.Finish(ctx, sets); refused {
				return true, err
			}
			return false, t.committed(err)
		}
		if _, err := t.Session.Apply(ctx, sets); err != nil {
			return true, err
		}
	}
	committing()
	return false, t.Commit(ctx)
}

// Read runs work, which reads through the session, and runs it again if DDL has
// falsified what it read. Inside the run's transaction, that is the commit's task.
func (t *Target) Read(ctx context.Context, work func() error) (err error) {
	_, lies := t.Session.(dialect.SnapshotSharer)
	if t.DryRun && !t.open {
		// Where a real run reads in a transaction that may write, so does a dry one.
		return t.undone(ctx, dialect.TxOptions{Isolation: dialect.RepeatableRead, Read: !lies}, work)
	}
	if !lies || t.open {
		return work()
	}
	for range MostSnapshots {
		if err := t.Session.Begin(ctx, dialect.TxOptions{Isolation: dialect.RepeatableRead}); err != nil {
			return err
		}
		if err := work(); err != nil {
			_ = t.Session.Rollback(ctx) // err is the cause, and a lost connection fails the next call
			return err
		}
		err = t.Session.Commit(ctx)
		if !errors.Is(err, dialect.ErrStaleSnapshot) {
			break
		}
	}
	return err
}

// undone runs work in a transaction that is rolled back, since a project's query may be one that writes.
func (t *Target) undone(ctx context.Context, options dialect.TxOptions, work func() error) error {
	if err := t.Session.Begin(ctx, options); err != nil {
		return err
	}
	failure := work()
	return cmp.Or(failure, t.Session.Rollback(ctx))
}

// Lock holds a named lock of the database until the run ends.
func (t *Target) Lock(ctx context.Context, name string) error {
	if slices.Contains(t.locks, name) {
		return nil
	}
	if err := t.Session.Lock(ctx, name); err != nil {
		return err
	}
	t.locks = append(t.locks, name)
	return nil
}

// Describe reads a table from the catalogue, once per run.
func (t *Target) Describe(ctx context.Context, name dialect.Name) (*dialect.Table, error) {
	if table, known := t.tables[name]; table != nil {
		return table, nil
	} else if known {
		return nil, fault.New(fault.Setup, "%w: %s", dialect.ErrNoTable, name)
	}
	table, err := t.Session.Describe(ctx, name)
	if err != nil {
		return nil, err
	}
	t.Know(name, table)
	return table, nil
}

// Know spares Describe the question for a name, until the run next alters a table. A nil table is one that does not exist.
func (t *Target) Know(name dialect.Name, table *dialect.Table) {
	if t.tables == nil {
		t.tables = map[dialect.Name]*dialect.Table{}
	}
	t.tables[name] = table
	if table != nil {
		t.tables[table.Name] = table
	}
}

func (t *Target) close(ctx context.Context, trusted bool) {
	if trusted && t.open {
		trusted = t.Session.Rollback(ctx) == nil
	}
	for _, name := range t.locks {
		trusted = trusted && t.Session.Unlock(ctx, name) == nil
	}
	if trusted {
		t.lease.Release()
		return
	}
	t.pool.forget()
	t.lease.Discard()
}

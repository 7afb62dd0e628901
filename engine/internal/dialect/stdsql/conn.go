// Package stdsql is the part of a session that all dialects on database/sql
// drivers share. It talks to the driver's connection itself, beneath the pool,
// so nothing can reconnect or retry unseen, and no value is copied twice.
package stdsql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// Driver is what differs between the databases.
type Driver struct {
	// Classify gives an error of the driver its fault.Class and sentinel.
	Classify func(error) error
	// EndsTransaction reports a classified error after which the server has
	// rolled back by itself. It may be nil.
	EndsTransaction func(error) bool
	// Arg turns a bound value, null or not, into what the driver takes.
	Arg func(dialect.Arg) (driver.Value, error)
	// Column says how a result column is read.
	Column func(ColumnType, dialect.Statement) (bus.Column, Decode)
	// Abandon, if set, is called before a result is closed unread, for a driver
	// that would otherwise read the rest.
	Abandon func()
	// Savepoint, Undo and Release are statements with a %s for the savepoint's name. Release may be empty.
	Savepoint, Undo, Release string
	// Commit replaces COMMIT, if set.
	Commit string
	// Rollback must succeed when the server has already ended the transaction.
	Rollback string
}

// Conn is one physical connection. A session embeds it for Query, Exec, Try, Commit, Rollback and Close.
type Conn struct {
	// Raw is for what only this driver can do; pass its errors through Fail.
	Raw driver.Conn

	driver Driver
	open   bool
	depth  int
	// pending begins the open transaction, when it is first needed.
	pending string
	// lost is why the open transaction no longer exists on the server. Until
	// Rollback nothing more is sent, since it would commit by itself.
	lost        error
	closed      bool
	interrupted bool
}

// New takes over a connection.
func New(raw driver.Conn, d Driver) *Conn { return &Conn{Raw: raw, driver: d} }

// Close ends the connection, and with it any transaction. It may be called again.
func (c *Conn) Close() {
	if !c.closed {
		c.closed = true
		_ = c.Raw.Close() // the server cleans up however the connection ends
	}
}

// Interrupted reports that a context ended a statement, which the server may still be running.
func (c *Conn) Interrupted() bool { return c.interrupted }

// Ready comes before anything is sent through Raw, and fails if nothing may be.
func (c *Conn) Ready(ctx context.Context) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case c.closed:
		return fault.New(fault.Unavailable, "the connection is closed")
	case c.pending != "":
		begin := c.pending
		c.pending = ""
		if err := c.Run(ctx, begin); err != nil {
			return c.lose(err)
		}
	}
	return c.lost
}

// Fail classifies an error of the driver, and notes a transaction that it ended. Nil stays nil.
func (c *Conn) Fail(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	interrupted := ctx.Err() != nil
	if interrupted {
		err, c.interrupted = ctx.Err(), true
	} else {
		err = c.driver.Classify(err)
	}
	if c.open && (interrupted || c.driver.EndsTransaction != nil && c.driver.EndsTransaction(err)) {
		return c.lose(err)
	}
	return err
}

func (c *Conn) lose(cause error) error {
	if fault.Is(cause, fault.BadData) {
		cause = fault.New(fault.Failed, "%w (and the database rolled back the whole transaction)", cause)
	}
	c.lost = cause
	return cause
}

// Run executes statements that have no arguments, one after another.
func (c *Conn) Run(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if _, err := c.Result(ctx, dialect.Statement{SQL: sql}); err != nil {
			return err
		}
	}
	return nil
}

// Exec implements dialect.Statements.
func (c *Conn) Exec(ctx context.Context, statement dialect.Statement) (int64, error) {
	result, err := c.Result(ctx, statement)
	if err != nil || result == nil {
		return 0, err
	}
	affected, err := result.RowsAffected()
	return affected, c.Fail(ctx, err)
}

// Result is Exec with the driver's whole answer, which is nil for SQL without a statement.
func (c *Conn) Result(ctx context.Context, statement dialect.Statement) (driver.Result, error) {
	args, err := c.bind(ctx, statement.Args)
	if err != nil {
		return nil, err
	}
	if direct, ok := c.Raw.(driver.ExecerContext); ok {
		if result, err := direct.ExecContext(ctx, statement.SQL, args); !errors.Is(err, driver.ErrSkip) {
			return result, c.Fail(ctx, err)
		}
	}
	prepared, err := c.Prepare(ctx, statement.SQL, len(args))
	if err != nil {
		return nil, err
	}
	defer prepared.Close()
	result, err := prepared.ExecContext(ctx, args)
	return result, c.Fail(ctx, err)
}

// Prepared is a prepared statement of the driver.
type Prepared interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// Prepare readies SQL that will be given that many arguments.
func (c *Conn) Prepare(ctx context.Context, sql string, args int) (Prepared, error) {
	if err := c.Ready(ctx); err != nil {
		return nil, err
	}
	statement, err := c.Raw.(driver.ConnPrepareContext).PrepareContext(ctx, sql)
	if err != nil {
		return nil, c.Fail(ctx, err)
	}
	if wanted := statement.NumInput(); wanted >= 0 && wanted != args {
		_ = statement.Close()
		return nil, fault.New(fault.Setup, "the statement has %d placeholders and %d values; write values as @name", wanted, args)
	}
	return statement.(Prepared), nil
}

// Compile prepares each part, which will be given that many arguments, and runs none.
func (c *Conn) Compile(ctx context.Context, parts []string, args int) error {
	for _, sql := range parts {
		prepared, err := c.Prepare(ctx, sql, args)
		if err != nil {
			return err
		}
		_ = prepared.Close() // a lost connection fails the next statement too
	}
	return nil
}

func (c *Conn) bind(ctx context.Context, args []dialect.Arg) ([]driver.NamedValue, error) {
	if err := c.Ready(ctx); err != nil {
		return nil, err
	}
	bound := make([]driver.NamedValue, len(args))
	checker, _ := c.Raw.(driver.NamedValueChecker)
	for i, arg := range args {
		if arg.Value.IsInvalid() {
			return nil, fault.New(fault.BadData, "%s", arg.Value)
		}
		value, err := c.driver.Arg(arg)
		if err != nil {
			return nil, err
		}
		bound[i] = driver.NamedValue{Ordinal: i + 1, Value: value}
		if checker == nil {
			continue
		}
		if err := checker.CheckNamedValue(&bound[i]); err != nil && !errors.Is(err, driver.ErrSkip) {
			return nil, fmt.Errorf("bind %s: %w", arg.Value, err)
		}
	}
	return bound, nil
}

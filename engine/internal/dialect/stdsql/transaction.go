package stdsql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/millrace/millrace/engine/internal/fault"
)

// InTransaction is true from Start until Commit or Rollback.
func (c *Conn) InTransaction() bool { return c.open }

// Start runs the statements that begin a transaction.
func (c *Conn) Start(ctx context.Context, statements ...string) error {
	if c.open {
		return errors.New("a transaction is already open")
	}
	c.open = true
	if err := c.Run(ctx, statements...); err != nil {
		_ = c.Rollback(ctx) // err is the cause, and a failed rollback closes the connection
		return err
	}
	return nil
}

// StartLater is Start, but sends nothing until the transaction's first statement.
func (c *Conn) StartLater(ctx context.Context, begin string) error {
	if err := c.Start(ctx); err != nil {
		return err
	}
	c.pending = begin
	return nil
}

// Try implements dialect.Transactions.
func (c *Conn) Try(ctx context.Context, work func() error) error {
	if !c.open {
		return errors.New("a savepoint needs a transaction")
	}
	c.depth++
	defer func() { c.depth-- }()
	name := "millrace_" + strconv.Itoa(c.depth)
	if err := c.Run(ctx, fmt.Sprintf(c.driver.Savepoint, name)); err != nil {
		return err
	}
	var release []string
	if c.driver.Release != "" {
		release = []string{fmt.Sprintf(c.driver.Release, name)}
	}
	failure := work()
	if failure == nil {
		return c.Run(ctx, release...)
	}
	err := c.Run(ctx, append([]string{fmt.Sprintf(c.driver.Undo, name)}, release...)...)
	switch {
	case err == nil:
		return failure
	case fault.Is(failure, fault.BadData) && (fault.Is(err, fault.Unavailable) || ctx.Err() != nil):
		return c.lose(err)
	}
	return c.lose(failure)
}

// Commit implements dialect.Transactions. Whatever it returns, the transaction is over.
func (c *Conn) Commit(ctx context.Context) error {
	if !c.open {
		return errors.New("no transaction is open")
	}
	if c.pending != "" { // nothing was sent
		return c.Rollback(ctx)
	}
	err := c.Ready(ctx)
	if err == nil {
		if err = c.Run(ctx, cmp.Or(c.driver.Commit, "COMMIT")); err == nil {
			c.open = false
			return nil
		}
		if fault.Is(err, fault.Unavailable) || ctx.Err() != nil {
			err = fault.New(fault.OutcomeUnknown, "the commit was not answered: %w", err)
		}
	}
	_ = c.Rollback(ctx) // err is the cause, and a failed rollback closes the connection
	return err
}

// Rollback implements dialect.Transactions. If it fails, the connection is closed, which has the same effect.
func (c *Conn) Rollback(ctx context.Context) error {
	if !c.open {
		return nil
	}
	c.open, c.pending, c.lost = false, "", nil
	err := c.Run(ctx, c.driver.Rollback)
	if err != nil {
		c.Close()
	}
	return err
}

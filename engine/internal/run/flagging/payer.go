package flagging

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace/millrace/engine/internal/conn"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/names"
	"github.com/millrace/millrace/engine/internal/run/snapshot"
	"github.com/millrace/millrace/engine/internal/store/debts"
	"github.com/millrace/millrace/internal/base/faultpoint"
)

// Payer pays the flags of one run, and those that earlier runs still owe.
type Payer struct {
	Tables  []*Flags
	Started time.Time
	Targets *conn.Targets
	Readers *snapshot.Readers
	// Decider is the target that commits last and holds Ledger. It is nil where nothing is stored.
	Decider *conn.Target
	Ledger  *debts.Ledger
	// Outcome is what has come of the calls so far.
	Outcome Outcome
}

// Outcome is what a run has to tell of its flags.
type Outcome struct {
	// Flagged counts the source rows flagged as done.
	Flagged int64
	// FollowUp is true when a delivered row stayed unflagged, so that another run is due.
	FollowUp bool
	// Unmatched lists the tables in which a delivered row was not found.
	Unmatched []dialect.Name
}

func (o *Outcome) count(paid payment) {
	o.Flagged += int64(paid.flagged)
	o.FollowUp = o.FollowUp || paid.changed > 0 || len(paid.locked) > 0
}

// Settle checks the flagged tables and pays what earlier runs still owe them.
// It must precede the snapshot, or rows that were delivered would be read again.
func (p *Payer) Settle(ctx context.Context) error {
	if len(p.Tables) == 0 {
		return nil
	}
	if err := p.Resolve(ctx); err != nil {
		return err
	}
	if err := p.Ledger.Each(ctx, !p.Targets.DryRun, func(b *debts.Bill) error { return p.settleBill(ctx, b) }); err != nil {
		return err
	}
	for _, flags := range p.Tables {
		if err := p.tryFlags(ctx, flags); err != nil {
			return fmt.Errorf("setup_input: %w", err)
		}
	}
	return nil
}

func (p *Payer) settleBill(ctx context.Context, b *debts.Bill) error {
	creditor, err := p.creditor(ctx, b)
	if err != nil {
		return err
	}
	if creditor == "" {
		return p.stranded(ctx, b)
	}
	b.Debt.Connection = creditor
	if !p.Targets.DryRun {
		done, err := p.payBill(ctx, b)
		if done {
			err = p.Ledger.Rewrite(ctx, b)
		}
		if err != nil {
			return err
		}
	}
	return p.holdBack(&b.Debt)
}

// OwesFlags reports that Settle had to leave delivered rows unflagged.
func (p *Payer) OwesFlags() bool {
	return slices.ContainsFunc(p.Tables, func(f *Flags) bool { return len(f.owed) > 0 })
}

// holdBack keeps rows that are still owed a flag from being delivered again.
func (p *Payer) holdBack(d *debts.Debt) error {
	for _, f := range p.Tables {
		if d.Rejected || !f.isOn(d.Connection, d.TableName()) || !slices.EqualFunc(f.Match, d.Match, names.Alike) {
			continue
		}
		keys, err := d.Cells(f.table, d.Match, 0)
		if err != nil {
			return err
		}
		if f.owed == nil {
			f.owed = map[string]bool{}
		}
		vectors := dialect.Vectors(keys)
		for row := range d.Rows {
			f.owed[string(f.appendKey(nil, vectors, row))] = true
		}
	}
	return nil
}

// payBill sets a stored debt's flags in a transaction of their own. If that is done, b holds what is still owed, and must be rewritten.
func (p *Payer) payBill(ctx context.Context, b *debts.Bill) (done bool, _ error) {
	source, err := p.Targets.On(ctx, b.Debt.Connection)
	if err == nil {
		err = p.tryBill(ctx, source, b)
	}
	if errors.Is(err, dialect.ErrLocked) {
		p.Outcome.FollowUp = true
		return false, source.Rollback(ctx)
	}
	if err != nil {
		return false, fmt.Errorf("the rows are delivered, but flagging them in %s failed, and the next run tries again first: %w", b.Debt.Table, err)
	}
	faultpoint.Reach(faultpoint.FlagsCommitted)
	return true, nil
}

func (p *Payer) tryBill(ctx context.Context, source *conn.Target, b *debts.Bill) error {
	versioned, _ := source.Session.(dialect.Versioned)
	if b.Debt.Attempt != "" && versioned != nil {
		if committed, err := attemptCommitted(ctx, &b.Debt, source, versioned); err != nil {
			return err
		} else if committed {
			b.Debt.Rows = b.Debt.Locked
		}
	}
	b.Debt.Attempt, b.Debt.Locked, b.Debt.Replaced = "", nil, nil
	if len(b.Debt.Rows) == 0 {
		return nil
	}
	paid, err := p.payIn(ctx, source, &b.Debt)
	if err != nil {
		return err
	}
	// Paying twice would swallow a flag that the application has reset in between.
	// A row version prevents that by itself; otherwise the attempt goes on record.
	if versioned != nil && !b.Debt.RowVersion && source != p.Decider {
		attempt := *b
		if attempt.Debt.Attempt, err = versioned.TransactionID(ctx); err != nil {
			return err
		}
		attempt.Debt.Locked, attempt.Debt.Replaced = paid.locked, paid.replaced
		if err := p.Ledger.Rewrite(ctx, &attempt); err != nil {
			return err
		}
	}
	faultpoint.Reach(faultpoint.FlagsWritten)
	rest := *b
	rest.Debt.Rows = paid.locked
	if source == p.Decider { // one transaction pays and clears
		if err := p.Ledger.Rewrite(ctx, &rest); err != nil {
			return err
		}
	}
	if err := source.Commit(ctx); err != nil {
		return err
	}
	p.Outcome.count(paid)
	b.Debt.Rows = rest.Debt.Rows
	return nil
}

func (p *Payer) payIn(ctx context.Context, source *conn.Target, d *debts.Debt) (payment, error) {
	table, err := source.Describe(ctx, d.TableName())
	if err != nil {
		return payment{}, err
	}
	writer := &Writer{table: table}
	if !d.Delete {
		if writer, err = p.flagWriter(ctx, d.Connection, table); err != nil {
			return payment{}, err
		}
	}
	if err := source.Begin(ctx); err != nil {
		return payment{}, err
	}
	if err := source.Session.Flagging(ctx); err != nil {
		return payment{}, err
	}
	return pay(ctx, d, source, writer)
}

package flagging

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/google/uuid"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/conn"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/store"
	"github.com/millrace/millrace/engine/internal/store/debts"
)

// Bill turns the marks so far into debts. It writes them in the deciding transaction, or adds them to sets,
// and lists in due those that PayDue must pay once that transaction has committed.
func (p *Payer) Bill(ctx context.Context, sets *store.Sets, due *bus.Spool) error {
	for index := range p.Tables {
		if err := p.billTable(ctx, index, sets, due); err != nil {
			return err
		}
	}
	return nil
}

// billsTogether is how many debts are stored, or cleared, in one round trip.
const billsTogether = 16

// PayDue sets the flags that Bill has listed, and clears their debts. Those with row versions are cleared several at once,
// since paying them again after a crash changes nothing.
func (p *Payer) PayDue(ctx context.Context, due *bus.Spool) error {
	var paid []*debts.Bill
	err := due.Each(func(row *bus.Batch) error {
		b := &debts.Bill{ID: row.At(0, 1).Text(), Source: p.Tables[row.At(0, 0).Int()].source}
		if err := json.Unmarshal(row.At(0, 2).Bytes(), &b.Debt); err != nil {
			return err
		}
		if done, err := p.payBill(ctx, b); !done {
			return err
		}
		if paid = append(paid, b); b.Debt.RowVersion && len(paid) < billsTogether {
			return nil
		}
		defer func() { paid = nil }()
		return p.Ledger.Rewrite(ctx, paid...)
	})
	return store.NotTheData(cmp.Or(err, p.Ledger.Rewrite(ctx, paid...)))
}

// Pretend counts the rows that Bill and PayDue would flag, for a dry run.
func (p *Payer) Pretend() error {
	for _, flags := range p.Tables {
		err := flags.drain(func(d *debts.Debt) error {
			if !d.Rejected {
				p.Outcome.Flagged += int64(len(d.Rows))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

var dueSchema = bus.Schema{{Name: "flags", Type: bus.Int}, {Name: "id", Type: bus.String}, {Name: "debt", Type: bus.String}}

// billTable turns what one table is owed into debts: stored with the data, and listed in due.
// Where the source is the deciding connection, the flags go into that very transaction.
func (p *Payer) billTable(ctx context.Context, index int, sets *store.Sets, due *bus.Spool) error {
	flags, decider := p.Tables[index], p.Decider
	return flags.drain(func(d *debts.Debt) error {
		if err := p.stamp(ctx, flags, d); err != nil || len(d.Rows) == 0 {
			return err
		}
		b := &debts.Bill{ID: uuid.NewString(), Source: flags.source, Debt: *d}
		if decider != nil && flags.Connection == decider.Connection() {
			paid, err := p.payIn(ctx, decider, &b.Debt)
			if err != nil && !errors.Is(err, dialect.ErrLocked) {
				return err
			}
			if err := refuseOwnEdit(ctx, decider, flags, paid); err != nil {
				return err
			}
			p.Outcome.count(paid)
			b.Debt.Rows = paid.locked
		} else {
			row := bus.NewBuilder(dueSchema)
			row.Append(bus.Origin{}, bus.IntValue(int64(index)), bus.StringValue(b.ID), bus.StringValue(b.Debt.Encode()))
			if err := due.Add(row.Batch()); err != nil {
				return err
			}
		}
		if decider == nil {
			return nil
		}
		p.Ledger.Insert(sets, b)
		if len(sets.List) < billsTogether {
			return nil // the last travel with the receipts
		}
		return store.NotTheData(sets.Apply(ctx, decider))
	})
}

// refuseOwnEdit stops a project that would deliver the same rows for ever.
func refuseOwnEdit(ctx context.Context, source *conn.Target, flags *Flags, paid payment) error {
	if paid.changedTo == "" {
		return nil
	}
	own, err := source.Session.(dialect.Versioned).Wrote(ctx, paid.changedTo)
	if own {
		return fault.New(fault.Setup, "setup_input: the run itself edits the rows of %s that it has read, which hides whether anybody else did; "+
			"set version to columns that only the application changes, or if_unchanged: false", flags.table.Name)
	}
	return err
}

func (p *Payer) stamp(ctx context.Context, flags *Flags, d *debts.Debt) error {
	if !d.RowVersion {
		return nil
	}
	missing, err := addRowVersions(ctx, d, p.Readers.On(flags.Connection), flags.table)
	if missing > 0 && err == nil {
		p.Outcome.Unmatched = append(p.Outcome.Unmatched, flags.table.Name)
	}
	return err
}

package debts

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/conn"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/store"
)

// Table holds the flags that are owed. A debt's account is a digest of its
// branch and its source database's identity. It is paid only to that database, through the connection that it names.
var Table = dialect.TableDef{Name: dialect.Name{Table: "millrace_debts"}, Key: []string{"project", "account", "id"}, Columns: []dialect.ColumnDef{
	store.NameColumn("project", store.MaxName), store.NameColumn("account", store.DigestLength), store.NameColumn("id", 36),
	{Name: "source", Type: bus.String, Exact: true}, {Name: "flags", Type: bus.String, Exact: true}, store.FormatColumn,
}}

// Bill is a debt with its place in the ledger.
type Bill struct {
	ID string
	// Source is the identity of the database that is owed.
	Source string
	Debt   Debt
}

// Ledger is the bills of one branch of a project. Each must be called before any is written.
type Ledger struct {
	target          *conn.Target
	project, branch string
	table           *store.Owned
}

// NewLedger reads nothing yet. With a nil target it is empty, and Each and Rewrite do nothing.
func NewLedger(target *conn.Target, project, branch string) *Ledger {
	return &Ledger{target: target, project: project, branch: branch}
}

// TableName is the full name of the table in which Each has found bills.
func (l *Ledger) TableName() dialect.Name { return l.table.Table.Name }

func (l *Ledger) account(source string) string { return store.Digest(l.branch + "\x00" + source) }

func (l *Ledger) key(b *Bill) []*bus.Vector {
	return []*bus.Vector{store.Texts(l.project, 1), store.Texts(l.account(b.Source), 1), store.Texts(b.ID, 1)}
}

// Insert adds the bill to sets as it now stands, unless nothing is left of it.
func (l *Ledger) Insert(sets *store.Sets, b *Bill) {
	if len(b.Debt.Rows) > 0 {
		sets.Add(l.table.Insert(append(l.key(b), store.Texts(b.Source, 1), store.Texts(b.Debt.Encode(), 1))...))
	}
}

// Delete adds the bill's removal to sets.
func (l *Ledger) Delete(sets *store.Sets, b *Bill) { sets.Add(l.table.Delete(l.key(b)...)) }

// Rewrite replaces the stored bills, and commits.
func (l *Ledger) Rewrite(ctx context.Context, bills ...*Bill) error {
	if l.table == nil || len(bills) == 0 {
		return nil
	}
	var sets store.Sets
	for _, b := range bills {
		l.Delete(&sets, b)
		l.Insert(&sets, b)
	}
	if sets.Err != nil {
		return sets.Err
	}
	return l.target.CommitSets(ctx, sets.List...)
}

// Each reads the bills, whatever their source, one at a time because a debt can be large.
func (l *Ledger) Each(ctx context.Context, create bool, visit func(*Bill) error) error {
	bills, err := l.list(ctx, create)
	if err != nil {
		return err
	}
	for _, b := range bills {
		stored, err := l.table.Find(ctx, l.target.Session, l.key(&b)...)
		if err != nil {
			return err
		}
		if len(stored.Keys) == 0 {
			continue
		}
		if err := json.Unmarshal(stored.Values[1].At(0).Bytes(), &b.Debt); err != nil {
			return fmt.Errorf("%s holds a damaged row, id %s: %w", l.TableName(), b.ID, err)
		}
		if err := visit(&b); err != nil {
			return err
		}
	}
	return nil
}

// list returns the bills without their debts.
func (l *Ledger) list(ctx context.Context, create bool) (bills []Bill, err error) {
	if l.target == nil {
		return nil, nil
	}
	l.table, err = store.Own(ctx, l.target, Table, create)
	if l.table == nil {
		return nil, err
	}
	project, err := l.table.Cells(store.Texts(l.project, 1))
	if err != nil {
		return nil, err
	}
	found, err := l.target.Session.Match(ctx, dialect.Match{Table: l.table.Table, Keys: project, Return: l.table.Columns[1:4]})
	if err != nil {
		return nil, err
	}
	for row := range found.Keys {
		b := Bill{ID: found.Values[1].At(row).Text(), Source: found.Values[2].At(row).Text()}
		if found.Values[0].At(row).Text() == l.account(b.Source) {
			bills = append(bills, b)
		}
	}
	return bills, nil
}

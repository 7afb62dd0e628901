package runtx

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// Shape brings a table into the form that a run needs, and describes it. plan
// gets the table, or nil if there is none, and returns the DDL that is due. It
// is asked again under a lock, so that runs that start together do not collide.
func (t *Target) Shape(ctx context.Context, name dialect.Name, plan func(*dialect.Table) []string) (*dialect.Table, error) {
	table, err := t.Describe(ctx, name)
	if err != nil && !errors.Is(err, dialect.ErrNoTable) || t.Rehearsing() || len(plan(table)) == 0 {
		return table, err
	}
	const lock = "ddl"
	if t.DryRun {
		if !t.Dialect.Traits().TransactionalDDL {
			return nil, fault.New(fault.Setup, "a dry run cannot create or alter %s, because %s commits DDL; "+
				"run once without --dry-run, or apply the output of millrace sql", name, t.Dialect.Traits().Name)
		}
		err = t.Begin(ctx)
	} else {
		err = t.Session.Lock(ctx, lock)
	}
	if err != nil {
		return nil, err
	}
	t.tables = nil
	if table, err = t.Session.Describe(ctx, name); err == nil || errors.Is(err, dialect.ErrNoTable) {
		err = t.Session.Alter(ctx, plan(table))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot create or alter %s: %w; millrace sql prints the statements for a DBA to run", name, err)
	}
	if !t.DryRun {
		if err := t.Session.Unlock(ctx, lock); err != nil {
			return nil, err
		}
	}
	return t.Describe(ctx, name)
}

// Create describes a table, after creating it if there is none.
func (t *Target) Create(ctx context.Context, def dialect.TableDef) (*dialect.Table, error) {
	table, err := t.Shape(ctx, def.Name, func(existing *dialect.Table) []string {
		if existing != nil {
			return nil
		}
		return def.Create(t.Dialect)
	})
	if !t.Rehearsing() || !errors.Is(err, dialect.ErrNoTable) {
		return table, err
	}
	t.rehearsal.Created = append(t.rehearsal.Created, Planned{t.pool.Name, def})
	t.imagine(def.Name, describeDef(t.Dialect, def))
	return t.Describe(ctx, def.Name)
}

// Drop drops a table, if there is one.
func (t *Target) Drop(ctx context.Context, name dialect.Name) error {
	_, err := t.Shape(ctx, name, func(existing *dialect.Table) []string {
		if existing == nil {
			return nil
		}
		return []string{"DROP TABLE " + existing.Name.Quoted(t.Dialect)}
	})
	if t.Rehearsing() {
		t.imagine(name, nil)
	}
	if errors.Is(err, dialect.ErrNoTable) {
		return nil
	}
	return err
}

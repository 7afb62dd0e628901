package blueprint

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// Copy says how a source table appears in the target.
type Copy struct {
	Source *Table
	// Target is in the default schema if it names none. Existing is that table, or nil if it is missing.
	Target   dialect.Name
	Existing *Table
	Columns  []CopiedColumn
	// SomeRows is true where rows are left out, so that no foreign key can refer to the table.
	SomeRows bool
	// NewKeys is true where the target numbers the rows, and several sources may share the table.
	NewKeys bool
	// KeepsDeleted is true where rows outlive the source's, so that a value that is unique there may come twice.
	KeepsDeleted bool
	// MatchOn lists the target's columns in which the rows of several sources are one.
	MatchOn []string
}

// CopiedColumn is a column of the target.
type CopiedColumn struct {
	Name string
	// Source is the exact name in the source, or empty for a column that only the target has.
	Source string
	// Value describes a value that is not the source's as it stands. Such a column takes null, unless it is in the key.
	Value *bus.Column
}

// Plan is the DDL that the target still lacks. Made again after some of it has run, it is the rest.
type Plan struct {
	// Shared comes first. Each step must commit before the next, as PostgreSQL lets no transaction use an enum label that it added.
	Shared []Step
	// Tables has an element for each Copy.
	Tables []*TablePlan
}

// TablePlan is the DDL of one table.
type TablePlan struct {
	Creates bool
	// Before precedes the rows, and needs no other table. After follows the rows of all tables; see Plan.After.
	Before, After []Step
	// Advance follows the rows. It makes generated keys go on after theirs, and after the source's as they were when it was read.
	Advance []string
	// Table is the target as it will be. A column that the source generates may be an ordinary one here.
	Table *dialect.Table
	// Notes say what is not carried.
	Notes []string
}

// Step is the statements that make one thing.
type Step struct {
	Kind Kind
	Name string
	SQL  []string
}

// Kind is what a Step does.
type Kind string

// The kinds of step.
const (
	CreateSchema  Kind = "create schema"
	CreateType    Kind = "create type"
	AddLabel      Kind = "add label"
	CreateTable   Kind = "create table"
	AddColumn     Kind = "add column"
	WidenColumn   Kind = "widen column"
	AllowNull     Kind = "allow null"
	AddPartition  Kind = "add partition"
	CreateIndex   Kind = "create index"
	AddCheck      Kind = "add check"
	AddForeignKey Kind = "add foreign key"
	// ReleaseForeignKey drops a key whose columns could not be widened otherwise. After has the step that adds it again.
	ReleaseForeignKey Kind = "release foreign key"
)

// SQL joins the statements of steps.
func SQL(steps []Step) []string {
	var statements []string
	for _, step := range steps {
		statements = append(statements, step.SQL...)
	}
	return statements
}

// After lists the After of all tables, with foreign keys last, because each needs a unique index of its parent.
func (p *Plan) After() []Step {
	var steps, keys []Step
	for _, table := range p.Tables {
		for _, step := range table.After {
			if step.Kind == AddForeignKey {
				keys = append(keys, step)
			} else {
				steps = append(steps, step)
			}
		}
	}
	return append(steps, keys...)
}

// route is the two ends of a plan.
type route struct {
	source, target *Database
	speller        Speller
	rules          Rules
}

func newRoute(source, target *Database) (route, error) {
	speller, ok := target.Dialect.(Speller)
	if !ok {
		return route{}, fmt.Errorf("the dialect of %s cannot create tables from others", target.Product)
	}
	return route{source, target, speller, speller.Rules()}, nil
}

func (r route) sameProduct() bool { return r.source.Product == r.target.Product }
func (r route) sameDialect() bool { return r.source.Dialect == r.target.Dialect }

// NewPlan plans the copies of some of the source's tables. It fails with Setup for what the target cannot hold.
func NewPlan(source, target *Database, copies []Copy) (*Plan, error) {
	r, err := newRoute(source, target)
	if err != nil {
		return nil, err
	}
	space := newNamespace(r)
	all, ordered := drafts{}, make([]*draft, len(copies))
	for i, c := range copies {
		d, err := newDraft(r, c)
		if err == nil {
			err = space.addTable(d.table.Name, c.Source.Name)
		}
		if err != nil {
			return nil, refusal(c, err)
		}
		all[c.Source.Name], ordered[i] = d, d
	}
	// Each pass needs the one before it to be done for the tables that foreign keys lead to.
	for _, pass := range []func(*draft){
		func(d *draft) { d.markNewKeys(all) },
		func(d *draft) { d.draftPartitions(space) },
		func(d *draft) { d.draftIndexes(all) },
		func(d *draft) { d.draftForeignKeys(all) },
		(*draft).draftChecks,
	} {
		for _, d := range ordered {
			pass(d)
		}
	}
	for _, d := range ordered {
		if err := d.define(); err != nil {
			return nil, refusal(d.Copy, err)
		}
	}
	plan, shared := &Plan{}, newPrerequisites(r)
	for _, d := range ordered {
		for _, step := range d.releaseForeignKeys(all) {
			shared.steps = append(shared.steps, step)
			delete(space.taken, scoped(d.table.Name, step.Name, true))
		}
	}
	for _, d := range ordered {
		table, err := d.plan(space, shared)
		if err != nil {
			return nil, refusal(d.Copy, err)
		}
		plan.Tables = append(plan.Tables, table)
	}
	plan.Shared = shared.steps
	return plan, nil
}

func refusal(c Copy, cause error) error {
	return fault.New(fault.Setup, "table %s: %w", c.Source.Name, cause)
}

// plan turns a finished draft into steps.
func (d *draft) plan(space *namespace, shared *prerequisites) (*TablePlan, error) {
	var err error
	if d.Existing == nil {
		shared.schema(d.table.Name.Schema)
	}
	shared.objects(d.needs)
	plan := &TablePlan{Creates: d.Existing == nil}
	d.nameConstraints(space)
	if plan.Creates {
		plan.Before, plan.Table = d.create(d.def), d.table.Table
	} else {
		plan.Before, plan.Table, err = d.follow(d.def)
	}
	if err != nil {
		return nil, err
	}
	for _, step := range d.constraints() {
		// A foreign key that is there from the start refuses every row until its parent has the unique index.
		needed := func(index Index) bool { return index.referredTo && index.Name == step.Name }
		if d.rules.InlineConstraints && slices.ContainsFunc(d.table.Indexes, needed) {
			plan.Before = append(plan.Before, step)
		} else {
			plan.After = append(plan.After, step)
		}
	}
	plan.Advance, plan.Notes = d.advance(), d.notes
	return plan, nil
}

func (d *draft) create(def dialect.TableDef) []Step {
	var around Around
	for i, c := range d.table.Details {
		column := d.speller.Define(def.Name, c, &def.Columns[i])
		around.Before, around.After = append(around.Before, column.Before...), append(around.After, column.After...)
	}
	if d.rules.InlineConstraints {
		for _, check := range d.table.Checks {
			def.Clauses = append(def.Clauses, named(d.speller, check.Name)+check.Clause.SQL)
		}
		for _, key := range d.table.ForeignKeys {
			def.Clauses = append(def.Clauses, key.clause(d.speller))
		}
	}
	table := d.speller.Complete(d.table, &def)
	return []Step{{CreateTable, def.Name.Table, slices.Concat(around.Before, table.Before, def.Create(d.speller), around.After, table.After)}}
}

// constraints lists the steps for the indexes, checks and foreign keys that nameConstraints has left.
func (d *draft) constraints() []Step {
	var steps []Step
	for _, index := range d.table.Indexes {
		if index.Primary && index.Partition == "" {
			continue
		}
		if sql := d.speller.CreateIndex(d.table, index); sql != "" {
			steps = append(steps, Step{CreateIndex, index.Name, []string{sql}})
		} else {
			d.note("index %s is not carried: %s cannot index its columns", index.Name, d.target.Product)
		}
	}
	add := func(kind Kind, name, partition, clause string) {
		switch {
		case !d.rules.InlineConstraints:
			steps = append(steps, Step{kind, name, []string{"ALTER TABLE " + d.table.Part(partition).Quoted(d.speller) + " ADD " + clause}})
		case d.Existing != nil:
			d.note("%s is not carried: %s cannot add it to a table that exists", clause, d.target.Product)
		}
	}
	for _, check := range d.table.Checks {
		add(AddCheck, check.Name, check.Partition, named(d.speller, check.Name)+check.Clause.SQL)
	}
	for _, key := range d.table.ForeignKeys {
		add(AddForeignKey, key.Name, key.Partition, key.clause(d.speller))
	}
	return steps
}

// Part names a partition of the table as a table, or for "" the table itself.
func (t *Table) Part(partition string) dialect.Name {
	for _, p := range t.Partitions {
		if p.Name == partition {
			return dialect.Name{Schema: cmp.Or(p.Schema, t.Name.Schema), Table: p.Name}
		}
	}
	return t.Name
}

func (d *draft) advance() []string {
	var statements []string
	for i, c := range d.columns {
		target := d.table.Details[i]
		if c.existing != nil {
			target = c.existing
		}
		if target.Counter == nil {
			continue
		}
		var passed Counter
		if c.intact() && c.source.Counter != nil {
			passed = *c.source.Counter
		}
		statements = append(statements, d.speller.Advance(d.table.Name, target, passed)...)
	}
	return statements
}

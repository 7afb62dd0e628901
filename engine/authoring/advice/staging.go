package advice

import (
	"context"
	"slices"

	"github.com/millrace/millrace/engine/internal/dialect"
)

// Operation is a kind of change that a staging script makes.
type Operation string

// The operations. Delete removes the rows that are not staged.
const (
	Insert Operation = "insert"
	Update Operation = "update"
	Delete Operation = "delete"
)

// Staging is the script that applies a staging table to each table that a project writes on one connection.
type Staging struct {
	// Operations are made in one transaction. Without any, the script is a plain upsert for each table.
	Operations []Operation

	dialect dialect.Dialect
	support dialect.MergeSupport
	// tables are in the order of a run, and so parents first.
	tables []stagedTable
}

type stagedTable struct {
	merge dialect.Merge
	// creation makes the staging table.
	creation []string
	// referrers are the tables whose rows refer to this one's. They are looked for only if the script deletes.
	referrers []dialect.Name
}

// Add takes the tables that one branch of the project writes, as far as they have a unique key and are new to the script.
func (s *Staging) Add(ctx context.Context, db *Database) (err error) {
	known := len(s.tables)
	for _, w := range db.writes {
		stores := slices.Contains(w.rights, dialect.Inserting) || slices.Contains(w.rights, dialect.Updating)
		if w.Procedure != nil || !stores || len(w.stagingKey()) == 0 || s.covers(w.Info.Name) {
			continue
		}
		table := db.stage(w)
		if table.merge.OtherUnique, err = db.hasOtherUnique(ctx, w); err != nil {
			return err
		}
		if s.makes(Delete) {
			if table.referrers, err = db.referrers(ctx, w); err != nil {
				return err
			}
		}
		s.tables = append(s.tables, table)
	}
	if known == 0 && len(s.tables) > 0 {
		s.dialect = db.dialect
		s.support, err = db.dialect.MergeSupport(ctx, db.session)
	}
	return err
}

func (s *Staging) covers(name dialect.Name) bool {
	return slices.ContainsFunc(s.tables, func(t stagedTable) bool { return t.merge.Table == name })
}

func (s *Staging) isUpsert() bool { return len(s.Operations) == 0 }

func (s *Staging) makes(operation Operation) bool {
	return slices.Contains(s.Operations, operation) || s.isUpsert() && operation != Delete
}

// Statements create the staging tables that are missing, apply them, and empty them.
func (s *Staging) Statements() []string {
	var creations, changes, lastDeletes, emptying []string
	for _, t := range s.tables {
		creations = append(creations, t.creation...)
		emptying = append(emptying, "DELETE FROM "+t.merge.Staging.Quoted(s.dialect))
		// A parent can go only once its children have gone, or have moved to another, which may be new.
		deletesLast := slices.ContainsFunc(t.referrers, s.covers)
		if deletesLast {
			lastDeletes = slices.Insert(lastDeletes, 0, t.merge.Delete(s.dialect))
		}
		changes = append(changes, s.apply(t.merge, s.makes(Delete) && !deletesLast)...)
	}
	work := slices.Concat(changes, lastDeletes, emptying)
	if s.isUpsert() || len(work) == 0 {
		return slices.Concat(s.support.Setup, creations, work)
	}
	return slices.Concat(s.support.Setup, creations, s.support.Begin, work, []string{"COMMIT"})
}

// apply changes one table. Its deletes come first, so that a new row can take the unique value of one that
// goes. A MERGE works in no fixed order, and so deletes only where there is no such value.
func (s *Staging) apply(m dialect.Merge, deletes bool) (statements []string) {
	m.AsOne, m.AsUpsert = s.support.Merges, s.isUpsert()
	m.Inserts = s.makes(Insert)
	m.Updates = s.makes(Update) && len(m.Updated()) > 0
	m.Deletes = deletes && s.support.MergesDeletes && !m.OtherUnique
	if deletes && !m.Deletes {
		statements = append(statements, m.Delete(s.dialect))
	}
	if m.Inserts || m.Updates || m.Deletes {
		statements = append(statements, s.dialect.Merge(m)...)
	}
	return statements
}

// stagingKey is what a run finds the rows by, if that is unique, and else the primary key.
func (w write) stagingKey() []*dialect.Column {
	if key := w.finder(); w.Info.IsUnique(key) {
		return key
	}
	return w.Info.Key
}

// awaitsConstraints reports a table that will be made like its source, with constraints that no catalogue shows yet.
func (w write) awaitsConstraints() bool { return w.isPlanned() && w.model.Spec.Mirrors() }

func (db *Database) stage(w write) stagedTable {
	name, key := w.Info.Name, w.stagingKey()
	def := dialect.TableDef{
		Name: dialect.Name{Schema: name.Schema, Table: dialect.Shorten(db.dialect, "staging_"+name.Table)},
		Key:  dialect.ColumnNames(key),
	}
	merge := dialect.Merge{Table: name, Staging: def.Name, Key: key}
	for _, c := range w.Info.Columns {
		if inKey := slices.Contains(key, c); inKey || w.gives(c) && !c.Identity {
			merge.Columns = append(merge.Columns, c)
			def.Columns = append(def.Columns, dialect.ColumnDef{Name: c.Name, Native: c.Native, Type: c.Type, Nullable: c.Nullable && !inKey})
		}
	}
	return stagedTable{merge: merge, creation: db.repeatable(def.Create(db.dialect))}
}

// hasOtherUnique reports that two rows may clash although they differ in their staging key.
func (db *Database) hasOtherUnique(ctx context.Context, w write) (bool, error) {
	key := w.stagingKey()
	isOther := func(unique []*dialect.Column) bool {
		return slices.ContainsFunc(key, func(c *dialect.Column) bool { return !slices.Contains(unique, c) })
	}
	if w.awaitsConstraints() || w.Info.UniqueExpression || slices.ContainsFunc(w.Info.Unique, isOther) {
		return true, nil
	}
	lister, lists := db.session.(dialect.UniqueLister)
	if !lists || w.isPlanned() {
		return false, nil
	}
	others, err := lister.OtherUniques(ctx, w.Info)
	return len(others) > 0, err
}

// referrers lists the tables that refer to a written one, in the project or by a foreign key.
func (db *Database) referrers(ctx context.Context, w write) (tables []dialect.Name, err error) {
	for _, child := range w.Children {
		if child.Procedure == nil {
			tables = append(tables, child.Info.Name)
		}
	}
	if w.awaitsConstraints() { // any may come, and the table itself stands for them
		return append(tables, w.Info.Name), nil
	}
	if w.isPlanned() {
		return tables, nil
	}
	keys, err := db.dialect.ForeignKeys(ctx, db.session, w.Info.Name)
	for _, key := range keys {
		if key.Parent == w.Info.Name {
			tables = append(tables, key.Child)
		}
	}
	return tables, err
}

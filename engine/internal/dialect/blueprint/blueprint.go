// Package blueprint describes tables in full, and plans the DDL that makes their likeness in another database.
//
// A Reader reads the catalogue. NewPlan compares what it read on two sides, with no connection,
// and asks the target's Speller for the SQL. Between two databases of one product, types and
// expressions travel as text. Between different ones, only what this package understands does.
package blueprint

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
)

// Reader is a session that reads whole tables from its catalogue. Every SQL session is one.
type Reader interface {
	// List gives the ordinary and partitioned tables, sorted: no views, no partitions, and none of the system's or of an extension's.
	List(ctx context.Context) ([]Entry, error)
	// Read takes exact names. Its round trips do not grow with their number.
	Read(ctx context.Context, names []dialect.Name) (*Database, error)
	// Version changes whenever the answer of List or Read may, but for Entry.Rows and Counter.Last.
	// Where it cannot watch all schemas cheaply, it watches the default one and those named.
	Version(ctx context.Context, schemas ...string) (string, error)
}

// PartitionLister is the Reader of a database whose partitions are tables with names of their own.
type PartitionLister interface {
	// Partitions gives those that List leaves out.
	Partitions(ctx context.Context) ([]Entry, error)
}

// ListWithPartitions is a session's List, and then the partitions that can be written as tables.
func ListWithPartitions(ctx context.Context, session dialect.Session) ([]Entry, error) {
	reader, err := ReaderOf(session)
	if err != nil {
		return nil, err
	}
	entries, err := reader.List(ctx)
	lister, hasPartitions := reader.(PartitionLister)
	if !hasPartitions || err != nil {
		return entries, err
	}
	partitions, err := lister.Partitions(ctx)
	return append(entries, partitions...), err
}

// ReaderOf returns a session's Reader.
func ReaderOf(session dialect.Session) (Reader, error) {
	reader, ok := session.(Reader)
	if !ok {
		return nil, fmt.Errorf("a session of type %T cannot list its tables", session)
	}
	return reader, nil
}

// Entry is a table in a list.
type Entry struct {
	Name dialect.Name
	// DefaultSchema marks a table of the schema in which names without one are created.
	DefaultSchema bool
	// Readable is false where the catalogue shows a table that the session may not select from, or of which row security may hide rows.
	Readable bool
	// Rows is the server's estimate, or -1 if it has none.
	Rows int64
}

// Database is some tables, and what else a plan must know of where they are.
type Database struct {
	Dialect dialect.Dialect
	// Product tells apart the servers that share a dialect: "MySQL", "MariaDB".
	Product       string
	DefaultSchema string
	Schemas       []string
	// JSONIsText is true where the type json is only text with a check.
	JSONIsText bool
	// StoresGenerated is true where no column can be computed when it is read.
	StoresGenerated bool
	// Tables has an element for each name that was asked for, nil if there is no such table.
	Tables []*Table
	// Objects holds what columns and expressions may need, by the keys in their Needs.
	Objects map[string]*Object
	// Taken lists the names that are in use, of those that must be unique in a schema.
	Taken []dialect.Name
}

// Object is a type, collation or extension that a user has added to a database.
type Object struct {
	// Kind is "type", "collation" or "extension", and Name is spelt as SQL refers to it.
	Kind, Name string
	// Schema is empty where Name does without one.
	Schema string
	Create string
	// Labels are those of an enum, in order.
	Labels []string
	Needs  []string
}

// Table is all that the catalogue says of a table.
type Table struct {
	*dialect.Table
	// Details has an element for each of Columns.
	Details []*Column
	// Indexes includes the primary key.
	Indexes []Index
	// ForeignKeys lead from this table or its partitions.
	ForeignKeys []ForeignKey
	Checks      []Check
	// PartitionBy says how rows are divided, as in RANGE (day). Partitions lists parents before their own partitions.
	PartitionBy Expression
	Partitions  []Partition
	// Inherited marks a table whose queries also give the rows of other tables, unless they use From.
	Inherited bool
	// Options ends CREATE TABLE. It holds only for the columns as they are.
	Options string
	Comment string
	// Unread names, for a note, what the table has and the Reader does not describe.
	Unread []string
}

// Column is a column with all that creates it.
type Column struct {
	*dialect.Column
	// Number stays the same when the column is renamed. It is 0 where the database has no such thing.
	Number int
	// Declared is the type and collation for a database of the same product. Portable, if set, is that for any product of the dialect.
	Declared, Portable string
	// Needs lists the Objects of Declared.
	Needs []string
	// Labels are the values of an enum, or the members of a set.
	Labels []string
	// Coarse is 0, or else ranks a type that keeps fewer digits than its bus type: 1 and up for the digits of a second, and 1 for a float of 32 bits.
	Coarse int
	// MostBytes bounds text whose Size is 0.
	MostBytes int
	// Unsigned marks a decimal without a Precision that is an integer of 64 bits.
	Unsigned bool
	// Opaque marks values in a form of the server's own, which mean nothing to another dialect.
	Opaque  bool
	Default Default
	// OnUpdate is the value that an update gives the column unasked.
	OnUpdate string
	// Counter is set for an Identity.
	Counter *Counter
	// Generated is the expression of a generated column, and Stored is false if it is computed when read.
	Generated Expression
	Stored    bool
	Comment   string
	// Definition is the column's part of CREATE TABLE, where the catalogue is that text.
	Definition string
}

// Counter is what numbers the rows of an identity column.
type Counter struct {
	// Last is the last value that it gave, if Used.
	Last int64
	Used bool
	// Start and Step are both 0 where they are 1, or cannot be chosen.
	Start, Step int64
	// Sequence is the sequence that a default draws from; it is empty for a column that counts by itself.
	Sequence dialect.Name
	// Shared marks a Sequence that does not belong to the column.
	Shared bool
	// Always marks a counter that refuses a given value, unless the statement insists.
	Always bool
	// Reuses marks a counter that gives the number of a deleted last row again.
	Reuses bool
}

// Expression is SQL in the dialect of its table.
type Expression struct {
	SQL string
	// Needs lists the keys of what it uses that a user has made. One that is no key of Database.Objects cannot be carried.
	Needs []string
}

// Index is an index, or a constraint that has one.
type Index struct {
	Name string
	// Partition is set for an index that only this partition has.
	Partition       string
	Parts           []Part
	Primary, Unique bool
	// Method is empty for an ordered index.
	Method string
	// Partial marks an index that leaves out some rows.
	Partial bool
	// Body, if set, is what follows the table's name in CREATE INDEX.
	Body Expression
	// Constraint, if set, is what follows the name in ADD CONSTRAINT, which then makes the index.
	Constraint string
	// referredTo marks, in a plan, an index that a foreign key relies on.
	referredTo bool
}

// Part is a column or an expression of an index.
type Part struct {
	// Column is empty for an expression. Expression is only needed where Index.Body is empty.
	Column, Expression string
	Descending         bool
	// Prefix is the length that is indexed; 0 for all.
	Prefix int
}

// Columns lists the columns of the parts, with "" for an expression.
func (i Index) Columns() []string {
	columns := make([]string, len(i.Parts))
	for n, part := range i.Parts {
		columns[n] = part.Column
	}
	return columns
}

// plain reports an ordered index of columns and of all rows, which every database has.
func (i Index) plain() bool {
	return i.Method == "" && !i.Partial && !slices.Contains(i.Columns(), "")
}

// ForeignKey is a foreign key with all that creates it.
type ForeignKey struct {
	dialect.ForeignKey
	// Partition is set for a key that only this partition declares.
	Partition string
	// OnDelete and OnUpdate are spelt as in SQL, and are empty for NO ACTION.
	OnDelete, OnUpdate string
	// SetColumns, if any, are the only ones that OnDelete sets.
	SetColumns []string
	// Deferred marks a key that is checked at commit unless a transaction asks otherwise.
	Deferred  bool
	MatchFull bool
	// Unchecked marks a key that old rows may break.
	Unchecked bool
}

// Action is a referential action as ForeignKey holds it.
func Action(sql string) string {
	if sql == "NO ACTION" {
		return ""
	}
	return sql
}

// Check is a check constraint.
type Check struct {
	Name, Partition string
	// Clause starts with the word CHECK.
	Clause Expression
}

// Partition is a part of a partitioned table.
type Partition struct {
	// Name is in Schema, if partitions are tables. Parent is empty for a partition of the table itself.
	Schema, Name, Parent string
	// Bound says which rows it takes, in SQL.
	Bound       string
	PartitionBy Expression
}

// Detail returns the column of exactly that name, or nil.
func (t *Table) Detail(name string) *Column {
	if i := slices.IndexFunc(t.Details, func(c *Column) bool { return c.Name == name }); i >= 0 {
		return t.Details[i]
	}
	return nil
}

// From names the table in a FROM clause, so that only its own rows are read.
func (t *Table) From(d dialect.Dialect) string {
	if t.Inherited {
		return "ONLY " + t.Name.Quoted(d)
	}
	return t.Name.Quoted(d)
}

// References lists the foreign keys, each once however many partitions declare it.
func (t *Table) References() []dialect.ForeignKey {
	var keys []dialect.ForeignKey
	for _, key := range t.ForeignKeys {
		if !slices.ContainsFunc(keys, key.joinsLike) {
			keys = append(keys, key.ForeignKey)
		}
	}
	return keys
}

func (k ForeignKey) joinsLike(other dialect.ForeignKey) bool {
	return k.Parent == other.Parent && slices.Equal(k.Columns, other.Columns) && slices.Equal(k.ParentColumns, other.ParentColumns)
}

// GeneratedKey is the column of the primary key whose values mean nothing, so that a copy may
// give others: an integer in no foreign key that counts up by itself or is the whole key. It may be nil.
func (t *Table) GeneratedKey() *dialect.Column {
	for _, c := range t.Key {
		refers := slices.ContainsFunc(t.ForeignKeys, func(k ForeignKey) bool { return slices.Contains(k.Columns, c.Name) })
		if c.Type == bus.Int && !refers && (c.Identity || len(t.Key) == 1) {
			return c
		}
	}
	return nil
}

// RowKey is the primary key or else the shortest unique index whose columns take no null. It is empty where rows cannot be told apart.
func (t *Table) RowKey() []*dialect.Column {
	key := t.Key
	for _, unique := range t.Unique {
		required := !slices.ContainsFunc(unique, func(c *dialect.Column) bool { return c.Nullable })
		if len(t.Key) == 0 && required && (len(key) == 0 || len(unique) < len(key)) {
			key = unique
		}
	}
	return key
}

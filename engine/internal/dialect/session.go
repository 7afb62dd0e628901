package dialect

import (
	"context"
	"time"

	"github.com/millrace/millrace/engine/internal/bus"
)

// Session is one connection, used by one goroutine at a time. Every call ends
// promptly when its context does; the session may then be unusable.
type Session interface {
	Statements
	Transactions

	// Describe reads a table or view from the catalogue as it is now: by the exact
	// name, else ignoring case where that is unambiguous, else ErrNoTable.
	Describe(ctx context.Context, name Name) (*Table, error)
	// UpdateEffects reads from the catalogue what else an update of a described table may change.
	UpdateEffects(ctx context.Context, table *Table) (UpdateEffects, error)
	// Parse has the server compile a statement, and does not run it. It fails as Exec would inside
	// a transaction, as far as the server can tell; where it cannot, with errors.ErrUnsupported.
	Parse(ctx context.Context, statement Statement) error
	// Match finds the rows that equal any of a set of keys, as the database compares them.
	Match(ctx context.Context, match Match) (Matches, error)
	// Apply performs write sets in order, inside a transaction, and returns one result for each.
	// Round trips grow with the sets and their bytes, not with their rows.
	Apply(ctx context.Context, sets []WriteSet) ([]Written, error)

	// Identity names the database: equal for every URL that reaches it, different for any other.
	Identity(ctx context.Context) (string, error)
	// Now reads the server's clock, in the zone in which it writes a timestamp that has none.
	Now(ctx context.Context) (time.Time, error)
	// Lock waits for a named lock of this database, outside any transaction. The
	// session holds it until Unlock or its own end. Names are of any length.
	Lock(ctx context.Context, name string) error
	Unlock(ctx context.Context, name string) error
	// Evict ends the other sessions whose Options.Tag is tag, where the database can.
	Evict(ctx context.Context, tag string) error
	// Customized reports that a project's SQL has changed a setting that would outlast its run.
	Customized() bool
	Close()
}

// Statements runs SQL text.
type Statements interface {
	// Query streams a result. The session takes no other call until the rows are closed.
	Query(ctx context.Context, statement Statement) (Rows, error)
	// Exec runs a statement, discards any result, and returns the rows affected.
	Exec(ctx context.Context, statement Statement) (int64, error)
	// Alter runs DDL, and gives up with ErrLocked after waiting some seconds for a lock.
	Alter(ctx context.Context, ddl []string) error
}

// Transactions controls the session's one transaction.
type Transactions interface {
	Begin(ctx context.Context, options TxOptions) error
	// Try runs work under a savepoint. If work fails, what it did is undone and its
	// error returned; if it cannot be undone, the error is not BadData. Calls nest.
	Try(ctx context.Context, work func() error) error
	// Flagging marks the rest of the transaction as Millrace's own flag updates:
	// the shipped triggers ignore them, and they wait at most about a second for a lock.
	Flagging(ctx context.Context) error
	Commit(ctx context.Context) error
	// Rollback does nothing outside a transaction.
	Rollback(ctx context.Context) error
}

// Statement is SQL in the dialect's own placeholders, one argument for each.
type Statement struct {
	SQL  string
	Args []Arg
	// ZeroDatesAsNull reads dates like 0000-00-00 as null rather than as bus.Invalid.
	ZeroDatesAsNull bool
	// AsStored leaves a value of SQLite unconverted where its column declares no type, or where only one of the two is a blob.
	AsStored bool
	// Repeats lets the session keep the statement prepared. The types of its arguments and columns must never change.
	Repeats bool
}

// Repeated is WithTexts for a statement that Repeats.
func Repeated(sql string, texts ...string) Statement {
	statement := WithTexts(sql, texts...)
	statement.Repeats = true
	return statement
}

// Arg is a bound value. Type tells what kind of null a null is.
type Arg struct {
	Type  bus.Type
	Value bus.Value
}

// Rows is a result being read.
type Rows interface {
	Schema() bus.Schema
	// Next returns the next batch, which is not empty, or nil at the end.
	Next(ctx context.Context) (*bus.Batch, error)
	// Close may be called before the end, without reading the rest; the session may then be unusable.
	Close()
}

// Versioned is a session of a database that versions rows by itself.
type Versioned interface {
	// TransactionID names the open transaction, for Committed.
	TransactionID(ctx context.Context) (string, error)
	// Committed tells whether a transaction committed. While it is still open, the error is ErrLocked.
	Committed(ctx context.Context, id string) (bool, error)
	// Wrote tells whether a recent row version, which the open transaction has locked, is its own work.
	Wrote(ctx context.Context, rowVersion string) (bool, error)
}

// Traceable is a session that another can end, even after it was closed without the server's knowledge.
type Traceable interface {
	// Trace names the session on its server, and never any other. It is empty where that cannot be done.
	Trace() string
	// End ends the session with that trace, if it still exists.
	End(ctx context.Context, trace string) error
}

// Deferrer is a session of a database with constraints that fire at commit.
type Deferrer interface {
	// Defer makes every constraint that can wait for the commit do so, in the open transaction.
	Defer(ctx context.Context) error
	// CheckDeferred fails with BadData now if a commit would, and leaves those constraints deferred.
	CheckDeferred(ctx context.Context) error
}

// KeyRespeller is a session of a database that needs help to spell a key anew, as in capitals.
type KeyRespeller interface {
	// RespellKey runs an update that leaves every key equal under its collation, and so can break no foreign key.
	RespellKey(ctx context.Context, update func() error) error
}

// UniqueLister is a session of a database with unique indexes that Table.Unique leaves out.
type UniqueLister interface {
	// OtherUniques lists the columns that each partial index, index on expressions or exclusion constraint depends on.
	OtherUniques(ctx context.Context, table *Table) ([][]*Column, error)
}

// Pipeliner is a session that can run several statements in one round trip.
type Pipeliner interface {
	// AskLast returns the last statement's rows as text. Outside a transaction, the statements share one.
	AskLast(ctx context.Context, statements ...Statement) ([][]string, error)
}

// Finisher is a session that sends a transaction's last sets together with its commit.
type Finisher interface {
	// Finish is Apply and then Commit, for sets that generate nothing. refused says that the error is Apply's: the transaction is then still to be rolled back.
	Finish(ctx context.Context, sets []WriteSet) (refused bool, err error)
}

// Caller is a session of a database with stored procedures.
type Caller interface {
	// Procedure reads a procedure's parameters from the catalogue; names match as in Describe.
	Procedure(ctx context.Context, name Name) (*Procedure, error)
	// Call takes one fitted value per parameter, Absent where none is given, and
	// returns one per parameter, null for those that are not Out.
	Call(ctx context.Context, procedure *Procedure, args []bus.Value) ([]bus.Value, error)
}

// Procedure is a stored procedure or function.
type Procedure struct {
	Name       Name
	Parameters []Parameter
	// Function is true for what is called with SELECT; its result is an Out parameter.
	Function bool
}

// Parameter is a procedure's parameter.
type Parameter struct {
	*Column
	In, Out bool
}

// Matcher is the part of a Session that looks rows up.
type Matcher interface {
	Match(ctx context.Context, match Match) (Matches, error)
}

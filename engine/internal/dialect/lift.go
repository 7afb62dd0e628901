package dialect

import (
	"context"
	"errors"

	"github.com/millrace/millrace/engine/internal/bus"
)

// Lift is an index or a constraint that can be dropped for a load, and then built again exactly as it was. Its fields are stored.
type Lift struct {
	Table Name   `json:"table"`
	Name  string `json:"name"`
	// Parent is the table that a foreign key refers to.
	Parent Name `json:"parent,omitzero"`
	// First is the first column of an index that refuses no row, where the database lifts only such.
	First string `json:"first,omitempty"`
	// ForCommits marks what matters only to a load that commits as it goes.
	ForCommits bool   `json:"-"`
	Drop       string `json:"drop"`
	Build      string `json:"build"`
	// Missing is a query that gives a row while the table is there, and this is not. It is empty where a rollback is the only way back.
	Missing string `json:"missing,omitempty"`
	// Thin, for a primary key, deletes all but one of the rows that share a key.
	Thin string `json:"thin,omitempty"`
}

// Lifter is a session that can load a table without its indexes.
type Lifter interface {
	// Lifts lists what can be dropped from tables, in an order in which it can. Building goes the other way.
	// It has a foreign key only if each of its ends is among tables or beside, because dropping one locks both.
	Lifts(ctx context.Context, tables, beside []Name) ([]Lift, error)
}

// Seizer is a session in which others could alter a table that the open transaction writes.
type Seizer interface {
	// Seize locks tables against all others until the transaction ends. It fails at once if somebody is using one.
	Seize(ctx context.Context, tables []Name) error
}

// Analyzer is a session of a database whose planner needs statistics.
type Analyzer interface {
	// Analyze gathers those of a table. Inside the transaction that has loaded it, it takes a small sample, and the server a full one soon after.
	Analyze(ctx context.Context, table Name) error
}

// IsEmpty reports that a table has no row.
func IsEmpty(ctx context.Context, d Dialect, session Statements, table Name) (bool, error) {
	query := (&Compose{Dialect: d}).SQL("SELECT 1 AS one FROM ", table.Quoted(d), " ORDER BY 1").Page(0, 1)
	rows, err := AllRows(ctx, session, query.Statement())
	return len(rows) == 0, err
}

// Streamer is a session that can take inserts faster than it answers them.
type Streamer interface {
	// Stream is Apply for one insert, and returns its generated values. It may return before the server has taken the rows.
	// A refusal may therefore come from any later call. It ends the transaction, wraps ErrStreamRefused, and is not BadData.
	// goesOn says that the next call is probably for more rows of the table, with no savepoint between.
	Stream(ctx context.Context, set WriteSet, goesOn bool) ([]*bus.Vector, error)
	// Expect announces the inserts of the present Try, so that their keys are drawn in one round trip. Each generates one column, and may turn out to have fewer rows.
	Expect(sets []WriteSet)
	// Flush waits until the server has taken all that was streamed.
	Flush() error
}

// ErrStreamRefused marks the refusal of some row that was streamed.
var ErrStreamRefused = errors.New("a streamed row was refused")

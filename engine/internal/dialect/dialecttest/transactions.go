package dialecttest

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

func testErrors(f *fixture) {
	table := f.keyed(integer("id"))
	for _, sql := range []string{"SELECT FROM WHERE", "SELECT * FROM no_such", "SELECT " + f.target.Dialect.Quote("no_such") + " FROM " + f.quoted(table)} {
		_, err := dialect.AllRows(f.ctx, f.session, dialect.Statement{SQL: sql})
		f.fails(fault.Setup, err)
		_, err = f.session.Exec(f.ctx, dialect.Statement{SQL: sql})
		f.fails(fault.Setup, err)
	}
	f.rollback()
	f.fill(table, ints(1, 2))
	affected, err := f.session.Exec(f.ctx, dialect.Statement{SQL: "UPDATE " + f.quoted(table) + " SET id = id"})
	require.NoError(f, err)
	require.EqualValues(f, 2, affected)
	_, err = f.session.Exec(f.ctx, dialect.Statement{SQL: "SELECT * FROM " + f.quoted(table)})
	require.NoError(f, err)
	f.holds(table, "1", "2")
}

// soon is a context that ends while a call is waiting.
func (f *fixture) soon() context.Context {
	ctx, cancel := context.WithTimeout(f.ctx, 300*time.Millisecond)
	f.Cleanup(cancel)
	return ctx
}

// testCancel also shows that an interrupted statement does not keep its session's locks.
func testCancel(f *fixture) {
	f.needs(f.target.Slow)
	name := unique("lock")
	for _, call := range []func(dialect.Session) error{
		func(s dialect.Session) error {
			_, err := s.Exec(f.soon(), dialect.Statement{SQL: f.target.Slow})
			return err
		},
		func(s dialect.Session) error {
			_, err := dialect.AllRows(f.soon(), s, dialect.Statement{SQL: f.target.Slow})
			return err
		},
	} {
		slow := f.another("")
		require.NoError(f, slow.session.Lock(f.ctx, name))
		err := call(slow.session)
		require.ErrorIs(f, err, context.DeadlineExceeded)
		require.False(f, fault.Is(err, fault.BadData))
		slow.session.Close()
	}
	require.NoError(f, f.session.Lock(f.ctx, name))
}

func testSavepoints(f *fixture) {
	table, failure := f.keyed(integer("id")), errors.New("the work failed")
	add := func(id int) { f.apply(f.inserting(table, f.columns(table, ints(id))...)) }
	f.begin()
	add(1)
	require.NoError(f, f.session.Try(f.ctx, func() error {
		add(2)
		require.ErrorIs(f, f.session.Try(f.ctx, func() error { add(3); return failure }), failure)
		add(4)
		return nil
	}))
	require.ErrorIs(f, f.session.Try(f.ctx, func() error {
		add(5)
		require.NoError(f, f.session.Try(f.ctx, func() error { add(6); return nil }))
		return failure
	}), failure)
	add(7)
	f.commit()
	f.holds(table, "1", "2", "4", "7")
}

// testTransactionControl shows that a project's own SQL cannot make a lost write look committed.
func testTransactionControl(f *fixture) {
	table := f.keyed(integer("id"), varchar("note", 20))
	exec := func(sql string) error { _, err := f.session.Exec(f.ctx, dialect.Statement{SQL: sql}); return err }
	for _, sql := range []string{"ROLLBACK", "/* undo */ rollback;", "COMMIT"} {
		f.begin()
		require.NoError(f, exec("INSERT INTO "+f.quoted(table)+" VALUES (1, '; commit') -- ; rollback"))
		f.fails(fault.Setup, exec(sql))
		f.rollback()
		f.holds(table)
	}
}

func testIsolations(f *fixture) {
	table := f.keyed(integer("id"))
	var expected []string
	for i, level := range f.target.Dialect.Traits().Isolations {
		require.NoError(f, f.session.Begin(f.ctx, dialect.TxOptions{Isolation: level}), level)
		f.apply(f.inserting(table, f.columns(table, ints(i))...))
		f.commit()
		expected = append(expected, strconv.Itoa(i))
	}
	f.holds(table, expected...)
	if f.target.OneWriter {
		return
	}
	f.begin() // the level does not outlast its transaction: this one sees each commit
	f.holds(table, expected...)
	f.another("").fill(table, ints(9))
	f.holds(table, append(expected, "9")...)
	f.rollback()
}

// testSnapshot commits to a table while a reader is in the middle of it.
func testSnapshot(f *fixture) {
	const rows = 3 * bus.BatchRows
	table, second, reader := f.keyed(integer("id")), f.keyed(integer("id")), f.another("")
	f.fill(table, series(0, rows))
	require.NoError(f, reader.session.Begin(f.ctx, dialect.TxOptions{Read: true}))
	seen := 0
	require.NoError(f, dialect.EachBatch(f.ctx, reader.session, dialect.Statement{SQL: "SELECT id FROM " + f.quoted(table)}, func(batch *bus.Batch) error {
		if seen == 0 {
			f.begin()
			_, err := f.session.Exec(f.ctx, dialect.Statement{SQL: "DELETE FROM " + f.quoted(table)})
			require.NoError(f, err)
			f.apply(f.inserting(second, f.columns(second, ints(1))...))
			f.commit()
		}
		seen += batch.Rows
		return nil
	}))
	require.Equal(f, rows, seen)
	reader.holds(second)
	reader.rollback()
	reader.fill(second, ints(2))
	reader.holds(second, "1", "2")
}

func testDeferred(f *fixture) {
	deferrer, ok := f.session.(dialect.Deferrer)
	if !ok {
		f.Skip("the database has no deferred constraints")
	}
	parent := f.native("id int NOT NULL PRIMARY KEY")
	child := f.native("id int REFERENCES " + f.quoted(parent) + " (id) DEFERRABLE INITIALLY DEFERRED")
	add := func(table *dialect.Table, id int) { f.apply(f.inserting(table, f.columns(table, ints(id))...)) }
	f.begin()
	f.fails(fault.BadData, f.session.Try(f.ctx, func() error { add(child, 9); return deferrer.CheckDeferred(f.ctx) }))
	require.NoError(f, deferrer.CheckDeferred(f.ctx))
	add(child, 1)
	add(parent, 1)
	require.NoError(f, deferrer.CheckDeferred(f.ctx))
	f.commit()

	f.begin()
	add(child, 2)
	err := f.session.Commit(f.ctx)
	require.Error(f, err)
	require.False(f, fault.Is(err, fault.OutcomeUnknown), "%v", err)
	f.rollback()
	f.holds(child, "1")
}

// testRowVersions reads versions in a reader's snapshot, while the application edits.
func testRowVersions(f *fixture) {
	if !f.target.Dialect.Traits().RowVersions {
		f.Skip("the database does not version rows")
	}
	table, reader, observer := f.keyed(integer("id"), integer("n")), f.another(""), f.another("")
	f.fill(table, ints(1, 2), ints(0, 0))
	versions := func(of *fixture) []string { return of.match(table, f.columns(table, ints(1, 2)), table.RowVersion) }
	before := versions(f)
	require.NoError(f, reader.session.Begin(f.ctx, dialect.TxOptions{Read: true}))
	require.Equal(f, before, versions(reader))

	for _, commits := range []bool{false, true} {
		f.begin()
		f.apply(f.setting(table, 2, 0))
		id, err := f.session.(dialect.Versioned).TransactionID(f.ctx)
		require.NoError(f, err)
		_, err = observer.session.(dialect.Versioned).Committed(f.ctx, id)
		f.isLocked(err)
		if commits {
			f.commit()
		}
		f.rollback()
		committed, err := observer.session.(dialect.Versioned).Committed(f.ctx, id)
		require.NoError(f, err)
		require.Equal(f, commits, committed)
	}
	require.Equal(f, before, versions(reader))
	require.Equal(f, before[0], versions(f)[0])
	require.NotEqual(f, before[1], versions(f)[1])
}

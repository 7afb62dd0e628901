package dialecttest

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

func (f *fixture) setting(table *dialect.Table, id, n int) dialect.WriteSet {
	cells := f.columns(table, ints(id), ints(n))
	return f.updating(table, cells[:1], cells[1])
}

func (f *fixture) isLocked(err error) {
	f.Helper()
	f.fails(fault.TryAgain, err)
	require.ErrorIs(f, err, dialect.ErrLocked)
}

// testRowLocks flags rows while the application holds one of them.
func testRowLocks(f *fixture) {
	table, application := f.keyed(integer("id"), integer("n")), f.another("")
	f.fill(table, ints(1, 2, 3))
	application.begin()
	application.apply(f.setting(table, 2, 20))
	flagging := func() {
		f.begin()
		require.NoError(f, f.session.Flagging(f.ctx))
	}
	locking := dialect.Match{Table: table, Keys: f.columns(table, ints(1, 2, 3)), Return: table.Key, Lock: true}

	flagging()
	if found, err := f.session.Match(f.ctx, locking); err != nil {
		f.isLocked(err)
	} else {
		require.ElementsMatch(f, []int{0, 2}, found.Keys)
	}
	f.rollback()
	flagging()
	f.isLocked(f.try(f.setting(table, 2, 21)))
	f.rollback()
	application.commit()

	flagging()
	found, err := f.session.Match(f.ctx, locking)
	require.NoError(f, err)
	require.Len(f, found.Keys, 3)
	application.begin()
	require.NoError(f, application.session.Flagging(f.ctx))
	f.isLocked(application.try(f.setting(table, 3, 30)))
	application.rollback()
	f.commit()
	f.holds(table, "1|NULL", "2|20", "3|NULL")
}

func testDeadlock(f *fixture) {
	if f.target.OneWriter {
		f.Skip("one writer cannot deadlock")
	}
	table, writers := f.keyed(integer("id"), integer("n")), []*fixture{f, f.another("")}
	f.fill(table, ints(0, 1))
	for i, writer := range writers {
		writer.begin()
		writer.apply(f.setting(table, i, i))
	}
	errs := make([]error, len(writers))
	var group sync.WaitGroup
	for i, writer := range writers {
		group.Go(func() {
			if errs[i] = writer.try(f.setting(table, 1-i, i)); errs[i] == nil {
				writer.commit()
			}
			writer.rollback()
		})
	}
	group.Wait()
	winner := slices.Index(errs, nil)
	require.GreaterOrEqual(f, winner, 0, "%v", errs)
	f.isLocked(errs[1-winner])
	f.holds(table, fmt.Sprint("0|", winner), fmt.Sprint("1|", winner))
}

func testAlterGivesUp(f *fixture) {
	table, application := f.keyed(integer("id")), f.another("")
	application.begin()
	application.apply(f.inserting(table, f.columns(table, ints(1))...))
	ddl := []string{dialect.AddColumn(f.target.Dialect, table.Name, integer("added"))}
	f.isLocked(f.session.Alter(f.ctx, ddl))
	application.commit()
	f.alter(ddl...)
	f.holds(table, "1|NULL")
}

func testLocks(f *fixture) {
	prefix := strings.Repeat("długi/", 100)
	name, other := prefix+"a", f.another("")
	require.NoError(f, f.session.Lock(f.ctx, name))
	f.begin()
	f.rollback()
	require.ErrorIs(f, f.another("").session.Lock(f.soon(), name), context.DeadlineExceeded)
	require.NoError(f, other.session.Lock(f.ctx, prefix+"A"))
	require.NoError(f, newFixture(f.T, f.target, f.target.New(f.T), dialect.Auto).session.Lock(f.ctx, name))

	taken := make(chan error)
	go func() { taken <- other.session.Lock(f.ctx, name) }()
	require.NoError(f, f.session.Unlock(f.ctx, name))
	require.NoError(f, <-taken)
	other.session.Close()
	require.NoError(f, f.session.Lock(f.ctx, name))
}

func testEvict(f *fixture) {
	tag := strings.ToLower(rand.Text()) + "-0123456789ab"
	evictor, bystander := f.another(tag+"c"), f.another(tag+"d")
	if f.target.OneWriter {
		require.NoError(f, evictor.session.Evict(f.ctx, tag+"c"))
		return
	}
	table, reader, writer := f.keyed(integer("id")), f.another(tag+"c"), f.another(tag+"c")
	require.NoError(f, reader.session.Lock(f.ctx, tag+"reader"))
	require.NoError(f, writer.session.Lock(f.ctx, tag+"writer"))
	writer.begin()
	writer.apply(f.inserting(table, f.columns(table, ints(1))...))

	require.NoError(f, evictor.session.Evict(f.ctx, tag+"c"))
	require.NoError(f, evictor.session.Lock(f.ctx, tag+"reader"))
	require.NoError(f, evictor.session.Lock(f.ctx, tag+"writer"))
	for range 2 { // it never reconnects
		_, err := dialect.AllRows(f.ctx, reader.session, dialect.Statement{SQL: "SELECT 1"})
		f.fails(fault.Unavailable, err)
	}
	require.Contains(f, []fault.Class{fault.Unavailable, fault.OutcomeUnknown}, fault.ClassOf(writer.session.Commit(f.ctx)))
	bystander.holds(table)
}

package postgres_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// finish commits with one insert into b for each id.
func (s *streaming) finish(ids ...int64) (refused bool, _ error) {
	var sets []dialect.WriteSet
	for _, id := range ids {
		b := s.tables["b"]
		sets = append(sets, dialect.WriteSet{Operation: dialect.Insert, Table: b, Rows: 1, Set: []dialect.Cells{{Column: b.Columns[0], Values: bus.VectorOf(bus.IntValue(id))}}})
	}
	return s.Session.(dialect.Finisher).Finish(s.t.Context(), sets)
}

func TestFinishCommitsATransactionThatTheServerHasNotSeenBegin(t *testing.T) {
	s := newStreaming(t, "")
	refused, err := s.finish(1, 2)
	require.NoError(t, err)
	require.False(t, refused)
	s.expect(countBoth, "0|2")
}

func TestFinishCommitsNothingOnceASetIsRefused(t *testing.T) {
	for name, ids := range map[string][]int64{"the first": {7, 1}, "the last": {1, 7}} {
		t.Run(name, func(t *testing.T) {
			s := newStreaming(t, "INSERT INTO b VALUES (7)")
			require.NoError(t, s.send(t.Context(), "a", 0, 10, "x"))
			refused, err := s.finish(ids...)
			require.ErrorIs(t, err, dialect.ErrDuplicate)
			require.True(t, refused)
			s.expect(countBoth, "0|1")

			require.NoError(t, s.Rollback(t.Context()))
			require.NoError(t, s.Begin(t.Context(), dialect.TxOptions{Isolation: dialect.RepeatableRead}))
			_, err = s.finish(1)
			require.NoError(t, err)
			s.expect(countBoth, "0|2")
		})
	}
}

func TestFinishDoesNotBlameItsSetsForADeferredConstraint(t *testing.T) {
	s := newStreaming(t, "ALTER TABLE a ADD UNIQUE (note) DEFERRABLE INITIALLY DEFERRED")
	require.NoError(t, s.send(t.Context(), "a", 0, 2, "twice"))
	refused, err := s.finish(1)
	require.True(t, fault.Is(err, fault.BadData), err)
	require.False(t, refused)
	s.expect(countBoth, "0|0")
}

const quit = "CREATE FUNCTION quit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60); END';"

func TestFinishKnowsThatNothingIsCommittedWhenTheServerEndsTheSessionInASet(t *testing.T) {
	s := newStreaming(t, quit+`CREATE TRIGGER quit BEFORE INSERT ON b EXECUTE FUNCTION quit()`)
	refused, err := s.finish(1)
	require.True(t, fault.Is(err, fault.Unavailable), err)
	require.True(t, refused)
}

func TestFinishCannotKnowTheOutcomeWhenTheServerEndsTheSessionInTheCommit(t *testing.T) {
	s := newStreaming(t, quit+`CREATE CONSTRAINT TRIGGER quit AFTER INSERT ON b INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION quit()`)
	refused, err := s.finish(1)
	require.True(t, fault.Is(err, fault.OutcomeUnknown), err)
	require.False(t, refused)
}

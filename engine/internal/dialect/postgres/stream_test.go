package postgres_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/postgres"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/internal/testkit/testdb"
)

// streaming is a session in a transaction, with the tables a and b.
type streaming struct {
	dialect.Session
	t        *testing.T
	location string
	tables   map[string]*dialect.Table
}

func newStreaming(t *testing.T, script string) *streaming {
	t.Parallel()
	s := &streaming{t: t, location: testdb.Postgres(t), tables: map[string]*dialect.Table{}}
	testdb.Exec(t, s.location, "CREATE TABLE a (id bigint PRIMARY KEY, note text); CREATE TABLE b (LIKE a INCLUDING ALL); "+script)
	var err error
	s.Session, err = postgres.Dialect{}.Connect(t.Context(), s.location, dialect.Options{})
	require.NoError(t, err)
	t.Cleanup(s.Close)
	for _, name := range []string{"a", "b"} {
		s.tables[name], err = s.Describe(t.Context(), dialect.Name{Table: name})
		require.NoError(t, err)
	}
	require.NoError(t, s.Begin(t.Context(), dialect.TxOptions{}))
	return s
}

// send streams the ids from..to-1, and leaves its COPY open.
func (s *streaming) send(ctx context.Context, name string, from, to int, note string) error {
	table, ids := s.tables[name], &bus.Vector{}
	for id := from; id < to; id++ {
		ids.Append(bus.IntValue(int64(id)))
	}
	cells := []dialect.Cells{{Column: table.Columns[0], Values: ids}, {Column: table.Columns[1], Values: bus.Repeat(bus.StringValue(note), ids.Len())}}
	_, err := s.Session.(dialect.Streamer).Stream(ctx, dialect.WriteSet{Operation: dialect.Insert, Method: dialect.Bulk, Table: table, Rows: ids.Len(), Set: cells}, true)
	return err
}

func (s *streaming) expect(query string, rows ...string) {
	s.t.Helper()
	require.Equal(s.t, rows, testdb.Rows(s.t, s.location, query))
}

const countBoth = "SELECT (SELECT count(*) FROM a), (SELECT count(*) FROM b)"

func TestStreamsDoNotWaitForALockedTable(t *testing.T) {
	s := newStreaming(t, "")
	holder, err := testdb.Open(t, s.location).BeginTx(t.Context(), nil)
	require.NoError(t, err)
	_, err = holder.ExecContext(t.Context(), "LOCK TABLE a")
	require.NoError(t, err)
	for turn := range 5 {
		require.NoError(t, s.send(t.Context(), "a", 10*turn, 10*turn+10, "x"))
		require.NoError(t, s.send(t.Context(), "b", turn, turn+1, "y"))
	}
	require.NoError(t, holder.Rollback())
	require.NoError(t, s.Commit(t.Context()))
	s.expect(countBoth, "50|5")
}

func TestAnUndoneTryTakesOnlyItsOwnStreamedRows(t *testing.T) {
	s := newStreaming(t, "")
	undo := errors.New("undo")
	require.NoError(t, s.send(t.Context(), "a", 0, 10, "kept"))
	require.ErrorIs(t, s.Try(t.Context(), func() error { return errors.Join(undo, s.send(t.Context(), "a", 10, 30, "undone")) }), undo)
	require.NoError(t, s.Try(t.Context(), func() error { return s.send(t.Context(), "a", 10, 15, "kept") }))
	require.NoError(t, s.Commit(t.Context()))
	s.expect("SELECT note, count(*) FROM a GROUP BY note", "kept|15")
}

// A rollback to a savepoint would revive the transaction without the refused rows, and without those sent behind them.
func TestARefusalOutlastsSavepointsAndCallersThatIgnoreIt(t *testing.T) {
	s := newStreaming(t, "INSERT INTO a VALUES (5)")
	ctx := t.Context()
	_ = s.Try(ctx, func() error { return s.send(ctx, "a", 0, 20_000, "x") })
	_ = s.Try(ctx, func() error {
		_ = s.send(ctx, "b", 0, 20_000, "y")
		_ = s.Session.(dialect.Streamer).Flush()
		return errors.New("another cause")
	})
	err := s.Commit(ctx)
	require.ErrorIs(t, err, dialect.ErrStreamRefused)
	require.ErrorContains(t, err, "(id)=(5)")
	require.NoError(t, s.Rollback(ctx))

	require.NoError(t, s.Begin(ctx, dialect.TxOptions{}))
	require.NoError(t, s.send(ctx, "b", 0, 3, "y"))
	require.NoError(t, s.Commit(ctx))
	s.expect(countBoth, "1|3")
}

func TestAServerThatTalksWhileItLoadsBlocksNoStream(t *testing.T) {
	s := newStreaming(t, `CREATE FUNCTION talk() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE NOTICE '%', NEW.note; RETURN NEW; END$$;
		CREATE TRIGGER talk BEFORE INSERT ON a FOR EACH ROW EXECUTE FUNCTION talk()`)
	require.NoError(t, s.send(t.Context(), "a", 0, 400, strings.Repeat("x", 100_000)))
	require.NoError(t, s.Commit(t.Context()))
	s.expect(countBoth, "400|0")
}

func TestAStreamEndsWhenItIsCancelledOrCutOff(t *testing.T) {
	const waiting = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
	for _, cancels := range []bool{true, false} {
		t.Run(map[bool]string{true: "cancelled", false: "cut off"}[cancels], func(t *testing.T) {
			s := newStreaming(t, "ALTER TABLE a ADD CHECK (pg_sleep(600) IS NOT NULL)")
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			ended := make(chan error)
			go func() { ended <- s.send(ctx, "a", 0, 400, strings.Repeat("x", 100_000)) }() // more than the sockets hold
			require.Eventually(t, func() bool { return len(testdb.Rows(t, s.location, "SELECT 1 "+waiting)) > 0 }, time.Minute, 10*time.Millisecond)
			if cancels {
				cancel()
				require.ErrorIs(t, <-ended, context.Canceled)
			} else {
				testdb.Exec(t, s.location, "SELECT pg_terminate_backend(pid) "+waiting)
				err := <-ended
				require.True(t, fault.Is(err, fault.Unavailable), err)
			}
			require.Error(t, s.Commit(t.Context()))
		})
	}
}

func TestCopyStoresPaddedTextAsTheServerWould(t *testing.T) {
	s := newStreaming(t, "ALTER TABLE a ALTER note TYPE char(20); ALTER TABLE b ALTER note TYPE bpchar")
	var padded, unpadded []string
	for id, note := range []string{"", " ", " é\t", "a          b         ", strings.Repeat(" ", 17)} {
		require.NoError(t, s.send(t.Context(), "a", id, id+1, note))
		require.NoError(t, s.send(t.Context(), "b", id, id+1, note))
		trimmed := strings.TrimRight(note, " ")
		padded, unpadded = append(padded, trimmed+strings.Repeat(" ", 20-len([]rune(trimmed)))+"."), append(unpadded, note+".")
	}
	require.NoError(t, s.Commit(t.Context()))
	s.expect("SELECT concat(note, '.') FROM a ORDER BY id", padded...)
	s.expect("SELECT concat(note, '.') FROM b ORDER BY id", unpadded...)
}

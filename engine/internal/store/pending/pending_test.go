package pending

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/internal/testkit/testdb"
)

const (
	createItem = "CREATE TABLE item (id int PRIMARY KEY, label varchar(20))"
	fillItem   = "INSERT INTO item VALUES (1, 'a'), (2, 'b'), (3, 'c')"
)

func TestEachChangedKeyIsReadOnce(t *testing.T) {
	on(t, allServers, func(b *bed) {
		b.exec(createItem, fillItem, "CREATE TABLE quiet (id int PRIMARY KEY)", "CREATE TABLE bag (n int)")
		f := b.follow("item", "quiet", "bag")
		b.exec("INSERT INTO item VALUES (4, 'd')", "UPDATE item SET label = 'x' WHERE id IN (1, 4)", "UPDATE item SET id = 20 WHERE id = 2",
			"DELETE FROM item WHERE id = 3", "DELETE FROM quiet", "UPDATE bag SET n = 1")
		label := f.watches[0].Table.Columns[1:]
		require.ElementsMatch(b, []string{"1|1|x", "1|4|x", "0|2|", "0|20|", "0|3|"}, f.rows(f.Changes(0, label, "label = 'x' OR item.id < 0 -- why")))
		f.expect("item +1", "item +4", "item -2", "item +20", "item -3")
		f.expect()
		b.exec("INSERT INTO bag VALUES (1)")
		f.expect("bag *")
		require.Equal(b, State{Intact: true}, f.inspect().States[0])
	})
}

func TestReadersKeepTheirOwnNotes(t *testing.T) {
	on(t, allServers, func(b *bed) {
		b.exec(createItem, fillItem)
		removals := b.watch("item")
		removals.RemovalsOnly = true
		all, some := b.follow("item"), b.newFollower("one2", removals)
		require.Equal(b, State{Intact: true, Compare: true}, some.install().States[0])
		b.exec("INSERT INTO item VALUES (4, 'd')", "UPDATE item SET label = 'x'", "UPDATE item SET id = CASE WHEN id = 2 THEN 20 ELSE id END", "DELETE FROM item WHERE id = 3")
		all.expect("item +1", "item -2", "item +20", "item -3", "item +4")
		some.expect("item -2", "item +20", "item -3")

		remove := func(f *follower) {
			script, err := f.RemovalScript(b.Context(), f.session)
			require.NoError(b, err)
			require.NoError(b, f.session.Alter(b.Context(), script.Statements))
		}
		b.exec("DELETE FROM item WHERE id = 1")
		remove(all)
		b.exec("DELETE FROM item WHERE id = 4")
		all.expect()
		some.expect("item -1", "item -4")
		remove(some)
		found, err := all.engine.survey(b.Context(), all.session, nil, anyReaderPrefix)
		require.NoError(b, err)
		require.False(b, found.hasTable)
		require.Empty(b, found.found)
		if b.is(postgresServers) {
			require.Empty(b, testdb.Rows(b, b.url, "SELECT proname FROM pg_proc WHERE proname LIKE 'millrace%'"))
		}
	})
}

func TestTableThatIsNoLongerWatchedIsClearedAway(t *testing.T) {
	on(t, allServers, func(b *bed) {
		b.exec(createItem, fillItem, "CREATE TABLE other (id int PRIMARY KEY)")
		b.follow("item", "other")
		b.exec("INSERT INTO other VALUES (1)")
		f := b.newFollower("one", b.watch("item"))
		require.True(b, f.inspect().Surplus)
		f.install()
		f.expect()
		b.exec("INSERT INTO other VALUES (2)")
		notes, err := f.Noted(b.Context(), f.session)
		require.NoError(b, err)
		require.True(b, notes.Empty())
	})
}

func TestNullKeyAsksForTheWholeTable(t *testing.T) {
	on(t, allServers, func(b *bed) {
		b.exec(createItem, fillItem)
		byLabel := b.watch("item")
		byLabel.Key = byLabel.Table.Columns[1:]
		f := b.newFollower("one", byLabel)
		f.install()
		b.exec("INSERT INTO item VALUES (4, 'NULL')")
		f.expect("item +NULL")
		b.exec("INSERT INTO item VALUES (5, NULL)")
		f.expect("item *")
	})
}

func TestManyNotesHideNoTable(t *testing.T) {
	on(t, slices.Concat(mysqlServers, sqliteServers, sqlServers), func(b *bed) {
		tables := []string{"a", "b", "c"}
		for _, table := range tables {
			b.exec("CREATE TABLE "+table+" (id int PRIMARY KEY)", "INSERT INTO "+table+" VALUES (-1)")
		}
		f := b.follow(tables...)
		var want, rows []string
		for id := range notesPerProbe + 100 {
			rows = append(rows, fmt.Sprintf("(%d)", id))
			want = append(want, fmt.Sprint("a +", id), fmt.Sprint("b +", id), fmt.Sprint("c +", id))
		}
		for _, table := range tables {
			b.exec("INSERT INTO " + table + " VALUES " + strings.Join(rows, ","))
		}
		lines, seen := f.read()
		require.Equal(b, slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(lines)))
		require.NoError(b, seen.Remove(b.Context(), f.session, f.removal))
		f.expect()
	})
}

func TestRemovalSparesLaterCommitsAndWaitsForNobody(t *testing.T) {
	on(t, slices.Concat(concurrentServers, sqlServers), func(b *bed) {
		b.exec(createItem, fillItem)
		f := b.follow("item")
		slow := b.connect(b.url)
		require.NoError(b, slow.Begin(b.Context(), dialect.TxOptions{Isolation: dialect.RepeatableRead}))
		b.exec("UPDATE item SET label = 'x' WHERE id = 1")
		b.execOn(slow, "UPDATE item SET label = 'x' WHERE id = 2")
		b.exec("UPDATE item SET label = 'x' WHERE id = 3")
		b.execOn(slow, "INSERT INTO item VALUES (4, 'd')")
		lines, seen := f.read()
		require.ElementsMatch(b, []string{"item +1", "item +3"}, lines)
		b.exec("UPDATE item SET label = 'y' WHERE id = 1")
		require.NoError(b, seen.Remove(b.Context(), f.session, f.removal))
		require.NoError(b, seen.Remove(b.Context(), f.session, f.removal))
		require.NoError(b, slow.Commit(b.Context()))
		require.NoError(b, seen.Remove(b.Context(), f.session, f.removal))
		f.expect("item +1", "item +2", "item +4")
	})
}

func TestInstallGivesUpBehindAWriter(t *testing.T) {
	on(t, slices.Concat(concurrentServers, sqlServers), func(b *bed) {
		if testdb.IsBabelfish(b, b.url) {
			b.Skip("Babelfish gives a lock timeout no number")
		}
		b.exec(createItem)
		f := b.newFollower("one", b.watch("item"))
		require.NoError(b, b.app.Begin(b.Context(), dialect.TxOptions{}))
		b.exec(fillItem)
		began := time.Now()
		err := f.Install(b.Context(), f.session)
		require.Less(b, time.Since(began), 5*time.Second)
		require.ErrorIs(b, err, dialect.ErrLocked)
		require.True(b, fault.Is(err, fault.TryAgain))
		require.ErrorContains(b, err, "try again")
		require.NoError(b, b.app.Commit(b.Context()))
		f.install()
	})
}

func TestGaps(t *testing.T) {
	on(t, allServers, func(b *bed) {
		b.exec(createItem, fillItem)
		f := b.follow("item")
		found, err := f.engine.survey(b.Context(), f.session, f.watches, f.prefix())
		require.NoError(b, err)
		first := found.needs[0].triggers[0]

		b.exec(f.engine.dropTrigger(first.triggerID))
		require.False(b, f.inspect().States[0].Intact)
		f.expectGap("triggers were dropped")

		b.exec(f.engine.dropTrigger(first.triggerID))
		time.Sleep(10 * time.Millisecond) // MySQL dates a trigger in hundredths of a second
		b.exec(first.create()...)
		f.expectGap("")

		b.exec("DELETE FROM millrace_pending")
		f.expectGap("emptied")

		b.exec("UPDATE item SET label = 'x' WHERE id = 1")
		f.expect("item +1")
		f.install()
		b.exec("UPDATE millrace_pending SET removals = removals - 1")
		f.expectGap("restored")

		b.exec("DROP TABLE item", createItem, fillItem)
		f.expectGap("")

		b.exec("DROP TABLE millrace_pending")
		if !b.is(sqliteServers) {
			b.exec("INSERT INTO item VALUES (9, 'i')", "UPDATE item SET id = 10 WHERE id = 9", "DELETE FROM item WHERE id = 10")
		}
		f.expectGap("dropped")
		b.exec("SELECT * FROM item") // SQLite learns of the new table at a read
		b.exec("DELETE FROM item WHERE id = 1")
		f.expect("item -1")
	})
}

func TestARestoreOfOneRunIsAGap(t *testing.T) {
	on(t, allServers, func(b *bed) {
		b.exec(createItem, fillItem)
		f := b.follow("item") // as a run that commits, and dies before its removal
		backup := f.mark
		b.exec("DELETE FROM item WHERE id = 1")
		f.install()
		f.expect("item -1")
		f.mark = backup
		f.expectGap("the target was restored")

		afterRestart := func() State {
			before := parseMark(f.mark)
			before.serverStart = "earlier"
			f.mark = before.encode(f.watches)
			return f.inspect().States[0]
		}
		require.Contains(b, afterRestart().Gap, "without the end of the last run")
		f.expect()
		require.Equal(b, State{Intact: true}, afterRestart())
	})
}

func TestTruncateIsSeenThoughTheTableIsFilledAgain(t *testing.T) {
	on(t, slices.Concat(concurrentServers, sqlServers), func(b *bed) {
		b.exec(createItem, fillItem)
		f := b.follow("item")
		b.exec("TRUNCATE TABLE item", "INSERT INTO item VALUES (1, 'a')")
		if b.is(mysqlServers) {
			f.expectGap("truncated")
		} else {
			f.expect("item *")
		}
	})
}

func TestAColumnThatIsMadeAnewIsAGap(t *testing.T) {
	on(t, concurrentServers, func(b *bed) {
		b.exec(createItem, fillItem, "ALTER TABLE item ADD extra int DEFAULT 1")
		f := b.follow("item")
		b.exec("ALTER TABLE item DROP extra", "ALTER TABLE item ADD extra int DEFAULT 2")
		f.expectGap("altered")
	})
}

func TestMigrationsDoNotBreakTheApplication(t *testing.T) {
	on(t, allServers, func(b *bed) {
		b.exec(createItem, fillItem)
		f := b.follow("item")
		b.exec("ALTER TABLE item ADD extra int", "ALTER TABLE item DROP COLUMN label", "UPDATE item SET extra = 1 WHERE id = 1")
		f.expect("item +1")

		renameKey, renameTable := "ALTER TABLE item RENAME COLUMN id TO code", "ALTER TABLE item RENAME TO article"
		if b.is(sqlServers) {
			renameKey, renameTable = "EXEC sp_rename 'item.id', 'code', 'COLUMN'", "EXEC sp_rename 'item', 'article', 'OBJECT'"
		}
		b.exec(renameKey, "INSERT INTO item VALUES (4, 4)", "UPDATE item SET code = 5 WHERE code = 4", "DELETE FROM item WHERE code = 5")
		renamed := b.follow("item")
		renamed.expect("item *")
		b.exec("DELETE FROM item WHERE code = 1")
		renamed.expect("item -1")

		b.exec(renameTable, "INSERT INTO article VALUES (6, 6)", "DELETE FROM article WHERE code = 6", "CREATE TABLE item (code int PRIMARY KEY)", "INSERT INTO item VALUES (1)")
		renamed.expectGap("")
		renamed.expect("item -6")
		b.exec("DELETE FROM article", "INSERT INTO item VALUES (7)")
		renamed.expect("item +7")
	})
}

func TestRetypedKeyIsNeverMisread(t *testing.T) {
	on(t, concurrentServers, func(b *bed) {
		b.exec("CREATE TABLE item (id varchar(9) PRIMARY KEY)")
		b.follow("item")
		retype := "ALTER TABLE item MODIFY id int"
		if b.is(postgresServers) {
			retype = "ALTER TABLE item ALTER id TYPE int USING id::int"
		}
		b.exec("INSERT INTO item VALUES ('x')", "DELETE FROM item", retype, "INSERT INTO item VALUES (1)")
		b.follow("item").expect("item *")
	})
}

func TestViewIsRefused(t *testing.T) {
	on(t, allServers, func(b *bed) {
		b.exec(createItem, "CREATE VIEW some_items AS SELECT id FROM item")
		f := b.newFollower("one", b.watch("some_items"))
		err := f.Install(b.Context(), f.session)
		require.True(b, fault.Is(err, fault.Setup))
		require.ErrorContains(b, err, "changes: compare")
	})
}

// A DBA installs; the application and Millrace each have a role with no more than they need.
func TestScriptAndItsGrants(t *testing.T) {
	on(t, concurrentServers, func(b *bed) {
		b.exec(createItem, fillItem, "CREATE TABLE part (id int PRIMARY KEY, item int, FOREIGN KEY (item) REFERENCES item (id) ON DELETE CASCADE)", "INSERT INTO part VALUES (7, 1)")
		reader, readerURL := b.newUser("r")
		writer, writerURL := b.newUser("w")
		b.exec("GRANT SELECT ON part TO "+reader, "GRANT SELECT, DELETE ON item TO "+writer)
		f := b.newFollower("one", b.watch("part"))
		limited := b.connect(readerURL)
		require.ErrorContains(b, f.Install(b.Context(), limited), "millrace sql")

		script, err := f.InstallScript(b.Context(), f.session, reader)
		require.NoError(b, err)
		for range 2 {
			require.NoError(b, f.session.Alter(b.Context(), script.Statements))
		}
		f.session = b.connect(readerURL)
		f.install()
		b.execOn(b.connect(writerURL), "DELETE FROM item WHERE id = 1")
		f.expect("part -7")
		require.Equal(b, State{Intact: true}, f.inspect().States[0])

		if b.is(mysqlServers) {
			b.exec("REVOKE PROCESS ON *.* FROM " + reader)
			f.session = b.connect(readerURL)
			require.True(b, f.install().States[0].Compare)
			require.Contains(b, f.inspect().States[0].Gap, "PROCESS")
		}
	})
}

func (b *bed) newUser(suffix string) (account, location string) {
	address, err := url.Parse(b.url)
	require.NoError(b, err)
	name := "u" + digest(b.url) + suffix
	address.User = url.UserPassword(name, "secret")
	create, drop := "CREATE USER "+name+" IDENTIFIED BY 'secret'", "DROP USER "+name
	if b.is(postgresServers) {
		create, drop = "CREATE USER "+name+" PASSWORD 'secret'", "DROP OWNED BY "+name+"; "+drop
	}
	b.exec(create)
	admin := testdb.Open(b, b.url)
	b.Cleanup(func() {
		_, err := admin.Exec(drop)
		require.NoError(b, err)
	})
	return name, address.String()
}

func FuzzMark(f *testing.F) {
	f.Add("ab:1:2:c:3:d cd:ef:01")
	f.Fuzz(func(t *testing.T, text string) {
		parsed := parseMark(text)
		var watches []watch
		for table := range parsed.tables {
			watches = append(watches, watch{tableDigest: table})
		}
		if len(watches) > 0 {
			require.Equal(t, parsed, parseMark(parsed.encode(watches)))
		}
	})
}

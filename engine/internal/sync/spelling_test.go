package sync_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/engine/admin/verify"
	"github.com/millrace/millrace/internal/testkit/testdb"
)

func TestTheDictionaryFollowsAKeyThatChangesItsCase(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		engine                testdb.Engine
		setup, text, settings string
	}{
		{sqlite, "", "text COLLATE NOCASE", "keys: new"}, {sqlite, "", "text COLLATE NOCASE", "existing_rows: keep"},
		{mariadb, "", "varchar(9)", "keys: new"}, {postgres, "CREATE EXTENSION citext;", "citext", "existing_rows: keep"},
	} {
		t.Run(c.engine.Name+" "+c.settings, func(t *testing.T) {
			script := c.setup + "CREATE TABLE account (login " + c.text + " PRIMARY KEY, n int);" +
				"CREATE TABLE post (id int PRIMARY KEY, login " + c.text + ", FOREIGN KEY (login) REFERENCES account (login));" +
				"INSERT INTO account VALUES ('bob', 1), ('cy', 1), ('di', 1); INSERT INTO post VALUES (1, 'bob')"
			inEachMode(t, c.engine, c.engine, script, func(t *testing.T, s *story) {
				s.set(c.settings)
				s.run("p")
				s.source.exec(`DELETE FROM post; UPDATE account SET login = 'Bob' WHERE login = 'bob'; UPDATE account SET login = 'CY', n = 2 WHERE login = 'cy';
					INSERT INTO post VALUES (1, 'Bob')`)
				if s.changes == "triggers" {
					require.Zero(t, s.report("p").Findings())
				}
				s.run("p")
				s.target.holds("SELECT login, n FROM account", "Bob|1", "CY|2", "di|1")
				s.target.holds("SELECT source_key, key_login FROM ve_account", "Bob|Bob", "CY|CY", "di|di")
				s.target.holds("SELECT login FROM post", "Bob")
				s.agrees("p")

				s.target.exec("UPDATE account SET login = 'DI' WHERE login = 'di'")
				require.EqualValues(t, 1, s.verify("p", verify.Request{Repair: true}).Different)
				s.after("DELETE FROM account WHERE login = 'CY'")
				s.target.holds("SELECT login FROM account", "Bob", "di")
			})
		})
	}
}

func TestNewKeysKeepApartTwoKeysThatOnlyTheTargetTakesForOne(t *testing.T) {
	const script = "CREATE TABLE account (login text PRIMARY KEY, n int); INSERT INTO account VALUES ('bob', 1)"
	inEachMode(t, sqlite, sqlite, script, func(t *testing.T, s *story) {
		s.target.exec("CREATE TABLE account (login text COLLATE NOCASE PRIMARY KEY, n int)")
		s.set("keys: new")
		s.run("p")
		s.after("UPDATE account SET login = 'Bob'")
		s.source.exec("INSERT INTO account VALUES ('BOB', 2)")
		s.fails("p", "one row would replace the other")
		s.target.holds("SELECT login, n FROM account", "Bob|1")

		s.source.exec("DELETE FROM account WHERE n = 2")
		_, err := s.try(engine.Request{Project: "p", AllRows: true})
		require.NoError(t, err)
		s.other.exec("CREATE TABLE account (login text PRIMARY KEY, n int); INSERT INTO account VALUES ('bOb', 3)")
		s.fails("q", "match_on")
	})
}

func TestANewKeyThatTheTargetTakesForAnotherStopsTheRun(t *testing.T) {
	t.Parallel()
	source, target := database{t, testdb.SQLite(t)}, database{t, testdb.SQLite(t)}
	source.exec("CREATE TABLE account (login text PRIMARY KEY, n int); INSERT INTO account VALUES ('bob', 1)")
	target.exec("CREATE TABLE account (login text COLLATE NOCASE PRIMARY KEY, n int)")
	w := newRig(t, "source="+source.url, "target="+target.url)
	w.write("p", "sync: {from: source, to: target, changes: triggers}")
	w.run("p")
	source.exec("INSERT INTO account VALUES ('BOB', 2)")
	w.fails("p", `takes the keys "bob" and "BOB" for the same`)
	target.holds("SELECT * FROM account", "bob|1")

	source.exec("DELETE FROM account WHERE login = 'bob'")
	w.run("p")
	target.holds("SELECT * FROM account", "BOB|2")
}

package sync_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine/admin"
	"github.com/millrace/millrace/engine/admin/verify"
	"github.com/millrace/millrace/internal/testkit/testdb"
)

func TestTheRowsOfAnHeirStayOutOfItsParent(t *testing.T) {
	const family = `CREATE TABLE parent (id int PRIMARY KEY, v text); CREATE TABLE heir (PRIMARY KEY (id)) INHERITS (parent);
		INSERT INTO parent VALUES (1, 'p'); INSERT INTO heir VALUES (1, 'h'), (2, 'h')`
	inEachMode(t, postgres, sqlite, family, func(t *testing.T, s *story) {
		s.run("p")
		s.after("UPDATE parent SET v = upper(v)")
		s.target.holds("SELECT * FROM parent", "1|P")
		s.target.holds("SELECT * FROM heir", "1|H", "2|H")
		s.after("DELETE FROM ONLY parent")
		s.target.holds("SELECT * FROM parent")
	})
}

func TestAKeyThatChangesOnlyItsCaseArrives(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		engine      testdb.Engine
		setup, text string
	}{
		{postgres, "CREATE EXTENSION citext;", "citext"}, {mysql, "", "varchar(9)"}, {mariadb, "", "varchar(9)"}, {sqlite, "", "text COLLATE NOCASE"},
	} {
		t.Run(c.engine.Name, func(t *testing.T) {
			script := c.setup + "CREATE TABLE account (site int, login " + c.text + ", n int, PRIMARY KEY (site, login));" +
				"CREATE TABLE post (id int PRIMARY KEY, site int, login " + c.text + ", FOREIGN KEY (site, login) REFERENCES account (site, login));" +
				"INSERT INTO account VALUES (1, 'bob', 1), (1, 'cy', 1), (1, 'di', 1); INSERT INTO post VALUES (1, 1, 'bob')"
			inEachMode(t, c.engine, c.engine, script, func(t *testing.T, s *story) {
				s.run("p")
				s.after(`DELETE FROM post; UPDATE account SET login = 'Bob' WHERE login = 'bob'; UPDATE account SET login = 'CY', n = 2 WHERE login = 'cy';
					INSERT INTO post VALUES (1, 1, 'Bob')`)
				s.target.holds("SELECT * FROM account", "1|Bob|1", "1|CY|2", "1|di|1")
				s.target.holds("SELECT * FROM post", "1|1|Bob")
				s.agrees("p")
			})
		})
	}
}

func TestAWhereFollowsTheTablesThatItReads(t *testing.T) {
	const more = `CREATE TABLE line (id integer PRIMARY KEY, invoice_id integer REFERENCES invoice); INSERT INTO line VALUES (1, 10), (2, 20)`
	inEachMode(t, sqlite, sqlite, shop+more, func(t *testing.T, s *story) {
		s.set(`keys: new, overrides: {invoice: {where: 'customer_id IN (SELECT id FROM main."customer" WHERE active)'}}`)
		const totals = "SELECT total FROM line LEFT JOIN invoice ON invoice.id = invoice_id"
		s.run("p")
		s.target.holds(totals, "100", "NULL")
		s.after("UPDATE customer SET active = 1")
		s.target.holds(totals, "100", "200")
		s.after("UPDATE customer SET active = 0 WHERE id = 1")
		s.target.holds(totals, "NULL", "200")
		s.agrees("p")
	})
}

func TestAWhereThatChangesUnseenIsRefused(t *testing.T) {
	t.Parallel()
	s := newStory(t, sqlite, sqlite, "triggers", shop+"CREATE VIEW good AS SELECT id FROM customer WHERE active")
	for where, message := range map[string]string{
		"customer_id IN (SELECT id FROM customer)": "reads customer, which is not copied",
		"customer_id IN (SELECT id FROM good)":     "reads good, which is no table",
		"total < unixepoch('now')":                 "the clock",
		"total < CURRENT_DATE":                     "the clock",
	} {
		s.set(`tables: [invoice], overrides: {invoice: {where: "` + where + `"}}`)
		s.fails("p", message)
		require.Empty(t, s.target.tableNames())
	}
	s.set(`tables: [invoice], overrides: {invoice: {where: "total = (SELECT max(total) FROM invoice) /* not FROM customer, now() */"}}`)
	s.run("p")
	s.after("INSERT INTO invoice VALUES (30, 1, 300)")
	s.target.holds("SELECT id FROM invoice", "30")
}

func TestArraysBecomeJSON(t *testing.T) {
	t.Parallel()
	for _, to := range []testdb.Engine{mysql, mariadb, sqlite} {
		t.Run(to.Name, func(t *testing.T) {
			t.Parallel()
			s := newStory(t, postgres, to, "compare", `CREATE TABLE t (id int PRIMARY KEY, tags text[]); INSERT INTO t VALUES (1, '{x,"a,b"}')`)
			s.run("p")
			require.EqualValues(t, 1, s.run("p").Unchanged)
			s.target.holds("SELECT id FROM t WHERE json_extract(tags, '$[1]') = 'a,b'", "1")
		})
	}
}

func TestATableThatGetsAnotherKeyIsNotDoubled(t *testing.T) {
	inEachMode(t, postgres, postgres, shop+"CREATE TABLE note (v text); INSERT INTO note VALUES ('x'), ('x')", func(t *testing.T, s *story) {
		s.run("p")
		s.source.exec("ALTER TABLE note ADD id serial PRIMARY KEY")
		s.fails("p", "found by (no key), and now by (id)")
		s.target.exec("DROP TABLE note")
		s.run("p")
		s.target.holds("SELECT * FROM note", "x|1", "x|2")

		const widen = "ALTER TABLE invoice DROP CONSTRAINT invoice_pkey, ADD PRIMARY KEY (id, total)"
		s.source.exec(widen + "; INSERT INTO invoice VALUES (10, 1, 101)")
		s.fails("p", "give invoice the same primary key")
		s.target.exec(widen)
		s.run("p")
		s.target.holds("SELECT total FROM invoice", "100", "101", "200")

		s.set("overrides: {note: {rename: {id: number}}}")
		s.fails("p", "found by (id), and now by (number)")
	})
}

func TestADeleteOnItsWayIsNoFinding(t *testing.T) {
	t.Parallel()
	for _, keys := range []string{"keep", "new"} {
		s := newStory(t, postgres, sqlite, "triggers", shop+"CREATE TABLE note (v text); INSERT INTO note VALUES ('x'), ('y')")
		s.set("keys: " + keys)
		s.run("p")
		s.source.exec("DELETE FROM customer WHERE id = 3; TRUNCATE invoice; DELETE FROM note WHERE v = 'x'")
		require.Equal(t, verify.Counts{Equal: 3, Pending: 4}, s.report("p").Counts, keys)
		s.run("p")
		if keys == "keep" {
			s.target.exec("INSERT INTO customer VALUES (9, 'by hand', 1); INSERT INTO note VALUES ('by hand')")
			s.source.exec("DELETE FROM customer WHERE id = 2")
			require.Equal(t, verify.Counts{Equal: 2, Pending: 1, Extra: 2}, s.report("p").Counts)
		}
	}
}

func TestARepairEmptiesOneTableButNotAll(t *testing.T) {
	inEachMode(t, sqlite, sqlite, shop, func(t *testing.T, s *story) {
		s.set("deletes: {mark: gone}")
		s.run("p")
		s.after("DELETE FROM invoice")
		s.target.exec("UPDATE invoice SET gone = NULL")
		require.Zero(t, s.verify("p", verify.Request{Repair: true}).Left.Findings())
		s.target.holds("SELECT id FROM invoice WHERE gone IS NOT NULL", "10", "20")

		s.after("DELETE FROM customer WHERE id > 1")
		s.target.exec("UPDATE invoice SET gone = NULL")
		s.source.exec("DELETE FROM customer")
		_, err := admin.Of(s.workspace()).Verify(t.Context(), admin.VerifyRequest{Project: "p", Request: verify.Request{Repair: true}})
		require.ErrorContains(t, err, "would delete every row")
		s.target.holds("SELECT id FROM customer WHERE gone IS NULL", "1")
	})
}

func TestACascadeInTheTargetTakesNoRowThatTheSourceKeeps(t *testing.T) {
	const script = `CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY, a_id int CONSTRAINT up REFERENCES a ON DELETE CASCADE);
		INSERT INTO a VALUES (1), (2); INSERT INTO b VALUES (1, 1), (2, 2)`
	inEachMode(t, postgres, postgres, script, func(t *testing.T, s *story) {
		s.run("p")
		s.set("overrides: {a: {where: id = 1}}")
		s.fails("p", "ON DELETE CASCADE, and a has a where")
		s.set("")
		s.source.exec("ALTER TABLE b DROP CONSTRAINT up; DELETE FROM a WHERE id = 2")
		s.fails("p", "the source no longer has that foreign key")
		s.target.exec("ALTER TABLE b DROP CONSTRAINT up")
		s.run("p")
		s.target.holds("SELECT * FROM a", "1")
		s.target.holds("SELECT * FROM b", "1|1", "2|2")
	})
}

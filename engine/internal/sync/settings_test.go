package sync_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/engine/admin/verify"
	"github.com/millrace/millrace/internal/testkit/testdb"
)

const shop = `CREATE TABLE customer (id integer PRIMARY KEY, name varchar(20) NOT NULL, active integer);
	CREATE TABLE invoice (id integer PRIMARY KEY, customer_id integer, total integer, FOREIGN KEY (customer_id) REFERENCES customer (id));
	INSERT INTO customer VALUES (1, 'Ann', 1), (2, 'Bob', 0), (3, 'Cy', 1);
	INSERT INTO invoice VALUES (10, 1, 100), (20, 2, 200);`

// story is the project "p", which syncs the connection "shop" to "warehouse". "other" is a second source.
type story struct {
	*rig
	source, other, target database
	changes               string
}

func newStory(t *testing.T, from, to testdb.Engine, changes, script string) *story {
	s := &story{source: database{t, from.New(t)}, other: database{t, sqlite.New(t)}, target: database{t, to.New(t)}, changes: changes}
	if changes == "triggers" {
		testdb.NeedsPending(t, s.source.url)
	}
	s.rig = newRig(t, "shop="+s.source.url, "other="+s.other.url, "warehouse="+s.target.url)
	s.source.exec(script)
	s.set("")
	return s
}

// inEachMode tells a story with each kind of changes that its source has.
func inEachMode(t *testing.T, from, to testdb.Engine, script string, tell func(*testing.T, *story)) {
	t.Parallel()
	modes := []string{"compare", "triggers"}
	if from.Name == postgres.Name {
		modes = append(modes, "replication")
	}
	for _, changes := range modes {
		t.Run(changes, func(t *testing.T) {
			t.Parallel()
			tell(t, newStory(t, from, to, changes, script))
		})
	}
}

// set gives "p" further settings, and makes "q" the same from "other".
func (s *story) set(settings string) {
	s.write("p", "sync: {from: shop, to: warehouse, changes: "+s.changes+", "+settings+"}")
	s.write("q", "sync: {from: other, to: warehouse, changes: "+strings.Replace(s.changes, "replication", "triggers", 1)+", "+settings+"}")
}

// after edits the source, and runs.
func (s *story) after(script string) engine.Result {
	s.t.Helper()
	s.source.exec(script)
	return s.run("p")
}

func TestPatternsAndSchemas(t *testing.T) {
	t.Parallel()
	s := newStory(t, postgres, postgres, "compare", shop+`CREATE TABLE audit_log (n int); CREATE SCHEMA sales;
		CREATE TABLE sales.lead (id int PRIMARY KEY, customer_id int REFERENCES customer); INSERT INTO sales.lead VALUES (1, 3)`)
	const tables = "SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname !~ '^(pg_|inf)' AND tablename !~ '^millrace'"
	s.set(`tables: ["!audit_*"]`)
	s.run("p")
	s.target.holds(tables, "public.customer", "public.invoice")
	s.set(`tables: ["*", "sales.*", "!audit_*"]`)
	s.run("p")
	s.target.holds("SELECT * FROM sales.lead", "1|3")
	s.set(`tables: ["cust?mer", sales.lead], schema: copy`)
	s.run("p")
	s.target.holds(tables, "public.customer", "public.invoice", "sales.lead", "copy.customer", "copy.lead")
	s.target.holds("SELECT confrelid::regclass::text FROM pg_constraint WHERE contype = 'f' AND conrelid = 'copy.lead'::regclass", "copy.customer")
	s.agrees("p")
}

func TestEveryOverride(t *testing.T) {
	inEachMode(t, sqlite, postgres, shop, func(t *testing.T, s *story) {
		s.set(`overrides: {customer: {name: clients, where: active = 1, drop: [active], rename: {name: title, id: client_id}, compute: {title: lower(title), double: client_id * 2}}}`)
		s.run("p")
		s.target.holds("SELECT * FROM clients", "1|ann|2", "3|cy|6")
		s.after("UPDATE customer SET active = 1 - active WHERE id < 3")
		s.target.holds("SELECT * FROM clients", "2|bob|4", "3|cy|6")
		s.target.holds("SELECT * FROM invoice", "10|1|100", "20|2|200")
		s.set(`overrides: {customer: {name: clients, drop: [active], rename: {name: title, id: client_id}, compute: {title: upper(title), double: client_id * 2}}}`)
		s.run("p")
		s.target.holds("SELECT * FROM clients", "1|ANN|2", "2|BOB|4", "3|CY|6")
		s.agrees("p")
	})
}

const invoicesByName = "SELECT total, name FROM invoice LEFT JOIN customer ON customer.id = customer_id"

func TestNewKeysOfAFilteredParent(t *testing.T) {
	inEachMode(t, sqlite, postgres, shop, func(t *testing.T, s *story) {
		s.set("keys: new, overrides: {customer: {where: active = 1}}")
		s.run("p")
		s.target.holds(invoicesByName, "100|Ann", "200|NULL")
		s.after("UPDATE customer SET active = 1 - active WHERE id < 3")
		s.target.holds(invoicesByName, "100|NULL", "200|Bob")
		s.target.holds("SELECT total FROM invoice WHERE customer_id IS NULL", "100")
		s.agrees("p")
	})
}

func TestSourceIDAndASourceByParameter(t *testing.T) {
	inEachMode(t, sqlite, sqlite, shop, func(t *testing.T, s *story) {
		s.other.exec(shop + "UPDATE customer SET name = name || '2'")
		s.write("p", "parameters: {branch: {values: [shop, other]}}\nsync: {from: {parameter: branch}, to: warehouse, keys: new, changes: "+s.changes+"}")
		both := func() {
			for _, branch := range []string{"shop", "other"} {
				_, err := s.try(engine.Request{Project: "p", Jobs: []engine.Job{{Payload: []byte(`{"branch": "` + branch + `"}`)}}})
				require.NoError(t, err)
			}
		}
		both()
		s.other.exec("DELETE FROM invoice WHERE id = 10")
		both()
		s.target.holds(invoicesByName, "100|Ann", "200|Bob", "200|Bob2")

		s.write("moved", "sync: {from: other, source_id: shop, to: warehouse, keys: new}")
		require.Zero(t, s.run("moved").Inserted)
		s.target.holds(invoicesByName, "200|Bob2", "200|Bob2")
		s.write("moved", "sync: {from: other, source_id: third, to: warehouse, keys: new}")
		s.fails("moved", "keys or source_id has changed")
	})
}

const countries = `CREATE TABLE country (id integer PRIMARY KEY, code varchar(2) NOT NULL UNIQUE);
	CREATE TABLE city (name varchar(9) PRIMARY KEY, country_id integer NOT NULL REFERENCES country (id));`

func TestMatchOnSharesARowUntilAllHaveDeletedIt(t *testing.T) {
	inEachMode(t, sqlite, postgres, countries, func(t *testing.T, s *story) {
		const cities = "SELECT name, code FROM city JOIN country ON id = country_id"
		s.other.exec(countries + "INSERT INTO country VALUES (1, 'DE'), (2, 'PL'); INSERT INTO city VALUES ('Lodz', 2)")
		s.set("keys: new, overrides: {country: {match_on: [code]}}")
		s.after("INSERT INTO country VALUES (1, 'PL'), (2, 'FR'); INSERT INTO city VALUES ('Opole', 1)")
		s.run("q")
		s.target.holds("SELECT code FROM country", "PL", "FR", "DE")
		s.target.holds(cities, "Lodz|PL", "Opole|PL")
		s.agrees("q")
		s.after("DELETE FROM city; DELETE FROM country WHERE code = 'PL'")
		s.target.holds(cities, "Lodz|PL")
		s.agrees("p")
		s.other.exec("DELETE FROM city; DELETE FROM country WHERE code = 'PL'")
		s.run("q")
		s.target.holds("SELECT code FROM country", "FR", "DE")
	})
}

func TestACollisionSaysWhatMendsIt(t *testing.T) {
	const rows = countries + "INSERT INTO country VALUES (1, 'PL'); INSERT INTO city VALUES ('Lodz', 1)"
	inEachMode(t, sqlite, sqlite, rows, func(t *testing.T, s *story) {
		s.other.exec(rows)
		s.set("keys: new")
		s.run("p")
		s.fails("q", "match_on")
		s.set("keys: new, overrides: {city: {match_on: [name]}}")
		s.run("q")
		s.target.holds("SELECT name FROM city", "Lodz")
	})
}

func TestDeletesKeep(t *testing.T) {
	inEachMode(t, sqlite, sqlite, shop, func(t *testing.T, s *story) {
		s.set("deletes: keep")
		s.run("p")
		s.after("DELETE FROM invoice WHERE id = 10; DELETE FROM customer WHERE id = 1; UPDATE invoice SET total = 5")
		s.target.holds(invoicesByName, "100|Ann", "5|Bob")
	})
}

func TestDeletesMark(t *testing.T) {
	inEachMode(t, sqlite, postgres, shop, func(t *testing.T, s *story) {
		const marked = "SELECT name FROM customer WHERE deleted_at IS NOT NULL"
		s.set("keys: new, deletes: {mark: deleted_at}")
		s.run("p")
		require.EqualValues(t, 1, s.after("DELETE FROM customer WHERE id = 3").Deleted)
		s.target.holds(marked, "Cy")
		require.Zero(t, s.run("p").Deleted)
		s.agrees("p")
		s.after("INSERT INTO customer VALUES (3, 'Cy', 1)")
		s.target.holds(marked)
		s.target.holds("SELECT name FROM customer", "Ann", "Bob", "Cy")
	})
}

func TestOnUpdateColumnsKeepTheSourcesTime(t *testing.T) {
	t.Parallel()
	s := newStory(t, mariadb, mariadb, "compare", `CREATE TABLE staff (id int PRIMARY KEY, boss int, FOREIGN KEY (boss) REFERENCES staff (id),
			changed datetime NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP);
		INSERT INTO staff VALUES (2, NULL, '2020-01-01'), (1, 2, '2020-01-01')`)
	s.set("keys: new, deletes: {mark: deleted_at}")
	s.run("p")
	s.target.holds("SELECT year(changed), boss IS NULL FROM staff", "2020|0", "2020|1")
	s.after("DELETE FROM staff WHERE id = 1")
	s.target.holds("SELECT year(changed), deleted_at IS NULL FROM staff", "2020|0", "2020|1")
}

func TestNewColumns(t *testing.T) {
	inEachMode(t, sqlite, postgres, shop, func(t *testing.T, s *story) {
		s.set("new_columns: ignore")
		s.run("p")
		s.after("ALTER TABLE invoice ADD note text; UPDATE invoice SET note = 'n', total = 1 WHERE id = 10")
		s.target.holds("SELECT * FROM invoice", "10|1|1", "20|2|200")
		s.set("new_columns: fail")
		s.fails("p", "overrides: {invoice: {accept: [note]}}")
		s.set("new_columns: fail, overrides: {invoice: {accept: [note]}}")
		s.run("p")
		s.target.holds("SELECT * FROM invoice", "10|1|1|n", "20|2|200|NULL")
	})
}

func TestNewIndexesAndForeignKeysFollow(t *testing.T) {
	inEachMode(t, postgres, postgres, shop, func(t *testing.T, s *story) {
		s.run("p")
		s.after("ALTER TABLE invoice ADD payer int REFERENCES customer DEFAULT 3; CREATE INDEX by_total ON invoice (total)")
		s.target.holds("SELECT conname FROM pg_constraint WHERE contype = 'f'", "invoice_customer_id_fkey", "invoice_payer_fkey")
		s.target.holds("SELECT indexname FROM pg_indexes WHERE tablename = 'invoice'", "invoice_pkey", "by_total")
	})
}

func TestAdviceOnAChangedColumnWorks(t *testing.T) {
	inEachMode(t, postgres, postgres, shop, func(t *testing.T, s *story) {
		s.run("p")
		for _, step := range []struct{ ddl, advice, settings string }{
			{"ALTER TABLE invoice RENAME total TO amount; UPDATE invoice SET amount = 7", "overrides: {invoice: {rename: {amount: total}}}", "overrides: {invoice: {rename: {amount: total}}}"},
			{"ALTER TABLE customer ALTER name TYPE varchar(5)", "overrides: {customer: {accept: [name]}}", "overrides: {invoice: {rename: {amount: total}}, customer: {accept: [name]}}"},
			{"ALTER TABLE customer DROP name; INSERT INTO customer VALUES (4, 1)", "overrides: {customer: {drop: [name]}}", "overrides: {invoice: {rename: {amount: total}}, customer: {drop: [name]}}"},
		} {
			s.source.exec(step.ddl)
			s.fails("p", step.advice)
			s.set(step.settings)
			s.run("p")
			s.run("p")
			s.agrees("p")
		}
		s.target.holds("SELECT total FROM invoice", "7", "7")
		s.target.holds("SELECT name FROM customer", "Ann", "Bob", "Cy", "NULL")
	})
}

const guests = `CREATE TABLE customer (id integer PRIMARY KEY, name varchar(20) NOT NULL, active integer); INSERT INTO customer VALUES (3, 'old', 0), (9, 'guest', 0)`

func TestExistingRowsStayEvenWhenTheSettingGoes(t *testing.T) {
	inEachMode(t, sqlite, postgres, shop, func(t *testing.T, s *story) {
		s.target.exec(guests)
		s.fails("p", "say existing_rows: keep")
		require.Equal(t, []string{"customer"}, s.target.tableNames())
		s.set("existing_rows: keep")
		s.run("p")
		s.target.holds("SELECT name FROM customer", "Ann", "Bob", "Cy", "guest")
		s.set("")
		s.after("DELETE FROM customer WHERE id = 3")
		s.target.holds("SELECT name FROM customer", "Ann", "Bob", "guest")
		s.agrees("p")
		s.set("existing_rows: delete")
		s.run("p")
		s.target.holds("SELECT name FROM customer", "Ann", "Bob")
	})
}

func TestARejectGoesWithItsRow(t *testing.T) {
	inEachMode(t, sqlite, postgres, shop, func(t *testing.T, s *story) {
		s.set("on_error: reject")
		s.run("p")
		s.target.exec("ALTER TABLE invoice ADD CHECK (total > 0)")
		require.EqualValues(t, 3, s.after("INSERT INTO invoice VALUES (30, 1, -1), (40, 1, -1), (50, 1, 500); UPDATE invoice SET total = -1 WHERE id = 10").Rejected)
		s.target.holds("SELECT total FROM invoice", "100", "200", "500")
		require.Equal(t, "no row is missing, different or extra; rows still pending: 3; rejected records waiting: 3 (see millrace rejects list)", s.report("p").Summary())
		require.Zero(t, s.verify("p", verify.Request{Tables: []string{"customer"}}).Rejects)
		s.after("DELETE FROM invoice WHERE id = 30; UPDATE invoice SET total = 400 WHERE id = 40")
		s.target.holds("SELECT total FROM invoice", "100", "200", "400", "500")
		s.target.holds("SELECT record FROM millrace_rejects", "id=10")
	})
}

func TestARenamedBranchIsNotStoredAgain(t *testing.T) {
	t.Parallel()
	source, target := database{t, testdb.SQLite(t)}, database{t, testdb.SQLite(t)}
	source.exec(shop)
	r := newRig(t, "north="+source.url, "nord="+source.url, "warehouse="+target.url)
	runAs := func(branch string) error {
		r.write("p", "parameters: {branch: {values: ["+branch+"]}}\nsync: {from: {parameter: branch}, to: warehouse, keys: new}")
		_, err := r.try(engine.Request{Project: "p", Jobs: []engine.Job{{Payload: []byte(`{"branch": "` + branch + `"}`)}}})
		return err
	}
	require.NoError(t, runAs("north"))
	require.ErrorContains(t, runAs("nord"), `under the source id "north", so as "nord" they would be stored again`)
	require.NoError(t, runAs("north"))

	r.write("p", "sync: {from: nord, to: warehouse, keys: new}")
	_, err := r.try(engine.Request{Project: "p"})
	require.ErrorContains(t, err, `under the source id "north", so as "nord" they would be stored again`)
	r.write("p", "sync: {from: north, to: warehouse, keys: new}")
	r.run("p")
	target.holds(invoicesByName, "100|Ann", "200|Bob")
}

func TestAMirrorThatBecomesAMergeIsNotStoredAgain(t *testing.T) {
	t.Parallel()
	north, south, target := database{t, testdb.SQLite(t)}, database{t, testdb.SQLite(t)}, database{t, testdb.SQLite(t)}
	north.exec(shop)
	south.exec(shop)
	r := newRig(t, "north="+north.url, "south="+south.url, "warehouse="+target.url)
	r.write("p", "sync: {from: north, to: warehouse}")
	r.run("p")

	r.write("p", "parameters: {branch: {values: [north, south]}}\nsync: {from: {parameter: branch}, to: warehouse, keys: new}")
	runAs := func(branch string) error {
		_, err := r.try(engine.Request{Project: "p", Jobs: []engine.Job{{Payload: []byte(`{"branch": "` + branch + `"}`)}}})
		return err
	}
	require.ErrorContains(t, runAs("north"), "was filled without keys: new")
	target.exec("DROP TABLE invoice; DROP TABLE customer")
	require.NoError(t, runAs("south"))
	require.NoError(t, runAs("north"))
	target.holds(invoicesByName, "100|Ann", "200|Bob", "100|Ann", "200|Bob")
}

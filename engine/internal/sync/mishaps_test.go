package sync_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/internal/testkit/testdb"
)

func TestRefusalsComeBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	s := newStory(t, mariadb, postgres, "triggers", shop+"CREATE TABLE place (id int PRIMARY KEY, spot point)")
	for settings, message := range map[string]string{
		"":                                         "spot",
		"tables: [custmer]":                        `"custmer" matches no table`,
		`tables: [customer, "!x*"]`:                `"!x*" matches no table`,
		"overrides: {invoices: {}}":                `"invoices" names no one table`,
		"overrides: {invoice: {drop: [sum]}}":      `"sum", which it does not have`,
		"overrides: {invoice: {drop: [id]}}":       "must be copied as it is",
		"overrides: {invoice: {name: Customer}}":   "would both be called",
		"overrides: {invoice: {rename: {sum: n}}}": `"sum", which it does not have`,
		"deletes: {mark: total}":                   "has a column total of its own",
		"tables: [invoice], overrides: {invoice: {where: nonesuch = 1}}":        "nonesuch",
		"tables: [invoice], overrides: {invoice: {compute: {a: nonesuch + 1}}}": "nonesuch",
		"keys: new, overrides: {invoice: {match_on: [sum]}}":                    `match_on names the column "sum"`,
	} {
		s.set(settings)
		s.fails("p", message)
		require.Empty(t, s.target.tableNames(), settings)
		require.Equal(t, []string{"customer", "invoice", "place"}, s.source.tableNames(), settings)
	}
}

func TestASourceThatIsTheTargetIsRefused(t *testing.T) {
	t.Parallel()
	for _, e := range allEngines {
		t.Run(e.Name, func(t *testing.T) {
			t.Parallel()
			only := database{t, e.New(t)}
			only.exec(shop)
			r := newRig(t, "a="+only.url, "b="+only.url)
			r.write("p", "sync: {from: a, to: b, keys: new, changes: triggers}")
			r.fails("p", "are the same database")
			require.Equal(t, []string{"customer", "invoice"}, only.tableNames())
		})
	}
}

func TestAnEmptySourceDeletesNothing(t *testing.T) {
	inEachMode(t, sqlite, sqlite, shop, func(t *testing.T, s *story) {
		s.run("p")
		s.source.exec("DROP TABLE invoice; DROP TABLE customer")
		s.fails("p", "no longer has it")
		s.source.exec(shop[:strings.Index(shop, "INSERT")])
		s.fails("p", "allow_empty: true")
		s.target.holds(invoicesByName, "100|Ann", "200|Bob")
		s.set("allow_empty: true")
		s.run("p")
		s.target.holds("SELECT id FROM customer")
	})
}

func TestATableOutOfSightStopsTheRun(t *testing.T) {
	t.Parallel()
	role := fmt.Sprintf("reader_%d", time.Now().UnixNano())
	source, target := database{t, postgres.New(t)}, database{t, sqlite.New(t)}
	source.exec(shop + "CREATE ROLE " + role + " LOGIN PASSWORD 'reader'; GRANT SELECT ON customer, invoice TO " + role)
	t.Cleanup(func() { source.exec("DROP OWNED BY " + role + "; DROP ROLE " + role) })
	address, err := url.Parse(source.url)
	require.NoError(t, err)
	address.User = url.UserPassword(role, "reader")
	r := newRig(t, "shop="+address.String(), "warehouse="+target.url)
	r.write("p", "sync: {from: shop, to: warehouse}")
	r.run("p")
	r.run("p")
	for _, hide := range []string{"ALTER TABLE invoice ENABLE ROW LEVEL SECURITY", "ALTER TABLE invoice DISABLE ROW LEVEL SECURITY; REVOKE ALL ON invoice FROM " + role} {
		source.exec(hide)
		r.fails("p", `"!invoice"`)
	}
	r.write("p", `sync: {from: shop, to: warehouse, tables: ["!invoice"]}`)
	r.run("p")
	target.holds("SELECT total FROM invoice", "100", "200")
}

func TestADroppedTargetTableIsLoadedAgain(t *testing.T) {
	inEachMode(t, sqlite, postgres, shop, func(t *testing.T, s *story) {
		s.run("p")
		s.run("p")
		s.target.exec("DROP TABLE customer CASCADE")
		s.run("p")
		s.target.holds(invoicesByName, "100|Ann", "200|Bob")
		s.target.holds("SELECT count(*) FROM pg_constraint WHERE contype = 'f'", "1")
	})
}

func TestDroppedSharedTablesAreLoadedAgainByEverySource(t *testing.T) {
	const script = shop + "CREATE TABLE card (customer_id integer PRIMARY KEY REFERENCES customer (id), pin integer); INSERT INTO card VALUES (3, 33);"
	inEachMode(t, sqlite, postgres, script, func(t *testing.T, s *story) {
		s.other.exec(script + "UPDATE customer SET name = name || '2'; UPDATE card SET pin = 44")
		s.set("keys: new")
		s.run("p")
		s.run("q")
		s.target.exec("DROP TABLE customer CASCADE")
		s.fails("q", "drop card, invoice too")
		s.target.exec("DROP TABLE card, invoice")
		s.run("q")
		s.run("p")
		s.target.holds(invoicesByName, "100|Ann", "200|Bob", "100|Ann2", "200|Bob2")
		s.target.holds("SELECT name, pin FROM card JOIN customer ON id = customer_id", "Cy|33", "Cy2|44")
	})
}

func TestADroppedTriggerIsRepairedAndTold(t *testing.T) {
	t.Parallel()
	s := newStory(t, sqlite, sqlite, "triggers", shop)
	s.run("p")
	for _, name := range testdb.Rows(t, s.source.url, "SELECT name FROM sqlite_master WHERE type = 'trigger' AND tbl_name = 'invoice'") {
		s.source.exec(`DROP TRIGGER "` + name + `"`)
	}
	require.Contains(t, strings.Join(s.after("DELETE FROM invoice WHERE id = 10").Warnings, "\n"), "invoice: changes may have been missed")
	s.target.holds("SELECT id FROM invoice", "20")
	require.Empty(t, s.after("UPDATE invoice SET id = 21").Warnings)
	s.target.holds("SELECT id FROM invoice", "21")
}

func TestDryRunAndAllRows(t *testing.T) {
	inEachMode(t, sqlite, postgres, shop, func(t *testing.T, s *story) {
		dryRun := func() engine.Counts {
			result, err := s.try(engine.Request{Project: "p", DryRun: true})
			require.NoError(t, err)
			return result.Counts
		}
		s.set("keys: new")
		require.EqualValues(t, 5, dryRun().Inserted)
		require.Empty(t, s.target.tableNames())
		require.Equal(t, []string{"customer", "invoice"}, s.source.tableNames())
		s.run("p")
		s.source.exec("DELETE FROM invoice WHERE id = 10")
		require.EqualValues(t, 1, dryRun().Deleted)
		require.EqualValues(t, 1, s.run("p").Deleted)
		s.target.exec("UPDATE invoice SET total = 0")
		_, err := s.try(engine.Request{Project: "p", AllRows: true})
		require.NoError(t, err)
		s.target.holds(invoicesByName, "200|Bob")
	})
}

func TestAFirstLoadThatIsStoppedIsMadeAgain(t *testing.T) {
	inEachMode(t, sqlite, mariadb, shop, func(t *testing.T, s *story) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		_, err := s.workspace().Run(ctx, engine.Request{Project: "p", TableProgress: func(table string, _, _ int64) {
			if table == "invoice" {
				stop()
			}
		}})
		require.Error(t, err)
		s.restart()
		s.target.holds("SELECT id FROM customer")
		s.after("DELETE FROM invoice WHERE id = 10")
		s.target.holds(invoicesByName, "200|Bob")
		s.target.holds("SELECT table_name FROM information_schema.referential_constraints WHERE constraint_schema = database()", "invoice")
	})
}

func TestALoadThatIsStoppedBeforeItsIndexesIsFinished(t *testing.T) {
	inEachMode(t, sqlite, postgres, shop+"CREATE INDEX by_total ON invoice (total)", func(t *testing.T, s *story) {
		s.target.exec(`CREATE FUNCTION cut() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
				IF current_query() LIKE '%by_total%' THEN PERFORM pg_terminate_backend(pg_backend_pid()); END IF; END $$;
			CREATE EVENT TRIGGER cut ON ddl_command_start EXECUTE FUNCTION cut()`)
		require.True(t, s.run("p").FollowUp)
		s.target.exec("DROP EVENT TRIGGER cut")
		s.restart()
		require.Zero(t, s.run("p").Inserted)
		s.target.holds("SELECT indexname FROM pg_indexes WHERE tablename = 'invoice'", "invoice_pkey", "by_total")
		s.target.holds("SELECT count(*) FROM pg_constraint WHERE contype = 'f'", "1")
	})
}

func TestTwoProjectsCreateAndFillTheSameTablesAtOnce(t *testing.T) {
	t.Parallel()
	for _, to := range allEngines {
		t.Run(to.Name, func(t *testing.T) {
			t.Parallel()
			s := newStory(t, sqlite, to, "triggers", shop)
			s.other.exec(shop + "UPDATE customer SET name = name || '2'")
			s.set("keys: new")
			workspace := s.workspace()
			failures := make(chan error)
			for _, project := range []string{"p", "q"} {
				go func() {
					_, err := workspace.Run(t.Context(), engine.Request{Project: project})
					failures <- err
				}()
			}
			require.NoError(t, errors.Join(<-failures, <-failures))
			s.target.holds(invoicesByName, "100|Ann", "200|Bob", "100|Ann2", "200|Bob2")
		})
	}
}

func TestTheApplicationsNextInsertSucceeds(t *testing.T) {
	t.Parallel()
	for _, to := range allEngines {
		t.Run(to.Name, func(t *testing.T) {
			t.Parallel()
			s := newStory(t, postgres, to, "triggers", "CREATE TABLE note (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, n int)")
			for _, next := range []string{"11", "21"} {
				s.after("INSERT INTO note (n) SELECT generate_series(1, 10)")
				s.target.exec("INSERT INTO note (n) VALUES (0)")
				s.target.holds("SELECT id FROM note WHERE n = 0", next)
			}
		})
	}
}

func TestThreeChangedRowsReadNoOtherTable(t *testing.T) {
	t.Parallel()
	s := newStory(t, postgres, postgres, "triggers", shop)
	s.run("p")
	s.after("UPDATE invoice SET total = 2") // reads the catalogue once more, as the first has made the triggers
	s.source.exec("INSERT INTO invoice VALUES (30, NULL, 300); UPDATE invoice SET total = 1 WHERE id = 10; DELETE FROM invoice WHERE id = 20")
	lock, err := testdb.Open(t, s.source.url).Begin()
	require.NoError(t, err)
	defer func() { require.NoError(t, lock.Rollback()) }()
	_, err = lock.Exec("LOCK customer")
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	result, err := s.workspace().Run(ctx, engine.Request{Project: "p"})
	require.NoError(t, err)
	require.Equal(t, engine.Counts{Read: 3, Inserted: 1, Updated: 1, Deleted: 1}, result.Counts)
}

func TestChinookBetweenEveryPair(t *testing.T) {
	t.Parallel()
	structure := map[string]string{
		postgres.Name: `SELECT (SELECT count(*) FROM pg_constraint WHERE contype = 'f'), count(*) FROM pg_indexes WHERE schemaname = 'public' AND tablename !~ '^millrace'`,
		// A primary key that is the rowid has no index of its own, so primary keys are counted apart.
		sqlite.Name: `SELECT sum((SELECT count(*) FROM pragma_foreign_key_list(t.name))),
			sum((SELECT count(*) FROM pragma_index_list(t.name) WHERE origin <> 'pk') + (SELECT count(*) FROM pragma_table_info(t.name) WHERE pk = 1))
			FROM sqlite_master t WHERE type = 'table' AND name NOT LIKE 'millrace%'`,
		mysql.Name: `SELECT (SELECT count(*) FROM information_schema.referential_constraints WHERE constraint_schema = database()), count(*)
			FROM information_schema.statistics WHERE table_schema = database() AND seq_in_index = 1 AND table_name NOT LIKE 'millrace%'`,
	}
	structure[mariadb.Name] = structure[mysql.Name]
	for _, from := range engines {
		t.Run(from.Name, func(t *testing.T) {
			t.Parallel()
			source := from.New(t)
			testdb.Chinook(t, source)
			for _, to := range engines {
				target := database{t, to.New(t)}
				r := newRig(t, "from="+source, "to="+target.url)
				r.write("p", "sync: {from: from, to: to}")
				require.EqualValues(t, 15607, r.run("p").Inserted)
				r.agrees("p")
				target.holds(structure[to.Name], "11|22")
				if from.Name == sqlite.Name { // the only Chinook whose keys are generated
					quote := strings.NewReplacer()
					if strings.HasPrefix(target.url, "mysql") {
						quote = strings.NewReplacer(`"`, "`")
					}
					target.exec(quote.Replace(`INSERT INTO "Artist" ("Name") VALUES ('next')`))
					target.holds(quote.Replace(`SELECT "ArtistId" FROM "Artist" WHERE "Name" = 'next'`), "276")
				}
				r.restart()
			}
		})
	}
}

package sync_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/internal/testkit/testdb"
)

const (
	owners      = "CREATE TABLE owner (id integer PRIMARY KEY, name varchar(9));"
	linkedPets  = "CREATE TABLE pet (id integer PRIMARY KEY, owner integer CONSTRAINT link REFERENCES owner, name varchar(9));"
	loosePets   = "CREATE TABLE pet (id integer PRIMARY KEY, owner integer, name varchar(9));"
	shopsPet    = "INSERT INTO owner VALUES (1, 'shop'); INSERT INTO pet VALUES (1, 1, 'shop')"
	othersPet   = "INSERT INTO owner VALUES (1, 'other'); INSERT INTO pet VALUES (1, 1, 'other')"
	petsByOwner = "SELECT pet.name, owner.name FROM pet LEFT JOIN owner ON owner.id = pet.owner"
)

func TestNewKeysAreNotOverwrittenOnceTheSourceLosesAForeignKey(t *testing.T) {
	inEachMode(t, postgres, postgres, owners+linkedPets+shopsPet, func(t *testing.T, s *story) {
		s.other.exec(owners + linkedPets + othersPet)
		s.set("keys: new")
		s.run("q")
		s.run("p")
		s.target.exec("DO $$DECLARE key name; BEGIN FOR key IN SELECT conname FROM pg_constraint WHERE contype = 'f' LOOP EXECUTE 'ALTER TABLE pet DROP CONSTRAINT ' || key; END LOOP; END$$")
		s.set("keys: new, tables: [pet]")
		s.fails("p", "owner of pet holds new keys, and shop has no foreign key from owner to a table that is copied")

		s.set("keys: new")
		s.source.exec("ALTER TABLE pet DROP CONSTRAINT link; INSERT INTO pet VALUES (2, 1, 'shop')")
		s.fails("p", "owner of pet holds new keys")
		s.after("ALTER TABLE pet ADD FOREIGN KEY (owner) REFERENCES owner NOT VALID")
		s.target.holds(petsByOwner, "shop|shop", "shop|shop", "other|other")
	})
}

func TestASourceWithoutTheTargetsForeignKeyDoesNotStoreItsOwnKeys(t *testing.T) {
	t.Parallel()
	for _, to := range engines {
		t.Run(to.Name, func(t *testing.T) {
			t.Parallel()
			s := newStory(t, postgres, to, "compare", owners+loosePets+shopsPet)
			s.other.exec(owners + linkedPets + othersPet)
			s.set("keys: new")
			s.run("q")
			s.fails("p", "overrides: {pet: {drop: [owner]}}")
			s.set("keys: new, overrides: {pet: {drop: [owner]}}")
			s.run("p")
			s.target.holds(petsByOwner, "shop|NULL", "other|other")
		})
	}
}

var postgres18 = testdb.Engine{Name: postgres.Name, New: testdb.Postgres18}

const prices = "CREATE TABLE price (id int PRIMARY KEY, net int, gross int GENERATED ALWAYS AS (net * 2) STORED); INSERT INTO price VALUES (1, 10)"

const staleGross = "price computes its column gross, and may get other values than the source has; make it an ordinary column there"

func TestTheTargetDoesNotGoOnWithAnOldFormula(t *testing.T) {
	inEachMode(t, postgres18, postgres, prices, func(t *testing.T, s *story) {
		s.run("p")
		for _, change := range []string{
			"ALTER TABLE price ALTER gross SET EXPRESSION AS (net * 3)",
			"ALTER TABLE price DROP gross; ALTER TABLE price ADD gross int GENERATED ALWAYS AS (net * 4) STORED",
			"ALTER TABLE price ALTER gross DROP EXPRESSION; UPDATE price SET gross = 1",
		} {
			s.source.exec(change)
			s.fails("p", staleGross)
			s.target.exec("ALTER TABLE price DROP gross")
			s.run("p")
			s.copies("price")
		}
	})
}

func TestAVirtualColumnArrivesWhereThereIsNone(t *testing.T) {
	for _, to := range []testdb.Engine{postgres, mysql} {
		t.Run(to.Name, func(t *testing.T) {
			inEachMode(t, postgres18, to, prices, func(t *testing.T, s *story) {
				s.run("p")
				s.after("ALTER TABLE price ADD tax int GENERATED ALWAYS AS (net / 2) VIRTUAL")
				s.target.holds("SELECT tax FROM price", "5")
				if to.Name == mysql.Name && s.changes != "replication" { // MySQL holds copied values, and a publication forbids this
					s.after("ALTER TABLE price ALTER tax SET EXPRESSION AS (net / 5)")
					s.target.holds("SELECT tax FROM price", "2")
				}
			})
		})
	}
}

func TestAnAcceptedTypeMustFitTheTargetsColumn(t *testing.T) {
	for to, alter := range map[*testdb.Engine]string{
		&postgres: "ALTER TABLE t ALTER zip TYPE text, ALTER ratio TYPE double precision",
		&mysql:    "ALTER TABLE t MODIFY zip longtext, MODIFY ratio double",
	} {
		t.Run(to.Name, func(t *testing.T) {
			const script = "CREATE TABLE t (id int PRIMARY KEY, zip int, ratio numeric(8,2), code text); INSERT INTO t VALUES (1, 1, 1, '1')"
			inEachMode(t, postgres, *to, script, func(t *testing.T, s *story) {
				s.run("p")
				s.source.exec("ALTER TABLE t ALTER ratio TYPE float8, ALTER code TYPE int USING code::int; UPDATE t SET ratio = 1.2345")
				s.set("overrides: {t: {accept: [zip, ratio, code]}}")
				s.fails("p", "column ratio is double precision, and t would store other values than the source's; change the type of its column ratio to double")
				s.source.exec("ALTER TABLE t ALTER zip TYPE text; UPDATE t SET zip = '02134'")
				s.fails("p", "column zip is text, and t would store other values")
				s.target.exec(alter)
				s.run("p")
				s.target.holds("SELECT zip, ratio, code FROM t", "02134|1.2345|1")
			})
		})
	}
}

func TestTheTargetComputesNothingFromAColumnThatIsNoLongerFilled(t *testing.T) {
	for name, c := range map[string]struct{ change, override string }{
		"renamed input": {"UPDATE price SET net = 7", "rename: {net: amount}"},
		"dropped input": {"UPDATE price SET net = 7", "drop: [net]"},
		"renamed and plain": {
			"ALTER TABLE price RENAME gross TO total; ALTER TABLE price ALTER total DROP EXPRESSION; UPDATE price SET total = 14", "rename: {total: gross}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStory(t, postgres, postgres, "triggers", prices)
			s.run("p")
			s.source.exec(c.change)
			s.set("overrides: {price: {" + c.override + "}}")
			s.fails("p", staleGross)
			s.target.exec("ALTER TABLE price DROP gross")
			s.run("p")
			s.target.holds("SELECT gross FROM price", "14")
		})
	}
}

func TestAFormulaThatIsOnlySpeltAnewStopsNothing(t *testing.T) {
	t.Parallel()
	for _, kind := range engines {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			script := "CREATE TABLE t (id int PRIMARY KEY, s varchar(9), h varchar(20) GENERATED ALWAYS AS (replace(s, 'a', '!')) STORED); INSERT INTO t (id, s) VALUES (1, 'ab')"
			if kind.Name == mysql.Name {
				script = "SET NAMES latin1; " + script + "; SET NAMES utf8mb4"
			}
			s := newStory(t, kind, kind, "compare", script)
			s.run("p")
			s.after("ALTER TABLE t ADD z int")
			if kind.Name != mysql.Name { // which cannot rename what a formula reads
				s.source.exec("ALTER TABLE t RENAME COLUMN s TO text")
				s.set("overrides: {t: {rename: {text: s}}}")
				s.after("UPDATE t SET z = 1")
			}
			s.target.holds("SELECT h FROM t", "!b")
		})
	}
}

// twoBranches makes "p" fill the warehouse from two PostgreSQL databases, and returns what runs one of them.
func twoBranches(t *testing.T, north, south string) (_ *story, run func(branch string) error) {
	t.Parallel()
	s := &story{source: database{t, postgres.New(t)}, other: database{t, postgres.New(t)}, target: database{t, postgres.New(t)}}
	s.rig = newRig(t, "north="+s.source.url, "south="+s.other.url, "warehouse="+s.target.url)
	s.source.exec(north)
	s.other.exec(south)
	s.write("p", "parameters: {branch: {values: [north, south]}}\nsync: {from: {parameter: branch}, to: warehouse, keys: new}")
	return s, func(branch string) error {
		_, err := s.try(engine.Request{Project: "p", Jobs: []engine.Job{{Payload: []byte(`{"branch": "` + branch + `"}`)}}})
		return err
	}
}

func TestASecondSourceIsNotRoundedToThePlacesOfTheFirst(t *testing.T) {
	const table = "CREATE TABLE t (id integer PRIMARY KEY, n decimal(%s)); INSERT INTO t VALUES (1, %s)"
	s, run := twoBranches(t, fmt.Sprintf(table, "10,2", "12345678.25"), fmt.Sprintf(table, "10,4", "1.2345"))
	require.NoError(t, run("north"))
	require.ErrorContains(t, run("south"), "change the type of its column n to numeric(12,4)")
	s.target.exec("ALTER TABLE t ALTER n TYPE numeric(12,4)")
	require.NoError(t, errors.Join(run("south"), run("north")))
	s.target.holds("SELECT n FROM t", "1.2345", "12345678.2500")
}

// PostgreSQL spells this expression otherwise once it has read its own spelling.
const respelt = "CREATE TABLE price (id int PRIMARY KEY, code varchar(9), gross bool GENERATED ALWAYS AS (code IN ('a', '%s')) STORED); INSERT INTO price VALUES (1, 'b')"

func TestSourcesShareAFormulaOnlyWhileTheyAgree(t *testing.T) {
	s, run := twoBranches(t, fmt.Sprintf(respelt, "b"), fmt.Sprintf(respelt, "b"))
	require.NoError(t, errors.Join(run("north"), run("south"), run("north")))
	s.other.exec("DROP TABLE price; " + fmt.Sprintf(respelt, "c"))
	require.ErrorContains(t, run("south"), staleGross)
	s.target.exec("ALTER TABLE price ALTER gross DROP EXPRESSION")
	require.NoError(t, errors.Join(run("south"), run("north")))
	s.target.holds("SELECT gross::text FROM price", "true", "false")
}

func TestASecondSourceDoesNotGetTheFormulaOfTheFirst(t *testing.T) {
	_, run := twoBranches(t, fmt.Sprintf(respelt, "b"), fmt.Sprintf(respelt, "c"))
	require.NoError(t, run("north"))
	require.ErrorContains(t, run("south"), staleGross)
}

func TestATableThatWasMadeBeforehandIsLeftAsItIs(t *testing.T) {
	t.Parallel()
	const table = "CREATE TABLE price (id int PRIMARY KEY, net decimal(%s), gross decimal(20,2) GENERATED ALWAYS AS (net * %d) STORED)"
	s := newStory(t, mysql, postgres, "compare", fmt.Sprintf(table, "12,4", 2)+"; INSERT INTO price (id, net) VALUES (1, 1.25)")
	s.target.exec(fmt.Sprintf(table, "18,2", 2))
	s.run("p")
	s.after("UPDATE price SET net = 2")
	s.target.holds("SELECT net, gross FROM price", "2.00|4.00")
	s.source.exec("ALTER TABLE price MODIFY gross decimal(20,2) AS (net * 3) STORED")
	s.fails("p", staleGross)
}

func TestAWiderTypeThatTheTargetTakesStopsNothing(t *testing.T) {
	t.Parallel()
	s := newStory(t, mysql, postgres, "compare", "CREATE TABLE t (id int PRIMARY KEY, c char(3), d double(7,2), n decimal(6,2)); INSERT INTO t (id) VALUES (1)")
	s.run("p")
	s.after("ALTER TABLE t MODIFY c varchar(10), MODIFY d double(12,3), MODIFY n decimal(8,4); UPDATE t SET c = 'abcd ', d = 1.125, n = 1.2345")
	s.target.holds("SELECT c, d, n FROM t", "abcd |1.125|1.2345")
}

func TestATypeThatWouldRoundOrPadIsNotKept(t *testing.T) {
	for _, c := range []struct {
		engine              testdb.Engine
		was, now, value, is string
	}{
		{postgres, "interval(0)", "interval(6)", "'1.654321 s'", "00:00:01.654321"},
		{postgres, "numeric(5,1)[]", "numeric(8,3)[]", "'{1.234}'", "{1.234}"},
		{postgres, "char(5)", "varchar(5)", "'a '", "a "},
		{mysql, "char(5)", "varchar(5)", "'a '", "a "},
		{mysql, "double(8,2)", "double", "1.2345", "1.2345"},
	} {
		t.Run(c.engine.Name+" "+c.was, func(t *testing.T) {
			t.Parallel()
			s := newStory(t, c.engine, c.engine, "compare", "CREATE TABLE t (id int PRIMARY KEY, v "+c.was+"); INSERT INTO t VALUES (1, NULL)")
			s.run("p")
			alter := "ALTER TABLE t ALTER v TYPE " + c.now
			if c.engine.Name == mysql.Name {
				alter = "ALTER TABLE t MODIFY v " + c.now
			}
			s.source.exec(alter + "; UPDATE t SET v = " + c.value)
			s.fails("p", "would store other values")
			s.target.exec(alter)
			s.run("p")
			s.target.holds("SELECT concat(v) FROM t", c.is)
		})
	}
}

func TestAColumnThatComesBackWithAnotherTypeMustFit(t *testing.T) {
	t.Parallel()
	s := newStory(t, postgres, postgres, "compare", "CREATE TABLE t (id int PRIMARY KEY, n numeric(10,2), zip int); INSERT INTO t VALUES (1, 1.25, 1)")
	s.run("p")
	s.set("overrides: {t: {drop: [n, zip]}}")
	s.after("ALTER TABLE t DROP n, DROP zip")
	s.after("ALTER TABLE t ADD n numeric(10,4), ADD zip text; UPDATE t SET n = 1.2345, zip = '02134'")
	s.set("")
	s.fails("p", "change the type of its column n to numeric(12,4)")
	s.target.exec("ALTER TABLE t ALTER n TYPE numeric(12,4)")
	s.fails("p", "change the type of its column zip to text")
	s.target.exec("ALTER TABLE t ALTER zip TYPE text")
	s.run("p")
	s.copies("t")
}

func TestRowsThatHaveBecomeOneKeepTheirMatchOn(t *testing.T) {
	t.Parallel()
	s := newStory(t, sqlite, postgres, "compare", owners+"INSERT INTO owner VALUES (1, 'a'), (2, 'a')")
	s.set("keys: new, overrides: {owner: {match_on: [name]}}")
	s.run("p")
	s.set("keys: new")
	s.fails("p", "rows that were equal in (name) have become one")
	s.target.exec("DROP TABLE owner")
	s.run("p")
	s.target.holds("SELECT name FROM owner", "a", "a")
}

func TestACascadeFromAFormerParentTakesNoRow(t *testing.T) {
	const script = owners + `CREATE TABLE shelter (id int PRIMARY KEY); INSERT INTO shelter VALUES (1);
		CREATE TABLE pet (id int PRIMARY KEY, owner int CONSTRAINT link REFERENCES owner ON DELETE CASCADE, name text);` + shopsPet
	inEachMode(t, postgres, postgres, script, func(t *testing.T, s *story) {
		s.run("p")
		s.source.exec("ALTER TABLE pet DROP CONSTRAINT link, ADD FOREIGN KEY (owner) REFERENCES shelter ON DELETE CASCADE; DELETE FROM owner")
		s.fails("p", "the source no longer has that foreign key")
		s.target.exec("ALTER TABLE pet DROP CONSTRAINT link")
		s.run("p")
		s.copies("pet", "owner")
	})
}

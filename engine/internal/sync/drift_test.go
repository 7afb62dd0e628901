package sync_test

import (
	"testing"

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

func TestTheTargetDoesNotGoOnWithAnOldFormula(t *testing.T) {
	inEachMode(t, postgres18, postgres, prices, func(t *testing.T, s *story) {
		s.run("p")
		for _, change := range []string{
			"ALTER TABLE price ALTER gross SET EXPRESSION AS (net * 3)",
			"ALTER TABLE price DROP gross; ALTER TABLE price ADD gross int GENERATED ALWAYS AS (net * 4) STORED",
			"ALTER TABLE price ALTER gross DROP EXPRESSION; UPDATE price SET gross = 1",
		} {
			s.source.exec(change)
			s.fails("p", "column gross is no longer computed as price computes it; drop the column gross there")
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
				s.fails("p", "column ratio was retyped from numeric(8,2) to double precision, and t would store other values than the source's; change that column's type to double")
				s.source.exec("ALTER TABLE t ALTER zip TYPE text; UPDATE t SET zip = '02134'")
				s.fails("p", "column zip was retyped from integer to text, and t would store other values")
				s.target.exec(alter)
				s.run("p")
				s.target.holds("SELECT zip, ratio, code FROM t", "02134|1.2345|1")
			})
		})
	}
}

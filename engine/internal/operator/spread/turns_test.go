package spread_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/internal/testkit/projecttest"
	"github.com/millrace/millrace/internal/testkit/testdb"
)

// Those rows are too many to wait in memory. Every 1,000th is longer than a block.
const manyRows = 30_000

func many(place, id string) string {
	return projecttest.Query(fmt.Sprintf(`WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %d)
		SELECT %s AS place, %s AS id, printf('%%.*c', iif(i %% 1000 = 7, 70000, 600), 'x') AS filler FROM n`, manyRows, place, id))
}

// newTurns has tables that number their rows in the order in which any of them gets one.
func newTurns(t *testing.T, tables int) *fixture {
	f := newFixture(t, testdb.Postgres)
	f.inTarget("CREATE SEQUENCE arrivals")
	testdb.Exec(t, f.target, fmt.Sprintf(`DO $$BEGIN FOR n IN 0..%d LOOP
		EXECUTE format('CREATE TABLE t_%%s (id integer PRIMARY KEY, filler text, arrival bigint DEFAULT nextval(''arrivals''))', n); END LOOP; END$$`, tables-1))
	return f
}

var intoMany = store(`table: {name: {column: place, pattern: "t_*"}, columns: {id: id, filler: filler}}`)

func TestNewRowsAreWrittenInTurnsAndKeepTheirOrder(t *testing.T) {
	t.Parallel()
	for _, tables := range []int{3, 150} {
		t.Run(fmt.Sprint(tables), func(t *testing.T) {
			f := newTurns(t, tables)
			assert.EqualValues(t, manyRows, f.Run(many(fmt.Sprintf("iif(i %% 7 = 0, 'T_', 't_') || (i %% %d)", tables), "i"), store(
				`table: {name: {column: place, pattern: "?_*"}, columns: {id: id, filler: filler}}`)).Inserted)
			for _, table := range []int{0, 1, tables - 1} {
				f.expect(fmt.Sprintf(`SELECT count(*) FROM (SELECT *, row_number() OVER (ORDER BY arrival) - 1 AS n FROM t_%d) r
					WHERE id = n * %d + %[1]d AND filler = repeat('x', CASE WHEN id %% 1000 = 7 THEN 70000 ELSE 600 END)`, table, tables), fmt.Sprint(manyRows/tables))
			}
			f.expect(fmt.Sprintf("SELECT max(arrival) - min(arrival) > count(*) FROM t_%d", 7%tables), "t") // others came between
		})
	}
}

func TestABadRecordInATurnIsNamedAndUndoesAll(t *testing.T) {
	f := newTurns(t, 3)
	err := f.Fails("t_1", many("'t_' || (i % 3)", "iif(i = 10000, 1, i)"), intoMany)
	require.ErrorContains(t, err, "id=1")
	f.Fails(`names the table "u_1"`, many("iif(i = 29000, 'u_1', 't_' || (i % 3))", "i"), intoMany)
	f.expect("SELECT count(*) FROM (TABLE t_0 UNION ALL TABLE t_1 UNION ALL TABLE t_2) r", "0")
}

func TestTablesThatCannotTakeTurnsAreWrittenAtTheEnd(t *testing.T) {
	f := newTurns(t, 3)
	testdb.Exec(t, f.target, `CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
		CREATE TRIGGER keep BEFORE INSERT ON t_1 FOR EACH ROW EXECUTE FUNCTION keep()`)
	f.Run(many("CASE WHEN i % 10 = 9 THEN 't_new' WHEN i < 10000 THEN 't_0' ELSE 't_' || (i % 2) END", "i"),
		store(`table: {name: {column: place, pattern: "t_*"}, create: if_missing, columns: {id: id, filler: filler}}`))
	f.expect("SELECT (SELECT count(*) FROM t_0), (SELECT count(*) FROM t_1), (SELECT count(*) FROM t_new)", "19000|8000|3000")
	f.expect("SELECT count(*) FROM (SELECT id < lag(id) OVER (ORDER BY arrival) AS early FROM t_0) r WHERE early", "0")
}

func TestATableMayReferToOneWithAnEarlierName(t *testing.T) {
	f := newTurns(t, 2)
	f.inTarget("ALTER TABLE t_1 ADD FOREIGN KEY (id) REFERENCES t_0")
	f.Run(many("iif(i < 15000, 't_1', 't_0')", "i % 15000"), intoMany)
	f.expect("SELECT count(*) FROM t_0 JOIN t_1 USING (id)", "15000")
}

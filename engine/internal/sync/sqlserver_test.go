package sync_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine/admin/verify"
	"github.com/millrace/millrace/internal/testkit/testdb"
)

func TestSQLServerFollowsAndIsFollowed(t *testing.T) {
	t.Parallel()
	for _, pair := range [][2]testdb.Engine{{postgres, sqlServer}, {sqlServer, postgres}, {sqlServer, sqlServer}} {
		t.Run(pair[0].Name+" to "+pair[1].Name, func(t *testing.T) {
			script := shop + "CREATE TABLE note (v varchar(9)); INSERT INTO note VALUES ('x'), ('x'), ('y')"
			inEachMode(t, pair[0], pair[1], script, func(t *testing.T, s *story) {
				require.EqualValues(t, 8, s.run("p").Inserted)
				s.after(`INSERT INTO customer VALUES (4, 'Di', 1); UPDATE customer SET name = 'ANN' WHERE id = 1; DELETE FROM customer WHERE id = 3;
					UPDATE invoice SET id = 21, customer_id = 4 WHERE id = 20; DELETE FROM note WHERE v = 'y'`)
				s.target.holds("SELECT id, name FROM customer", "1|ANN", "2|Bob", "4|Di")
				s.target.holds("SELECT * FROM invoice", "10|1|100", "21|4|200")
				s.target.holds("SELECT * FROM note", "x", "x")

				s.source.exec("ALTER TABLE invoice ADD memo varchar(9)")
				s.after("UPDATE invoice SET memo = 'paid' WHERE id = 10")
				s.target.holds("SELECT id, memo FROM invoice", "10|paid", "21|NULL")

				s.after("TRUNCATE TABLE invoice; INSERT INTO invoice VALUES (30, 2, 300, NULL)")
				s.target.holds("SELECT id FROM invoice", "30")

				s.target.exec("UPDATE customer SET name = 'bob' WHERE id = 2; DELETE FROM customer WHERE id = 4")
				require.Equal(t, verify.Counts{Equal: 4, Different: 1, Missing: 1}, s.report("p").Counts)
				s.verify("p", verify.Request{Repair: true})
				s.target.holds("SELECT id, name FROM customer", "1|ANN", "2|Bob", "4|Di")
			})
		})
	}
}

func TestSQLServerMergesUnderNewKeys(t *testing.T) {
	inEachMode(t, sqlServer, sqlServer, shop, func(t *testing.T, s *story) {
		s.other.exec(strings.NewReplacer("Ann", "Ann2", "Bob", "Bob2").Replace(shop))
		s.set("keys: new")
		s.run("p")
		s.run("q")
		s.after("DELETE FROM invoice WHERE id = 10; UPDATE invoice SET customer_id = 3, id = 21 WHERE id = 20")
		s.target.holds("SELECT total, name FROM invoice JOIN customer ON customer.id = customer_id", "200|Cy", "100|Ann2", "200|Bob2")
		s.agrees("p")
		s.agrees("q")
	})
}

func TestAnIdentityOutsideTheKeyOnSQLServer(t *testing.T) {
	t.Parallel()
	s := newStory(t, postgres, sqlServer, "compare", "CREATE TABLE part (code text PRIMARY KEY, n serial, stock int); INSERT INTO part (code) VALUES ('a'), ('b')")
	s.run("p")
	s.after("UPDATE part SET stock = 5 WHERE code = 'b'")
	s.target.holds("SELECT * FROM part", "a|1|NULL", "b|2|5")

	s.source.exec("UPDATE part SET n = 7 WHERE code = 'a'")
	s.fails("p", "from 1 to 7; delete that row there")
	s.target.exec("DELETE FROM part WHERE code = 'a'")
	s.run("p")
	s.target.holds("SELECT * FROM part", "a|7|NULL", "b|2|5")
}

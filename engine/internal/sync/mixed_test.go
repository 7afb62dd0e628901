package sync_test

import "testing"

func TestNoValueChangesItsTypeFromSQLiteToSQLite(t *testing.T) {
	const script = `CREATE TABLE t (id integer PRIMARY KEY, loose, data blob, word text, later);
		INSERT INTO t VALUES (1, 5, x'00', 'a', NULL), (2, 6, NULL, NULL, NULL)`
	inEachMode(t, sqlite, sqlite, script, func(t *testing.T, s *story) {
		const stored = "SELECT id, quote(loose), quote(data), quote(word) FROM t"
		s.run("p")
		for _, mixed := range []struct{ column, value string }{{"loose", "'6'"}, {"loose", "6.0"}, {"data", "'text'"}, {"word", "x'61'"}} {
			s.source.exec("UPDATE t SET " + mixed.column + " = " + mixed.value + " WHERE id = 2")
			s.fails("p", "column "+mixed.column+" is read as")
			s.source.exec("UPDATE t SET loose = 7, data = NULL, word = NULL WHERE id = 2")
			s.restart()
			s.run("p")
		}
		s.target.holds(stored, "1|5|X'00'|'a'", "2|7|NULL|NULL")

		s.source.exec("UPDATE t SET later = 1, data = 'a'")
		s.restart()
		s.fails("p", "column later is read as int")
		s.set("mixed_types: convert")
		s.run("p")
		s.target.holds("SELECT DISTINCT quote(data), quote(later) FROM t", "X'61'|'1'")
	})
}

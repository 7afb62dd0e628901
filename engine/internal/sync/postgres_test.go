package sync_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/internal/testkit/testdb"
)

// copies requires that the tables print alike on both sides.
func (s *story) copies(tables ...string) {
	s.t.Helper()
	for _, table := range tables {
		query := "SELECT r::text FROM " + table + " r"
		s.target.holds(query, testdb.Rows(s.t, s.source.url, query)...)
	}
}

// A few changed rows are read by statements that stay prepared, which a load never uses.
func TestSmallChangesArriveInEveryType(t *testing.T) {
	types := []struct{ name, first, second string }{
		{"mood", "sad", "glad"}, {"mood[]", "{sad}", "{glad,NULL}"}, {"int[]", "{1}", "{{1,2},{3,4}}"}, {"text[]", `{"a,b"}`, `{"\"",NULL}`},
		{"interval", "1 mon", "2 days 00:00:01.5"}, {"inet", "10.0.0.1", "::1"}, {"macaddr", "08:00:2b:01:02:03", "08:00:2b:01:02:04"},
		{"money", "1.50", "-2"}, {"int4range", "[1,2)", "empty"}, {"timetz", "10:00+02", "11:00-03:30"}, {"bit(3)", "101", "010"},
		{"varbit", "1", "10"}, {"pair", "(1,a)", `(,"")`}, {"positive", "1", "2"}, {"tsvector", "a", "a b"}, {"jsonb", "[1]", `{"a": null}`},
		{"uuid", strings.Repeat("a", 32), strings.Repeat("b", 32)}, {"float8", "0.1", "-Infinity"}, {"bytea", `\x00`, `\x5c`},
	}
	script := `CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE pair AS (n int, s text); CREATE DOMAIN positive AS int CHECK (VALUE > 0);`
	var tables []string
	for i, c := range types {
		script += fmt.Sprintf("CREATE TABLE v%[1]d (id int PRIMARY KEY, v %[2]s); CREATE TABLE k%[1]d (id %[2]s PRIMARY KEY, v int);", i, c.name)
		script += fmt.Sprintf("INSERT INTO v%[1]d VALUES (1, '%[2]s'), (2, NULL); INSERT INTO k%[1]d VALUES ('%[2]s', 1);", i, c.first)
		tables = append(tables, fmt.Sprint("v", i), fmt.Sprint("k", i))
	}
	inEachMode(t, postgres, postgres, script, func(t *testing.T, s *story) {
		s.run("p")
		for _, change := range []string{
			"UPDATE v%[1]d SET v = '%[3]s' WHERE id = 1; INSERT INTO k%[1]d VALUES ('%[3]s', 2);",
			"INSERT INTO v%[1]d VALUES (3, '%[2]s'); UPDATE k%[1]d SET v = 3 WHERE v = 2; DELETE FROM k%[1]d WHERE v = 1; -- %[3]s\n",
			"DELETE FROM v%[1]d WHERE id = 1; UPDATE k%[1]d SET id = '%[2]s'; -- %[3]s\n",
		} {
			script := ""
			for i, c := range types {
				script += fmt.Sprintf(change, i, c.first, c.second)
			}
			s.after(script)
			s.copies(tables...)
		}
		s.agrees("p")
	})
}

func TestNewColumnsArriveWhateverIsolationTheDatabasesDefaultTo(t *testing.T) {
	const script = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a')"
	inEachMode(t, postgres, postgres, script, func(t *testing.T, s *story) {
		for _, level := range []string{"repeatable read", "serializable"} {
			for _, d := range []database{s.source, s.target} {
				d.exec("DO $$BEGIN EXECUTE format('ALTER DATABASE %I SET default_transaction_isolation = %L', current_database(), '" + level + "'); END$$")
			}
			s.restart()
			s.run("p")
			for _, column := range []string{"a", "b", "c"} {
				s.after("UPDATE t SET v = v || '!'")
				s.after(fmt.Sprintf(`ALTER TABLE t ADD "%[1]s" int; UPDATE t SET "%[1]s" = 1`, level+column))
				s.copies("t")
			}
		}
	})
}

func TestADetachedPartitionIsNotWrittenIntoItsFormerParent(t *testing.T) {
	const script = `CREATE TABLE ev (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE ev1 PARTITION OF ev FOR VALUES FROM (0) TO (10);
		CREATE TABLE ev2 PARTITION OF ev FOR VALUES FROM (10) TO (30) PARTITION BY RANGE (id); CREATE TABLE ev3 PARTITION OF ev2 DEFAULT;
		INSERT INTO ev VALUES (1), (11)`
	inEachMode(t, postgres, postgres, script, func(t *testing.T, s *story) {
		s.run("p")
		s.source.exec("ALTER TABLE ev2 DETACH PARTITION ev3")
		for _, existing := range []string{"refuse", "keep", "delete"} {
			s.set("existing_rows: " + existing)
			s.fails("p", "table ev3: in warehouse, public.ev3 is a partition of public.ev")
		}
		s.target.holds("TABLE ev", "1", "11")

		s.set(`tables: ["!ev3"]`)
		s.run("p")
		s.target.holds("TABLE ev", "1")

		s.target.exec("DROP TABLE ev3")
		s.set("")
		s.after("INSERT INTO ev3 VALUES (99)")
		s.copies("ev", "ev3")
		s.agrees("p")
	})
}

func TestARenamedLabelStopsTheRunUntilItIsAccepted(t *testing.T) {
	const script = "CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TABLE t (id int PRIMARY KEY, v mood); INSERT INTO t VALUES (1, 'sad'), (2, 'glad')"
	inEachMode(t, postgres, postgres, script, func(t *testing.T, s *story) {
		s.run("p")
		s.source.exec("ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'")
		s.fails("p", `column v no longer has the label "sad"; if the target's column can hold its values, write overrides: {t: {accept: [v]}}`)
		s.set("overrides: {t: {accept: [v]}}")
		require.EqualValues(t, 1, s.run("p").Updated)
		s.copies("t")
	})
}

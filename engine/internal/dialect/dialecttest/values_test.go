package dialecttest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine"
)

// throughAndBack writes PostgreSQL's table origin to the engine's table t, and that to a copy of origin, which must then be equal.
func (b *bed) throughAndBack(table string) {
	b.Helper()
	home := b.home()
	home.exec("CREATE TABLE returned (LIKE origin)")
	b.succeeds(b.between(home.url, b.url, input("SELECT * FROM origin"), b.output("table: "+table)))
	b.succeeds(b.between(b.url, home.url, input("SELECT * FROM t"), b.output("table: {name: returned}")))
	home.holds("SELECT * FROM returned ORDER BY 1", home.rows("SELECT * FROM origin ORDER BY 1")...)
}

func TestPayloadNumbersKeepEveryDigit(t *testing.T) {
	onEveryEngine(t, func(b *bed) {
		b.exec("CREATE TABLE t (id bigint, amount {exact})")
		b.job.Payload = []byte(`{"in": {"id": 50755254975729665, "amount": 123456789012345678.123456}}`)
		b.succeeds(b.between(b.constants, b.url, "in: {input_data: {template: {id: 1, amount: 1}}}", b.output("table: {name: t}")))
		b.holds("SELECT * FROM t", "50755254975729665|123456789012345678.123456")
	})
}

// TestMain puts the worker in Warsaw, whose clocks skip that hour.
func TestZonelessTimesUUIDsAndEmptyTextsArriveUnchanged(t *testing.T) {
	onEveryEngine(t, func(b *bed) {
		b.home().exec(`DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET timezone = ''America/New_York''', current_database()); END $$;
			CREATE TABLE origin (id int, wall timestamp, instant timestamptz, guid uuid, note text);
			INSERT INTO origin VALUES (1, '2026-03-29 02:30:00', '2026-10-25 02:30:00+02', '00112233-4455-6677-8899-001122334455', ''),
				(2, '2026-03-08 02:30:00', NULL, NULL, NULL)`)
		b.exec("CREATE TABLE t (id int, wall {timestamp}, instant {instant}, guid {uuid}, note {text})")
		b.throughAndBack("{name: t}")
		b.holds("SELECT guid, note FROM t WHERE wall IN ('2026-03-29 02:30:00', '2026-03-08 02:30:00') ORDER BY id", "00112233-4455-6677-8899-001122334455|", "NULL|NULL")
	})
}

func TestPostgresTypesReturnFromACreatedTable(t *testing.T) {
	onEveryEngine(t, func(b *bed) {
		b.home().exec(`CREATE TYPE mood AS ENUM ('so so'); CREATE DOMAIN price AS numeric(9,2);
			CREATE TABLE origin (id int, mood mood, price price, tags text[], cash money, span interval, doc jsonb, paid bool, ratio real,
				raw bytea, due date, opens time, code char(4), total numeric(30,6));
			INSERT INTO origin VALUES (1, 'so so', 1.5, '{"a,b",NULL,"ż"}', 12345.67, '-1 mon 2 days 03:00', '{"n": 123456789012345678.123456}',
				true, 0.1, '\x00ff', '1582-10-10', '23:59:59.999999', 'AB', 123456789012345678.123456);
			INSERT INTO origin (id) VALUES (2)`)
		b.throughAndBack("{name: t, create: if_missing}")
	})
}

func TestNaNAndInfinityAreKeptOrRefused(t *testing.T) {
	onEveryEngine(t, func(b *bed) {
		for i, value := range []string{"'NaN'::float8", "'NaN'::numeric", "'infinity'::timestamp"} {
			table := fmt.Sprint("t", i)
			_, err := b.try("SELECT "+value+" AS v", "table: {name: "+table+", create: if_missing}")
			if err != nil && !b.is("PostgreSQL") {
				b.fails(err, engine.BadData, table+".v")
				continue
			}
			require.NoError(b, err)
			b.holds("SELECT v FROM "+table, strings.Split(value, "'")[1])
		}
	})
}

func TestMisfitsAreErrorsThatNameTheirPlace(t *testing.T) {
	onEveryEngine(t, func(b *bed) {
		small := "tinyint"
		if b.is("PostgreSQL") {
			small = "smallint CHECK (small < 256)"
		}
		b.exec("CREATE TABLE t (id int PRIMARY KEY, whole int, small " + small + ", code varchar(10))")
		for column, misfit := range map[string][2]string{"whole": {"1", "1.9"}, "small": {"1", "300"}, "code": {"'fits'", "'elevenchars'"}} {
			rows := values("id, "+column, "(16, "+misfit[0]+"), (17, "+misfit[1]+")")
			_, err := b.try(rows, "table: {name: t}")
			b.fails(err, engine.BadData, "out: ", column, strings.Trim(misfit[1], "'"), "id=17")
			b.holds("SELECT id FROM t")
			require.Equal(b, engine.Counts{Read: 2, Inserted: 1, Rejected: 1}, b.write(rows, "on_error: reject, table: {name: t}"))
			b.exec("DELETE FROM t")
		}
	})
}

func TestTextThatPostgresCannotStoreIsRejectedAndNotFlagged(t *testing.T) {
	onEveryEngine(t, func(b *bed) {
		var bad []string
		switch {
		case b.is("MySQL"):
			bad = []string{"CONCAT('a', CHAR(0 USING utf8mb4))"}
		case b.is("SQLite"):
			bad = []string{"'a' || char(0)", "CAST(x'61ff' AS text)"}
		default:
			b.Skip("the server may be unable to hold such text")
		}
		b.exec("CREATE TABLE notes (id int PRIMARY KEY, note {text}, synced int); INSERT INTO notes VALUES (9, 'good', 0)")
		for id, text := range bad {
			b.exec(fmt.Sprintf("INSERT INTO notes VALUES (%d, %s, 0)", id, text))
		}
		b.home().exec("CREATE TABLE notes (id int PRIMARY KEY, note text)")
		b.succeeds(b.between(b.url, b.home().url, input("SELECT id, note FROM notes WHERE synced = 0"),
			b.output("on_error: reject, table: {name: notes, on_existing: update}",
				"setup_input: [{input: in, table: notes, match: {id: id}, set: {synced: 1}, if_unchanged: false}]")))
		b.holds("SELECT id FROM notes WHERE synced = 1", "9")
		b.home().holds("SELECT * FROM notes", "9|good")
		b.home().holds("SELECT count(*) FROM millrace_rejects WHERE error LIKE '%notes.note%'", fmt.Sprint(len(bad)))
	})
}

func TestMySQLZeroDatesAndOddIntegers(t *testing.T) {
	onceOnEveryEngine(t, func(b *bed) {
		if !b.is("MySQL") {
			b.Skip("only MySQL has them")
		}
		b.exec(`SET sql_mode = ''; CREATE TABLE people (born date, vip tinyint(1), serial bigint unsigned);
			INSERT INTO people VALUES ('0000-00-00', 2, 18446744073709551615)`)
		home := b.home()
		home.exec("CREATE TABLE wide (born date, vip int, serial numeric); CREATE TABLE signed (serial bigint); CREATE TABLE flags (vip bool)")
		copyTo := func(table string, settings ...string) error {
			_, err := b.between(b.url, home.url, input("SELECT * FROM people", settings...), b.output("table: {name: "+table+"}"))
			return err
		}
		b.fails(copyTo("wide"), engine.BadData, "born", "0000-00-00")
		b.fails(copyTo("signed"), engine.BadData, "serial", "18446744073709551615")
		b.fails(copyTo("flags"), engine.BadData, "vip", "2")
		require.NoError(b, copyTo("wide", "zero_dates: set_null"))
		home.holds("SELECT * FROM wide", "NULL|2|18446744073709551615")
	})
}

//go:build unix

package main_test

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The table has no key, so a second delivery would show, and seq records the order.
const arrivalsTable = `CREATE TABLE arrivals (seq bigint GENERATED ALWAYS AS IDENTITY, way text, n int CHECK (n >= 0));`

// arrivalsBy is a project that stores the number in payloads like {"event": {"new": {"n": 1}}}.
func arrivalsBy(way, header string) string {
	return header + `
operators:
  event: {input_data: {template: {new: {n: 1}}}}
  store: {from: event, output_sql: {connection: db, table: {name: arrivals, columns: {way: {value: ` + way + `}, n: new_n}}}}`
}

func TestServeDeliversEachEventOnceThoughWorkersAreKilled(t *testing.T) {
	d := newDeployment(t, arrivalsTable+`CREATE TABLE numbers (n int PRIMARY KEY)`, map[string]string{
		"change":  arrivalsBy("change", "triggers: [{replication: {tables: [numbers]}}]"),
		"message": arrivalsBy("message", "triggers: [{replication: {prefix: app}}]"),
		"row":     arrivalsBy("row", ""),
		"clock":   arrivalsBy("clock", `triggers: [{schedule: {cron: "* * * * * *", parameters: {event: {new: {n: 0}}}}}]`),
	})
	workers := []*serveProcess{d.serve(""), d.serve(""), d.serve("")}

	sending, stopSending := context.WithCancel(t.Context())
	sent := make(chan int, 1)
	go func() {
		n := 0
		defer func() { sent <- n }()
		for pace := time.Tick(50 * time.Millisecond); sending.Err() == nil; <-pace {
			n++
			d.exec(`INSERT INTO numbers VALUES (%d); SELECT pg_logical_emit_message(true, 'app', '%s'), millrace.enqueue('row', '%[2]s')`,
				n, fmt.Sprintf(`{"event": {"new": {"n": %d}}}`, n))
		}
	}()
	defer stopSending()
	// No run is waited for, so the kills also meet workers that are still taking over.
	moreJobs := func() {
		d.await(`SELECT count(*) > 10 + `+d.rows(`SELECT count(*) FROM millrace.jobs WHERE project = 'change'`)[0]+` FROM millrace.jobs WHERE project = 'change'`, "t")
	}
	for i := range workers {
		moreJobs()
		workers[i].end(syscall.SIGKILL)
		workers[i] = d.serve("")
	}
	for _, worker := range workers {
		worker.end(syscall.SIGKILL)
	}
	d.await(`SELECT now() > served_until + interval '3 s' FROM millrace.schedules`, "t")
	// This grows by each second that gets no job of its own.
	const unserved = `SELECT (SELECT floor(extract(epoch FROM served_until)) FROM millrace.schedules) - count(*) FROM millrace.jobs WHERE project = 'clock'`
	unservedBefore := d.rows(unserved)[0]
	last := d.serve("")
	moreJobs()
	stopSending()

	total := <-sent
	d.await(`SELECT way, count(*), bool_and(n = place) FROM (SELECT *, row_number() OVER (PARTITION BY way ORDER BY seq) AS place FROM arrivals) a
		WHERE way <> 'clock' GROUP BY way ORDER BY way`,
		fmt.Sprintf("change|%d|t", total), fmt.Sprintf("message|%d|t", total), fmt.Sprintf("row|%d|t", total))
	d.await(`SELECT count(*) FROM millrace.jobs WHERE status <> 'succeeded'`, "0")
	d.await(`SELECT count(*) = (SELECT count(*) FROM arrivals WHERE way = 'clock') FROM millrace.jobs WHERE project = 'clock'`, "t")
	require.Equal(t, []string{"t"}, d.rows(`SELECT (`+unserved+`) >= 2 + `+unservedBefore), "the seconds without a worker share one job")
	require.Zero(t, last.end(syscall.SIGTERM))
}

func TestServeReloadsAndKeepsTheLastGoodVersion(t *testing.T) {
	d := newDeployment(t, arrivalsTable+`CREATE TABLE keyless (n int)`, map[string]string{"p": arrivalsBy("first", "triggers: [{notify: one}]")})
	worker := d.serve("")
	send := func(channel string, n int) { d.exec(`NOTIFY %s, '{"event": {"new": {"n": %d}}}'`, channel, n) }

	for n, bad := range []struct{ header, logged string }{
		{"trigers: []", "projects/p.yaml:1:1"},
		{"triggers: [{replication: {tables: [keyless]}}]", "no replica identity"},
		{"triggers: [{http: {}}]", "token"},
	} {
		d.Write("projects/p.yaml", arrivalsBy("refused", bad.header))
		worker.signal(syscall.SIGHUP)
		worker.awaitLog(bad.logged)
		worker.awaitLog("the last good version stays")
		send("one", n)
	}
	d.await(`SELECT count(*) FROM arrivals WHERE way = 'first'`, "3")

	d.Write("projects/p.yaml", arrivalsBy("second", "triggers: [{notify: two}]"))
	worker.signal(syscall.SIGHUP)
	worker.awaitLog("reloaded")
	send("one", 3)
	send("two", 4)
	d.await(`SELECT way, n FROM arrivals WHERE n >= 3`, "second|4")
	require.Equal(t, []string{"2"}, d.rows(`SELECT count(DISTINCT hash) FROM millrace.runs`))
	require.Zero(t, worker.end(syscall.SIGINT))
	require.Contains(t, worker.log.String(), "there is no console; to have one, set http")
}

func TestServeSeesColumnsThatAreAddedOrRetyped(t *testing.T) {
	d := newDeployment(t, `CREATE TABLE items (id int PRIMARY KEY, qty int); CREATE TABLE copies (LIKE items INCLUDING ALL); INSERT INTO items VALUES (1, 5)`,
		map[string]string{"p": `
triggers: [{replication: {tables: [items]}}]
operators:
  items: {input_sql: {connection: db, query: SELECT * FROM items}}
  store: {from: items, output_sql: {connection: db, table: {name: copies, on_existing: update}}}`})
	d.serve("")
	d.exec(`UPDATE items SET qty = 6`)
	d.await(`TABLE copies`, "1|6")

	// The changes only wake the project, whose connections and prepared statements outlive them.
	for _, step := range []struct{ alter, set, want string }{
		{"ADD note text", "note = 'new'", "1|6|new"},
		{"ALTER qty TYPE numeric(6, 2)", "qty = 6.25", "1|6.25|new"},
		{"ALTER id TYPE bigint", "note = 'wide'", "1|6.25|wide"},
		{"ALTER qty TYPE text", "qty = 'six'", "1|six|wide"},
		{"DROP qty", "note = 'last'", "1|last"},
	} {
		d.await(`SELECT count(*) FROM millrace.jobs WHERE status <> 'succeeded'`, "0")
		d.exec(`ALTER TABLE items %s; ALTER TABLE copies %[1]s; UPDATE items SET %s`, step.alter, step.set)
		d.await(`TABLE copies`, step.want)
	}
	require.Empty(t, d.rows(`SELECT error FROM millrace.runs WHERE attempt > 1 OR status = 'failed'`))
}

func TestSlotsAreListedAndDropped(t *testing.T) {
	const watching = "triggers: [{replication: {tables: [numbers]}}]"
	d := newDeployment(t, arrivalsTable+`CREATE TABLE numbers (n int PRIMARY KEY)`, map[string]string{"kept": arrivalsBy("kept", watching), "left": arrivalsBy("left", watching)})
	worker := d.serve("")
	const slots = ` FROM pg_replication_slots WHERE database = current_database()`
	names := d.rows(`SELECT slot_name` + slots + ` ORDER BY 1`)
	kept, left := names[0], names[1]
	require.Equal(t, fmt.Sprintf(`[[%q,"db","kept",true],[%q,"db","left",true]]`, kept, left), d.json(0, "slots list", "#.[name,connection,project,active]"))
	d.refuses(1, "slots drop --force "+kept, "a worker is reading")

	require.Zero(t, worker.end(syscall.SIGTERM))
	d.await(`SELECT bool_or(active)`+slots, "f")
	d.Write("projects/left.yaml", arrivalsBy("left", ""))
	d.refuses(1, "slots drop "+kept, "add --force")
	stdout, _ := d.millrace(0, "slots drop "+left)
	require.Equal(t, "dropped "+left+"\n", stdout)
	require.Equal(t, []string{kept}, d.rows(`SELECT slot_name`+slots))
	require.Equal(t, []string{kept}, d.rows(`SELECT pubname FROM pg_publication`))
	d.millrace(0, "slots drop --force "+kept)
	require.Empty(t, d.rows(`SELECT slot_name`+slots))
}

func TestServeRefusesWhatItCannotServe(t *testing.T) {
	d := newDeployment(t, arrivalsTable+`CREATE TABLE keyless (n int); INSERT INTO keyless VALUES (1)`, map[string]string{"p": arrivalsBy("p", "")})
	d.refuses(2, "serve --no-migrate", "millrace migrate")
	d.Write("projects/p.yaml", arrivalsBy("p", "triggers: [{replication: {tables: [keyless]}}]"))
	d.refuses(2, "serve", "ALTER TABLE keyless REPLICA IDENTITY FULL")
	d.exec(`UPDATE keyless SET n = 2`)
	d.Write("projects/p.yaml", arrivalsBy("p", ""))
	d.Write("millrace.yaml", strings.TrimPrefix(d.Read("millrace.yaml"), "control: db\n"))
	d.refuses(2, "serve", "control")
}

package listener_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// flagsOrders is an incremental project. Its query can be held up with the advisory lock 7.
const flagsOrders = `
operators:
  pending:
    input_sql:
      connection: db
      query: SELECT id FROM orders, pg_advisory_xact_lock_shared(7) WHERE NOT synced
  load:
    from: pending
    output_sql: {connection: db, table: {name: sales, on_existing: update}}
    setup_input: [{input: pending, table: orders, match: {id: id}, set: {synced: true}}]
`

const idleSQL = "SELECT count(*) FROM millrace.jobs WHERE status <> 'succeeded'"

func newShop(t *testing.T, sweep string) *rig {
	r := newRig(t, map[string]string{"p": "triggers: [{notify: {connection: source, channel: c, sweep: " + sweep + "}}]" + flagsOrders})
	r.exec(`CREATE TABLE orders (id int PRIMARY KEY, synced bool NOT NULL DEFAULT false); CREATE TABLE sales (id int PRIMARY KEY);
		CREATE TRIGGER wake AFTER INSERT OR UPDATE ON orders FOR EACH STATEMENT EXECUTE FUNCTION millrace.notify('c')`)
	r.work()
	return r
}

func TestChangesMadeWhileDisconnectedArrive(t *testing.T) {
	for name, breakIt := range map[string]func(cable){"cut": cable.cut, "black hole": cable.blackHole} {
		t.Run(name, func(t *testing.T) {
			r := newShop(t, "off")
			r.options.Timeout = 2 * time.Second
			source := r.cable()
			l := r.ready(r.launch(source.url, r.client))
			r.await(idleSQL, "0")
			breakIt(source)
			r.exec("INSERT INTO orders VALUES (1)")
			r.until(func(c *assert.CollectT) { assert.NotEmpty(c, l.States()[0].Problem) })
			r.until(func(c *assert.CollectT) {
				assert.Contains(c, fmt.Sprint(r.status().Problems), "no worker listens on connection source")
			})

			source.mend()
			r.await("SELECT id FROM sales", "1")
			require.Equal(t, []string{"sweep"}, r.rows("SELECT DISTINCT source FROM millrace.jobs"))
			r.ready(l)
			status := r.status()
			require.NotEmpty(t, status.Gaps)
			require.Empty(t, status.Problems, "a gap costs a swept project nothing")
		})
	}
}

func TestASweepFindsWhatNothingAnnounced(t *testing.T) {
	r := newShop(t, "300ms")
	r.exec("DROP TRIGGER wake ON orders")
	r.start()
	r.await("SELECT count(*) > 0 FROM millrace.jobs WHERE status = 'succeeded'", "t")
	r.exec("INSERT INTO orders VALUES (1)")
	r.await("SELECT id FROM sales", "1")
}

func TestANotificationDuringARunGetsALaterRun(t *testing.T) {
	r := newShop(t, "off")
	gate, err := r.client.Pool().Begin(t.Context())
	require.NoError(t, err)
	defer gate.Rollback(t.Context())
	_, err = gate.Exec(t.Context(), "SELECT pg_advisory_xact_lock(7)")
	require.NoError(t, err)
	r.exec("INSERT INTO orders VALUES (1)")
	r.start()
	r.await("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory' AND query LIKE '%FROM orders%'", "1")
	r.exec("INSERT INTO orders VALUES (2)")
	r.await("SELECT count(*) FROM millrace.jobs", "2")
	require.NoError(t, gate.Rollback(t.Context()))
	r.await("SELECT read FROM millrace.runs WHERE status = 'succeeded' ORDER BY id", "1", "1")
	require.Equal(t, []string{"1", "2"}, r.rows("SELECT id FROM sales ORDER BY id"))
}

func TestFlaggingUnderAUsersRowTriggerSettles(t *testing.T) {
	r := newShop(t, "off")
	r.exec(`INSERT INTO orders SELECT generate_series(1, 100000);
		CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_notify('c', NEW.id::text); RETURN NULL; END $$;
		CREATE TRIGGER tell AFTER UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION tell()`)
	l := r.start()
	r.await("SELECT count(*) FROM millrace.runs WHERE flagged = 100000 AND status = 'succeeded'", "1")
	r.stop(l)
	r.await("SELECT count(*) FROM (SELECT FROM millrace.line UNION ALL SELECT FROM millrace.runs WHERE finished_at IS NULL LIMIT 1) open", "0")
	require.Equal(t, []string{"100001|t"}, r.rows("SELECT sum(jobs), count(*) <= 20 FROM millrace.runs"), r.rows("SELECT jobs FROM millrace.runs ORDER BY id"))
}

func TestALongRowArrivesWhole(t *testing.T) {
	r := newRig(t, map[string]string{"p": `
operators:
  row: {input_data: {template: {body: x}}}
  load: {from: row, output_sql: {connection: db, table: {name: copies}}}`})
	r.exec(`CREATE TABLE articles (body text); CREATE TABLE copies (body text);
		CREATE TRIGGER t AFTER INSERT ON articles FOR EACH ROW EXECUTE FUNCTION millrace.send_row('p', 'row');
		INSERT INTO articles VALUES (repeat('x', 20000)), (repeat('😀', 3000))`)
	r.work()
	r.await("SELECT count(*) FROM articles JOIN copies USING (body)", "2")
}

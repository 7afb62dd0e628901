package listener_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/internal/demo/servers"
	"github.com/millrace/millrace/internal/testkit/testdb"
	"github.com/millrace/millrace/listener"
)

const onChannel = "triggers: [{notify: {connection: source, channel: c}}]"

func numbered() map[string]string { return map[string]string{"p": onChannel + takesPayload} }

func (r *rig) awaitSequence(count int) {
	r.Helper()
	r.await(fmt.Sprintf("SELECT count(*) >= %d FROM millrace.jobs WHERE project = 'p'", count), "t")
	require.Equal(r, []string{fmt.Sprint(count, "|0")}, r.rows(sequenceSQL("p", "rows,n")), "jobs|out of place")
}

func TestPayloadsOnOneConnection(t *testing.T) {
	r := newRig(t, map[string]string{
		"data":  "triggers: [{notify: OrdersChanged}]" + takesPayload,
		"fixed": "parameters: {region: string}\ntriggers: [{notify: {connection: source, channel: OrdersChanged, parameters: {region: PL}}}]" + takesPayload,
		"plain": `triggers: [{notify: OrdersChanged}, {notify: 'it''s "odd"'}]` + takesNothing,
	})
	l := r.start()
	require.Equal(t, []string{"1"}, r.rows(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'millrace listener'`))
	r.exec(`SELECT pg_notify('orderschanged', 'another channel'), pg_notify('millrace_marks', 'no mark'), pg_notify('it''s "odd"', '')`)
	for _, payload := range []string{`{"rows": {"n": 50755254975729665}, "region": "DE"}`, `{oops`, `{"a": "\u0000"}`, ``, ``} {
		r.exec(`SELECT pg_notify('OrdersChanged', '%s')`, payload)
	}
	r.stop(l)

	jobsOf := func(project string) []string {
		return r.rows(`SELECT status, coalesce(parameters::text, raw_payload), split_part(error, ':', 1) FROM millrace.jobs WHERE project = '` + project + `' ORDER BY id`)
	}
	notJSON, notStorable := `failed|{oops|the payload is not JSON`, `|PostgreSQL cannot store the payload as JSON`
	require.Equal(t, []string{
		`waiting|{"rows": {"n": 50755254975729665}, "region": "DE"}|NULL`, notJSON, `failed|{"a": "\u0000"}` + notStorable, `waiting|{}|NULL`, `waiting|{}|NULL`,
	}, jobsOf("data"))
	require.Equal(t, []string{`waiting|{"rows": {"n": 50755254975729665}, "region": "PL"}|NULL`, notJSON}, jobsOf("fixed")[:2])
	require.Equal(t, []string{"6|{}"}, r.rows(`SELECT count(*), parameters FROM millrace.jobs WHERE project = 'plain' GROUP BY 2`))
}

func TestRollingRestartLosesAndDoublesNothing(t *testing.T) {
	r := newRig(t, numbered())
	const total, step = 20_000, 100
	workers := []*listener.Listener{r.start(), r.start()}
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		for n := 1; n <= total; n += step {
			r.notify(n, n+step-1)
			time.Sleep(5 * time.Millisecond) // spreads the load over the restarts
		}
	}()
	for turn, sending := 0, true; sending; turn++ {
		r.stop(workers[turn%2])
		workers[turn%2] = r.start()
		select {
		case <-sent:
			sending = false
		default:
		}
	}
	r.stop(workers[0])
	r.stop(workers[1])
	r.awaitSequence(total)
	require.Empty(t, r.status().Gaps)
}

func TestJoinerDoesNotOvertakeALaggingListener(t *testing.T) {
	r := newRig(t, numbered())
	control := r.cable()
	old := r.ready(r.launch(r.url, r.connect(control.url)))
	control.cut()
	r.notify(1, 100)
	joiner := r.launch(r.url, r.client)
	r.await(`SELECT count(*) FROM millrace.listeners WHERE state = 'joining' AND position > '2000-01-01'`, "1")
	r.notify(101, 200)
	r.until(func(c *assert.CollectT) { assert.EqualValues(c, 100, joiner.States()[0].Spooled) })
	require.Equal(t, []string{"0"}, r.rows("SELECT count(*) FROM millrace.jobs"))

	control.mend()
	r.stop(r.ready(joiner))
	r.stop(old)
	r.awaitSequence(200)
	require.Empty(t, r.status().Gaps)
}

func TestJoinerGivesUpOnADeadListener(t *testing.T) {
	r := newRig(t, numbered())
	control := r.cable()
	dead := r.ready(r.launch(r.url, r.connect(control.url)))
	control.cut()
	r.notify(1, 1)
	r.until(func(c *assert.CollectT) { assert.EqualValues(c, 1, dead.States()[0].Spooled) })
	abort(dead)

	r.options.Patience = time.Second
	r.start()
	r.notify(1, 3)
	r.awaitSequence(3)
	status := r.status()
	require.Len(t, status.Gaps, 1)
	require.Equal(t, []string{"p"}, status.Gaps[0].Projects)
}

func TestAGapCoversWhatIsSentWhileAListenerJoins(t *testing.T) {
	r := newRig(t, numbered())
	r.stop(r.start())
	// This holds a listener's first mark between its look at the clock and its commit.
	r.exec(`CREATE SCHEMA slow; CREATE TABLE gate ();
		CREATE FUNCTION slow.pg_notify(text, text) RETURNS void LANGUAGE plpgsql AS 'BEGIN LOCK public.gate; PERFORM pg_catalog.pg_notify($1, $2); END'`)
	gate, err := testdb.Open(t, r.url).BeginTx(t.Context(), nil)
	require.NoError(t, err)
	_, err = gate.ExecContext(t.Context(), "LOCK gate")
	require.NoError(t, err)
	joiner := r.launch(r.url+"&search_path=slow,pg_catalog", r.client)
	r.await("SELECT count(*) FROM pg_locks WHERE relation = 'gate'::regclass AND NOT granted", "1")
	r.exec("CREATE TABLE missed AS SELECT clock_timestamp() AS at; NOTIFY c")
	require.NoError(t, gate.Rollback())

	r.stop(r.ready(joiner))
	require.Equal(t, []string{"0|1"}, r.rows("SELECT (SELECT count(*) FROM millrace.jobs), count(*) FROM millrace.gaps, missed WHERE at BETWEEN began_at AND ended_at"))
}

func TestNotificationsWaitWhileControlIsDown(t *testing.T) {
	r := newRig(t, numbered())
	control := r.cable()
	l := r.ready(r.launch(r.url, r.connect(control.url)))
	control.cut()
	// More than waits in memory.
	r.exec(`SELECT count(pg_notify('c', format('{"rows": {"n": %%s}%%s}', n, repeat(' ', 7900)))) FROM generate_series(1, 5500) n`)
	r.until(func(c *assert.CollectT) { assert.EqualValues(c, 5500, l.States()[0].Spooled) })
	control.mend()
	r.stop(l)
	r.awaitSequence(5500)
}

func TestAFullSpoolDisconnectsAndReportsTheGap(t *testing.T) {
	for cause, limit := range map[string]int64{"spool is full": 10_000, "spool cannot be written": 0} {
		t.Run(cause, func(t *testing.T) {
			r := newRig(t, numbered())
			r.options.SpoolBytes, r.options.Patience, r.options.SpoolDir = limit, time.Second, filepath.Join(t.TempDir(), "missing")
			control := r.cable()
			l := r.ready(r.launch(r.url, r.connect(control.url)))
			control.cut()
			r.exec(`SELECT count(pg_notify('c', format('{"rows": {"n": %%s}%%s}', n, repeat(' ', 7900)))) FROM generate_series(1, 5500) n`)
			r.awaitProblem(l, cause)
			r.await(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'millrace listener'`, "0")
			kept := l.States()[0].Spooled

			control.mend()
			r.ready(l)
			r.awaitSequence(int(kept))
			problems := r.status().Problems
			require.Len(t, problems, 1)
			require.Contains(t, problems[0], cause)
		})
	}
}

func TestABurstLargerThanTheSpoolPasses(t *testing.T) {
	r := newRig(t, numbered())
	r.options.SpoolBytes = 100_000
	l := r.start()
	r.notify(1, 3000)
	r.stop(l)
	r.awaitSequence(3000)
}

func TestReloadLosesNothing(t *testing.T) {
	r := newRig(t, numbered())
	l := r.start()
	finish := keepSending(t, func(n int) { r.notify(n*5-4, n*5) })
	for turn := range 6 {
		r.projects["other"] = fmt.Sprintf("triggers: [{notify: {connection: source, channel: other%d}}]", turn) + takesNothing
		// Every second turn changes the URL too, as a new password would.
		require.NoError(t, l.Reload(r.soon(), r.load(fmt.Sprint(r.url, "&connect_timeout=", 100+turn/2))))
		r.exec("NOTIFY other%d; NOTIFY other%d", turn, turn+100)
		r.exec("SELECT pg_notify('other%d', '')", turn-1)
	}
	total := finish() * 5
	r.stop(l)
	r.awaitSequence(total)
	require.Equal(t, []string{"6"}, r.rows("SELECT count(*) FROM millrace.jobs WHERE project = 'other'"))
	require.Empty(t, r.status().Gaps)
}

func TestCountsAreForgotten(t *testing.T) {
	r := newRig(t, numbered())
	r.options.Heartbeat = 30 * time.Millisecond
	r.start()
	r.notify(1, 1)
	r.awaitSequence(1)
	r.await("SELECT count(*) FROM millrace.notify_counts", "0")
}

func TestPoolers(t *testing.T) {
	r := newRig(t, numbered())
	pooler := func(mode servers.PoolMode) string {
		server, err := servers.StartPgBouncer(t.Context(), servers.Options{}, r.url, mode)
		testdb.Require(t, err)
		t.Cleanup(func() { require.NoError(t, server.Stop()) })
		return server.URL
	}
	pooled := pooler(servers.TransactionPooling)

	l := r.launch(pooled, r.client)
	require.ErrorContains(t, l.Ready(r.soon()), "connection source: it goes through a transaction pooler")
	r.stop(l)

	workspace, err := engine.Load(r.write(pooled, r.url))
	require.NoError(t, err)
	defer workspace.Close()
	_, err = listener.Start(t.Context(), workspace, r.client, r.options)
	require.ErrorContains(t, err, "connection control: it goes through a transaction pooler")
	findings, err := listener.Check(t.Context(), r.load(pooled))
	require.NoError(t, err)
	require.Len(t, findings, 1)
	require.True(t, findings[0].Certain)

	l = r.ready(r.launch(pooler(servers.SessionPooling), r.client))
	require.ErrorContains(t, l.Reload(r.soon(), r.load(pooled)), "transaction pooler")
	r.notify(1, 3)
	r.stop(l)
	r.awaitSequence(3)
}

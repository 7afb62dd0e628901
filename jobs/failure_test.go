package jobs_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/jobs"
)

func TestPassingFailuresUseAttemptsAndOthersDoNot(t *testing.T) {
	f := newFixture(t, map[string]string{"p": events("attempts: 3, fold: false")})
	f.serve()
	f.add("p", 1, "deadlock 2")
	exhausted := f.add("p", 2, "deadlock 7")
	f.add("p", -3, "")
	f.finish(f.add("p", 4, ""), jobs.Succeeded)
	f.expect(`SELECT status, attempt FROM millrace.runs ORDER BY id`, "succeeded|3", "failed|3", "failed|1", "succeeded|1")
	require.Contains(t, f.finish(exhausted, jobs.Failed).Error, "deadlock")

	require.NoError(t, f.Retry(t.Context(), exhausted))
	f.finish(exhausted, jobs.Succeeded)
	f.expect(`SELECT n FROM events ORDER BY seq`, "1", "4", "2")
}

func TestATargetThatIsDownIsWaitedFor(t *testing.T) {
	f := newFixture(t, map[string]string{"p": events("attempts: 1, fold: false")})
	target := f.newLink()
	target.setDown(true)
	f.connect(f.url, target.url, "")
	f.serve()
	unwanted, wanted := f.add("p", 1, ""), f.add("p", 2, "")
	f.await(`SELECT postponed > 3, attempt FROM millrace.runs`, "t|1")
	status, err := f.Status(t.Context())
	require.NoError(t, err)
	require.EqualValues(t, 2, status[0].Waiting+status[0].Running)

	require.NoError(t, f.Cancel(t.Context(), unwanted))
	target.setDown(false)
	f.finish(wanted, jobs.Succeeded)
	f.expect(`SELECT max(attempt) FROM millrace.runs`, "1")
	// The cancel may have met an attempt, but the job's status is true either way.
	f.expect(`SELECT (SELECT count(*) FROM events) = (SELECT count(*) FROM millrace.jobs WHERE status = 'succeeded')`, "t")
}

func TestARunOutlastsAnOutageOfControl(t *testing.T) {
	f := newFixture(t, map[string]string{"p": events("")})
	control := f.newLink()
	f.connect(control.url, f.url, "")
	open := f.closeGate()
	f.serve()
	first := f.add("p", 1, "gate")
	f.awaitAtGate(1)
	control.setDown(true)
	open()
	f.await(`SELECT count(*) FROM events`, "1")
	second := f.add("p", 2, "")
	control.setDown(false)
	f.finish(first, jobs.Succeeded)
	f.finish(second, jobs.Succeeded)
	f.expect(`SELECT n FROM events ORDER BY seq`, "1", "2")
}

func TestOnFailureGetsTheFailedJob(t *testing.T) {
	f := newFixture(t, map[string]string{"p": events("on_failure: alert"), "alert": `
run: {on_failure: p}
operators:
  job:
    input_data: {parameter: $, template: {id: 1, error: x}}
  store:
    from: job
    output_sql: {connection: target, table: {name: alerts}}
`})
	f.exec(`CREATE TABLE alerts (id int CHECK (id < 4), error text)`)
	f.serve()
	f.add("p", -1, "")
	f.awaitIdle()
	_, err := f.Enqueue(t.Context(), jobs.Request{Project: "p", Payload: []byte("{")})
	require.NoError(t, err)
	f.awaitIdle()
	f.expect(`SELECT a.id, a.error = j.error FROM alerts a JOIN millrace.jobs j USING (id) ORDER BY 1`, "1|t", "3|t")

	f.add("p", -1, "") // its report fails, and that is the end of it
	f.awaitIdle()
	f.expect(`SELECT project, status FROM millrace.jobs WHERE id > 4 ORDER BY id`, "p|failed", "alert|failed")
}

func TestCancellingOneJobOfARunningRunSparesTheOthers(t *testing.T) {
	f := newFixture(t, map[string]string{"p": events("")})
	open := f.closeGate()
	first, stuck, last := f.add("p", 1, ""), f.add("p", 2, "gate"), f.add("p", 3, "")
	f.serve()
	f.awaitAtGate(1)
	require.NoError(t, f.Cancel(t.Context(), stuck))
	f.finish(stuck, jobs.Cancelled)
	f.finish(first, jobs.Succeeded)
	f.finish(last, jobs.Succeeded)
	open()
	f.expect(`SELECT n FROM events ORDER BY seq`, "1", "3")
	f.expect(`SELECT status, jobs FROM millrace.runs ORDER BY id`, "cancelled|3", "succeeded|2")
	require.ErrorContains(t, f.Cancel(t.Context(), first), "nothing to cancel")
}

func TestARunPastItsTimeoutIsTriedAgainAndThenFails(t *testing.T) {
	f := newFixture(t, map[string]string{"p": events("timeout: 300ms, attempts: 2")})
	f.closeGate()
	f.serve()
	require.Contains(t, f.finish(f.add("p", 1, "gate"), jobs.Failed).Error, "timeout of 300ms")
	f.expect(`SELECT attempt, (SELECT count(*) FROM events) FROM millrace.runs`, "2|0")
}

package listener_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/listener"
)

const everySecond = `triggers: [{schedule: "* * * * * *"}]`

// driftSQL stays the same for as long as each second of the only schedule makes one job.
const driftSQL = `SELECT (SELECT floor(extract(epoch FROM served_until)) FROM millrace.schedules) - count(*) FROM millrace.jobs WHERE source = 'schedule'`

func TestEachDueTimeMakesOneJob(t *testing.T) {
	r := newRig(t, map[string]string{"p": everySecond + takesNothing})
	r.start()
	r.start()
	r.start()
	// Once a job is younger than every worker, none of them has anything to catch up on.
	r.await(fmt.Sprintf("SELECT served_until > '%s' FROM millrace.schedules", r.rows("SELECT now()")[0]), "t")
	drift, count := r.rows(driftSQL), r.rows("SELECT count(*) FROM millrace.jobs")[0]
	r.await("SELECT count(*) >= 3 + "+count+" FROM millrace.jobs", "t")
	require.Equal(t, drift, r.rows(driftSQL))
}

func TestMissedTimesMakeOneJobOrNone(t *testing.T) {
	yearly := "parameters: {region: string}\ntriggers: [{schedule: {cron: '7 3 29 2 *', timezone: Europe/Warsaw, parameters: {region: PL}, catch_up: %t}}]"
	r := newRig(t, map[string]string{"eager": fmt.Sprintf(yearly, true) + takesNothing, "lazy": fmt.Sprintf(yearly, false) + takesNothing})
	r.stop(r.start())
	require.Empty(t, r.rows("SELECT id FROM millrace.jobs"), "a new schedule has missed nothing")

	r.exec("UPDATE millrace.schedules SET served_until = now() - interval '20 years'")
	for _, l := range []*listener.Listener{r.launch(r.url, r.client), r.launch(r.url, r.client), r.launch(r.url, r.client)} {
		r.stop(r.ready(l))
	}
	require.Equal(t, []string{`eager|{"region": "PL"}`}, r.rows("SELECT project, parameters FROM millrace.jobs"))
	require.Equal(t, "02-29 02:07", r.status().NextDue["lazy"].UTC().Format("01-02 15:04"))
}

func TestASweepIsTheNextRunAndOutlivesAnOutage(t *testing.T) {
	r := newShop(t, "1h")
	first := r.start()
	r.await("SELECT count(*) FROM millrace.schedules", "1")
	r.stop(first)
	r.exec("UPDATE millrace.schedules SET served_until = now() - interval '20 minutes'")
	require.WithinDuration(t, time.Now().Add(40*time.Minute), r.status().NextDue["p"], time.Minute)

	r.exec("UPDATE millrace.schedules SET served_until = now() - interval '1 day'")
	r.start()
	r.await("SELECT served_until > now() - interval '1 hour' FROM millrace.schedules", "t")
}

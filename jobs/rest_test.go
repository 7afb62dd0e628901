package jobs_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/jobs"
)

// serveRestfully starts a worker that soon rests, and returns a wait for its next rest.
func (f *fixture) serveRestfully() (awaitRest func()) {
	rests := make(chan struct{}, 100)
	log := zerolog.New(f.Output()).Hook(zerolog.HookFunc(func(_ *zerolog.Event, _ zerolog.Level, message string) {
		if message == "resting until there is work" {
			rests <- struct{}{}
		}
	}))
	timers := brisk
	timers.Poll = 10 * time.Millisecond
	worker, err := startWorker(f.dir, jobs.Options{Timers: timers, Log: log})
	require.NoError(f, err)
	f.Cleanup(worker.Stop)
	return func() {
		select {
		case <-rests:
		case <-time.After(patience):
			require.FailNow(f, "the idle worker never rested")
		}
	}
}

func TestARestingWorkerWakesForEveryKindOfWork(t *testing.T) {
	f := newFixture(t, map[string]string{"events": events("")})
	awaitRest := f.serveRestfully()
	const insert = `INSERT INTO millrace.jobs (project, parameters, run_at) VALUES ('events', '{"rows": {"n": 1}}', %s)`
	for done, work := range []string{
		fmt.Sprintf(insert, "now()"),
		fmt.Sprintf(insert, "now() + interval '1.5 s'"),
		"SET session_replication_role = replica; " + fmt.Sprintf(insert, "now()") + "; RESET session_replication_role", // nothing announces it
	} {
		awaitRest()
		f.exec(work)
		f.await(`SELECT count(*) FROM events`, fmt.Sprint(done+1))
	}
	awaitRest()
	_, err := f.Enqueue(t.Context(), jobs.Request{Project: "events", Payload: []byte(`{"rows": {"n": 1}}`)})
	require.NoError(t, err)
	f.await(`SELECT count(*) FROM events`, "4")
}

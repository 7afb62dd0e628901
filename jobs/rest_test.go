package jobs_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/internal/testkit/testdb"
	"github.com/millrace/millrace/jobs"
)

// restful is a worker that soon rests.
type restful struct {
	*jobs.Worker
	fixture *fixture
	rests   chan struct{}
}

func (f *fixture) serveRestfully(timers jobs.Timers) restful {
	rests := make(chan struct{}, 1000)
	log := zerolog.New(f.Output()).Hook(zerolog.HookFunc(func(event *zerolog.Event, level zerolog.Level, message string) {
		if message == "resting until there is work" {
			rests <- struct{}{}
		}
		if level < zerolog.WarnLevel {
			event.Discard()
		}
	}))
	if timers.Rest == 0 {
		timers.Rest = 200 * time.Millisecond
	}
	worker, err := startWorker(f.dir, jobs.Options{Timers: timers, Log: log})
	require.NoError(f, err)
	f.Cleanup(worker.Stop)
	return restful{worker, f, rests}
}

// awaitRest takes one rest from those that the worker has begun.
func (r restful) awaitRest() {
	r.fixture.Helper()
	select {
	case <-r.rests:
	case <-time.After(patience):
		require.FailNow(r.fixture, "the idle worker never rested")
	}
}

func (f *fixture) enqueue(project string) int64 {
	f.Helper()
	job, err := f.Enqueue(f.Context(), jobs.Request{Project: project, Payload: []byte(`{"rows": {"n": 1}}`)})
	require.NoError(f, err)
	return job.ID
}

// unbeaten leaves a worker nothing but announcements to wake by.
func unbeaten() jobs.Timers {
	timers := brisk
	timers.Heartbeat = time.Hour
	return timers
}

func TestARestingWorkerWakesForEveryKindOfWork(t *testing.T) {
	f := newFixture(t, map[string]string{"events": events("")})
	worker := f.serveRestfully(unbeaten())
	const insert = `INSERT INTO millrace.jobs (project, parameters, run_at) VALUES ('events', '{"rows": {"n": 1}}', %s)`
	for done, work := range []string{
		fmt.Sprintf(insert, "now()"),
		fmt.Sprintf(insert, "now() + interval '0.5 s'"),
		"SET session_replication_role = replica; " + fmt.Sprintf(insert, "now()") + "; RESET session_replication_role", // nothing announces it
		"SET millrace.dispatching = on; " + fmt.Sprintf(insert, "now()") + "; SELECT millrace.dispatch('{events}')",    // as a listener does
	} {
		worker.awaitRest()
		f.exec(work)
		f.await(`SELECT count(*) FROM events`, fmt.Sprint(done+1))
	}
}

// Nothing announces a retry that falls due.
func TestAHeartbeatWakesForARetry(t *testing.T) {
	f := newFixture(t, map[string]string{"p": events("")})
	timers := brisk
	timers.Rest, timers.Backoff = 10*time.Millisecond, time.Second
	f.serveRestfully(timers)
	f.finish(f.add("p", 1, "deadlock 1"), jobs.Succeeded)
	f.expect(`SELECT attempt FROM millrace.runs`, "2")
}

// handBack leaves job 1 of project p with a run that waits to be fetched, and no worker.
func (f *fixture) handBack() {
	open, stop := f.closeGate(), f.serve()
	f.add("p", 1, "gate")
	f.awaitAtGate(1)
	stop()
	open()
}

func TestAPausedRunLetsAWorkerRestAndAResumeWakesIt(t *testing.T) {
	f := newFixture(t, map[string]string{"p": events("")})
	f.handBack()
	f.exec(`SELECT millrace.pause('p')`)
	f.serveRestfully(brisk).awaitRest()
	f.exec(`SELECT millrace.resume('p')`)
	f.finish(1, jobs.Succeeded)
}

func TestAWorkerFetchesNothingBeforeItIsRegistered(t *testing.T) {
	f := newFixture(t, map[string]string{"p": events("")})
	f.handBack()
	release := f.hold(`LOCK millrace.workers IN SHARE MODE`)
	started := make(chan *jobs.Worker)
	go func() {
		worker, err := startWorker(f.dir, jobs.Options{Timers: brisk})
		if err != nil {
			t.Error(err)
		}
		started <- worker
	}()
	f.await(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'`, "1")
	f.expect(`SELECT c.state, r.postponed FROM millrace.river_job c, millrace.runs r`, "available|1")
	release()
	defer (<-started).Stop()
	f.finish(1, jobs.Succeeded)
}

func TestADispatcherThatWaitsKeepsNoWorkerAtRest(t *testing.T) {
	f := newFixture(t, map[string]string{"held": events(""), "free": events("")})
	f.serveRestfully(brisk).awaitRest()
	f.hold(`SELECT millrace.dispatch('{held}')`)
	f.add("held", 1, "")
	f.await(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'`, "1")
	f.finish(f.enqueue("free"), jobs.Succeeded)
}

func TestAWakeThatFailsIsTriedAgain(t *testing.T) {
	f := newFixture(t, map[string]string{"p": events("")})
	f.serveRestfully(brisk).awaitRest()
	f.exec(`CREATE FUNCTION fail_twice() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF nextval('tries') <= 2 THEN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(9); END IF;
			RETURN NULL;
		END $$;
		CREATE TRIGGER fail BEFORE INSERT ON millrace.river_queue EXECUTE FUNCTION fail_twice()`)
	f.finish(f.enqueue("p"), jobs.Succeeded)
	f.expect(`SELECT last_value > 2 FROM tries`, "t")
}

func TestAReloadReachesARestingWorker(t *testing.T) {
	f := newFixture(t, map[string]string{"p": events("")})
	worker := f.serveRestfully(unbeaten())
	worker.awaitRest()
	waiting := f.add("added", 1, "")
	f.write("projects/added.yaml", events("queue: other"))
	reload := func() error {
		workspace, err := engine.Load(f.dir, engine.WithSessionTag(worker.ID()))
		require.NoError(t, err)
		if err = worker.Reload(t.Context(), workspace); err != nil {
			workspace.Close()
		}
		return err
	}
	require.NoError(t, reload())
	f.finish(waiting, jobs.Succeeded)

	f.connect(f.url, f.url, "workers: 1000000")
	require.ErrorContains(t, reload(), "workers")
	f.finish(f.enqueue("added"), jobs.Succeeded)
}

func TestAWorkerWithRunsDoesNotRestInAnOutage(t *testing.T) {
	f := newFixture(t, map[string]string{"p": events(""), "q": events("")})
	control := f.newLink()
	f.connect(control.url, f.url, "workers: 1")
	worker := f.serveRestfully(brisk)
	open := f.closeGate()
	f.add("p", 1, "gate")
	f.awaitAtGate(1)
	rests := len(worker.rests)
	control.setDown(true)
	f.await(`SELECT seen_at < now() - interval '0.6 s' FROM millrace.workers`, "t")
	require.Len(t, worker.rests, rests)
	control.setDown(false)
	open()
	f.finish(f.enqueue("q"), jobs.Succeeded)
}

// With no heartbeat to make up for it, one lost wake-up would leave its job waiting.
func TestJobsThatComeJustAsAWorkerGoesToRest(t *testing.T) {
	f := newFixture(t, map[string]string{"p": events("")})
	timers := unbeaten()
	timers.Rest, timers.Poll = 10*time.Millisecond, 20*time.Millisecond
	worker := f.serveRestfully(timers)
	for range 40 {
		f.finish(f.enqueue("p"), jobs.Succeeded)
		time.Sleep(rand.N(2 * timers.Rest)) // spreads the next job over the moment of the rest
	}
	worker.awaitRest()
	f.expect(`SELECT count(*) FROM events`, "40")
	f.await(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE '%LISTEN%river_control%' AND pid <> pg_backend_pid()`, "0")
}

// The run is announced while the client is awake, and no fetch has found it when the time to rest comes.
func TestARunThatWasAnnouncedButNotFetchedEndsTheRest(t *testing.T) {
	f := newFixture(t, map[string]string{"p": events("")})
	timers := unbeaten()
	timers.Rest, timers.Poll = 300*time.Millisecond, time.Hour
	f.serveRestfully(timers)
	f.finish(f.enqueue("p"), jobs.Succeeded)
	// A notice for another queue reaches the worker, and is passed over by River.
	testdb.Exec(t, f.url, `
		CREATE OR REPLACE FUNCTION millrace.carry(run bigint, of_project text, on_queue text, at timestamptz) RETURNS bigint LANGUAGE sql AS $$
			SELECT pg_notify('millrace.river_insert', '{"queue": "other"}');
			INSERT INTO millrace.river_job (kind, args, queue, max_attempts, scheduled_at)
			SELECT 'run_v1_' || p.number, jsonb_build_object('run', run), on_queue, 1, at FROM millrace.projects p WHERE p.name = of_project RETURNING id $$`)
	f.finish(f.enqueue("p"), jobs.Succeeded)
}

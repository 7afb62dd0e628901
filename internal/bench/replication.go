package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/millrace/millrace/internal/demo/servers"
)

const (
	replicatedTable = "CREATE TABLE items (id int PRIMARY KEY, name text, notes text)"
	// mirrorProject is that of examples/mirror.
	mirrorProject  = "sync: {from: source, to: target, changes: replication}"
	triggerProject = `triggers: [{replication: {connection: source, tables: [items]}}]
operators:
  change:
    input_data:
      template: {new: {id: 1, name: x, notes: x}}
      columns: {id: {path: new.id, type: int}, name: new.name, notes: new.notes}
  store: {from: change, output_sql: {connection: target, table: {name: items, on_existing: update}}}
`
)

// replication is a server for sources, and one for targets and control. So the other
// works do not pay for wal_level = logical, and the second one's log is all a mirror's doing.
type replication struct{ sources, targets *rig }

func (r *rig) replication() replication {
	start := func() *rig {
		// A subscription that is enabled soon after it was disabled waits for wal_retrieve_retry_interval.
		server := must(servers.StartPostgres(r.ctx, servers.PostgresOptions{Fsync: true, Trust: true, Settings: []string{
			"shared_buffers=512MB", "max_wal_size=8GB", "checkpoint_timeout=1h", "wal_level=logical", "wal_retrieve_retry_interval=10ms",
		}}))
		own := &rig{options: r.options, ctx: r.ctx, dir: r.dir}
		r.later(func() { own.cleanUp(0); _ = server.Stop() })
		own.admin = own.connect(server.URL)
		return own
	}
	return replication{start(), start()}
}

// replica is a target that has caught up with its source, and stands still until catchUp.
type replica struct {
	*database
	// catchUp times the delivery of a backlog, whose last change makes a condition true.
	catchUp func(arrived string) sample
}

// subscribed starts from tables that are equal.
func (p replication) subscribed(source, target *database) replica {
	source.exec("CREATE PUBLICATION everything FOR ALL TABLES")
	target.exec(fmt.Sprintf("CREATE SUBSCRIPTION everything CONNECTION '%s' PUBLICATION everything WITH (copy_data = false, enabled = false)", source.url))
	p.targets.later(func() { _, _ = target.Exec(context.Background(), "DROP SUBSCRIPTION everything") })
	return replica{target, func(arrived string) sample {
		defer target.exec("ALTER SUBSCRIPTION everything DISABLE")
		return timed(func() {
			target.exec("ALTER SUBSCRIPTION everything ENABLE")
			target.await(arrived)
		})
	}}
}

func (p replication) run(source *database) replica {
	target := p.targets.database("")
	w := p.targets.workspace(source.url, target.url).project("mirror", mirrorProject)
	w.run("mirror")
	return replica{target, func(string) sample { return w.timing("mirror")() }}
}

// served times a worker from the start of its process.
func (p replication) served(source, target *database, project string) replica {
	w := p.targets.workspace(source.url, target.url, "control: target").project("mirror", project)
	first := w.serve()
	target.await(allJobsEnded)
	first.stop()
	return replica{target, func(arrived string) sample {
		var running worker
		measured := timed(func() {
			running = w.serve()
			target.await(arrived)
		})
		target.await(allJobsEnded)
		measured.memory = int64(must(must(procfs.NewProc(running.Process.Pid)).NewStatus()).VmHWM)
		running.stop()
		return measured
	}}
}

// contest is one backlog, which several replicas deliver in turn.
type contest struct {
	source   *database
	replicas []replica
	tables   []string
	arrived  string
}

// race returns, for each replica, the median time and the bytes of log that it wrote in the last round. prepare makes a round's backlog.
func (p replication) race(rounds int, prepare func() contest) (times []sample, logs []float64) {
	var samples [][]sample
	for range rounds {
		sources, targets := len(p.sources.cleanUps), len(p.targets.cleanUps)
		c := prepare()
		if samples == nil {
			samples, logs = make([][]sample, len(c.replicas)), make([]float64, len(c.replicas))
		}
		for i, replica := range c.replicas {
			c.source.exec("CHECKPOINT")
			replica.exec("CHECKPOINT")
			before := replica.text("SELECT pg_current_wal_insert_lsn()")
			samples[i] = append(samples[i], replica.catchUp(c.arrived))
			logs[i] = must(strconv.ParseFloat(replica.text("SELECT pg_current_wal_insert_lsn() - '"+before+"'"), 64))
		}
		for _, table := range c.tables {
			digest := "SELECT count(*) || ' ' || coalesce(sum(hashtext(t::text)), 0) FROM " + table + " t"
			want := c.source.text(digest)
			for _, replica := range c.replicas {
				expect("the target's "+table, want, replica.text(digest))
			}
		}
		p.targets.cleanUp(targets)
		p.sources.cleanUp(sources)
	}
	for _, rounds := range samples {
		times = append(times, median(rounds))
	}
	return times, logs
}

func (r *rig) compareLogs(work string, ours, subscription float64, limit string) {
	megabytes := func(bytes float64) string { return fmt.Sprintf("%.0f MB", bytes/(1<<20)) }
	r.line(work, megabytes(ours), "a subscription: "+megabytes(subscription), fmt.Sprintf("%.3g×", ours/subscription), limit, ours <= 2*subscription)
}

// replicatedBacklog is W7: half inserts, and half updates.
func replicatedBacklog(r *rig) {
	p, changes := r.replication(), r.size(400_000)
	times, logs := p.race(r.Rounds, func() contest {
		source := p.sources.database(replicatedTable)
		c := contest{source: source, tables: []string{"items"}, arrived: "EXISTS (SELECT FROM items WHERE id = 0)", replicas: []replica{
			p.subscribed(source, p.targets.database(replicatedTable)), p.run(source),
			p.served(source, p.targets.database(""), mirrorProject), p.served(source, p.targets.database(replicatedTable), triggerProject),
		}}
		source.exec(
			fmt.Sprintf("INSERT INTO items SELECT n, 'item ' || n, md5(n::text) FROM generate_series(1, %d) n", changes/2),
			"UPDATE items SET name = 'new ' || id",
			"INSERT INTO items VALUES (0, 'last')")
		return c
	})
	r.compare(fmt.Sprintf("W7 a backlog of %d inserts and updates, by `sync` from the log", changes), times[1], "a subscription", times[0], 2, 200)
	r.compare("W7 by examples/mirror under `serve`", times[2], "a subscription", times[0], 3, 200)
	r.compare("W7 by a `replication` trigger under `serve`", times[3], "a subscription", times[0], 0, 0)
	r.compareLogs("The log that W7 writes by examples/mirror, control and target together", logs[2], logs[0], "2×")
	r.compareLogs("The same by a `replication` trigger", logs[3], logs[0], "2×")
}

// pgbenchBacklog has small transactions, hot rows, and a table without a key.
func pgbenchBacklog(r *rig) {
	p, transactions := r.replication(), r.size(40_000)
	pgbench := func(db *database, args ...string) {
		command := exec.CommandContext(r.ctx, filepath.Join(must(servers.PostgresBinDir("")), "pgbench"), append(args, db.url)...)
		command.Env = append(os.Environ(), "PGOPTIONS=-c synchronous_commit=off")
		if said, err := command.CombinedOutput(); err != nil {
			check(fmt.Errorf("pgbench %s: %w\n%s", strings.Join(args, " "), err, said))
		}
	}
	times, logs := p.race(r.Rounds, func() contest {
		source, subscriber := p.sources.database(""), p.targets.database("")
		pgbench(source, "--initialize")
		pgbench(subscriber, "--initialize")
		source.exec("ALTER TABLE pgbench_history REPLICA IDENTITY FULL")
		c := contest{
			source: source, replicas: []replica{p.subscribed(source, subscriber), p.served(source, p.targets.database(""), mirrorProject)},
			tables:  []string{"pgbench_accounts", "pgbench_branches", "pgbench_tellers", "pgbench_history"},
			arrived: "EXISTS (SELECT FROM pgbench_accounts WHERE aid = 0)",
		}
		pgbench(source, "--no-vacuum", "--protocol=prepared", fmt.Sprint("--transactions=", transactions))
		source.exec("INSERT INTO pgbench_accounts (aid) VALUES (0)")
		return c
	})
	r.compare(fmt.Sprintf("A backlog of %d transactions of pgbench, by examples/mirror under `serve`", transactions), times[1], "a subscription", times[0], 2, 200)
	r.compareLogs("The log that it writes, control and target together", logs[1], logs[0], "2×")
}

// idleMirror times a row from its commit in the source to that in the target, with the limit of W4.
func idleMirror(r *rig) {
	p := r.replication()
	source, control := p.sources.database(eventsTable), p.targets.database("")
	mirror, byHand := queue{target: control}, p.targets.queue()
	mirror.workspace = p.targets.workspace(source.url, control.url, "control: target").project("mirror", mirrorProject)
	mirror.run("mirror")
	mirror.target.exec(announceEvents)
	mirror.watcher = p.targets.connect(mirror.target.url)
	mirror.watcher.exec("LISTEN arrived")
	mirror.serve()
	byHand.serve()
	source.await("SELECT EXISTS (SELECT FROM pg_replication_slots WHERE temporary AND confirmed_flush_lsn IS NOT NULL)")
	time.Sleep(time.Second) // for the runs that a start makes
	fromCommit, insert := mirror, func(n int) { must(source.Exec(r.ctx, insertEvent, n)) }
	fromCommit.timesFromCommit = true
	medians := r.interleaveShort(
		func() sample { return fromCommit.paced(40, insert) },
		func() sample {
			return byHand.paced(40, func(n int) { must(byHand.target.Exec(r.ctx, insertEvent, n)) })
		},
		func() sample { return byHand.paced(40, byHand.notify) },
		func() sample { return mirror.paced(40, insert) })
	r.compare("One change on an idle mirror", medians[0], "one committed INSERT", medians[1], 10, 0)
	r.compare("The same", medians[0], "W4", medians[2], 0, 0)
	r.compare("The same with the source's own INSERT", medians[3], "one committed INSERT", medians[1], 0, 0)
}

// hugeTransaction takes minutes, and measures memory, so it has one round.
func hugeTransaction(r *rig) {
	const mostMB = 200
	p, rows := r.replication(), r.size(10_000_000)
	measured, _ := p.race(1, func() contest {
		source := p.sources.database(replicatedTable)
		c := contest{source: source, tables: []string{"items"}, arrived: "EXISTS (SELECT FROM items WHERE id = 1)"}
		c.replicas = []replica{p.served(source, p.targets.database(""), mirrorProject)}
		source.exec(fmt.Sprintf("INSERT INTO items SELECT n, 'item ' || n FROM generate_series(1, %d) n", rows))
		return c
	})
	r.line(fmt.Sprintf("One transaction of %d rows, by examples/mirror under `serve`", rows), measured[0], "", "", fmt.Sprint(mostMB, " MB"), measured[0].memory>>20 <= mostMB)
}

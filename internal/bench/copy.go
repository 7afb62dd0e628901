package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/millrace/millrace/internal/demo/servers"
)

// execute times a program that must succeed.
func (r *rig) execute(program string, args ...string) sample {
	var said bytes.Buffer
	command := exec.CommandContext(r.ctx, program, args...)
	command.Dir, command.Stdout, command.Stderr = r.dir, &said, &said
	measured, err := watch(command)
	if err != nil {
		check(fmt.Errorf("%s: %w\n%s", program, err, &said))
	}
	return measured
}

// intoNewDatabase gives a contender an empty database, and checks what it leaves there.
func (r *rig) intoNewDatabase(query, want string, work func(target string) sample) func() sample {
	return func() sample {
		defer r.cleanUp(len(r.cleanUps))
		target := r.database("CHECKPOINT")
		measured := work(target.url)
		expect("the target's rows and constraints", want, target.text(query))
		return measured
	}
}

// hasPeer prints a line for a tool that is not installed.
func (r *rig) hasPeer(work, program string) bool {
	_, err := exec.LookPath(program)
	if err != nil {
		r.line(work, "", program+" is not installed: sudo apt-get install "+program, "", "", true)
	}
	return err == nil
}

func copyDatabase(r *rig) {
	const work = "`copy` of pgbench's schema at scale 50, with foreign keys"
	const digest = `SELECT (count(*), sum(aid::bigint * bid), (SELECT count(*) FROM pgbench_tellers),
		(SELECT count(*) FROM pg_constraint WHERE conrelid::regclass::text LIKE 'pgbench%')) FROM pgbench_accounts`
	programs := must(servers.PostgresBinDir(""))
	source := r.database("")
	r.execute(filepath.Join(programs, "pgbench"), "--initialize", "--foreign-keys", "--quiet", fmt.Sprint("--scale=", r.size(50)), source.url)
	turn := func(work func(target string) sample) func() sample {
		return r.intoNewDatabase(digest, source.text(digest), work)
	}
	contenders := []func() sample{
		turn(func(target string) sample { return r.execute(r.Program, "copy", source.url, target) }),
		turn(func(target string) sample {
			measured := r.execute("bash", "-o", "pipefail", "-c", `"$0"/pg_dump "$1" | "$0"/psql -q -v ON_ERROR_STOP=1 "$2"`, programs, source.url, target)
			return sample{time: measured.time}
		}),
	}
	if r.hasPeer(work, "pgcopydb") {
		contenders = append(contenders, turn(func(target string) sample {
			measured := r.execute("pgcopydb", "clone", "--source", source.url, "--target", target, "--dir", must(os.MkdirTemp(r.dir, "pgcopydb-")))
			return sample{time: measured.time}
		}))
	}
	medians := r.interleaveShort(contenders...)
	for i, peer := range []string{"`pg_dump \\| psql`", "pgcopydb"}[:len(medians)-1] {
		r.compare(work, medians[0], peer, medians[1+i], 1, 0)
	}
}

func copyFromMariaDB(r *rig) {
	const work = "`copy` of W1's table from MariaDB"
	if !r.hasPeer(work, "pgloader") {
		return
	}
	maria, mariaURL := r.mariaDB()
	items := r.items(r.size(loadRows))
	execAll(maria, portableItems)
	itemsIntoMariaDB(items, maria)
	const total = "SELECT (count(*), sum(category + length(name) + length(token::text))) FROM items"
	want := items.text(total)
	medians := r.interleave(
		r.intoNewDatabase(total, want, func(target string) sample { return r.execute(r.Program, "copy", mariaURL, target) }),
		// pgloader makes a schema of the source's database, and changes the search path for later sessions.
		r.intoNewDatabase(strings.Replace(total, "FROM items", "FROM bench.items", 1), want, func(target string) sample {
			return r.execute("pgloader", "--quiet", "--root-dir", must(os.MkdirTemp(r.dir, "pgloader-"))+"/", "--with", "prefetch rows = 10000", mariaURL, target)
		}))
	r.compare(work, medians[0], "pgloader", medians[1], 0.5, 0)
}

// cappedStreams is a first load over links on which each connection to the source carries 8 MB a second.
func cappedStreams(r *rig) {
	source := r.items(r.size(loadRows) * 2 / 5)
	capped := r.slowLink(source.url, 0, 8<<20).url
	turn := func(streams, workers int) func() sample {
		return r.intoNewDatabase(itemsDigest, source.text(itemsDigest), func(target string) sample {
			control := r.database("")
			w := r.workspace(capped, target, fmt.Sprintf("  queue: %q", control.url), "control: queue").
				project("all", fmt.Sprintf("sync: {from: source, to: target, streams: %d}", streams))
			for range workers {
				w.serve()
			}
			return timed(func() {
				control.exec("INSERT INTO millrace.jobs (project) VALUES ('all')")
				control.await("EXISTS (SELECT FROM millrace.runs WHERE status = 'succeeded')")
			})
		})
	}
	medians := r.interleave(turn(1, 1), turn(4, 1), turn(1, 4))
	r.compare("A first load at 8 MB/s a connection, on 4 streams", medians[1], "1 stream", medians[0], 0.35, 0)
	r.compare("The same on 4 workers of 1 stream", medians[2], "1 stream", medians[0], 0.35, 0)
}

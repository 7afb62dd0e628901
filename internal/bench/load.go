package main

import (
	"fmt"
	"io"
	"strings"
)

const (
	loadRows   = 1_000_000
	itemsTable = `CREATE TABLE items (id bigint PRIMARY KEY, category integer, name text, code varchar(20), price numeric(12,2),
		weight double precision, active boolean, made date, seen timestamptz, token uuid);`
	itemsDigest = "SELECT (count(*), sum(hashtext(i::text))) FROM items i"
	readItems   = "operators:\n  in: {input_sql: {connection: source, query: SELECT * FROM items}}\n"
	copyItems   = readItems + "  out: {from: in, output_sql: {connection: target, table: {name: items}}}\n"
)

func (r *rig) items(rows int) *database {
	source := r.database(itemsTable + fmt.Sprintf(`INSERT INTO items SELECT n, n %% 1000, 'item ' || md5(n::text), 'C-' || n, n %% 100000 / 100.0, n / 7.0, n %% 2 = 0,
		date '2020-01-01' + n %% 2000, timestamptz '2024-01-01Z' + n * interval '1 second', md5(n::text)::uuid FROM generate_series(1, %d) n`, rows))
	source.exec("VACUUM (FREEZE, ANALYZE)")
	return source
}

// pipe is a binary COPY from one database straight into another.
func pipe(from, to *database, out, in string) {
	reader, writer := io.Pipe()
	go func() {
		_, err := from.PgConn().CopyTo(from.ctx, writer, "COPY "+out+" TO STDOUT (FORMAT binary)")
		writer.CloseWithError(err)
	}()
	must(to.PgConn().CopyFrom(to.ctx, &filled{reader}, "COPY "+in+" FROM STDIN (FORMAT binary)"))
}

// filled hands over whole buffers, so that a pipe does not send each row in a message of its own.
type filled struct{ io.Reader }

func (f *filled) Read(buffer []byte) (int, error) {
	n, err := io.ReadFull(f.Reader, buffer)
	if n > 0 {
		return n, nil
	}
	return 0, err
}

// itemsContest gives each contender the same start, and checks what it leaves.
type itemsContest struct {
	source, target *database
	digest         string
	// prepare brings the emptied target to the start.
	prepare func()
}

func (r *rig) itemsContest(rows int) *itemsContest {
	source := r.items(rows)
	return &itemsContest{source: source, target: r.database(itemsTable), digest: source.text(itemsDigest), prepare: func() {}}
}

func (c *itemsContest) turn(work func() sample) func() sample {
	return func() sample {
		c.target.exec("TRUNCATE items")
		c.prepare()
		c.target.exec("CHECKPOINT")
		measured := work()
		expect("the target's rows", c.digest, c.target.text(itemsDigest))
		return measured
	}
}

func (w *workspace) timing(project string) func() sample {
	return func() sample {
		measured, _ := w.run(project)
		return measured
	}
}

func (c *itemsContest) copyPipe() sample {
	return timed(func() { pipe(c.source, c.target, "items", "items") })
}

func bulkLoad(r *rig) {
	c := r.itemsContest(r.size(loadRows))
	w := r.workspace(c.source.url, c.target.url).project("load", copyItems).
		project("rebuild", strings.Replace(copyItems, "connection: target", "connection: target, indexes: rebuild", 1)).
		project("create", strings.Replace(copyItems, "name: items", "name: items, key: [id], create: if_missing", 1))
	intoCreated := func() sample {
		defer c.target.exec("DROP TABLE items", itemsTable)
		return c.turn(func() sample {
			c.target.exec("DROP TABLE items")
			return w.timing("create")()
		})()
	}
	medians := r.interleaveShort(c.turn(c.copyPipe), c.turn(w.timing("load")), c.turn(w.timing("rebuild")), intoCreated)
	r.compare("W1 into an existing table", medians[1], "binary COPY pipe", medians[0], 1.1, 100)
	r.compare("W1 with `indexes: rebuild`", medians[2], "binary COPY pipe", medians[0], 0.9, 100)
	r.compare("W1 into a table that the run creates", medians[3], "binary COPY pipe", medians[0], 0.9, 100)
}

func (c *itemsContest) copyAndUpsert() sample {
	return timed(func() {
		c.target.exec("BEGIN; CREATE TEMPORARY TABLE staged (LIKE items) ON COMMIT DROP")
		pipe(c.source, c.target, "items", "staged")
		c.target.exec(`INSERT INTO items SELECT * FROM staged ON CONFLICT (id) DO UPDATE SET category = excluded.category, name = excluded.name,
				code = excluded.code, price = excluded.price, weight = excluded.weight, active = excluded.active, made = excluded.made,
				seen = excluded.seen, token = excluded.token; COMMIT`)
	})
}

func upsert(r *rig) {
	c := r.itemsContest(r.size(loadRows))
	c.prepare = func() {
		pipe(c.source, c.target, "(SELECT id, 0, 'old', code, price, weight, active, made, seen, token FROM items WHERE id % 2 = 0)", "items")
		c.target.exec("VACUUM (ANALYZE) items")
	}
	w := r.workspace(c.source.url, c.target.url).project("load", strings.Replace(copyItems, "name: items", "name: items, on_existing: update", 1))
	medians := r.interleaveShort(c.turn(w.timing("load")), c.turn(c.copyAndUpsert))
	r.compare("W2 upsert", medians[0], "COPY and ON CONFLICT", medians[1], 1, 0)
}

func wideRows(r *rig) {
	const table = "CREATE TABLE files (id integer PRIMARY KEY, content bytea);"
	const digest = "SELECT (count(*), sum(hashtext(md5(content)))) FROM files"
	source := r.database(table + fmt.Sprintf("INSERT INTO files SELECT n, repeat(md5(n::text), 32768)::bytea FROM generate_series(1, %d) n", r.size(2000)))
	target := r.database(table)
	measured, _ := r.workspace(source.url, target.url).project("load", strings.ReplaceAll(copyItems, "items", "files")).run("load")
	expect("the target's rows", source.text(digest), target.text(digest))
	r.line("2,000 rows of 1 MB", measured, "", "", "150 MB", measured.memory>>20 <= 150)
}

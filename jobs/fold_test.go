package jobs_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/internal/testdb"
	"github.com/millrace/millrace/jobs"
)

func TestABurstIsFoldedAndABadPayloadFailsAlone(t *testing.T) {
	f := newFixture(t, map[string]string{"p": events("")})
	f.exec(`INSERT INTO millrace.jobs (project, parameters)
		SELECT 'p', CASE n WHEN 700 THEN '{"rows": {"n": -1}}' WHEN 2000 THEN '{"typo": 1}' ELSE jsonb_build_object('rows', jsonb_build_object('n', n)) END
		FROM generate_series(1, 3000) n`)
	f.serve()
	f.awaitIdle()
	f.expect(`SELECT id, status FROM millrace.jobs WHERE status <> 'succeeded' ORDER BY id`, "700|failed", "2000|failed")
	f.expect(`SELECT count(*), count(*) FILTER (WHERE n <= before) FROM (SELECT n, lag(n) OVER (ORDER BY seq) AS before FROM events) e`, "2998|0")
	f.expect(`SELECT count(*) < 30 FROM millrace.runs`, "t")
	require.Contains(t, f.finish(2000, jobs.Failed).Error, "typo")
}

func TestJobsWithoutParametersShareOneRunAndOneFate(t *testing.T) {
	f := newFixture(t, map[string]string{"alert": events(""), "p": `
run: {on_failure: alert}
operators:
  rows:
    input_sql: {connection: source, query: SELECT -1 AS n}
  store:
    from: rows
    output_sql: {connection: target, table: {name: events, columns: {n: n}}}
`})
	f.exec(`INSERT INTO millrace.jobs (project) SELECT 'p' FROM generate_series(1, 500); SELECT millrace.pause('alert')`)
	f.serve()
	f.finish(500, jobs.Failed)
	f.expect(`SELECT jobs, status FROM millrace.runs`, "500|failed")
	f.expect(`SELECT project, status, count(*) FROM millrace.jobs GROUP BY 1, 2 ORDER BY 1`, "alert|waiting|1", "p|failed|500")
}

func TestFoldedAndUnfoldedRunsAgree(t *testing.T) {
	project := func(table string, fold bool, onExisting string) string {
		return fmt.Sprintf(`
run: {fold: %t}
operators:
  rows:
    input_data: {template: {id: 1, qty: 1, lines: [{no: 1, sku: x}]}}
  store:
    from: rows
    output_sql:
      connection: target
      table:
        name: %[2]s
        %[3]s
        columns: {id: id, qty: qty}
        children:
          - {name: %[2]s_lines, parent: {head: id}, columns: {no: lines_no, sku: lines_sku}}
`, fold, table, onExisting)
	}
	modes := map[string]string{"insert": "", "update": "on_existing: update", "skip": "on_existing: skip"}
	projects := map[string]string{}
	for mode, onExisting := range modes {
		projects["folded_"+mode], projects["single_"+mode] = project("folded_"+mode, true, onExisting), project("single_"+mode, false, onExisting)
	}
	f := newFixture(t, projects)
	for name := range projects {
		f.exec(strings.ReplaceAll(`CREATE TABLE @ (id int PRIMARY KEY, qty int CHECK (qty >= 0));
			CREATE TABLE @_lines (head int REFERENCES @, no int, sku varchar(3), PRIMARY KEY (head, no))`, "@", name))
	}
	f.serve()

	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 0))
		var requests []jobs.Request
		for range 25 {
			payload := randomPayload(random, int(seed)*10)
			for name := range projects {
				requests = append(requests, jobs.Request{Project: name, Payload: []byte(payload)})
			}
		}
		_, err := f.Enqueue(t.Context(), requests...)
		require.NoError(t, err)
		f.awaitIdle()
		for mode := range modes {
			for _, query := range []string{
				`SELECT parameters, status FROM millrace.jobs WHERE project = '@' ORDER BY id`,
				`SELECT * FROM @ LEFT JOIN @_lines ON head = id ORDER BY id, no`,
			} {
				single := testdb.Rows(t, f.url, strings.ReplaceAll(query, "@", "single_"+mode))
				require.NotEmpty(t, single)
				require.Equal(t, single, testdb.Rows(t, f.url, strings.ReplaceAll(query, "@", "folded_"+mode)), "seed %d, %s", seed, mode)
			}
		}
	}
	f.expect(`SELECT project FROM millrace.runs GROUP BY 1 HAVING bool_or(jobs > 1 AND status = 'succeeded') AND bool_or(jobs > 1 AND status = 'failed') ORDER BY 1`,
		"folded_insert", "folded_skip", "folded_update")
}

// randomPayload draws from few keys, so that payloads meet, and is sometimes bad in one of several ways.
func randomPayload(random *rand.Rand, firstKey int) string {
	if random.IntN(20) == 0 {
		return []string{`{}`, `{"rows": 5}`, `{"rows": {"id": "x"}}`, `{"rows": []}`}[random.IntN(4)]
	}
	var records []string
	for range 1 + random.IntN(2) {
		var lines []string
		for no := range random.IntN(3) {
			lines = append(lines, fmt.Sprintf(`{"no": %d, "sku": "%d"}`, no, random.IntN(1040)))
		}
		records = append(records, fmt.Sprintf(`{"id": %d, "qty": %d, "lines": [%s]}`, firstKey*3+random.IntN(40), random.IntN(25)-1, strings.Join(lines, ",")))
	}
	return `{"rows": [` + strings.Join(records, ",") + `]}`
}

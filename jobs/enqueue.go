package jobs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/millrace/millrace/engine"
)

const keptOfOversized = 8000

// Request asks for one job.
type Request struct {
	Project string
	// Payload is a JSON object, or empty. A payload that is not JSON, is past
	// 64 MB or does not fit jsonb becomes a failed job that keeps the text.
	Payload []byte
	// IgnoreUnknown ignores properties that the project does not have.
	IgnoreUnknown bool
	// RunAt holds the job back until then.
	RunAt time.Time
	// IdempotencyKey makes the request a no-op while the project has a job with
	// the same key. It is at most 1,024 bytes long.
	IdempotencyKey string
	// Source says what made the job, such as "notify" or "http". The default is "api".
	Source string
}

// Enqueued is the job that serves a [Request].
type Enqueued struct {
	ID int64
	// Duplicate says that the job was there before, with the same idempotency key.
	Duplicate bool
}

// Enqueue adds jobs, all or none, with ids in the order given. It starts their
// runs in the same round trip, which makes it quicker than [Client.EnqueueTx].
func (c *Client) Enqueue(ctx context.Context, requests ...Request) ([]Enqueued, error) {
	return enqueue(ctx, c.pool, requests, true)
}

// EnqueueTx adds jobs in the caller's transaction on the control database. It
// takes no lock that other transactions wait for, except on idempotency keys.
func (c *Client) EnqueueTx(ctx context.Context, tx pgx.Tx, requests ...Request) ([]Enqueued, error) {
	return enqueue(ctx, tx, requests, false)
}

type batchSender interface {
	SendBatch(context.Context, *pgx.Batch) pgx.BatchResults
}

// Each id is drawn just before its row is inserted, after any wait on the row
// before it. Callers that race to store one keyed sequence thus keep its order.
const insertJobs = `
	INSERT INTO millrace.jobs (project, parameters, ignore_unknown, run_at, idempotency_key, source, status, error, raw_payload, finished_at)
	SELECT r.project, p.parameters, r.lenient, coalesce(r.run_at, now()), nullif(r.key, ''), r.source,
		CASE WHEN p.parameters IS NULL THEN 'failed' ELSE 'waiting' END,
		coalesce(nullif(r.problem, ''), p.problem),
		CASE WHEN p.parameters IS NULL THEN r.payload END,
		CASE WHEN p.parameters IS NULL THEN now() END
	FROM unnest($1::text[], $2::text[], $3::boolean[], $4::timestamptz[], $5::text[], $6::text[], $7::text[])
		WITH ORDINALITY r (project, payload, lenient, run_at, key, source, problem, n)
	LEFT JOIN LATERAL millrace.parse_payload(CASE WHEN r.problem = '' THEN r.payload END) p ON true
	ORDER BY r.n
	ON CONFLICT DO NOTHING
	RETURNING id, project, coalesce(idempotency_key, '')`

// The second statement has a new snapshot, which shows the rivals that the insert waited for.
const findKeyed = `
	SELECT coalesce((SELECT j.id FROM millrace.jobs j WHERE j.idempotency_key = r.key AND j.project = r.project), 0)
	FROM unnest($1::text[], $2::text[]) WITH ORDINALITY r (project, key, n) ORDER BY r.n`

func enqueue(ctx context.Context, db batchSender, requests []Request, dispatch bool) ([]Enqueued, error) {
	if len(requests) == 0 {
		return nil, nil
	}
	n := len(requests)
	projects, payloads, keys := make([]string, n), make([]string, n), make([]string, n)
	sources, problems := make([]string, n), make([]string, n)
	lenient, times := make([]bool, n), make([]*time.Time, n)
	for i := range requests {
		r := &requests[i]
		projects[i], keys[i], sources[i], lenient[i] = r.Project, r.IdempotencyKey, cmp.Or(r.Source, "api"), r.IgnoreUnknown
		payloads[i], problems[i] = r.text()
		if !r.RunAt.IsZero() {
			times[i] = &r.RunAt
		}
	}

	jobs := make([]Enqueued, n)
	var batch pgx.Batch
	if dispatch {
		batch.Queue(`SELECT set_config('millrace.dispatching', 'on', true)`)
	}
	batch.Queue(insertJobs, projects, payloads, lenient, times, keys, sources, problems).Query(func(rows pgx.Rows) error {
		var id int64
		var project, key string
		at := 0
		_, err := pgx.ForEachRow(rows, []any{&id, &project, &key}, func() error {
			for projects[at] != project || keys[at] != key {
				at++
			}
			jobs[at].ID = id
			at++
			return nil
		})
		return err
	})
	if dispatch {
		batch.Queue(`SELECT millrace.dispatch($1)`, slices.Compact(slices.Sorted(slices.Values(projects))))
	}
	if err := db.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, fmt.Errorf("storing jobs: %w", err)
	}
	return jobs, findDuplicates(ctx, db, requests, jobs)
}

// findDuplicates fills in the jobs that were not inserted.
func findDuplicates(ctx context.Context, db batchSender, requests []Request, jobs []Enqueued) error {
	var missing []*Enqueued
	var projects, keys []string
	for i := range jobs {
		if jobs[i].ID == 0 {
			missing = append(missing, &jobs[i])
			projects, keys = append(projects, requests[i].Project), append(keys, requests[i].IdempotencyKey)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	var batch pgx.Batch
	batch.Queue(findKeyed, projects, keys).Query(func(rows pgx.Rows) error {
		ids, err := pgx.CollectRows(rows, pgx.RowTo[int64])
		for i, id := range ids {
			*missing[i] = Enqueued{ID: id, Duplicate: true}
		}
		return err
	})
	return db.SendBatch(ctx, &batch).Close()
}

// text returns the payload as it is sent to the database, and why it is unusable, if so.
func (r *Request) text() (payload, problem string) {
	body := bytes.TrimPrefix(r.Payload, []byte("\uFEFF"))
	switch {
	case len(body) > engine.MaxPayloadBytes:
		body, problem = body[:keptOfOversized], fmt.Sprintf("the payload has %d bytes, and the limit is 64 MB", len(body))
	case len(bytes.TrimSpace(body)) == 0:
		return "{}", ""
	case !utf8.Valid(body):
		problem = "the payload is not UTF-8"
	case json.Valid(body):
		return string(body), ""
	default:
		problem = "the payload is not JSON: " + json.Unmarshal(body, new(json.RawMessage)).Error()
	}
	return storable(string(body)), storable(problem)
}

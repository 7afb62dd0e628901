// Package intake makes jobs of events, and stores each in the statement that records the event as served.
package intake

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/millrace/millrace/listener/internal/session"
)

// Job is a row for millrace.jobs. With an Error it is stored as failed, and keeps its payload as text.
type Job struct{ Project, Source, Payload, Error string }

// Size is about how many bytes the job holds.
func (j Job) Size() int { return len(j.Payload) + len(j.Error) }

// IS TRUE keeps the test a hash look-up: as a join it could be planned as a loop over both lists.
const insertSQL = `
	WITH %s
	INSERT INTO millrace.jobs (project, source, parameters, ignore_unknown, status, error, raw_payload, finished_at)
	SELECT j.project, j.source, p.parameters, true,
		CASE WHEN p.parameters IS NULL THEN 'failed' ELSE 'waiting' END,
		coalesce(nullif(j.problem, ''), p.problem),
		CASE WHEN p.parameters IS NULL THEN j.payload END,
		CASE WHEN p.parameters IS NULL THEN now() END
	FROM (
		SELECT * FROM unnest($%d::text[], $%d::text[], $%d::text[], $%d::text[]) WITH ORDINALITY AS j (project, source, payload, problem, n)
		WHERE (n IN (SELECT n FROM admitted)) IS TRUE
	) j LEFT JOIN LATERAL millrace.parse_payload(CASE WHEN j.problem = '' THEN j.payload END) p ON true
	ORDER BY j.n`

// Insert stores jobs with ids in the order given, and starts their runs, in one
// round trip: no lock is ever held while the server waits for this process.
//
// guard is a list of WITH queries that uses args. The last, "admitted", has the
// numbers n, from 1, of the jobs that are not stored yet.
func Insert(ctx context.Context, control *pgxpool.Pool, jobs []Job, guard string, args ...any) error {
	err := insert(ctx, control, jobs, guard, args)
	const untranslatable = "22P05"
	if session.Code(err) != untranslatable {
		return err
	}
	// Control's encoding lacks a character. That fails one job, and must not block the others for ever.
	jobs = slices.Clone(jobs)
	for i, job := range jobs {
		if _, err := control.Exec(ctx, "SELECT $1::text", job.Payload+job.Error); session.Code(err) == untranslatable {
			jobs[i].Payload = strings.Trim(fmt.Sprintf("%+q", job.Payload), `"`)
			jobs[i].Error = "the payload has a character that the control database's encoding lacks; use a UTF-8 database"
		} else if err != nil {
			return err
		}
	}
	return insert(ctx, control, jobs, guard, args)
}

func insert(ctx context.Context, control *pgxpool.Pool, jobs []Job, guard string, args []any) error {
	n := len(jobs)
	projects, sources, payloads, problems := make([]string, n), make([]string, n), make([]string, n), make([]string, n)
	woken := map[string]bool{}
	for i, job := range jobs {
		projects[i], sources[i], payloads[i], problems[i] = job.Project, job.Source, job.Payload, job.Error
		woken[job.Project] = true
	}
	var batch pgx.Batch
	// The plan is the same for any number of jobs, so it is made once.
	batch.Queue(`SELECT set_config('millrace.dispatching', 'on', true), set_config('plan_cache_mode', 'force_generic_plan', true)`)
	at := len(args)
	batch.Queue(fmt.Sprintf(insertSQL, guard, at+1, at+2, at+3, at+4), append(slices.Clip(args), projects, sources, payloads, problems)...)
	batch.Queue("SELECT millrace.dispatch($1)", slices.Sorted(maps.Keys(woken)))
	return control.SendBatch(ctx, &batch).Close()
}

package sql_test

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/internal/testkit/testdb"
)

// oneRun takes the first job in line through a run, and returns the live rows that it read.
// Index entries are not counted, since those of dead rows stay for as long as any transaction on the server is open.
const oneRun = `
	CREATE FUNCTION rows_read() RETURNS bigint LANGUAGE sql AS $$
		SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_xact_user_tables WHERE schemaname = 'millrace' $$;
	CREATE FUNCTION one_run() RETURNS bigint LANGUAGE plpgsql AS $$
	DECLARE
		before bigint;
		r millrace.runs;
		fence uuid := gen_random_uuid();
		head bigint;
	BEGIN
		PERFORM millrace.dispatch('{p}');
		SELECT * INTO STRICT r FROM millrace.runs WHERE finished_at IS NULL;
		before := rows_read();
		SELECT job_id INTO STRICT head FROM millrace.start_run(r.id, r.river_job_id, fence, 'w', 'hash');
		PERFORM millrace.fold_jobs(r.id, fence, ARRAY(SELECT job_id FROM millrace.jobs_behind(r.id, head, 2, 1000)));
		PERFORM millrace.end_run(r.id, fence, 'succeeded', 'succeeded', NULL, NULL, NULL, NULL, '1 hour');
		PERFORM millrace.dispatch_turn(NULL);
		RETURN rows_read() - before;
	END $$`

func TestARunReadsFewRowsHoweverManyThereAre(t *testing.T) {
	t.Parallel()
	url, _ := migrated(t)
	testdb.Exec(t, url, oneRun+`;
		ALTER TABLE millrace.jobs SET (autovacuum_enabled = false); -- so that even a scan of an index alone fetches its rows
		ALTER TABLE millrace.runs SET (autovacuum_enabled = false);
		INSERT INTO millrace.workers (id, host, pid) VALUES ('w', 'h', 1);
		INSERT INTO millrace.projects (name) SELECT 'idle' || n FROM generate_series(1, 200) n UNION SELECT 'p';
		INSERT INTO millrace.offers SELECT name, 'w', name, 'default', 1 FROM millrace.projects;
		INSERT INTO millrace.jobs (project) VALUES ('p');
		ANALYZE`)
	// One session throughout, as it keeps the plans that it made for empty tables.
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	defer conn.Close(t.Context())

	for _, change := range []string{
		`SELECT`,
		`INSERT INTO millrace.jobs (project, status, finished_at, run_id) SELECT 'p', 'succeeded', now(), -n FROM generate_series(1, 5000) n;
		 INSERT INTO millrace.runs (project, lock_name, status, finished_at) SELECT 'p', 'p', 'succeeded', now() FROM generate_series(1, 5000);
		 INSERT INTO millrace.jobs (project, run_at) SELECT 'p', now() + '1 day' FROM generate_series(1, 5000);
		 INSERT INTO millrace.jobs (project) SELECT 'p' FROM generate_series(1, 20000)`,
		`ANALYZE`,
	} {
		testdb.Exec(t, url, change)
		var read int
		require.NoError(t, conn.QueryRow(t.Context(), `SELECT one_run()`).Scan(&read))
		require.Positive(t, read)
		require.Less(t, read, 100, change)
	}
}

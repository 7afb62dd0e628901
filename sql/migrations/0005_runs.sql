-- A run's life on a worker. The run's row is locked before its jobs' rows. Each
-- function can be called again after a lost answer, and does nothing for an
-- attempt that has been taken over.

-- Begins an attempt and returns its jobs; none if the attempt is not to be made.
CREATE FUNCTION millrace.start_run(run bigint, carrier bigint, attempt_fence uuid, by_worker text, project_hash text)
RETURNS TABLE (job_id bigint, payload text, lenient boolean, job_group bigint, follow_ups integer,
  run_attempt integer, run_takeovers integer, run_postponed integer, doubted boolean, cancelling boolean, more boolean)
LANGUAGE plpgsql AS $$
DECLARE
  r millrace.runs;
BEGIN
  SELECT * INTO r FROM millrace.runs WHERE id = run FOR UPDATE;
  IF r.river_job_id IS DISTINCT FROM carrier THEN
    DELETE FROM millrace.river_job WHERE id = carrier;
    RETURN;
  ELSIF r.status = 'running' AND r.fence <> attempt_fence THEN
    RETURN;
  ELSIF r.status = 'waiting' AND NOT r.cancel_requested AND (SELECT paused FROM millrace.projects WHERE name = r.project) THEN
    DELETE FROM millrace.river_job WHERE id = carrier;
    UPDATE millrace.runs SET river_job_id = NULL, retry_at = NULL WHERE id = run;
    PERFORM millrace.dispatch('{}', r.lock_name);
    RETURN;
  END IF;
  -- The last attempt's error stays until this one gets somewhere.
  UPDATE millrace.runs SET status = 'running', fence = attempt_fence, worker = by_worker, hash = project_hash,
    started_at = coalesce(started_at, now()), retry_at = NULL
  WHERE id = run;
  more := r.postponed = 0 AND r.takeovers = 0 AND millrace.first_in_line(r.project) IS NOT NULL;
  RETURN QUERY
    WITH started AS (
      UPDATE millrace.jobs SET status = 'running', error = NULL WHERE run_id = run
      RETURNING id, parameters, ignore_unknown, fold_group, follow_up
    )
    SELECT s.id, coalesce(s.parameters::text, '{}'), s.ignore_unknown, s.fold_group, s.follow_up,
      r.attempt, r.takeovers, r.postponed, r.in_doubt, r.cancel_requested, more
    FROM started s ORDER BY s.id;
  IF NOT FOUND THEN -- its jobs were deleted by hand
    PERFORM millrace.end_run(run, attempt_fence, 'cancelled', 'waiting', '{}', NULL, NULL, NULL, NULL);
  END IF;
END $$;

-- The jobs next in line after a run's, up to a number and a size. It stops
-- where a project that shares the lock has an older job, whose turn that is.
CREATE FUNCTION millrace.jobs_behind(run bigint, after_job bigint, max_jobs integer, max_bytes bigint)
RETURNS TABLE (job_id bigint, payload text, lenient boolean, job_group bigint, follow_ups integer)
LANGUAGE plpgsql STABLE AS $$
DECLARE
  r millrace.runs;
  other_turn bigint;
BEGIN
  SELECT * INTO r FROM millrace.runs WHERE id = run;
  SELECT min(millrace.first_in_line(o.project)) INTO other_turn FROM millrace.offers o
  WHERE o.lock_name = r.lock_name AND o.project <> r.project
    AND NOT (SELECT paused FROM millrace.projects WHERE name = o.project);
  FOR job_id, payload, lenient, job_group, follow_ups IN
    SELECT l.id, coalesce(l.parameters::text, '{}'), l.ignore_unknown, l.fold_group, l.follow_up FROM millrace.line l
    WHERE (l.project, l.id) > (r.project, after_job) AND l.project <= r.project ORDER BY l.project, l.id LIMIT max_jobs
  LOOP
    max_bytes := max_bytes - octet_length(payload);
    EXIT WHEN max_bytes < 0 OR job_id > other_turn;
    RETURN NEXT;
  END LOOP;
END $$;

-- Adds to a run the jobs with these ascending ids, as far as the first that is
-- no longer free, and returns how many that is.
CREATE FUNCTION millrace.fold_jobs(run bigint, attempt_fence uuid, ids bigint[]) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
  r millrace.runs;
  free bigint[];
  taken integer;
BEGIN
  SELECT * INTO r FROM millrace.runs WHERE id = run FOR UPDATE;
  IF r.fence IS DISTINCT FROM attempt_fence THEN
    RETURN NULL;
  ELSIF r.jobs > 1 THEN
    RETURN r.jobs - 1;
  END IF;
  SELECT array_agg(j.id ORDER BY j.id) FILTER (WHERE j.status = 'waiting' AND j.run_id IS NULL) INTO free
  FROM (SELECT id, status, run_id FROM millrace.jobs WHERE id = ANY (ids) FOR UPDATE SKIP LOCKED) j;
  SELECT coalesce(min(n) - 1, cardinality(ids)) INTO taken
  FROM unnest(ids, free) WITH ORDINALITY pair (wanted, got, n) WHERE wanted IS DISTINCT FROM got;
  UPDATE millrace.jobs SET status = 'running', run_id = run, error = NULL WHERE id = ANY (ids[1:taken]);
  UPDATE millrace.runs SET jobs = 1 + taken WHERE id = run;
  RETURN taken;
END $$;

-- Ends a run and dispatches the next. The jobs in done are known to be
-- committed. The others get the fate succeeded or failed, or go back to their
-- places in line: as they are (waiting), or as two halves (split).
CREATE FUNCTION millrace.end_run(run bigint, attempt_fence uuid, run_status text, fate text, done bigint[],
  problem text, run_result json, counts bigint[], follow_up_after interval) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
  r millrace.runs;
  head millrace.jobs;
  middle bigint;
BEGIN
  SELECT * INTO r FROM millrace.runs WHERE id = run FOR UPDATE;
  IF NOT FOUND OR r.fence IS DISTINCT FROM attempt_fence THEN
    RETURN false;
  ELSIF r.finished_at IS NOT NULL THEN
    RETURN true;
  END IF;

  IF follow_up_after IS NOT NULL THEN
    SELECT * INTO head FROM millrace.jobs WHERE run_id = run ORDER BY follow_up LIMIT 1;
    INSERT INTO millrace.jobs (project, parameters, ignore_unknown, source, follow_up, run_at)
    SELECT r.project, head.parameters, head.ignore_unknown, 'follow_up', head.follow_up + 1, now() + follow_up_after
    WHERE NOT EXISTS (SELECT FROM millrace.jobs j WHERE j.project = r.project AND j.status = 'waiting' AND j.follow_up > 0
                      AND j.parameters IS NOT DISTINCT FROM head.parameters);
  END IF;

  IF fate = 'succeeded' THEN
    UPDATE millrace.jobs SET status = 'succeeded', finished_at = now() WHERE run_id = run;
  ELSE
    UPDATE millrace.jobs SET status = 'succeeded', finished_at = now() WHERE id = ANY (done);
    UPDATE millrace.jobs SET status = 'cancelled', finished_at = now() WHERE run_id = run AND status = 'running' AND cancel_requested;
    IF fate = 'failed' THEN
      -- Jobs that fail together are the same request, and are reported once.
      UPDATE millrace.jobs SET status = 'failed', error = problem, finished_at = now() WHERE run_id = run AND status = 'running';
      PERFORM millrace.report_failure(min(id + 0)) FROM millrace.jobs WHERE run_id = run AND status = 'failed';
    ELSE
      SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY id) INTO middle FROM millrace.jobs WHERE run_id = run AND status = 'running';
      UPDATE millrace.jobs SET status = 'waiting', run_id = NULL,
        fold_group = CASE WHEN fate = 'split' THEN 2 * run + (id > middle)::integer ELSE fold_group END
      WHERE run_id = run AND status = 'running';
    END IF;
  END IF;

  UPDATE millrace.runs SET status = run_status, finished_at = now(), error = problem, result = run_result, river_job_id = NULL,
    read = coalesce(counts[1], 0), inserted = coalesce(counts[2], 0), updated = coalesce(counts[3], 0),
    deleted = coalesce(counts[4], 0), skipped = coalesce(counts[5], 0), rejected = coalesce(counts[6], 0),
    flagged = coalesce(counts[7], 0)
  WHERE id = run;
  DELETE FROM millrace.river_job WHERE id = r.river_job_id;
  PERFORM pg_notify('millrace.finished', r.project);
  PERFORM millrace.dispatch(ARRAY[r.project], r.lock_name);
  RETURN true;
END $$;

-- Puts a locked run back to waiting, with its jobs and its turn, under a new River job.
CREATE FUNCTION millrace.carry_again(r millrace.runs, at timestamptz, problem text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  on_queue text;
BEGIN
  DELETE FROM millrace.river_job WHERE id = r.river_job_id RETURNING queue INTO on_queue;
  UPDATE millrace.runs SET status = 'waiting', fence = NULL, error = problem, retry_at = at,
    river_job_id = CASE WHEN on_queue IS NOT NULL THEN millrace.carry(id, project, on_queue, at) END
  WHERE id = r.id;
  UPDATE millrace.jobs SET status = 'waiting', error = problem WHERE run_id = r.id;
END $$;

-- Ends an attempt that is to be made again.
CREATE FUNCTION millrace.postpone_run(run bigint, attempt_fence uuid, delay interval, problem text,
  uses_attempt boolean, doubted boolean, cancelling boolean) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
  r millrace.runs;
BEGIN
  SELECT * INTO r FROM millrace.runs WHERE id = run FOR UPDATE;
  IF NOT FOUND OR r.fence IS DISTINCT FROM attempt_fence OR r.status <> 'running' THEN
    RETURN false;
  END IF;
  UPDATE millrace.runs SET attempt = attempt + uses_attempt::integer, postponed = postponed + 1, in_doubt = in_doubt OR doubted
  WHERE id = run;
  -- A cancel that the worker has not seen yet does not wait for the back-off.
  PERFORM millrace.carry_again(r, CASE WHEN r.cancel_requested AND NOT cancelling THEN now() ELSE now() + delay END,
    nullif(problem, ''));
  RETURN true;
END $$;

-- Takes River jobs from a worker that will not finish them, and returns how
-- many runs go on. A locked run is left for the next call.
CREATE FUNCTION millrace.take_over(carriers bigint[]) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
  r millrace.runs;
  taken integer := 0;
BEGIN
  FOR r IN SELECT * FROM millrace.runs WHERE finished_at IS NULL AND river_job_id = ANY (carriers) FOR UPDATE SKIP LOCKED LOOP
    IF r.status = 'running' THEN
      UPDATE millrace.runs SET attempt = attempt + 1, takeovers = takeovers + 1, in_doubt = true WHERE id = r.id;
    END IF;
    PERFORM millrace.carry_again(r, now(), CASE WHEN r.status = 'running' THEN format('worker %s did not finish the run', r.worker) END);
    taken := taken + 1;
  END LOOP;
  DELETE FROM millrace.river_job c WHERE c.id = ANY (carriers)
    AND NOT EXISTS (SELECT FROM millrace.runs open WHERE open.finished_at IS NULL AND open.river_job_id = c.id);
  RETURN taken;
END $$;

-- These tables swing between empty and huge faster than their statistics follow,
-- and a session keeps its plans. So plans are made once, and only of index scans.
DO $$
DECLARE
  name text;
BEGIN
  FOREACH name IN ARRAY '{dispatch,dispatch_turn,start_run,jobs_behind,fold_jobs,end_run,postpone_run,take_over}'::text[] LOOP
    EXECUTE format('ALTER FUNCTION millrace.%I SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
      SET plan_cache_mode = force_generic_plan', name);
  END LOOP;
END $$;

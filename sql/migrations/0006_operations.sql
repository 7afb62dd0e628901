-- What a DBA does to the queue. Each returns whether it changed anything.

CREATE FUNCTION millrace.retry(job_id bigint) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  j millrace.jobs;
BEGIN
  SELECT * INTO j FROM millrace.jobs WHERE id = job_id AND status IN ('failed', 'cancelled') FOR UPDATE;
  IF NOT FOUND THEN
    RETURN false;
  ELSIF j.parameters IS NULL AND j.raw_payload IS NOT NULL THEN
    RAISE NOTICE 'job % has no usable payload: set its parameters first, or cancel it', job_id;
    RETURN false;
  END IF;
  UPDATE millrace.jobs SET status = 'waiting', error = NULL, run_id = NULL, finished_at = NULL, fold_group = NULL,
    cancel_requested = false, run_at = least(run_at, now()), released_at = now()
  WHERE id = job_id;
  PERFORM pg_notify('millrace.jobs', j.project);
  RETURN true;
END $$;
COMMENT ON FUNCTION millrace.retry IS 'Puts a failed or cancelled job back in line.';

-- A job that may have committed is not called cancelled here. Its worker stops
-- the run, reads the receipts, and records what really happened.
CREATE FUNCTION millrace.cancel(job_id bigint) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  j millrace.jobs;
  r millrace.runs;
  run bigint;
BEGIN
  LOOP -- the run is locked first, and the job may join one meanwhile
    SELECT run_id INTO run FROM millrace.jobs WHERE id = job_id;
    SELECT * INTO r FROM millrace.runs WHERE id = run FOR UPDATE;
    SELECT * INTO j FROM millrace.jobs WHERE id = job_id FOR UPDATE;
    EXIT WHEN j.run_id IS NOT DISTINCT FROM run;
  END LOOP;
  IF j.id IS NULL OR j.status IN ('succeeded', 'cancelled') THEN
    RETURN false;
  END IF;

  IF j.status <> 'failed' AND (r.status = 'running' OR r.in_doubt) THEN
    UPDATE millrace.jobs SET cancel_requested = true WHERE id = job_id;
    IF NOT r.cancel_requested THEN
      UPDATE millrace.runs SET cancel_requested = true WHERE id = run;
      IF r.status = 'running' THEN
        PERFORM pg_notify('millrace.river_control', json_build_object('action', 'cancel', 'job_id', c.id, 'queue', c.queue)::text)
        FROM millrace.river_job c WHERE c.id = r.river_job_id;
      ELSIF r.river_job_id IS NOT NULL THEN
        PERFORM millrace.carry_again(r, now(), r.error);
      END IF;
    END IF;
    RETURN true;
  END IF;

  UPDATE millrace.jobs SET status = 'cancelled', finished_at = now(), run_id = CASE WHEN j.status = 'failed' THEN run_id END
  WHERE id = job_id;
  IF r.status = 'waiting' AND r.jobs > 1 THEN
    UPDATE millrace.runs SET jobs = jobs - 1 WHERE id = run;
  ELSIF r.status = 'waiting' THEN
    UPDATE millrace.runs SET status = 'cancelled', finished_at = now(), retry_at = NULL, river_job_id = NULL WHERE id = run;
    DELETE FROM millrace.river_job WHERE id = r.river_job_id;
  END IF;
  PERFORM pg_notify('millrace.jobs', j.project), pg_notify('millrace.finished', j.project);
  RETURN true;
END $$;
COMMENT ON FUNCTION millrace.cancel IS 'Cancels a waiting job, stops a running one, or dismisses a failed one.';

CREATE FUNCTION millrace.pause(project text) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  INSERT INTO millrace.projects AS p (name, paused) VALUES (project, true)
  ON CONFLICT (name) DO UPDATE SET paused = true WHERE NOT p.paused;
  RETURN FOUND;
END $$;
COMMENT ON FUNCTION millrace.pause IS 'Starts no more runs of a project. Its jobs are still accepted, and wait.';

CREATE FUNCTION millrace.resume(project text) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  UPDATE millrace.projects SET paused = false WHERE name = project AND paused;
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  PERFORM pg_notify('millrace.jobs', project);
  RETURN true;
END $$;
COMMENT ON FUNCTION millrace.resume IS 'Ends a pause.';

CREATE FUNCTION millrace.grant_enqueue(role name) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('GRANT USAGE ON SCHEMA millrace TO %1$I;
    GRANT EXECUTE ON FUNCTION millrace.enqueue TO %1$I;
    GRANT INSERT (project, parameters, run_at, idempotency_key) ON millrace.jobs TO %1$I', role);
END $$;
COMMENT ON FUNCTION millrace.grant_enqueue IS 'Lets a role add jobs, and neither see nor change any.';

CREATE FUNCTION millrace.grant_operate(role name) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  PERFORM millrace.grant_enqueue(role);
  EXECUTE format('GRANT SELECT ON ALL TABLES IN SCHEMA millrace TO %1$I;
    GRANT INSERT ON millrace.jobs TO %1$I;
    GRANT EXECUTE ON FUNCTION millrace.retry, millrace.cancel, millrace.pause, millrace.resume,
      millrace.parse_payload, millrace.dispatch TO %1$I', role);
END $$;
COMMENT ON FUNCTION millrace.grant_operate IS 'Lets a role see, add, retry and cancel jobs, and pause projects.';

CREATE FUNCTION millrace.grant_work(role name) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('GRANT USAGE ON SCHEMA millrace TO %1$I;
    GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA millrace TO %1$I;
    GRANT USAGE ON ALL SEQUENCES IN SCHEMA millrace TO %1$I;
    GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA millrace TO %1$I', role);
END $$;
COMMENT ON FUNCTION millrace.grant_work IS 'Lets a role that does not own the schema run serve --no-migrate. Call it again after a migration.';

-- The right to call a trigger function is checked when the trigger is made, so
-- send_row works for every role that may write to the table.
REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA millrace FROM PUBLIC;
GRANT EXECUTE ON FUNCTION millrace.notify, millrace.unflag, millrace.unflag_parent TO PUBLIC;

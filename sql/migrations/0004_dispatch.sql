-- From jobs to runs. Each step of a run's life is one function, so it costs one
-- round trip, and a worker that freezes holds no lock between two statements.
--
-- The line is always read as "(project, id) > ... ORDER BY project, id": given
-- "project = ... ORDER BY id", the planner may walk the primary key through all
-- of history. For the same reason a job is locked by its id alone, and its state
-- tested afterwards; and min() is avoided, which reads a whole index that was
-- empty when the plan was made.

CREATE VIEW millrace.line AS
SELECT * FROM millrace.jobs WHERE status = 'waiting' AND run_id IS NULL AND run_at <= released_at;

CREATE FUNCTION millrace.first_in_line(of_project text) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (SELECT l.id FROM millrace.line l WHERE (l.project, l.id) > (of_project, 0) AND l.project <= of_project
          ORDER BY l.project, l.id LIMIT 1);
END $$;

-- Inserts the River job for a run's next attempt. Every attempt has its own,
-- because River's completion does not check the attempt: a stale worker can
-- then complete only a row that is gone. The kind names the project, so that
-- only workers that have the project fetch it.
CREATE FUNCTION millrace.carry(run bigint, of_project text, on_queue text, at timestamptz) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
  carrier bigint;
BEGIN
  INSERT INTO millrace.river_job (kind, args, queue, max_attempts, scheduled_at)
  SELECT 'run_v1_' || p.number, jsonb_build_object('run', run), on_queue, 1, at FROM millrace.projects p WHERE p.name = of_project
  RETURNING id INTO carrier;
  IF at <= now() THEN
    PERFORM pg_notify('millrace.river_insert', json_build_object('queue', on_queue)::text);
  END IF;
  RETURN carrier;
END $$;

-- Starts as many runs as one lock allows, for the oldest jobs of the projects
-- that share it. A run begins with one job; the worker folds in those behind it.
-- Holding the lock's turn, this waits for no row, so it cannot deadlock.
CREATE FUNCTION millrace.dispatch_lock(of_lock text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  due record;
  usable boolean;
  run bigint;
BEGIN
  PERFORM pg_advisory_xact_lock(1296650834, hashtext(of_lock));
  LOOP
    SELECT * INTO due FROM (
      SELECT o.project, o.queue, o.concurrency, millrace.first_in_line(o.project) AS job, open.set_aside, open.carried
      FROM (SELECT DISTINCT ON (project) * FROM millrace.offers WHERE lock_name = of_lock ORDER BY project, since DESC) o,
      LATERAL (SELECT min(r.id) FILTER (WHERE r.river_job_id IS NULL) AS set_aside, count(r.river_job_id) AS carried
               FROM millrace.runs r WHERE r.project = o.project AND r.finished_at IS NULL) open
      WHERE NOT (SELECT p.paused FROM millrace.projects p WHERE p.name = o.project) OFFSET 0
    ) candidate WHERE set_aside IS NOT NULL OR job IS NOT NULL ORDER BY set_aside, job LIMIT 1;
    EXIT WHEN NOT FOUND OR due.carried >= due.concurrency;
    EXIT WHEN EXISTS (SELECT FROM millrace.runs r WHERE r.lock_name = of_lock AND r.finished_at IS NULL
                      AND r.river_job_id IS NOT NULL AND r.project <> due.project);

    IF due.set_aside IS NOT NULL THEN
      SELECT r.finished_at IS NULL AND r.river_job_id IS NULL INTO usable
      FROM millrace.runs r WHERE r.id = due.set_aside FOR UPDATE SKIP LOCKED;
      EXIT WHEN NOT FOUND;
      CONTINUE WHEN NOT usable;
      UPDATE millrace.runs SET lock_name = of_lock, river_job_id = millrace.carry(id, project, due.queue, now())
      WHERE id = due.set_aside;
    ELSE
      -- A locked job is being cancelled. Nothing overtakes it until that is decided.
      SELECT j.status = 'waiting' AND j.run_id IS NULL INTO usable FROM millrace.jobs j WHERE j.id = due.job FOR UPDATE SKIP LOCKED;
      EXIT WHEN NOT FOUND;
      CONTINUE WHEN NOT usable;
      run := nextval('millrace.runs_id_seq');
      INSERT INTO millrace.runs (id, project, lock_name, river_job_id) OVERRIDING SYSTEM VALUE
      VALUES (run, due.project, of_lock, millrace.carry(run, due.project, due.queue, now()));
      UPDATE millrace.jobs SET run_id = run, error = NULL WHERE id = due.job;
    END IF;
    EXIT WHEN due.carried + 1 >= due.concurrency;
  END LOOP;
END $$;

-- Locks are taken in the order of their keys, so two callers cannot deadlock.
CREATE FUNCTION millrace.dispatch(projects text[], also_lock text DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  each_lock text;
BEGIN
  FOR each_lock IN
    SELECT name FROM (
      SELECT (SELECT o.lock_name FROM millrace.offers o WHERE o.project = p ORDER BY o.since DESC LIMIT 1) FROM unnest(projects) p
      UNION SELECT also_lock
    ) locks (name) WHERE name IS NOT NULL ORDER BY hashtext(name)
  LOOP
    PERFORM millrace.dispatch_lock(each_lock);
  END LOOP;
END $$;

-- Says on the jobs of a project that no worker has why they wait. Looking at
-- both ends of the line keeps the cost flat once they are marked.
CREATE FUNCTION millrace.mark_unserved(of_project text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  IF (SELECT error IS NULL FROM millrace.jobs WHERE id = millrace.first_in_line(of_project))
    OR (SELECT error IS NULL FROM millrace.line WHERE project BETWEEN of_project AND of_project ORDER BY project DESC, id DESC LIMIT 1)
  THEN
    UPDATE millrace.jobs SET error = millrace.unserved_error(of_project)
    WHERE id = ANY (ARRAY(SELECT id FROM millrace.line WHERE project BETWEEN of_project AND of_project AND error IS NULL
                          ORDER BY project, id LIMIT 50000 FOR UPDATE SKIP LOCKED));
  END IF;
END $$;

CREATE FUNCTION millrace.unserved_error(of_project text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
  SELECT 'no worker has project "' || of_project || '": check the name, or start millrace serve with that project and its queue'
$$;

-- One turn of a worker's dispatcher, for the projects that were announced, or
-- with null for all that have work. It costs nothing per idle project, and
-- returns the seconds until the next job for later is due.
CREATE FUNCTION millrace.dispatch_turn(projects text[]) RETURNS double precision
LANGUAGE plpgsql AS $$
DECLARE
  released text[];
  next_due timestamptz := (SELECT run_at FROM millrace.jobs WHERE status = 'waiting' AND run_at > released_at ORDER BY run_at LIMIT 1);
BEGIN
  IF projects IS NULL THEN
    WITH RECURSIVE waiting (project) AS (
      (SELECT project FROM millrace.line ORDER BY project LIMIT 1)
      UNION ALL
      SELECT (SELECT l.project FROM millrace.line l WHERE l.project > w.project ORDER BY l.project LIMIT 1)
      FROM waiting w WHERE w.project IS NOT NULL
    )
    SELECT ARRAY(SELECT project FROM waiting WHERE project IS NOT NULL
                 UNION SELECT project FROM millrace.runs WHERE finished_at IS NULL AND river_job_id IS NULL) INTO projects;
    PERFORM millrace.set_aside_stranded();
  END IF;
  IF next_due <= now() THEN
    WITH due AS (
      UPDATE millrace.jobs SET released_at = run_at
      WHERE id = ANY (ARRAY(SELECT id FROM millrace.jobs WHERE status = 'waiting' AND run_at > released_at AND run_at <= now()
                            ORDER BY run_at, id LIMIT 50000 FOR UPDATE SKIP LOCKED))
      RETURNING project
    )
    SELECT array_agg(DISTINCT project) INTO released FROM due;
    projects := projects || released;
    SELECT run_at INTO next_due FROM millrace.jobs WHERE status = 'waiting' AND run_at > released_at AND run_at > now()
    ORDER BY run_at LIMIT 1;
  END IF;
  PERFORM millrace.mark_unserved(p) FROM unnest(projects) p WHERE NOT EXISTS (SELECT FROM millrace.offers o WHERE o.project = p);
  PERFORM millrace.dispatch(projects);
  -- run_at may be infinity, which cannot be subtracted from.
  RETURN extract(epoch FROM least(next_due, now() + interval '1 hour') - clock_timestamp());
END $$;

-- A waiting run that no worker would fetch must not keep the lock from other
-- projects. It is set aside, and carried again once a worker has its project.
CREATE FUNCTION millrace.set_aside_stranded() RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  stranded record;
BEGIN
  FOR stranded IN
    SELECT r.id, r.project, r.river_job_id FROM millrace.runs r
    WHERE r.finished_at IS NULL AND r.status = 'waiting' AND r.river_job_id IS NOT NULL AND NOT EXISTS (
      SELECT FROM millrace.offers o, millrace.river_job c WHERE o.project = r.project AND c.id = r.river_job_id AND o.queue = c.queue)
    FOR UPDATE SKIP LOCKED
  LOOP
    DELETE FROM millrace.river_job WHERE id = stranded.river_job_id;
    UPDATE millrace.runs SET river_job_id = NULL WHERE id = stranded.id;
    UPDATE millrace.jobs SET error = millrace.unserved_error(project)
    WHERE run_id = stranded.id AND NOT EXISTS (SELECT FROM millrace.offers o WHERE o.project = stranded.project);
  END LOOP;
END $$;

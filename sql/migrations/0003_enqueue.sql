-- The ways into the queue.

CREATE FUNCTION millrace.enqueue(
  project text, parameters jsonb DEFAULT '{}', run_at timestamptz DEFAULT NULL, idempotency_key text DEFAULT NULL
) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  job_id bigint;
BEGIN
  -- Retention may remove the earlier job between the two statements.
  WHILE job_id IS NULL LOOP
    INSERT INTO millrace.jobs AS j (project, parameters, run_at, idempotency_key)
    VALUES (enqueue.project, coalesce(enqueue.parameters, '{}'), coalesce(enqueue.run_at, now()), enqueue.idempotency_key)
    ON CONFLICT DO NOTHING RETURNING j.id INTO job_id;
    IF job_id IS NULL THEN
      SELECT j.id INTO job_id FROM millrace.jobs j
      WHERE j.idempotency_key = enqueue.idempotency_key AND j.project = enqueue.project;
    END IF;
  END LOOP;
  RETURN job_id;
END $$;
COMMENT ON FUNCTION millrace.enqueue IS 'Adds a job and returns its id, or that of the project''s job with the same idempotency key.';

-- millrace.send_row(project [, parameter]) makes a job of each changed row. A
-- row that cannot be sent fails its job, never the application's write.
CREATE FUNCTION millrace.send_row() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  changed record;
  payload jsonb;
  problem text;
  whole boolean := coalesce(TG_ARGV[1], '$') = '$';
BEGIN
  IF TG_NARGS NOT IN (1, 2) OR TG_LEVEL <> 'ROW' THEN
    RAISE 'trigger % on %: write FOR EACH ROW EXECUTE FUNCTION millrace.send_row(''project'', ''parameter'')',
      TG_NAME, TG_TABLE_NAME;
  END IF;
  IF TG_OP = 'DELETE' THEN
    changed := OLD;
  ELSE
    changed := NEW;
  END IF;
  IF TG_OP = 'UPDATE' AND coalesce(current_setting('millrace.writing', true), '') NOT IN ('', 'off') THEN
    RETURN changed;
  END IF;
  -- Nothing is written inside this block, so it takes no subtransaction id.
  BEGIN
    payload := CASE WHEN whole THEN to_jsonb(changed) ELSE jsonb_build_object(TG_ARGV[1], changed) END;
    IF octet_length(payload::text) > 64 * 1024 * 1024 THEN
      problem := 'it is larger than 64 MB; send its key, and read it with input_sql';
    END IF;
  EXCEPTION WHEN data_exception OR program_limit_exceeded OR feature_not_supported THEN
    problem := SQLERRM;
  END;
  IF problem IS NULL THEN
    INSERT INTO millrace.jobs (project, parameters, source, ignore_unknown) VALUES (TG_ARGV[0], payload, 'send_row', whole);
  ELSE
    INSERT INTO millrace.jobs (project, parameters, source, status, finished_at, error, raw_payload)
    VALUES (TG_ARGV[0], NULL, 'send_row', 'failed', now(),
      format('a row of %I.%I cannot be sent: %s', TG_TABLE_SCHEMA, TG_TABLE_NAME, problem), coalesce(left(payload::text, 8000), ''));
  END IF;
  RETURN changed;
END $$;

-- Not all JSON fits jsonb (\u0000, half a surrogate pair, a huge exponent, \u00e9 in SQL_ASCII), and
-- one such payload must not fail the statement that stores many.
CREATE FUNCTION millrace.parse_payload(payload text, OUT parameters jsonb, OUT problem text)
LANGUAGE plpgsql STRICT AS $$
DECLARE
  detail text;
BEGIN
  parameters := payload::jsonb;
EXCEPTION WHEN data_exception OR program_limit_exceeded OR feature_not_supported THEN
  GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
  problem := concat_ws(': ', 'PostgreSQL cannot store the payload as JSON', SQLERRM, nullif(detail, ''));
END $$;

-- Gives a failed job to its project's on_failure. The failure of such a report
-- is not reported in turn, so that two projects cannot feed each other.
CREATE FUNCTION millrace.report_failure(job_id bigint) RETURNS void
LANGUAGE sql AS $$
  INSERT INTO millrace.jobs (project, parameters, source, ignore_unknown)
  SELECT p.on_failure,
    jsonb_build_object('id', j.id, 'job_id', j.id, 'project', j.project, 'status', j.status, 'error', j.error,
      'run_id', j.run_id, 'source', j.source, 'created_at', j.created_at, 'finished_at', j.finished_at,
      'parameters', CASE WHEN octet_length(j.parameters::text) <= 1024 * 1024 THEN j.parameters END,
      'raw_payload', left(j.raw_payload, 8000)),
    'on_failure', true
  FROM millrace.jobs j JOIN millrace.projects p ON p.name = j.project
  WHERE j.id = job_id AND j.source <> 'on_failure' AND p.on_failure IS NOT NULL
$$;

-- Wakes the dispatchers, once per project and transaction. A transaction that
-- dispatches by itself says so in millrace.dispatching.
CREATE FUNCTION millrace.jobs_added() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  dispatching boolean := coalesce(current_setting('millrace.dispatching', true), '') = 'on';
  found_in record;
BEGIN
  FOR found_in IN
    SELECT a.project, array_agg(a.id) FILTER (WHERE a.status = 'failed') AS failed,
      bool_or(a.status = 'waiting' AND (NOT dispatching OR a.run_at > a.released_at OR a.source = 'on_failure')) AS wake
    FROM added a GROUP BY a.project
  LOOP
    IF found_in.wake THEN
      PERFORM pg_notify('millrace.jobs', found_in.project);
    END IF;
    IF found_in.failed IS NOT NULL THEN
      PERFORM millrace.report_failure(f) FROM unnest(found_in.failed) f;
    END IF;
  END LOOP;
  RETURN NULL;
END $$;

CREATE TRIGGER added AFTER INSERT ON millrace.jobs REFERENCING NEW TABLE AS added
FOR EACH STATEMENT EXECUTE FUNCTION millrace.jobs_added();

-- A database that is not UTF-8 can hold a byte that stands for no character.
-- No worker could read such a job, so it would block its project for ever.
-- A new job's payload then fails that job alone; anything else is refused.
CREATE FUNCTION millrace.keep_readable() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM convert_to(concat_ws(' ', NEW.project, NEW.idempotency_key, NEW.source), 'UTF8');
  BEGIN
    PERFORM convert_to(concat_ws(' ', NEW.parameters, NEW.raw_payload, NEW.error), 'UTF8');
  EXCEPTION WHEN untranslatable_character OR character_not_in_repertoire THEN
    IF TG_OP = 'UPDATE' THEN
      RAISE;
    END IF;
    NEW.raw_payload := encode(convert_to(coalesce(NEW.parameters::text, NEW.raw_payload), getdatabaseencoding()), 'escape');
    NEW.error := 'a byte of the payload is no character in the database''s encoding: ' || SQLERRM;
    NEW.parameters := NULL;
    NEW.status := 'failed';
    NEW.finished_at := now();
  END;
  RETURN NEW;
END $$;

DO $$
BEGIN
  IF getdatabaseencoding() <> 'UTF8' THEN
    CREATE TRIGGER readable BEFORE INSERT OR UPDATE OF project, idempotency_key, source, parameters ON millrace.jobs
    FOR EACH ROW EXECUTE FUNCTION millrace.keep_readable();
  END IF;
END $$;

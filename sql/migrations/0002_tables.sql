-- Receipts in the targets are keyed by this id, so that two control databases
-- with equal job ids can share a target.
CREATE TABLE millrace.installation (
  id uuid NOT NULL DEFAULT gen_random_uuid(),
  only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row)
);
INSERT INTO millrace.installation DEFAULT VALUES;

-- No foreign key leaves this table: an insert must lock no row that other
-- applications' transactions want too.
CREATE TABLE millrace.jobs (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  project text COLLATE "C" NOT NULL CHECK (octet_length(project) BETWEEN 1 AND 255),
  parameters jsonb DEFAULT '{}',
  status text NOT NULL DEFAULT 'waiting' CHECK (status IN ('waiting', 'running', 'succeeded', 'failed', 'cancelled')),
  error text,
  run_id bigint,
  run_at timestamptz NOT NULL DEFAULT now(),
  idempotency_key text COLLATE "C" CHECK (octet_length(idempotency_key) <= 1024),
  source text NOT NULL DEFAULT 'sql',
  created_at timestamptz NOT NULL DEFAULT now(),
  finished_at timestamptz,
  raw_payload text,
  ignore_unknown boolean NOT NULL DEFAULT false,
  cancel_requested boolean NOT NULL DEFAULT false,
  released_at timestamptz NOT NULL DEFAULT now(),
  fold_group bigint,
  follow_up integer NOT NULL DEFAULT 0
) WITH (autovacuum_vacuum_scale_factor = 0.02);
COMMENT ON TABLE millrace.jobs IS 'Requests to run a project. Insert (project, parameters) to make one.';
COMMENT ON COLUMN millrace.jobs.raw_payload IS 'The text of a payload that could not be stored as parameters.';
COMMENT ON COLUMN millrace.jobs.ignore_unknown IS 'Properties that the project does not have are ignored, not refused.';
COMMENT ON COLUMN millrace.jobs.released_at IS 'The job is in line once this has reached run_at.';
COMMENT ON COLUMN millrace.jobs.fold_group IS 'After a shared run has failed, a job shares a run only within its half.';
COMMENT ON COLUMN millrace.jobs.follow_up IS 'How many runs in a row have left source rows unflagged.';

-- Each index holds only the jobs that its reader wants, so that neither history
-- nor jobs for later slow the line down.
CREATE INDEX jobs_in_line ON millrace.jobs (project, id) WHERE status = 'waiting' AND run_id IS NULL AND run_at <= released_at;
CREATE INDEX jobs_for_later ON millrace.jobs (run_at, id) WHERE status = 'waiting' AND run_at > released_at;
CREATE INDEX jobs_follow_ups ON millrace.jobs (project) WHERE status = 'waiting' AND follow_up > 0;
CREATE INDEX jobs_of_run ON millrace.jobs (run_id) WHERE run_id IS NOT NULL;
CREATE INDEX jobs_failed ON millrace.jobs (project) WHERE status = 'failed';
CREATE INDEX jobs_expiring ON millrace.jobs (finished_at) WHERE status IN ('succeeded', 'cancelled');
CREATE UNIQUE INDEX jobs_idempotency ON millrace.jobs (idempotency_key, project) WHERE idempotency_key IS NOT NULL;

CREATE TABLE millrace.runs (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  project text COLLATE "C" NOT NULL,
  status text NOT NULL DEFAULT 'waiting' CHECK (status IN ('waiting', 'running', 'succeeded', 'failed', 'cancelled')),
  attempt integer NOT NULL DEFAULT 1,
  jobs integer NOT NULL DEFAULT 1,
  created_at timestamptz NOT NULL DEFAULT now(),
  started_at timestamptz,
  finished_at timestamptz,
  retry_at timestamptz,
  read bigint NOT NULL DEFAULT 0,
  inserted bigint NOT NULL DEFAULT 0,
  updated bigint NOT NULL DEFAULT 0,
  deleted bigint NOT NULL DEFAULT 0,
  skipped bigint NOT NULL DEFAULT 0,
  rejected bigint NOT NULL DEFAULT 0,
  flagged bigint NOT NULL DEFAULT 0,
  error text,
  result json,
  hash text,
  worker text,
  lock_name text COLLATE "C" NOT NULL,
  river_job_id bigint,
  fence uuid,
  takeovers integer NOT NULL DEFAULT 0,
  postponed integer NOT NULL DEFAULT 0,
  in_doubt boolean NOT NULL DEFAULT false,
  cancel_requested boolean NOT NULL DEFAULT false
) WITH (fillfactor = 85, autovacuum_vacuum_scale_factor = 0.02);
COMMENT ON TABLE millrace.runs IS 'Executions of a project, each for one or more jobs. Counts are live while it runs.';
COMMENT ON COLUMN millrace.runs.hash IS 'The version of the project that ran.';
COMMENT ON COLUMN millrace.runs.river_job_id IS 'The River job that carries the attempt; null while the run is set aside.';
COMMENT ON COLUMN millrace.runs.fence IS 'Known only to the attempt in progress, which needs it to record its end.';
COMMENT ON COLUMN millrace.runs.in_doubt IS 'An earlier attempt may have committed; only the receipts can tell.';

CREATE INDEX runs_open ON millrace.runs (project) WHERE finished_at IS NULL;
CREATE INDEX runs_open_by_lock ON millrace.runs (lock_name) WHERE finished_at IS NULL;
CREATE INDEX runs_of_project ON millrace.runs (project, id) WHERE finished_at IS NOT NULL;
CREATE INDEX runs_expiring ON millrace.runs (finished_at) WHERE finished_at IS NOT NULL;

CREATE TABLE millrace.projects (
  name text COLLATE "C" PRIMARY KEY,
  number integer GENERATED ALWAYS AS IDENTITY,
  paused boolean NOT NULL DEFAULT false,
  on_failure text
);
COMMENT ON TABLE millrace.projects IS 'What is known of a project whether or not a worker runs.';

CREATE TABLE millrace.workers (
  id text PRIMARY KEY,
  host text NOT NULL,
  pid integer NOT NULL,
  started_at timestamptz NOT NULL DEFAULT now(),
  seen_at timestamptz NOT NULL DEFAULT now(),
  dead_at timestamptz
);
COMMENT ON TABLE millrace.workers IS 'The serve processes. The id also marks their database sessions.';

CREATE TABLE millrace.offers (
  project text COLLATE "C" NOT NULL,
  worker text NOT NULL REFERENCES millrace.workers ON DELETE CASCADE,
  lock_name text COLLATE "C" NOT NULL,
  queue text NOT NULL,
  concurrency integer NOT NULL,
  since timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (project, worker)
);
CREATE INDEX offers_by_lock ON millrace.offers (lock_name);
COMMENT ON TABLE millrace.offers IS 'The projects that each live worker runs. Where settings differ, the newest count.';

CREATE TABLE millrace.expired_receipts (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  project text COLLATE "C" NOT NULL,
  job_ids bigint[] NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now()
);
COMMENT ON TABLE millrace.expired_receipts IS 'Jobs that retention has removed, and whose receipts are still in a target.';

-- What the triggers must remember, so that each event makes one job however many workers see it.

CREATE TABLE millrace.listeners (
  id text PRIMARY KEY,
  worker text NOT NULL,
  connections text[] NOT NULL,
  state text NOT NULL CHECK (state IN ('joining', 'listening', 'disconnected')),
  error text,
  spooled bigint NOT NULL DEFAULT 0,
  position timestamptz NOT NULL,
  seen_at timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 50);
COMMENT ON TABLE millrace.listeners IS 'One row for each worker and database that it listens to.';
COMMENT ON COLUMN millrace.listeners.position IS 'The listener has nothing left to store from before this time, on the source''s clock.';

CREATE TABLE millrace.notify_counts (
  subscription text COLLATE "C" NOT NULL,
  mark text COLLATE "C" NOT NULL,
  connection text NOT NULL,
  marked_at timestamptz NOT NULL,
  stored bigint NOT NULL,
  stored_before bigint NOT NULL DEFAULT 0,
  stored_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (subscription, mark)
) WITH (fillfactor = 50);
COMMENT ON TABLE millrace.notify_counts IS 'How many of the notifications that followed a mark have their jobs. Kept while any listener may yet come to that mark.';

CREATE TABLE millrace.notify_sources (
  connection text PRIMARY KEY,
  heard_until timestamptz NOT NULL
) WITH (fillfactor = 50);
COMMENT ON TABLE millrace.notify_sources IS 'The last moment at which somebody is known to have listened.';

CREATE TABLE millrace.gaps (
  connection text NOT NULL,
  trigger text NOT NULL CHECK (trigger IN ('notify', 'replication')),
  began_at timestamptz NOT NULL,
  ended_at timestamptz NOT NULL,
  cause text,
  projects text[] NOT NULL,
  PRIMARY KEY (connection, trigger, ended_at)
);
COMMENT ON TABLE millrace.gaps IS 'Times in which events may have been missed. Delete a row to dismiss it.';
COMMENT ON COLUMN millrace.gaps.cause IS 'Null if no worker was running.';
COMMENT ON COLUMN millrace.gaps.projects IS 'Those that do not find missed work by themselves.';

CREATE TABLE millrace.schedules (
  key text COLLATE "C" PRIMARY KEY,
  served_until timestamptz NOT NULL
) WITH (fillfactor = 50);
COMMENT ON TABLE millrace.schedules IS 'For each schedule and sweep, the time up to which its jobs are stored.';

CREATE TABLE millrace.slots (
  name text COLLATE "C" PRIMARY KEY,
  connection text NOT NULL,
  project text NOT NULL,
  lsn bigint NOT NULL DEFAULT 0,
  ordinal bigint NOT NULL DEFAULT 0,
  stored_at timestamptz NOT NULL DEFAULT now(),
  error text
) WITH (fillfactor = 50);
COMMENT ON TABLE millrace.slots IS 'For each replication slot, the commit and the place within it of the last stored job.';

package notify

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/millrace/millrace/internal/base/pace"
)

func (s *storer) setState(ctx context.Context, state, cause string) bool {
	return s.exec(ctx, `
		INSERT INTO millrace.listeners (id, worker, connections, state, error, position) VALUES ($1, $2, $3, $4, nullif($5, ''), $6)
		ON CONFLICT (id) DO UPDATE
		SET connections = excluded.connections, state = excluded.state, error = excluded.error, position = excluded.position, seen_at = now()`,
		s.id, s.env.Worker, s.Connections(), state, cause, s.position)
}

// advance records that everything before a mark is stored.
func (s *storer) advance(ctx context.Context, position time.Time) bool {
	s.position = position
	return s.exec(ctx, `
		WITH covered AS (
			INSERT INTO millrace.notify_sources AS s (connection, heard_until) SELECT unnest($3::text[]), $2
			ON CONFLICT (connection) DO UPDATE SET heard_until = greatest(s.heard_until, excluded.heard_until)
		)
		INSERT INTO millrace.listeners (id, position, connections, worker, state) VALUES ($1, $2, $3, $4, 'listening')
		ON CONFLICT (id) DO UPDATE SET position = $2, state = 'listening', seen_at = now()`,
		s.id, position, s.Connections(), s.env.Worker)
}

// join holds back this listener's jobs until every older one has stored what
// came before its first mark, or is gone. Otherwise it could overtake one that lags.
func (s *storer) join(ctx context.Context, e entry) bool {
	s.position = e.At
	if !s.setState(ctx, "joining", "") {
		return false
	}
	for round := 0; ; round++ {
		var behind bool
		if !s.retry(ctx, func(ctx context.Context) error {
			// After an outage of control, the others get time to report before they are judged.
			return s.env.Control.QueryRow(ctx, `
				SELECT EXISTS (
					SELECT FROM millrace.listeners WHERE connections && $1 AND position < $2
					AND (state <> 'disconnected' AND seen_at > now() - $3::interval OR $4 OR pg_postmaster_start_time() > now() - $3::interval))`,
				s.Connections(), e.At, s.env.Patience, s.failing.Load() || time.Since(s.recovered) < s.env.Patience).Scan(&behind)
		}) {
			return false
		}
		if !behind {
			break
		}
		if !pace.Sleep(ctx, min(s.env.Backoff(round), s.env.Heartbeat/10)) {
			return false
		}
	}
	if !e.Join.Unbroken && !s.recordGaps(ctx, e) || !s.advance(ctx, e.At) {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.applied.Store(e.Join.Version)
	if s.connects.Load() == e.Join.Connect && s.Health.Set(nil) {
		s.env.Log.Info().Msg("listening")
	}
	s.joined.Raise()
	return true
}

// recordGaps notes the time before a join for which no listener stored anything.
func (s *storer) recordGaps(ctx context.Context, e entry) bool {
	for _, connection := range slices.Sorted(maps.Keys(e.Join.Exposed)) {
		projects := e.Join.Exposed[connection]
		if !s.retry(ctx, func(ctx context.Context) error {
			recorded, err := s.env.Control.Exec(ctx, `
				INSERT INTO millrace.gaps (connection, trigger, began_at, ended_at, cause, projects)
				SELECT connection, 'notify', heard_until, $5, nullif($3, ''), coalesce($4::text[], '{}')
				FROM millrace.notify_sources WHERE connection = $1 AND heard_until < $2
				ON CONFLICT DO NOTHING`, connection, e.At, e.Cause, projects, e.At.Add(e.Join.Took))
			if recorded.RowsAffected() > 0 && len(projects) > 0 {
				s.env.Log.Warn().Strs("projects", projects).Msg("no worker was listening for a while; PostgreSQL has dropped what was sent meanwhile")
			}
			return err
		}) {
			return false
		}
	}
	return true
}

// tidySQL forgets the counts that no listener can come to again, and the listeners that are long dead.
const tidySQL = `
	WITH dead AS (DELETE FROM millrace.listeners WHERE seen_at < now() - interval '1 day' AND pg_postmaster_start_time() < now() - interval '1 hour'),
	     old AS (DELETE FROM millrace.gaps WHERE ended_at < now() - interval '30 days')
	DELETE FROM millrace.notify_counts WHERE (subscription, mark) IN (
		SELECT subscription, mark FROM millrace.notify_counts c
		WHERE stored_at < now() - $1::interval
		AND NOT EXISTS (SELECT FROM millrace.listeners l WHERE c.connection = ANY (l.connections) AND l.position <= c.marked_at)
		FOR UPDATE SKIP LOCKED)`

// showLife tells other listeners, and status, that this one is at work.
func (s *storer) showLife(ctx context.Context) {
	const beatsPerTidy = 30
	for beat := 1; pace.Sleep(ctx, s.env.Heartbeat); beat++ {
		if s.failing.Load() {
			continue
		}
		attempt, cancel := context.WithTimeout(ctx, s.env.Heartbeat+s.env.Patience/2)
		_, err := s.env.Control.Exec(attempt, "UPDATE millrace.listeners SET seen_at = now(), spooled = $2 WHERE id = $1", s.id, s.Spooled())
		if err == nil && beat%beatsPerTidy == 0 {
			_, err = s.env.Control.Exec(attempt, tidySQL, beatsPerTidy*s.env.Heartbeat)
		}
		cancel()
		if err != nil {
			s.env.Log.Debug().Err(err).Msg("cannot report to control")
		}
	}
}

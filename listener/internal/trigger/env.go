// Package trigger holds what all kinds of trigger have: their surroundings and their health.
package trigger

import (
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/rs/zerolog"
)

// Env is what the triggers of one worker share.
type Env struct {
	Control *pgxpool.Pool
	Log     zerolog.Logger
	// Worker names this process to people.
	Worker string
	// Heartbeat is how often a connection is tested, and Timeout how long an answer may take.
	Heartbeat, Timeout time.Duration
	// Patience is how long another worker may be silent before it counts as gone.
	Patience time.Duration
	// Retry is the longest pause between attempts.
	Retry time.Duration
}

// Backoff is the pause after a number of failures in a row.
func (e *Env) Backoff(failures int) time.Duration {
	return min(10*time.Millisecond<<min(failures, 16), e.Retry)
}

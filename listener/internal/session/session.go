// Package session opens the long-lived PostgreSQL connections that triggers
// need, and keeps their state.
package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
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

// Config parses a connection's URL. The session's text is UTF-8, whatever the database's is.
func Config(url, purpose string) (*pgx.ConnConfig, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The driver's message quotes the URL.
		return nil, Refuse("its URL is not one that PostgreSQL's driver understands")
	}
	settings := config.ConnConfig.RuntimeParams
	settings["client_encoding"] = "UTF8"
	if settings["application_name"] == "" {
		settings["application_name"] = "millrace " + purpose
	}
	return config.ConnConfig, nil
}

// Connect opens one connection, which prepares no statements.
func Connect(ctx context.Context, url, purpose string, timeout time.Duration) (*pgx.Conn, error) {
	config, err := Config(url, purpose)
	if err != nil {
		return nil, err
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return pgx.ConnectConfig(ctx, config)
}

// Close ends a connection without waiting long for a dead network.
func Close(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // The socket is closed either way.
}

// Code is the SQLSTATE of an error, or "" if the server did not send it.
func Code(err error) string {
	if sent, ok := errors.AsType[*pgconn.PgError](err); ok {
		return sent.Code
	}
	return ""
}

// Refusal is an error that no retry mends: a person must change something.
type Refusal struct{ error }

// Refuse returns a Refusal.
func Refuse(format string, args ...any) error { return Refusal{fmt.Errorf(format, args...)} }

// Sleep pauses, and reports whether the context is still alive.
func Sleep(ctx context.Context, pause time.Duration) bool {
	timer := time.NewTimer(pause)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Backoff is the pause after a number of failures in a row.
func (e *Env) Backoff(failures int) time.Duration {
	return min(10*time.Millisecond<<min(failures, 16), e.Retry)
}

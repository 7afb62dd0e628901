package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// The schema announces projects on these channels.
	channelJobs     = "millrace.jobs"
	channelFinished = "millrace.finished"

	connectTimeout = 10 * time.Second
	pingEvery      = 5 * time.Second
)

// poolConfig prepares connections to the control database that bear a name.
func poolConfig(url, name string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's message quotes the URL, and cannot find the password in a broken one.
		return nil, errors.New("the URL of the control connection is not valid: write postgres://user:password@host:port/database")
	}
	config.MaxConns = max(config.MaxConns, 8)
	config.PingTimeout = pingEvery
	config.ConnConfig.RuntimeParams["application_name"] = name
	config.ConnConfig.RuntimeParams["client_encoding"] = "UTF8"
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		// The schema's functions read again after they have waited for a lock.
		return setSession(ctx, conn, "default_transaction_isolation", "read committed")
	}
	return config, nil
}

// setSession changes a setting, except behind a pooler, where the session may
// go on to serve somebody else. A pooler shows by announcing a made-up process id.
func setSession(ctx context.Context, conn *pgx.Conn, name, value string) error {
	_, err := conn.Exec(ctx, `SELECT set_config($1, $2, false) WHERE pg_backend_pid() = $3::bigint`,
		pgx.QueryExecModeExec, name, value, int64(conn.PgConn().PID()))
	return err
}

// listen opens a connection of its own that listens on a channel.
func listen(ctx context.Context, pool *pgxpool.Pool, channel string) (*pgx.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, pool.Config().ConnConfig)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Exec(ctx, "LISTEN "+pgx.Identifier{channel}.Sanitize()); err != nil {
		conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}

// follow passes on a channel's payloads until ctx ends, connecting again as
// needed. After each connect it passes "", for whatever was missed. Callers also
// poll, so a failure here only makes them slower.
func follow(ctx context.Context, pool *pgxpool.Pool, channel string, heard func(payload string)) {
	for {
		if conn, err := listen(ctx, pool, channel); err == nil {
			heard("")
			for receive(ctx, conn, heard) == nil {
			}
			conn.Close(ctx)
		}
		if !sleep(ctx, time.Second) {
			return
		}
	}
}

// receive waits for one notification, and tests a connection that stays silent.
func receive(ctx context.Context, conn *pgx.Conn, heard func(payload string)) error {
	waiting, cancel := context.WithTimeout(ctx, pingEvery)
	defer cancel()
	notification, err := conn.WaitForNotification(waiting)
	if err == nil {
		heard(notification.Payload)
		return nil
	}
	if waiting.Err() == nil {
		return err
	}
	pinging, cancel := context.WithTimeout(ctx, pingEvery)
	defer cancel()
	return conn.Ping(pinging)
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

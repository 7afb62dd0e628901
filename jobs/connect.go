package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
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

package postgres

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/internal/base/pooler"
)

const (
	connectTimeout = 10 * time.Second
	// cancelGrace is how long a cancelled statement may take to say so before the socket is given up.
	cancelGrace = 2 * time.Second
)

// Text forms must mean the same on every server, and each end must notice when the other is gone.
const sessionSettings = `SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres'; SET extra_float_digits = 3;
SET standard_conforming_strings = on; SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 5`

func applicationName(tag string) string { return strings.TrimSpace("millrace " + tag) }

// Connect implements dialect.Dialect.
func (Dialect) Connect(ctx context.Context, url string, options dialect.Options) (dialect.Session, error) {
	config, err := pgconn.ParseConfig(DriverURL(url, options.Dir))
	if err != nil {
		// The driver's text quotes the URL, and cannot hide a password that it failed to find.
		return nil, fault.New(fault.Setup, "the URL cannot be used; write postgres://user:password@host:5432/database?sslmode=require, "+
			"with a %% in the password written as %%25, and check the options and certificate files that it names")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	keepAlive := net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 5}
	config.DialFunc = (&net.Dialer{KeepAliveConfig: keepAlive}).DialContext
	config.BuildContextWatcherHandler = cancelHandler
	config.RuntimeParams["client_encoding"] = "UTF8"
	if options.Tag != "" || config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = applicationName(options.Tag)
	}
	s := &session{prepared: map[string]string{}, results: map[string]*result{}, spellings: map[string]spelling{}, tables: map[dialect.Name]describedTable{}}
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		s.tap = newTap(r)
		return pgproto3.NewFrontend(s.tap, w)
	}
	if err := s.connectWatched(ctx, config); err != nil {
		return nil, connectError(config, err)
	}
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend { return pgproto3.NewFrontend(r, w) } // for the connections that watch this one
	if err := s.setUp(ctx, config); err != nil {
		s.Close()
		return nil, err
	}
	s.startWatch(config)
	return s, nil
}

func cancelHandler(conn *pgconn.PgConn) ctxwatch.Handler {
	return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: cancelGrace}
}

func (s *session) setUp(ctx context.Context, config *pgconn.Config) error {
	ctx, cancel := context.WithTimeoutCause(ctx, config.ConnectTimeout,
		fault.New(fault.Unavailable, "PostgreSQL at %s:%d has not answered within %s", config.Host, config.Port, config.ConnectTimeout))
	defer cancel()
	results, err := s.conn.Exec(ctx, sessionSettings+"; "+traceSQL).ReadAll()
	if err != nil {
		return classify(ctx, err)
	}
	if s.trace = string(results[len(results)-1].Rows[0][0]); s.Trace() != "" {
		return nil
	}
	return s.refusePooler(ctx, config)
}

func connectError(config *pgconn.Config, err error) error {
	class := fault.Unavailable
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		if err = (serverError{server}); strings.HasPrefix(server.Code, "28") || strings.HasPrefix(server.Code, "42") || server.Code == "3D000" {
			class = fault.Setup
		}
	} else if connect, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		if err = connect.Unwrap(); refusesTLS(err) {
			class = fault.Setup
		}
	}
	return fault.New(class, "cannot connect to PostgreSQL at %s:%d, database %s, as %s: %w", config.Host, config.Port, config.Database, config.User, err)
}

// refusesTLS tells the failures that waiting does not mend. The driver has no type for a server without TLS.
func refusesTLS(err error) bool {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, unknown := errors.AsType[x509.UnknownAuthorityError](err)
	_, invalid := errors.AsType[x509.CertificateInvalidError](err)
	return unverified || unknown || invalid || strings.Contains(err.Error(), "server refused TLS connection")
}

// refusePooler fails behind a transaction pooler, where a session lock would pass to other clients.
func (s *session) refusePooler(ctx context.Context, config *pgconn.Config) error {
	shared, err := pooler.SharesSessions(ctx, s.conn, config)
	if shared {
		return fault.New(fault.Setup, "%s:%d is a transaction pooler, through which session locks cannot work; "+
			"connect to PostgreSQL directly, or use pool_mode = session", config.Host, config.Port)
	}
	return classify(ctx, err)
}

// Close implements dialect.Session.
func (s *session) Close() {
	_ = s.Flush() // its rows are undone anyway
	s.watch.Stop()
	ctx, cancel := context.WithTimeout(context.Background(), cancelGrace)
	defer cancel()
	_ = s.conn.Close(ctx)
}

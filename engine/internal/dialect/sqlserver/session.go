package sqlserver

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/stdsql"
	"github.com/millrace/millrace/engine/internal/fault"
)

// sessionOptions override the server's "user options". Without ANSI_WARNINGS and ARITHABORT a value is
// cut or nulled in silence, with XACT_ABORT a bad row ends the transaction, and NOCOUNT hides the counts.
const sessionOptions = "SET ANSI_WARNINGS ON; SET ARITHABORT ON; SET NUMERIC_ROUNDABORT OFF; SET XACT_ABORT OFF; " +
	"SET IMPLICIT_TRANSACTIONS OFF; SET NOCOUNT OFF; SET TEXTSIZE 2147483647"

// resultColumn is the first column of the result that a generated statement is run for.
const resultColumn = "millrace_result"

type session struct {
	*stdsql.Conn
	link     link
	snapshot bool

	// isolation and flagging are the settings that outlast a transaction unless they are put back.
	isolation dialect.Isolation
	flagging  bool
	// harmless is the last SQL that Exec found not to end the transaction.
	harmless string
}

// Connect implements dialect.Dialect.
func (Dialect) Connect(ctx context.Context, url string, options dialect.Options) (dialect.Session, error) {
	to, err := parseTarget(url, options)
	if err != nil {
		return nil, fault.New(fault.Setup, "the SQL Server URL cannot be used: %w", err)
	}
	limited, cancel := context.WithTimeout(ctx, to.loginTimeout)
	defer cancel()
	s, err := connect(limited, to)
	switch {
	case err == nil:
		return s, nil
	case ctx.Err() != nil:
		err = ctx.Err()
	case limited.Err() != nil:
		err = fault.New(fault.Unavailable, "no answer within %s", to.loginTimeout)
	}
	return nil, fmt.Errorf("connect to SQL Server at %s as %q: %w", to, to.config.User, err)
}

func connect(ctx context.Context, to target) (*session, error) {
	dialled := &sockets{dialer: net.Dialer{KeepAlive: to.config.KeepAlive}}
	connector := mssql.NewConnectorConfig(to.config)
	connector.Dialer = dialled
	defer context.AfterFunc(ctx, dialled.hangUp)()
	raw, err := connector.Connect(ctx)
	if err != nil {
		dialled.hangUp()
		return nil, classifyConnect(err)
	}
	s := &session{link: link{raw.(*mssql.Conn), dialled}, snapshot: to.snapshot}
	s.Conn = stdsql.New(s.link, stdsql.Driver{
		Classify:        func(err error) error { return classify(err, !s.link.IsValid()) },
		EndsTransaction: s.endsTransaction,
		Arg:             bindArg,
		Column:          resultType,
		Abandon:         dialled.hangUp,
		Savepoint:       "SAVE TRANSACTION %s",
		Undo:            "ROLLBACK TRANSACTION %s",
		Rollback:        "IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION",
	})
	if err := s.Run(ctx, sessionOptions); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// answer runs a generated statement, and returns the result that starts with resultColumn, by column.
func (s *session) answer(ctx context.Context, statement dialect.Statement) ([]*bus.Vector, error) {
	rows, err := s.Stream(ctx, statement, func(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
		rows, err := s.link.QueryContext(ctx, statement.SQL, args)
		if err != nil {
			return nil, s.Fail(ctx, err)
		}
		if err := rows.(*result).seek(resultColumn); err != nil {
			_ = rows.Close() // err is the cause
			return nil, s.Fail(ctx, err)
		}
		return rows, nil
	})
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns := bus.NewBuilder(rows.Schema())
	for {
		batch, err := rows.Next(ctx)
		if batch == nil || err != nil {
			return columns.Vectors, err
		}
		for row := range batch.Rows {
			columns.AppendRow(batch, row)
		}
	}
}

// ask reads a small result, with text for its parameters.
func (s *session) ask(ctx context.Context, sql string, texts ...string) ([][]bus.Value, error) {
	return dialect.AllRows(ctx, s, dialect.WithTexts(sql, texts...))
}

// askOne is ask for a single value.
func (s *session) askOne(ctx context.Context, sql string, texts ...string) (bus.Value, error) {
	rows, err := s.ask(ctx, sql, texts...)
	if err != nil {
		return bus.Null, err
	}
	if len(rows) == 0 {
		return bus.Null, errors.New("the server answered with no row")
	}
	return rows[0][0], nil
}

// The broker GUID follows a database through a failover, which the server's name does not.
const identitySQL = `SELECT CONCAT('sqlserver:', COALESCE(
    NULLIF(CAST(service_broker_guid AS nvarchar(128)), '00000000-0000-0000-0000-000000000000'),
    CAST(@@SERVERNAME AS nvarchar(128))), '/', DB_NAME())
FROM sys.databases WHERE name = DB_NAME()`

func (s *session) Identity(ctx context.Context) (string, error) {
	identity, err := s.askOne(ctx, identitySQL)
	return identity.Str(), err
}

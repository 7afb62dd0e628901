package sqlserver

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"

	mssql "github.com/microsoft/go-mssqldb"
)

// sockets dials for the driver, and can close what it dialled from any goroutine.
type sockets struct {
	dialer net.Dialer

	mutex  sync.Mutex
	open   []net.Conn
	hungUp bool
}

func (s *sockets) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := s.dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.open = append(s.open, conn); s.hungUp {
		_ = conn.Close() // its first use fails
	}
	return conn, nil
}

func (s *sockets) hangUp() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.hungUp = true
	for _, conn := range s.open {
		_ = conn.Close() // some are closed already
	}
}

// guard hangs up when ctx ends, until stop is called, and returns the context
// for the driver. The driver's own way to cancel waits seconds for the server
// to agree, and cannot interrupt a write; the server aborts what a lost client ran.
func (s *sockets) guard(ctx context.Context) (_ context.Context, stop func() bool) {
	return context.WithoutCancel(ctx), context.AfterFunc(ctx, s.hangUp)
}

// link is the driver's connection with what it lacks: prompt cancelling,
// decimal parameters, and results that never leave an answer half read.
type link struct {
	*mssql.Conn
	sockets *sockets
}

// CheckNamedValue keeps the driver from turning a decimalText into a string.
func (l link) CheckNamedValue(value *driver.NamedValue) error {
	if _, ok := value.Value.(decimalText); ok {
		return nil
	}
	return l.Conn.CheckNamedValue(value)
}

func (l link) ExecContext(ctx context.Context, sql string, args []driver.NamedValue) (driver.Result, error) {
	ctx, stop := l.sockets.guard(ctx)
	defer stop()
	sql, args = declareDecimals(sql, args)
	statement, err := l.PrepareContext(ctx, sql)
	if err != nil {
		return nil, err
	}
	defer statement.Close()
	return statement.(driver.StmtExecContext).ExecContext(ctx, args)
}

func (l link) QueryContext(ctx context.Context, sql string, args []driver.NamedValue) (driver.Rows, error) {
	ctx, stop := l.sockets.guard(ctx)
	// With a parameter the SQL goes as a procedure call, whose errors come last. In a plain
	// batch the driver gives up at the first, and its next call waits for ever behind the rest.
	if len(args) == 0 {
		args = []driver.NamedValue{{Name: "millrace_unused", Ordinal: 1, Value: false}}
	}
	sql, args = declareDecimals(sql, args)
	statement, err := l.PrepareContext(ctx, sql)
	var rows driver.Rows
	if err == nil {
		rows, err = statement.(driver.StmtQueryContext).QueryContext(ctx, args)
	}
	if err != nil {
		stop()
		return nil, err
	}
	return &result{rows.(*mssql.Rows), stop}, nil
}

// declareDecimals gives decimal parameters their type. The driver can only send
// them as text, which in @price * 2 would be converted to an integer.
func declareDecimals(sql string, args []driver.NamedValue) (string, []driver.NamedValue) {
	var declarations strings.Builder
	for i, arg := range args {
		text, ok := arg.Value.(decimalText)
		if !ok {
			continue
		}
		if declarations.Len() == 0 {
			args = slices.Clone(args)
		}
		name := fmt.Sprintf("millrace_text%d", arg.Ordinal)
		args[i] = driver.NamedValue{Name: name, Ordinal: arg.Ordinal, Value: text.value()}
		fmt.Fprintf(&declarations, "DECLARE %s %s = @%s; ", syntax.Marker(arg.Ordinal), text.sqlType(), name)
	}
	return declarations.String() + sql, args
}

// result is a query's answer, guarded until it is closed.
type result struct {
	*mssql.Rows
	stop func() bool
}

func (r *result) Next(values []driver.Value) error {
	err := r.Rows.Next(values)
	if _, refused := errors.AsType[mssql.Error](err); refused {
		// Reach the end, or Close would ask the server to cancel.
		_ = r.Rows.Next(values)
	}
	return err
}

// seek moves to the result whose first column has that name, past any that triggers or procedures made.
func (r *result) seek(column string) error {
	for {
		columns := r.Columns()
		if len(columns) > 0 && columns[0] == column {
			return nil
		}
		var err error
		for values := make([]driver.Value, len(columns)); err == nil; {
			err = r.Next(values)
		}
		if err != io.EOF { //nolint:errorlint // a wrapped EOF is a lost connection
			return err
		}
		if r.NextResultSet() != nil {
			return errors.New("the statement ended without its result")
		}
	}
}

// ColumnTypeLength asks only about known types, since the driver panics on those of assemblies.
func (r *result) ColumnTypeLength(i int) (int64, bool) {
	if !nativeTypeNamed(r.ColumnTypeDatabaseTypeName(i)).sized {
		return 0, false
	}
	return r.Rows.ColumnTypeLength(i)
}

// ColumnTypePrecisionScale is as careful as ColumnTypeLength.
func (r *result) ColumnTypePrecisionScale(i int) (precision, scale int64, ok bool) {
	if r.ColumnTypeDatabaseTypeName(i) != "DECIMAL" {
		return 0, 0, false
	}
	return r.Rows.ColumnTypePrecisionScale(i)
}

func (r *result) Close() error {
	defer r.stop()
	return r.Rows.Close()
}

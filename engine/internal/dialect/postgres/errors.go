package postgres

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// serverError words a server's error with all that helps to mend it.
type serverError struct{ *pgconn.PgError }

func (e serverError) Unwrap() error { return e.PgError }

func (e serverError) Error() string {
	text := e.Message
	if _, column, found := strings.Cut(e.Where, ", column "); found && strings.HasPrefix(e.Where, "COPY") {
		text += "; column " + column
	}
	for _, more := range []string{e.Detail, e.Hint} {
		if more != "" {
			text += "; " + strings.TrimSuffix(more, ".")
		}
	}
	return text + " (SQLSTATE " + e.Code + ")"
}

// The word for "line" follows the server's language.
var copyLine = regexp.MustCompile(`(?m)^COPY .*?, \D+ (\d+)`)

// RefusedRow implements dialect.RowHint.
func (e serverError) RefusedRow() (int, bool) {
	found := copyLine.FindStringSubmatch(e.Where)
	if found == nil {
		return 0, false
	}
	line, err := strconv.Atoi(found[1])
	return line - 1, err == nil && line > 0
}

func classify(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	server, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return fault.New(fault.Unavailable, "the connection to PostgreSQL was lost: %w", err)
	}
	err = serverError{server}
	is := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(server.Code, prefix) })
	}
	switch {
	case server.SeverityUnlocalized == "FATAL" || server.SeverityUnlocalized == "PANIC" || is("080", "57P", "25006"):
		return fault.Wrap(fault.Unavailable, err)
	case is("23505"):
		return fault.Wrap(fault.BadData, dialect.Mark(err, dialect.ErrDuplicate))
	case is("2200H"): // an exhausted sequence is no record's fault
		return fault.Wrap(fault.Setup, err)
	case is("22", "23", "44", "P0001", "54000"), is("42501") && server.Routine == "ExecWithCheckOptions":
		return fault.Wrap(fault.BadData, err)
	case is("40P01", "55P03"):
		return fault.Wrap(fault.TryAgain, dialect.Mark(err, dialect.ErrLocked))
	case is("40", "53"):
		return fault.Wrap(fault.TryAgain, err)
	case is("42", "3F", "0A"):
		return fault.Wrap(fault.Setup, err)
	}
	return err
}

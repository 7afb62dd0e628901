package sqlserver

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// The errors by which the server declines to analyse SQL, as for dynamic SQL or a temporary table, and one among them that blames the SQL.
const firstDeclined, lastDeclined, everyPathFails = 11502, 11541, 11529

// Parse asks what result the SQL would give, for which the server compiles it.
func (s *session) Parse(ctx context.Context, statement dialect.Statement) error {
	if err := refuseCommits(statement.SQL); err != nil {
		return err
	}
	describe := func(sql, parameters string) error {
		_, err := s.ask(ctx, "EXEC sp_describe_first_result_set @p1, @p2", sql, parameters)
		return err
	}
	// A server that only speaks T-SQL may pass all that is no query.
	if err := describe("DELETE FROM millrace_no_such_table", ""); !fault.Is(err, fault.Setup) {
		return cmp.Or(err, dialect.Mark(errors.New("this server cannot compile a statement without running it"), errors.ErrUnsupported))
	}
	var parameters []string
	for i, arg := range statement.Args {
		parameters = append(parameters, syntax.Marker(i+1)+" "+Dialect{}.ColumnType(dialect.ColumnDef{Type: cmp.Or(arg.Type, bus.String)}))
	}
	err := describe(statement.SQL, strings.Join(parameters, ", "))
	if answer, ok := errors.AsType[serverError](err); ok {
		if number := answer.all()[0].Number; number >= firstDeclined && number <= lastDeclined && number != everyPathFails {
			return dialect.Mark(err, errors.ErrUnsupported)
		}
	}
	return err
}

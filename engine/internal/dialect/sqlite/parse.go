package sqlite

import (
	"context"

	"github.com/millrace/millrace/engine/internal/dialect"
)

func refuseCommits(sql string) error { return new(dialect.Guard).Check(Dialect{}.Traits().Syntax, sql) }

// Parse implements dialect.Session. The driver would compile only the first of several statements.
func (s *session) Parse(ctx context.Context, statement dialect.Statement) error {
	if err := refuseCommits(statement.SQL); err != nil {
		return err
	}
	return s.Compile(ctx, Dialect{}.Traits().Syntax.Split(statement.SQL), len(statement.Args))
}

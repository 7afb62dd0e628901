package mysql

import (
	"context"
	"errors"
	"regexp"

	"github.com/millrace/millrace/engine/internal/dialect"
)

// compound finds MariaDB's blocks, whose semicolons do not end the statement.
var compound = regexp.MustCompile(`(?i)(?:^|;)\s*end\b`)

// Parse implements dialect.Session. As in Exec, only SQL without arguments may hold several statements.
func (s *session) Parse(ctx context.Context, statement dialect.Statement) error {
	if err := refuseCommits(statement.SQL); err != nil {
		return err
	}
	syntax, parts := Dialect{}.Traits().Syntax, []string{statement.SQL}
	if len(statement.Args) > 0 {
		return s.Compile(ctx, parts, len(statement.Args))
	}
	isCompound := compound.MatchString(syntax.Code(statement.SQL))
	if !isCompound {
		parts = syntax.Split(statement.SQL)
	}
	err := s.Compile(ctx, parts, 0)
	if errorNumber(err) == notPreparable || err != nil && isCompound && s.mariaDB {
		return dialect.Mark(err, errors.ErrUnsupported)
	}
	return err
}

package mysql

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

var (
	committing = regexp.MustCompile(`(?i)(?:^|;)\s*(truncate|alter|rename|grant|revoke|optimize|repair|analyze|flush|lock|start|create|drop)\b(\s+(?:or\s+replace\s+)?temporary\b)?`)
	// compound finds MariaDB's blocks, whose semicolons do not end the statement.
	compound = regexp.MustCompile(`(?i)(?:^|;)\s*end\b`)
)

// refuseCommits fails for the statements that would end a transaction, since half a run could then stay.
func refuseCommits(sql string) error {
	syntax := Dialect{}.Traits().Syntax
	if err := new(dialect.Guard).Check(syntax, sql); err != nil {
		return err
	}
	for _, found := range committing.FindAllStringSubmatch(syntax.Code(sql), -1) {
		if found[2] == "" {
			const refusal = "on MySQL, %s would commit the run half-way; use DELETE to empty a table, and change tables outside the project"
			return dialect.Mark(fault.New(fault.Setup, refusal, strings.ToUpper(found[1])), dialect.ErrEndsTransaction)
		}
	}
	return nil
}

// Exec implements dialect.Statements.
func (s *session) Exec(ctx context.Context, statement dialect.Statement) (int64, error) {
	if s.InTransaction() && statement.SQL != s.harmless {
		if err := refuseCommits(statement.SQL); err != nil {
			return 0, err
		}
		s.harmless = statement.SQL
	}
	return s.Conn.Exec(ctx, statement)
}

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

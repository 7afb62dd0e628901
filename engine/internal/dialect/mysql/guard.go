package mysql

import (
	"regexp"
	"strings"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

var committing = regexp.MustCompile(`(?i)(?:^|;)\s*(truncate|alter|rename|grant|revoke|optimize|repair|analyze|flush|lock|start|create|drop)\b(\s+(?:or\s+replace\s+)?temporary\b)?`)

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

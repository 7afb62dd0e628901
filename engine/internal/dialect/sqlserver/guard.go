package sqlserver

import (
	"regexp"

	"github.com/millrace/millrace/engine/internal/dialect"
)

// T-SQL needs no semicolon before a statement, but reserves both words.
var transactionControl = regexp.MustCompile(`(?i)(?:^|[^\pL\pN_@#$])(commit|rollback)(?:$|[^\pL\pN_@#$])`)

// refuseCommits refuses what dialect.Guard refuses elsewhere. To notice it at the commit
// would be too late: the receipts and owed flags would have committed by themselves.
func refuseCommits(sql string) error {
	if found := transactionControl.FindStringSubmatch(syntax.Code(sql)); found != nil {
		return dialect.EndsTransaction(found[1])
	}
	return nil
}

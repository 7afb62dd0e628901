package dialect

import (
	"regexp"
	"strings"

	"github.com/millrace/millrace/engine/internal/fault"
)

// END and BEGIN also bracket the bodies of routines, so they count only where no body can be meant.
var transactionControl = regexp.MustCompile(`(?i)(?:^|;)\s*(commit|abort|rollback|(?:end|prepare)\s+(?:transaction|work))\b((?:\s+\w+)?\s+to\b)?` +
	`|^\s*(end)\b|(?:^|;)\s*(begin)(?:\s+work)?\s*(?:;|$)`)

// Guard keeps a project's SQL from ending the open transaction. After a COMMIT half a
// run could stay; after a ROLLBACK rows would be flagged that were never stored.
type Guard struct {
	// passed spares the scan for a statement that runs once for every row.
	passed string
}

// Check fails with Setup if sql holds such a statement.
func (g *Guard) Check(syntax Syntax, sql string) error {
	if sql == g.passed {
		return nil
	}
	for _, found := range transactionControl.FindAllStringSubmatch(syntax.Code(sql), -1) {
		if toSavepoint := found[2] != ""; !toSavepoint {
			return EndsTransaction(found[1] + found[3] + found[4])
		}
	}
	g.passed = sql
	return nil
}

// EndsTransaction is the refusal of a statement that begins with that keyword.
func EndsTransaction(keyword string) error {
	return Mark(fault.New(fault.Setup, "%s has no place in a project's SQL, which runs inside the run's transaction; remove it", strings.ToUpper(keyword)), ErrEndsTransaction)
}

package mysql

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/dialect"
)

const grantedName = "(\\*|`(?:[^`]|``)+`|\"(?:[^\"]|\"\")+\"|[^\\s.`\"]+)"

var (
	grantLine = regexp.MustCompile(`(?s)^GRANT (.+?) ON ` + grantedName + `\.` + grantedName + ` TO `)
	// onColumns is a right to some columns, which does not count.
	onColumns = regexp.MustCompile(`\w+ \([^)]*\)`)
)

func unquoteGranted(name string) string {
	if quote := name[:1]; quote == "`" || quote == `"` {
		return strings.ReplaceAll(name[1:len(name)-1], quote+quote, quote)
	}
	return name
}

// granted reports whether the session has one of some rights on a whole table, or with the schema "*" on the server.
// SHOW GRANTS has those that come by a role, which the catalogue leaves out. No error holds its text, which has the password's hash.
func granted(ctx context.Context, s dialect.Statements, table dialect.Name, rights ...string) (bool, error) {
	rows, err := dialect.AllRows(ctx, s, dialect.Statement{SQL: "SHOW GRANTS"})
	for _, row := range rows {
		grant := grantLine.FindStringSubmatch(row[0].Str())
		if grant == nil || !slices.ContainsFunc(strings.Split(onColumns.ReplaceAllString(grant[1], ""), ","), func(right string) bool {
			return right == "ALL PRIVILEGES" || slices.Contains(rights, strings.TrimSpace(right))
		}) {
			continue
		}
		if grant[2] == "*" {
			return true, nil
		}
		test := "SELECT 1 FROM DUAL WHERE COALESCE(NULLIF(?, ''), DATABASE()) LIKE ?" // a grant on a whole database may have wildcards
		if grant[3] != "*" {
			test = "SELECT 1 FROM DUAL WHERE COALESCE(NULLIF(?, ''), DATABASE()) = ?"
		}
		if table.Schema != "*" && (grant[3] == "*" || strings.EqualFold(unquoteGranted(grant[3]), table.Table)) {
			if found, err := dialect.Exists(ctx, s, test, table.Schema, unquoteGranted(grant[2])); found || err != nil {
				return found, err
			}
		}
	}
	return false, err
}

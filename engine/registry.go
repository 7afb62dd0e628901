package engine

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/mysql"
	"github.com/millrace/millrace/engine/internal/dialect/postgres"
	"github.com/millrace/millrace/engine/internal/dialect/sqlite"
	"github.com/millrace/millrace/engine/internal/dialect/sqlserver"
	"github.com/millrace/millrace/engine/internal/operator"
	"github.com/millrace/millrace/engine/internal/operator/dataout"
	"github.com/millrace/millrace/engine/internal/operator/filein"
	"github.com/millrace/millrace/engine/internal/operator/fileout"
	"github.com/millrace/millrace/engine/internal/operator/input"
	"github.com/millrace/millrace/engine/internal/operator/mailout"
	"github.com/millrace/millrace/engine/internal/operator/mongoout"
	"github.com/millrace/millrace/engine/internal/operator/sqlout"
	"github.com/millrace/millrace/engine/internal/operator/transform"
)

// kinds lists every operator, in the order of the reference.
var kinds = []operator.Kind{
	input.Data,
	input.SQL,
	filein.Kind,
	transform.Compute,
	transform.Select,
	transform.Filter,
	transform.Lookup,
	transform.Join,
	transform.Union,
	transform.Group,
	transform.Sort,
	transform.Distinct,
	transform.Format,
	sqlout.Kind,
	dataout.Data,
	fileout.Kind,
	dataout.None,
	mailout.Kind,
	mongoout.Kind,
}

// dialects lists every SQL database.
var dialects = []dialect.Dialect{
	postgres.Dialect{},
	mysql.Dialect{},
	sqlserver.Dialect{},
	sqlite.Dialect{},
}

// otherFamilies gives the family of each URL scheme that is not a SQL database.
var otherFamilies = map[string]string{"mongodb": "mongodb", "mongodb+srv": "mongodb", "smtp": "smtp", "smtps": "smtp"}

// familyOf tells what a URL connects to. The family is empty for an unknown scheme, and only "sql" has a dialect.
func familyOf(url string) (string, dialect.Dialect) {
	scheme, _, _ := strings.Cut(strings.TrimPrefix(strings.ToLower(url), "jdbc:"), ":")
	for _, d := range dialects {
		if slices.Contains(d.Traits().Schemes, scheme) {
			return "sql", d
		}
	}
	return otherFamilies[scheme], nil
}

var strayPassword = regexp.MustCompile(`(?i)://[^/?]*/[^?@]*[&; ](password|pwd)=`)

// unknownScheme does not show the URL, which may be all password.
func unknownScheme(connection string) string {
	var schemes []string
	for _, d := range dialects {
		schemes = append(schemes, d.Traits().Schemes...)
	}
	schemes = append(schemes, slices.Sorted(maps.Keys(otherFamilies))...)
	return fmt.Sprintf("connection %q must be a URL that begins with one of %s, and a colon", connection, strings.Join(schemes, ", "))
}

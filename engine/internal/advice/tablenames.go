package advice

import (
	"regexp"
	"strings"

	"github.com/millrace/millrace/engine/internal/dialect"
)

const identifier = "[\\pL_][\\pL\\pN_$]*|\"(?:[^\"]|\"\")+\"|`(?:[^`]|``)+`|\\[(?:[^\\]]|\\]\\])+\\]"

var afterFrom = regexp.MustCompile(`(?i)\b(?:FROM|JOIN)[\s(]+(?:ONLY\s+)?(?:(` + identifier + `)\.)?(` + identifier + `)`)

// tablesIn lists the names that follow FROM and JOIN in a query.
func tablesIn(query string) (names []dialect.Name) {
	unquote := func(name string) string {
		if name == "" || !strings.ContainsAny(name[:1], "\"`[") {
			return name
		}
		quote := name[len(name)-1:]
		return strings.ReplaceAll(name[1:len(name)-1], quote+quote, quote)
	}
	for _, found := range afterFrom.FindAllStringSubmatch(query, -1) {
		names = append(names, dialect.Name{Schema: unquote(found[1]), Table: unquote(found[2])})
	}
	return names
}

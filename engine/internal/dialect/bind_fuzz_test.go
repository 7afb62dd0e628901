package dialect

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzBind(f *testing.F) {
	for _, seed := range []string{
		"SELECT @a, '@a', \"@a\", @@a, x @> y -- @a\n@b", "$q$ @a $q$ E'\\' @a' /* /* @a */ @a */", "`@a` [@a] # @a", "'", "@", "$", "/*/", "\\", "@é\xff",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, syntax := range []Syntax{
			{Placeholder: "\x00", DollarQuotes: true, NestedComments: true},
			{Placeholder: "\x00", Backslashes: true, Backticks: true, HashComments: true},
			{Placeholder: "\x00", Brackets: true, NestedComments: true},
		} {
			text := strings.ReplaceAll(text, syntax.Placeholder, "")
			all := func(string) bool { return true }
			require.Equal(t, Template{SQL: text}, syntax.Bind(text, func(string) bool { return false }))

			// Nothing changes but the names.
			bound := syntax.Bind(text, all)
			restored := bound.SQL
			for i, name := range bound.Names {
				restored = strings.Replace(restored, syntax.Marker(i+1), "@"+name, 1)
			}
			require.Equal(t, text, restored)

			// No text can break out of a string or a comment.
			quoted := strings.ReplaceAll(text, "'", "''")
			if syntax.Backslashes {
				quoted = strings.ReplaceAll(quoted, `\`, `\\`)
			}
			hidden := "'" + quoted + "' -- " + strings.ReplaceAll(text, "\n", "") + "\n"
			require.Equal(t, Template{SQL: hidden + syntax.Marker(1), Names: []string{"last"}}, syntax.Bind(hidden+"@last", all))
		}
	})
}

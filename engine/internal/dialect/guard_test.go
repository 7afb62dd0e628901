package dialect_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine/internal/dialect"
)

func TestGuard(t *testing.T) {
	t.Parallel()
	syntax := dialect.Syntax{Placeholder: "$", DollarQuotes: true}
	for sql, refused := range map[string]string{
		"commit": "COMMIT", "DELETE FROM t;\n-- now\nCommit And Chain": "COMMIT", "END": "END", "ABORT": "ABORT",
		"SELECT 1; end transaction": "END TRANSACTION", "ROLLBACK WORK": "ROLLBACK", "BEGIN; DELETE FROM t": "BEGIN",
		"ROLLBACK TO a; ROLLBACK": "ROLLBACK", "PREPARE TRANSACTION 'a'": "PREPARE TRANSACTION",
	} {
		var guard dialect.Guard
		for range 2 {
			require.ErrorContains(t, guard.Check(syntax, sql), refused+" has no place", sql)
		}
	}
	for _, sql := range []string{
		"ROLLBACK TO SAVEPOINT a", "rollback work to a", "UPDATE commits SET rollback = ';commit'", `SELECT 1 AS "; commit"`,
		"DO $$ BEGIN PERFORM 1; END $$", "BEGIN NOT ATOMIC DO 1; END", "CREATE TRIGGER t AFTER INSERT ON a BEGIN SELECT 1; END",
	} {
		require.NoError(t, new(dialect.Guard).Check(syntax, sql), sql)
	}
}

func TestBindLeavesAllButKnownNames(t *testing.T) {
	t.Parallel()
	known := func(name string) bool { return name == "a" || name == "żb" }
	for _, c := range []struct {
		syntax    dialect.Syntax
		sql, want string
	}{
		{dialect.Syntax{Placeholder: "$", DollarQuotes: true, NestedComments: true},
			`@a @ab @@a x @> @żb $t$ @a $t$ E'\' @a' '\' @a /* /* */ @a */ -- @a`, `$1 @ab @@a x @> $2 $t$ @a $t$ E'\' @a' '\' $3 /* /* */ @a */ -- @a`},
		{dialect.Syntax{Placeholder: "?", Backslashes: true, Backticks: true, HashComments: true},
			"'\\' @a' `@a` 1--@a # @a\n/* /* */ @a", "'\\' @a' `@a` 1--? # @a\n/* /* */ ?"},
		{dialect.Syntax{Placeholder: "@p", Brackets: true}, "[x]]@a] @a 'it''s @a", "[x]]@a] @p1 'it''s @a"},
	} {
		require.Equal(t, c.want, c.syntax.Bind(c.sql, known).SQL)
	}
}

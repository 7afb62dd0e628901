package postgres

import (
	"context"
	"fmt"

	"github.com/millrace/millrace/engine/internal/dialect"
)

const readOnlySQL = `SELECT pg_is_in_recovery()::text, session_user::text, current_database()::text WHERE current_setting('transaction_read_only')::bool`

// obstacleSQL names the first reason why a table refuses command $2, which is 'alter' or as in GRANT.
// Without a permissive policy, row-level security lets no row through.
const obstacleSQL = `SELECT CASE
	WHEN $2 = 'alter' THEN CASE WHEN c.relkind IN ('v', 'm') THEN 'unalterable' END
	WHEN pg_relation_is_updatable(c.oid, true) & command.bit <> command.bit THEN 'unwritable'
	WHEN row_security_active(c.oid) AND NOT EXISTS (
		SELECT FROM pg_policy p, unnest(p.polroles) r WHERE p.polrelid = c.oid AND p.polpermissive AND p.polcmd::text IN ('*', command.letter)
		AND CASE WHEN r = 0 THEN true ELSE pg_has_role(r, 'USAGE') END) THEN 'policy'
	WHEN c.relkind = 'r' AND c.relreplident <> 'f' AND NOT EXISTS (
		SELECT FROM pg_index i WHERE i.indrelid = c.oid AND CASE c.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END)
		AND EXISTS (SELECT FROM pg_publication_tables t JOIN pg_publication p USING (pubname) WHERE (t.schemaname, t.tablename) = (n.nspname, c.relname)
			AND CASE $2 WHEN 'UPDATE' THEN p.pubupdate WHEN 'DELETE' THEN p.pubdelete END) THEN 'identity'
	END, current_user::text
	FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,
	(VALUES ('SELECT', 'r', 0), ('UPDATE', 'w', 4), ('INSERT', 'a', 8), ('DELETE', 'd', 16), ('alter', '', 0)) command (name, letter, bit)
	WHERE c.oid = to_regclass($1) AND command.name = $2::text`

// Obstacle implements dialect.Obstructible.
func (d Dialect) Obstacle(ctx context.Context, s dialect.Statements, need dialect.Need) (*dialect.Obstacle, error) {
	if need = privilege(need); need.Right.Writes() {
		if obstacle, err := readOnly(ctx, s); obstacle != nil || err != nil {
			return obstacle, err
		}
	}
	if need.Table == nil || len(need.Table.Columns) == 0 {
		return nil, nil
	}
	name := need.Name()
	rows, err := dialect.AllRows(ctx, s, dialect.WithTexts(obstacleSQL, name.Quoted(d), string(need.Right)))
	if len(rows) == 0 {
		return nil, err
	}
	switch role := rows[0][1].Str(); rows[0][0].Str() {
	case "unalterable":
		return &dialect.Obstacle{Cause: fmt.Sprintf("%s is a view, and cannot get the tracking columns; write the table beneath it, or set tracking_columns: false", name)}, nil
	case "unwritable":
		return &dialect.Obstacle{Cause: fmt.Sprintf("%s is a view or a foreign table that takes no %s; write the table beneath it", name, need.Right)}, nil
	case "policy":
		return &dialect.Obstacle{
			Cause: fmt.Sprintf("%s has row-level security, and no policy lets role %s %s any row", name, quote(role), need.Right),
			Mend:  []string{createPolicy(name.Quoted(d), need.Right, role)},
		}, nil
	case "identity":
		return &dialect.Obstacle{
			Cause: fmt.Sprintf("%s is published and has no replica identity, so it takes no UPDATE or DELETE; give it a primary key, or an identity", name),
			Mend:  []string{"ALTER TABLE " + name.Quoted(d) + " REPLICA IDENTITY FULL"},
		}, nil
	}
	return nil, nil
}

func createPolicy(table string, right dialect.Right, role string) string {
	clause := "USING"
	if right == dialect.Inserting {
		clause = "WITH CHECK"
	}
	return fmt.Sprintf("CREATE POLICY %s ON %s FOR %s TO %s %s (true)", quote(dialect.Shorten(Dialect{}, role+" may "+string(right))), table, right, quote(role), clause)
}

func readOnly(ctx context.Context, s dialect.Statements) (*dialect.Obstacle, error) {
	rows, err := dialect.AllRows(ctx, s, dialect.Statement{SQL: readOnlySQL})
	switch {
	case len(rows) == 0:
		return nil, err
	case rows[0][0].Str() == "true":
		return &dialect.Obstacle{Cause: "the server is a standby, and the project writes there; connect to the primary"}, nil
	}
	return &dialect.Obstacle{
		Cause: "default_transaction_read_only is on, and the project writes there; turn it off for the role, and see that the URL does not set it",
		Mend:  []string{"ALTER ROLE " + quote(rows[0][1].Str()) + " IN DATABASE " + quote(rows[0][2].Str()) + " SET default_transaction_read_only = off"},
	}, nil
}

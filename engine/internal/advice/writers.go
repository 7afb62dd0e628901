package advice

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/dialect"
)

// parentUpdate is the UPDATE that a child's trigger runs, with the rights of whoever changed the child.
type parentUpdate struct {
	dialect.ForeignKey
	column string
	// touches is true where the column is set to itself, and so is read too.
	touches bool
}

func (u parentUpdate) read() []string {
	if u.touches && !slices.Contains(u.ParentColumns, u.column) {
		return append(slices.Clone(u.ParentColumns), u.column)
	}
	return u.ParentColumns
}

func (u parentUpdate) grants(d dialect.Dialect, role string) (grants []string) {
	if schema := u.Parent.Schema; schema != u.Child.Schema {
		grants = append(grants, "GRANT USAGE ON SCHEMA "+d.Quote(schema)+" TO "+role)
	}
	return append(grants, fmt.Sprintf("GRANT SELECT (%s), UPDATE (%s) ON %s TO %s", dialect.QuoteAll(d, u.read()), d.Quote(u.column), u.Parent.Quoted(d), role))
}

// cascade lists the updates that one write sets off, from the written table's parent up to the flagged table.
type cascade []parentUpdate

// A name may hold a line break, which would end a comment.
var lineBreak = regexp.MustCompile(`[\r\n]`)

func (c cascade) comment(d dialect.Dialect) (text string) {
	lines := []string{"This trigger runs with the rights of whoever writes " + c[0].Child.String() + ". Each such role needs:"}
	for _, update := range c {
		for _, grant := range update.grants(d, "<role>") {
			lines = append(lines, "  "+grant+";")
		}
	}
	for _, line := range lines {
		text += "-- " + lineBreak.ReplaceAllString(line, "${0}-- ") + "\n"
	}
	return text
}

// checkWriters finds the roles whose writes to a child fail in its trigger, or will once it is made.
func (db *Database) checkWriters(ctx context.Context) (findings []Finding, err error) {
	if !db.dialect.Traits().Notifies || len(db.flags) == 0 {
		return nil, nil
	}
	advised, err := db.triggerScript(ctx)
	if err != nil {
		return nil, err
	}
	existing, err := db.existingCascades(ctx)
	if err != nil {
		return nil, err
	}
	type writer struct {
		role  string
		child dialect.Name
	}
	var writers []writer
	mends := map[writer][]string{}
	for _, updates := range slices.Concat(advised.cascades, existing) {
		child := updates[0].Child
		for _, update := range updates {
			roles, err := db.writersWithout(ctx, child, update)
			if err != nil {
				return nil, err
			}
			for _, role := range roles {
				w := writer{role, child}
				if mends[w] == nil {
					writers = append(writers, w)
				}
				for _, grant := range update.grants(db.dialect, role) {
					if !slices.Contains(mends[w], grant) {
						mends[w] = append(mends[w], grant)
					}
				}
			}
		}
	}
	for _, w := range writers {
		findings = append(findings, Finding{Warning, fmt.Sprintf(
			"role %s may write %s, but lacks the rights with which a trigger there clears the parent's flag; with that trigger, its writes are refused",
			w.role, w.child), mends[w]})
	}
	return findings, nil
}

// Tables are found in the catalogue, as resolving a name takes a right to its schema.
// PostgreSQL's own roles are left out, but not their members.
const writersWithoutSQL = `SELECT r.rolname::text FROM pg_roles r,
	pg_class c JOIN pg_namespace cn ON cn.oid = c.relnamespace, pg_class p JOIN pg_namespace pn ON pn.oid = p.relnamespace
	WHERE (cn.nspname::text, c.relname::text, pn.nspname::text, p.relname::text) = ($1, $2, $3, $4) AND r.rolname !~ '^pg_'
	AND has_schema_privilege(r.oid, cn.oid, 'USAGE')
	AND (has_any_column_privilege(r.oid, c.oid, 'INSERT, UPDATE') OR has_table_privilege(r.oid, c.oid, 'DELETE'))
	AND (NOT has_schema_privilege(r.oid, pn.oid, 'USAGE') OR EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = p.oid AND (
		a.attname::text = $5 AND NOT has_column_privilege(r.oid, p.oid, a.attnum, 'UPDATE') OR
		a.attname::text IN (%s) AND NOT has_column_privilege(r.oid, p.oid, a.attnum, 'SELECT'))))
	ORDER BY 1`

// writersWithout returns, quoted, the roles that may write a table and may not run an update.
func (db *Database) writersWithout(ctx context.Context, written dialect.Name, update parentUpdate) (roles []string, err error) {
	args := []string{written.Schema, written.Table, update.Parent.Schema, update.Parent.Table, update.column}
	var places []string
	for _, column := range update.read() {
		args = append(args, column)
		places = append(places, fmt.Sprintf("$%d", len(args)))
	}
	rows, err := dialect.AllRows(ctx, db.session, dialect.WithTexts(fmt.Sprintf(writersWithoutSQL, strings.Join(places, ", ")), args...))
	for _, row := range rows {
		roles = append(roles, db.dialect.Quote(row[0].Str()))
	}
	return roles, err
}

// Each argument in tgargs ends with a zero byte.
const unflagParentSQL = `SELECT n.nspname::text, c.relname::text, args[1], args[2], args[3]
	FROM pg_trigger t JOIN pg_class c ON c.oid = t.tgrelid JOIN pg_namespace n ON n.oid = c.relnamespace
	JOIN pg_proc f ON f.oid = t.tgfoid JOIN pg_namespace fn ON fn.oid = f.pronamespace,
	LATERAL (SELECT array_agg(convert_from(decode(hex[1], 'hex'), current_setting('server_encoding')) ORDER BY place) AS args
		FROM regexp_matches(encode(t.tgargs, 'hex'), '((?:[1-9a-f].|0[1-9a-f])*)00', 'g') WITH ORDINALITY arg (hex, place)) parsed
	WHERE fn.nspname = 'millrace' AND f.proname = 'unflag_parent' AND NOT f.prosecdef AND t.tgenabled <> 'D' AND t.tgnargs >= 4
	ORDER BY 1, 2, t.tgname`

// existingCascades reads the triggers that call millrace.unflag_parent for a flagged table. One written by hand needs no foreign key.
func (db *Database) existingCascades(ctx context.Context) (cascades []cascade, err error) {
	rows, err := dialect.AllRows(ctx, db.session, dialect.Statement{SQL: unflagParentSQL})
	for _, row := range rows {
		update := parentUpdate{column: row[3].Str()}
		update.Child = dialect.Name{Schema: row[0].Str(), Table: row[1].Str()}
		for column := range strings.SplitSeq(row[4].Str(), ",") {
			update.ParentColumns = append(update.ParentColumns, strings.Trim(column, " "))
		}
		beside := dialect.Name{Schema: update.Child.Schema, Table: row[2].Str()}
		for _, f := range db.flags {
			if update.Parent = f.table.Name; update.Parent == beside || update.Parent == dialect.ParseName(row[2].Str()) {
				cascades = append(cascades, cascade{update})
			}
		}
	}
	return cascades, err
}

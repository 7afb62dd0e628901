package pending

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/internal/base/pace"
)

// survey names a schema in each query, because MariaDB would otherwise open every table of the server.
func (m mysql) survey(ctx context.Context, session dialect.Statements, watches []watch, prefix string) (survey, error) {
	s := survey{found: map[triggerID]foundTrigger{}}
	schemas := []string{m.schema}
	for _, w := range watches {
		schemas = appendNew(schemas, w.Table.Name.Schema)
	}
	if len(watches) == 0 { // nothing says where the triggers are
		rows, err := ask(ctx, session, "SELECT DISTINCT trigger_schema FROM information_schema.triggers WHERE INSTR(action_statement, ?) > 0", m.table())
		if err != nil {
			return survey{}, err
		}
		for _, row := range rows {
			schemas = appendNew(schemas, row[0])
		}
	}
	var cascades []cascade
	tables := map[dialect.Name]listedTable{}
	for i := 0; i < len(schemas); i++ {
		own, err := m.readCascades(ctx, session, schemas[i])
		if err != nil {
			return survey{}, err
		}
		cascades = append(cascades, own...)
		for _, c := range own {
			schemas = appendNew(schemas, c.Parent.Schema)
		}
		if err := m.readObjects(ctx, session, schemas[i], prefix, tables, s.found); err != nil {
			return survey{}, err
		}
	}
	s.hasTable = tables[m.name()].kind != ""
	if len(watches) == 0 {
		return s, nil
	}
	if wait := untilSettled(watches, tables); wait > 0 {
		if !pace.Sleep(ctx, wait) {
			return survey{}, context.Cause(ctx)
		}
		return m.survey(ctx, session, watches, prefix)
	}
	ids, err := m.readTableIDs(ctx, session, schemas)
	if err != nil {
		return survey{}, err
	}
	for _, w := range watches {
		switch tables[w.Table.Name].kind {
		case "":
			return survey{}, noTable(w)
		case "VIEW":
			return survey{}, notATable(w, w.Table.Name)
		}
		n := need{triggers: slices.Concat(m.ownTriggers(w), m.cascadeTriggers(w, cascades)), storage: ids[fileName(w.Table.Name)]}
		if n.storage == "" {
			n.blindSpot = "a TRUNCATE would go unseen, since it is no InnoDB table or this user lacks the PROCESS privilege"
		}
		n.storage += tables[w.Table.Name].altered
		s.needs = append(s.needs, n)
	}
	return s, nil
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// listedTable is what information_schema says of a table.
type listedTable struct {
	kind string
	// altered is the second of its last ALTER. A column that is dropped and added again in place leaves no other trace.
	altered string
	// settlesIn is the time until another ALTER would bear another second.
	settlesIn time.Duration
}

// untilSettled is how long a survey must wait, so that no later ALTER can pass for one that it has seen. A table that is dated in the future is not waited for.
func untilSettled(watches []watch, tables map[dialect.Name]listedTable) (wait time.Duration) {
	for _, w := range watches {
		if in := tables[w.Table.Name].settlesIn; in <= 2*time.Second {
			wait = max(wait, in)
		}
	}
	return wait
}

// readObjects adds a schema's tables, and its triggers that write to this table of notes.
func (m mysql) readObjects(ctx context.Context, session dialect.Statements, schema, prefix string, tables map[dialect.Name]listedTable, found map[triggerID]foundTrigger) error {
	// MariaDB takes the date from a file, whose clock may lag by some milliseconds.
	rows, err := ask(ctx, session, `SELECT table_name, table_type, CAST(create_time AS CHAR), TIMESTAMPDIFF(MICROSECOND, NOW(6), create_time) + 1020000
		FROM information_schema.tables WHERE table_schema = `+m.literal(schema))
	if err != nil {
		return err
	}
	for _, row := range rows {
		micros, _ := strconv.Atoi(row[3]) // a view has no date
		tables[dialect.Name{Schema: schema, Table: row[0]}] = listedTable{kind: row[1], altered: row[2], settlesIn: time.Duration(micros) * time.Microsecond}
	}
	rows, err = ask(ctx, session, "SELECT event_object_table, trigger_name, CAST(created AS CHAR) FROM information_schema.triggers WHERE event_object_schema = "+
		m.literal(schema)+" AND INSTR(action_statement, "+m.literal(m.table())+") > 0")
	for _, row := range rows {
		if strings.HasPrefix(row[1], prefix) {
			found[triggerID{dialect.Name{Schema: schema, Table: row[0]}, row[1]}] = foundTrigger{enabled: true, version: row[2]}
		}
	}
	return err
}

// constraint names a foreign key within a schema.
type constraint struct{ table, name string }

// readCascades lists the foreign keys of a schema's tables that change their rows, always in the same order.
func (m mysql) readCascades(ctx context.Context, session dialect.Statements, schema string) ([]cascade, error) {
	rows, err := ask(ctx, session, `SELECT table_name, constraint_name, column_name, referenced_table_schema, referenced_table_name, referenced_column_name
		FROM information_schema.key_column_usage WHERE table_schema = `+m.literal(schema)+` AND referenced_table_name IS NOT NULL
		ORDER BY CAST(table_name AS BINARY), CAST(constraint_name AS BINARY), ordinal_position`)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	var constraints []constraint
	var keys []dialect.ForeignKey
	for i, row := range rows {
		if i == 0 || row[0] != rows[i-1][0] || row[1] != rows[i-1][1] {
			constraints = append(constraints, constraint{row[0], row[1]})
			keys = append(keys, dialect.ForeignKey{Child: dialect.Name{Schema: schema, Table: row[0]}, Parent: dialect.Name{Schema: row[3], Table: row[4]}})
		}
		key := &keys[len(keys)-1]
		key.Columns, key.ParentColumns = append(key.Columns, row[2]), append(key.ParentColumns, row[5])
	}
	declared, err := m.readActions(ctx, session, schema, constraints)
	var cascades []cascade
	for i, key := range keys {
		if own := declared[constraints[i]]; changesRows(own.onDelete) || changesRows(own.onUpdate) {
			cascades = append(cascades, cascade{key, own})
		}
	}
	return cascades, err
}

// readActions turns to InnoDB's own list where MariaDB hides them, as it does from a user who can only read the database.
// That list needs the PROCESS privilege, without which every table is compared anyway.
func (m mysql) readActions(ctx context.Context, session dialect.Statements, schema string, wanted []constraint) (map[constraint]actions, error) {
	rows, err := ask(ctx, session, "SELECT table_name, constraint_name, delete_rule, update_rule FROM information_schema.referential_constraints WHERE constraint_schema = "+m.literal(schema))
	declared := map[constraint]actions{}
	for _, row := range rows {
		declared[constraint{row[0], row[1]}] = actions{onDelete: row[2], onUpdate: row[3]}
	}
	if err != nil || len(declared) >= len(wanted) {
		return declared, err
	}
	rows, err = ask(ctx, session, `SELECT for_name, id, ELT(type & 3, 'CASCADE', 'SET NULL'), ELT(type >> 2 & 3, 'CASCADE', 'SET NULL') FROM information_schema.innodb_sys_foreign`)
	if fault.Is(err, fault.Setup) {
		return declared, nil
	}
	byFile := map[constraint]actions{}
	for _, row := range rows {
		name := row[1][strings.Index(row[1], "/")+1:] // most versions put the schema first
		byFile[constraint{readFileName(row[0]), name}] = actions{onDelete: row[2], onUpdate: row[3]}
	}
	for _, c := range wanted {
		if _, known := declared[c]; !known {
			// What neither list has is followed as a cascade: a needless note is harmless.
			file := constraint{fileName(dialect.Name{Schema: schema, Table: c.table}), c.name}
			own, listed := byFile[file]
			if !listed {
				own = actions{onDelete: cascadeAction, onUpdate: cascadeAction}
			}
			declared[c] = own
		}
	}
	return declared, err
}

var (
	// escapedInFile is a character as InnoDB spells it in a file's name, and unusualInFile one that it would escape.
	escapedInFile = regexp.MustCompile(`@[0-9a-f]{4}|@..`)
	unusualInFile = regexp.MustCompile(`[^0-9A-Za-z_]`)
)

// fileName is InnoDB's name for a table, with ? for each escape. Tables that share one are compared when either is truncated.
func fileName(table dialect.Name) string {
	return strings.ToLower(unusualInFile.ReplaceAllString(table.Schema, "?") + "/" + unusualInFile.ReplaceAllString(table.Table, "?"))
}

// readFileName brings a name from InnoDB's lists into the form of fileName.
func readFileName(listed string) string {
	table, _, _ := strings.Cut(listed, "#") // the rest names a partition
	return strings.ToLower(escapedInFile.ReplaceAllString(table, "?"))
}

// readTableIDs lists by fileName the ids of each table and its partitions. TRUNCATE and a
// rebuild draw new ones. The map is empty for a user without the PROCESS privilege.
func (m mysql) readTableIDs(ctx context.Context, session dialect.Statements, schemas []string) (map[string]string, error) {
	patterns := make([]string, len(schemas))
	for i, schema := range schemas {
		patterns[i] = "LOWER(name) LIKE " + plain(strings.ToLower(unusualInFile.ReplaceAllString(schema, "%"))+"/%")
	}
	// Each server takes the other's view for a comment.
	rows, err := ask(ctx, session, "SELECT name, table_id FROM /*M! information_schema.innodb_sys_tables */ /*!80000 information_schema.innodb_tables */ WHERE "+
		strings.Join(patterns, " OR ")+" ORDER BY table_id")
	if fault.Is(err, fault.Setup) {
		return nil, nil
	}
	ids := map[string]string{}
	for _, row := range rows {
		ids[readFileName(row[0])] += row[1] + " "
	}
	return ids, err
}

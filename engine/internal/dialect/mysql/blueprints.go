package mysql

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/blueprint"
	"github.com/millrace/millrace/engine/internal/fault"
)

var _ blueprint.Reader = (*session)(nil)

// freshStatistics keeps MySQL from answering with a row count or a counter of up to a day ago.
func (s *session) freshStatistics() string {
	if s.mariaDB {
		return ""
	}
	return "SET information_schema_stats_expiry = 0; "
}

// List implements blueprint.Reader. The catalogue hides a table to which the user has no right at all.
func (s *session) List(ctx context.Context) ([]blueprint.Entry, error) {
	const others = "table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')"
	// Counting rows opens a table, which would take long for all databases of a server.
	const base = " FROM information_schema.tables WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') AND "
	own := "table_schema = " + text(s.database)
	rows, err := s.all(ctx, "SELECT table_schema, table_name, COALESCE(CAST(table_rows AS SIGNED), -1)"+base+own+
		" UNION ALL SELECT table_schema, table_name, -1"+base+others+" AND NOT "+own)
	if err != nil {
		return nil, err
	}
	hidden, err := s.all(ctx, "SELECT table_name FROM information_schema.columns WHERE "+own+
		" GROUP BY CAST(table_name AS BINARY), table_name HAVING MAX(FIND_IN_SET('select', privileges)) = 0")
	unreadable := texts(hidden, 0)
	entries := make([]blueprint.Entry, len(rows))
	for i, r := range rows {
		name := dialect.Name{Schema: r[0].Str(), Table: r[1].Str()}
		isDefault := name.Schema == s.database
		entries[i] = blueprint.Entry{Name: name, DefaultSchema: isDefault, Readable: !isDefault || !slices.Contains(unreadable, name.Table), Rows: int64(number(r[2]))}
	}
	slices.SortFunc(entries, func(a, b blueprint.Entry) int {
		return cmp.Or(cmp.Compare(a.Name.Schema, b.Name.Schema), cmp.Compare(a.Name.Table, b.Name.Table))
	})
	return entries, err
}

// Version implements blueprint.Reader, with checksums of the catalogue.
func (s *session) Version(ctx context.Context, schemas ...string) (string, error) {
	var sums []string
	for _, schema := range append([]string{s.database}, schemas...) {
		for _, view := range [][2]string{
			{"columns", "ordinal_position, column_name, column_type, is_nullable, column_default, extra, generation_expression, collation_name, column_comment, privileges"},
			{"statistics", "index_name, seq_in_index, column_name, non_unique, sub_part"},
			{"table_constraints", "constraint_name, constraint_type"},
			{"partitions", "partition_name, partition_description"},
		} {
			sums = append(sums, "(SELECT COALESCE(SUM(CRC32(CONCAT_WS(',', table_name, "+view[1]+"))), 0) FROM information_schema."+view[0]+" WHERE table_schema = "+text(schema)+")")
		}
	}
	rows, err := s.all(ctx, "SELECT CONCAT_WS(' ', "+strings.Join(sums, ", ")+")")
	if err != nil {
		return "", err
	}
	return rows[0][0].Str(), nil
}

// byTable holds catalogue rows by their first field, without it.
type byTable map[string][][]bus.Value

// reading is the catalogue rows of some tables of one schema.
type reading struct {
	tables, columns, indexes, references, actions, checks, partitions, triggers, constraints byTable
}

// Read implements blueprint.Reader, in nine round trips for each schema.
func (s *session) Read(ctx context.Context, names []dialect.Name) (*blueprint.Database, error) {
	db := &blueprint.Database{Dialect: Dialect{}, Product: "MySQL", DefaultSchema: s.database, Tables: make([]*blueprint.Table, len(names))}
	if s.mariaDB {
		db.Product, db.JSONIsText = "MariaDB", true
	}
	schemas, err := s.all(ctx, s.freshStatistics()+"SELECT schema_name, @@lower_case_table_names FROM information_schema.schemata")
	if err != nil {
		return nil, err
	}
	db.Schemas = texts(schemas, 0)
	fold := func(name string) string {
		if number(schemas[0][1]) != 0 {
			return strings.ToLower(name)
		}
		return name
	}
	places := map[string][]int{}
	for i, name := range names {
		schema := cmp.Or(name.Schema, s.database)
		places[schema] = append(places[schema], i)
	}
	for schema, asked := range places {
		r, err := s.readSchema(ctx, schema)
		if err != nil {
			return nil, err
		}
		stored := map[string]string{}
		for table := range r.tables {
			stored[fold(table)] = table
		}
		for _, i := range asked {
			if table, found := stored[fold(names[i].Table)]; found {
				if db.Tables[i], err = s.table(r, table); err != nil {
					return nil, err
				}
			}
		}
		for constraint := range r.constraints {
			db.Taken = append(db.Taken, dialect.Name{Schema: schema, Table: constraint})
		}
	}
	return db, nil
}

// readSchema reads all tables of a schema, since a join or a list of names makes MariaDB's catalogue no faster.
func (s *session) readSchema(ctx context.Context, schema string) (r reading, err error) {
	in := func(view, field string) string {
		return " FROM information_schema." + view + " WHERE " + field + " = " + text(schema)
	}
	expression, checks := "NULL", "SELECT table_name, constraint_name, check_clause"+in("check_constraints", "constraint_schema")
	if !s.mariaDB {
		expression = "expression"
		checks = "SELECT table_name, constraint_name, check_clause" +
			in("table_constraints JOIN information_schema.check_constraints USING (constraint_schema, constraint_name)", "table_schema") + " AND constraint_type = 'CHECK' AND enforced = 'YES'"
	}
	// The tables come first, so that one which is created meanwhile is either left out or read whole.
	for _, part := range []struct {
		into  *byTable
		query string
	}{
		{&r.tables, "SELECT table_name, table_schema, " + tables.detail + ", table_comment, auto_increment" + in("tables c", "table_schema")},
		{&r.columns, "SELECT table_name, " + columnFields + ", column_comment" + in("columns", "table_schema") + " ORDER BY ordinal_position"},
		{&r.indexes, "SELECT table_name, " + s.indexFields() + ", index_type, collation, sub_part, " + expression + in("statistics", "table_schema") + indexOrder},
		{&r.references, "SELECT table_name, constraint_name, column_name, referenced_table_schema, referenced_table_name, referenced_column_name" +
			in("key_column_usage", "table_schema") + " AND referenced_table_name IS NOT NULL ORDER BY constraint_name, ordinal_position"},
		{&r.actions, "SELECT table_name, constraint_name, delete_rule, update_rule" + in("referential_constraints", "constraint_schema")},
		{&r.checks, checks + " ORDER BY 2"},
		{&r.partitions, "SELECT table_name, partition_name, partition_method, partition_expression, partition_description, subpartition_name" +
			in("partitions", "table_schema") + " AND partition_name IS NOT NULL ORDER BY partition_ordinal_position"},
		{&r.triggers, "SELECT event_object_table" + in("triggers", "event_object_schema")},
		{&r.constraints, "SELECT constraint_name" + in("table_constraints", "table_schema") + " AND constraint_type IN ('FOREIGN KEY', 'CHECK')"},
	} {
		rows, err := s.all(ctx, part.query)
		if err != nil {
			return r, err
		}
		*part.into = byTable{}
		for _, row := range rows {
			(*part.into)[row[0].Str()] = append((*part.into)[row[0].Str()], row[1:])
		}
	}
	return r, nil
}

func (s *session) table(r reading, name string) (*blueprint.Table, error) {
	found := r.tables[name][0]
	described := &dialect.Table{Name: dialect.Name{Schema: found[0].Str(), Table: name}, NonTransactional: found[2].Str() == "NO", Triggers: r.triggers[name] != nil}
	s.addColumns(described, r.columns[name], found[1].Str() == "VIEW")
	if len(described.Columns) == 0 {
		return nil, fault.New(fault.TryAgain, "table %s was altered while its description was being read", described.Name)
	}
	addIndexes(described, r.indexes[name])
	t := &blueprint.Table{Table: described, Comment: found[3].Str(), Indexes: indexesOf(r.indexes[name])}
	for _, row := range r.checks[name] {
		if c := keptJSON(described, row[1].Str()); c != nil && s.mariaDB {
			c.Meaning = bus.JSONText
			continue
		}
		t.Checks = append(t.Checks, blueprint.Check{Name: row[0].Str(), Clause: s.expression("CHECK (" + row[1].Str() + ")")})
	}
	for i, row := range r.columns[name] {
		c := s.column(described.Columns[i], row)
		if c.Identity {
			next, _ := strconv.ParseInt(found[4].Text(), 10, 64) // 0 where the server does not say
			c.Counter = &blueprint.Counter{Last: max(next-1, 0), Used: next > 1}
		}
		t.Details = append(t.Details, c)
	}
	t.ForeignKeys = foreignKeysOf(t.Name, r.references[name], r.actions[name])
	addPartitions(t, r.partitions[name])
	return t, nil
}

// garbled is the need of what the catalogue may have misprinted: it has question marks for a character of four bytes. Nothing meets it.
var garbled = []string{"garbled"}

// expression is SQL that the catalogue holds, as a statement takes it.
func (s *session) expression(sql string) blueprint.Expression {
	if !s.mariaDB {
		sql = unmangle(sql)
	}
	if strings.Contains(sql, "????") {
		return blueprint.Expression{SQL: sql, Needs: garbled}
	}
	return blueprint.Expression{SQL: sql}
}

// unmangle undoes what MySQL's catalogue does to an expression: it escapes quotes, and takes each byte of UTF-8 for a character.
func unmangle(sql string) string {
	sql = catalogueEscapes.Replace(sql)
	if bytes, err := charmap.ISO8859_1.NewEncoder().String(sql); err == nil && utf8.ValidString(bytes) {
		return bytes
	}
	return sql
}

var (
	onUpdate   = regexp.MustCompile(`(?i)on update (current_timestamp(?:\(\d?\))?)`)
	bareClock  = regexp.MustCompile(`^CURRENT_TIMESTAMP(?:\(\d\))?$`)
	ownTypes   = []string{"json", "uuid", "inet4", "inet6", "vector"}
	binaryKind = regexp.MustCompile(`binary$|blob$`)
)

func (s *session) column(described *dialect.Column, row []bus.Value) *blueprint.Column {
	c, extra := detailed(described), row[4].Str()
	c.Comment = row[len(row)-1].Str()
	if match := onUpdate.FindStringSubmatch(extra); match != nil {
		c.OnUpdate = match[1]
	}
	sql := row[3].Str()
	switch {
	case c.Computed:
		c.Generated, c.Stored = s.expression(row[5].Str()), strings.Contains(extra, "STORED")
		return c
	case !c.HasDefault:
		return c
	case bareClock.MatchString(sql) && c.Type.Dated():
	case s.mariaDB && strings.HasPrefix(sql, "'") && strings.HasSuffix(sql, "'"):
	case s.mariaDB, strings.Contains(extra, "DEFAULT_GENERATED"):
		sql = "(" + s.expression(sql).SQL + ")"
	case c.Meaning != bus.Bits && (c.Type != bus.Bytes || !strings.HasPrefix(sql, "0x")): // MySQL prints other constants without quotes
		sql = plainString(sql)
	}
	c.Default = blueprint.ParseDefault(Dialect{}.Traits().Syntax, sql, described)
	return c
}

// detailed adds what a column's type alone tells.
func detailed(described *dialect.Column) *blueprint.Column {
	code := codecOf(described)
	c := &blueprint.Column{
		Column: described, Declared: described.Native, Labels: code.members,
		Unsigned: code.kind == "bigint" && described.Type == bus.Decimal, Opaque: described.Type == bus.Bytes && !binaryKind.MatchString(code.kind),
	}
	if code.kind != "longtext" {
		c.MostBytes = code.maxBytes
	}
	switch {
	case code.single:
		c.Coarse = 1
	case code.fraction < 6 && c.Type != bus.Date && (c.Type == bus.Time || c.Type.Dated()):
		c.Coarse = code.fraction + 1
	}
	switch { // MySQL and MariaDB have few collations in common
	case c.Meaning == bus.JSONText:
		c.Declared = "json"
	case code.charset == "utf8mb4" && strings.Contains(strings.Join(c.Labels, ""), "?"):
		c.Needs = garbled
	case c.Labels != nil:
		c.Portable = code.declared + exactText
	case code.collation == "" && !slices.Contains(ownTypes, code.kind):
		c.Portable = code.declared
	}
	return c
}

func indexesOf(rows [][]bus.Value) []blueprint.Index {
	var indexes []blueprint.Index
	for i, row := range rows {
		if i == 0 || row[0] != rows[i-1][0] {
			index := blueprint.Index{Name: row[0].Str(), Unique: number(row[2]) == 0}
			if index.Name == "PRIMARY" {
				index.Name, index.Primary = "", true
			}
			if method := row[4].Str(); method == "FULLTEXT" || method == "SPATIAL" {
				index.Method = method
			}
			indexes = append(indexes, index)
		}
		last := &indexes[len(indexes)-1]
		part := blueprint.Part{Column: row[1].Str(), Descending: row[5].Str() == "D", Expression: unmangle(row[7].Str())}
		if last.Method == "" {
			part.Prefix = number(row[6])
		}
		last.Parts = append(last.Parts, part)
	}
	return indexes
}

func foreignKeysOf(table dialect.Name, rows, actions [][]bus.Value) []blueprint.ForeignKey {
	var keys []blueprint.ForeignKey
	for i, row := range rows {
		if i == 0 || row[0] != rows[i-1][0] {
			key := blueprint.ForeignKey{ForeignKey: dialect.ForeignKey{Name: row[0].Str(), Child: table, Parent: dialect.Name{Schema: row[2].Str(), Table: row[3].Str()}}}
			if at := slices.Index(texts(actions, 0), key.Name); at >= 0 {
				key.OnDelete, key.OnUpdate = action(actions[at][1]), action(actions[at][2])
			}
			keys = append(keys, key)
		}
		key := &keys[len(keys)-1]
		key.Columns, key.ParentColumns = append(key.Columns, row[1].Str()), append(key.ParentColumns, row[4].Str())
	}
	return keys
}

// action takes RESTRICT for no action: here they are one, and MariaDB shows it for a key that declares neither.
func action(rule bus.Value) string {
	if rule.Str() == "RESTRICT" {
		return ""
	}
	return blueprint.Action(rule.Str())
}

func addPartitions(t *blueprint.Table, rows [][]bus.Value) {
	for i, row := range rows {
		method, bound := row[1].Str(), ""
		switch {
		case method == "SYSTEM_TIME" || i > 0 && row[0] == rows[i-1][0]:
			continue
		case strings.HasPrefix(method, "RANGE"):
			bound = "VALUES LESS THAN (" + row[3].Str() + ")"
		case strings.HasPrefix(method, "LIST") && row[3].Str() == "DEFAULT":
			bound = "DEFAULT"
		case strings.HasPrefix(method, "LIST"):
			bound = "VALUES IN (" + row[3].Str() + ")"
		}
		if i == 0 && !row[4].IsNull() {
			t.Unread = append(t.Unread, "the division of its partitions into subpartitions")
		}
		t.PartitionBy.SQL = method + " (" + row[2].Str() + ")"
		t.Partitions = append(t.Partitions, blueprint.Partition{Name: row[0].Str(), Bound: bound})
	}
}

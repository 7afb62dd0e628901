package postgres

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// asked matches the OIDs of the tables whose quoted names are in the array $1.
const asked = `ANY (ARRAY(SELECT to_regclass(name)::oid FROM unnest($1::text[]) name))`

// The fingerprint is the versions of the catalogue rows that a description is
// made from, so one cheap query tells whether a cached description still holds.
const tableSQL = `SELECT asked.place, n.nspname, c.relname, c.relkind, c.relrowsecurity OR c.relhasrules,
	concat(c.oid, n.nspname, c.xmin, ARRAY(SELECT a.xmin FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0),
		ARRAY(SELECT i.xmin FROM pg_index i WHERE i.indrelid = c.oid), ARRAY(SELECT t.xmin FROM pg_trigger t WHERE t.tgrelid = c.oid)), c.oid
	FROM unnest((SELECT $1::text[])) WITH ORDINALITY asked (name, place),
	LATERAL (SELECT xmin, * FROM pg_class WHERE oid = (SELECT to_regclass(asked.name)) OFFSET 0) c JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')`

const columnsSQL = `SELECT a.attrelid, a.attnum, a.attname, base.oid, base.typmod, format_type(base.oid, -1), format_type(a.atttypid, a.atttypmod),
	NOT a.attnotnull, a.atthasdef OR a.attidentity <> '', a.attgenerated <> '',
	seq.oid IS NOT NULL, CASE WHEN has_sequence_privilege(seq.oid, 'USAGE, UPDATE') THEN seq.oid END, seq.oid, facts.*
	FROM pg_attribute a
	CROSS JOIN LATERAL (
		WITH RECURSIVE chain(oid, typmod) AS (
			SELECT a.atttypid, a.atttypmod
			UNION ALL SELECT t.typbasetype, t.typtypmod FROM chain, LATERAL (SELECT * FROM pg_type WHERE oid = chain.oid OFFSET 0) t WHERE t.typtype = 'd')
		SELECT chain.* FROM chain WHERE (SELECT typtype FROM pg_type WHERE oid = chain.oid) <> 'd') base ` + typeFactsSQL + `
	LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
	CROSS JOIN LATERAL (SELECT to_regclass(CASE WHEN a.attidentity <> '' THEN pg_get_serial_sequence(a.attrelid::regclass::text, a.attname)
		ELSE replace(substring(pg_get_expr(d.adbin, d.adrelid) FROM '^nextval\(''(.*)''::regclass\)$'), '''''', '''') END)::oid AS oid) seq
	WHERE a.attrelid = ` + asked + ` AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attrelid, a.attnum`

const uniqueSQL = `SELECT indrelid, indisprimary, array_to_string((indkey::int2[])[0:indnkeyatts - 1], ' ') FROM pg_index
	WHERE indrelid = ` + asked + ` AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL ORDER BY indexrelid`

const triggersSQL = `SELECT c.oid FROM pg_class c WHERE c.oid = ` + asked + ` AND (
	EXISTS (SELECT FROM pg_trigger WHERE NOT tgisinternal AND tgrelid = c.oid) OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid)
	OR c.relkind = 'p' AND EXISTS (SELECT FROM pg_trigger WHERE NOT tgisinternal AND tgrelid = ANY (ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)))))`

// byOwner holds catalogue rows by their first field, without it.
type byOwner map[string][][]string

// call is a kept statement that fills the map.
func (rows byOwner) call(sql string, params ...string) *call {
	var last [][]string
	c := textCall(&last, sql, params...)
	read := c.row
	c.row = func(values [][]byte) {
		last = last[:0]
		read(values)
		rows[last[0][0]] = append(rows[last[0][0]], last[0][1:])
	}
	return c
}

// descriptions is what the catalogue says of some tables. found is by their place among those asked for, from 1, and the rest by OID.
type descriptions struct{ found, columns, uniques, triggers byOwner }

// describing returns the calls that fill its result. The first one alone is enough for tables that have not changed.
func describing(tables string) (descriptions, []*call) {
	d := descriptions{byOwner{}, byOwner{}, byOwner{}, byOwner{}}
	return d, []*call{d.found.call(tableSQL, tables), d.columns.call(columnsSQL, tables), d.uniques.call(uniqueSQL, tables), d.triggers.call(triggersSQL, tables)}
}

var elementEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// nameArray is the parameter of asked.
func nameArray(names ...dialect.Name) string {
	elements := make([]string, len(names))
	for i, name := range names {
		elements[i] = `"` + elementEscapes.Replace(name.Quoted(Dialect{})) + `"`
	}
	return "{" + strings.Join(elements, ",") + "}"
}

type describedTable struct {
	fingerprint string
	table       *dialect.Table
}

// Describe implements dialect.Session. It takes one round trip for an exact name, unless the table has changed.
func (s *session) Describe(ctx context.Context, name dialect.Name) (*dialect.Table, error) {
	described, calls := describing(nameArray(name))
	cached, known := s.tables[name]
	if known {
		calls = calls[:1]
	}
	if err := s.send(ctx, calls...); err != nil {
		return nil, err
	}
	if len(described.found) == 0 {
		return s.describeLoosely(ctx, name)
	}
	found := described.found["1"][0]
	if isCut(name.Table, found[1]) {
		return nil, cutError(name.Table, found[1], "write that name if it is the table you mean, or choose a shorter one")
	}
	if known && cached.fingerprint != found[4] {
		if err := s.forget(ctx, name); err != nil {
			return nil, err
		}
		return s.Describe(ctx, name)
	}
	return s.remember(ctx, name, found, described)
}

// forget drops a description, and the statements that were prepared for its columns, which may now return other types.
// That cannot wait among the pending statements: a BEGIN behind it could no longer choose its isolation.
func (s *session) forget(ctx context.Context, name dialect.Name) error {
	delete(s.tables, name)
	if len(s.prepared) == 0 {
		return nil
	}
	clear(s.prepared)
	clear(s.results)
	return s.send(ctx, &call{sql: "DEALLOCATE ALL"})
}

var errAltered = fault.New(fault.TryAgain, "a table was altered while its description was being read")

// remember returns the table of a row of tableSQL: the cached one if that still holds, else a new one that takes its place.
func (s *session) remember(ctx context.Context, name dialect.Name, found []string, described descriptions) (*dialect.Table, error) {
	kind, fingerprint, oid := found[2], found[4], found[5]
	cached, known := s.tables[name]
	if cached.fingerprint == fingerprint {
		return cached.table, nil
	}
	if known {
		if err := s.forget(ctx, name); err != nil {
			return nil, err
		}
	}
	table := &dialect.Table{Name: dialect.Name{Schema: found[0], Table: found[1]}, NoBulk: found[3] == "t", Triggers: described.triggers[oid] != nil}
	if kind == "r" || kind == "p" {
		table.RowVersion = newColumn("xmin", pgtype.Int8OID, -1, "xid")
		codecOf(table.RowVersion).selectAs = "xmin::text::int8"
	}
	if err := addColumns(table, described.columns[oid], described.uniques[oid]); err != nil {
		return nil, err
	}
	s.tables[name] = describedTable{fingerprint, table}
	return table, nil
}

func (s *session) describeLoosely(ctx context.Context, name dialect.Name) (*dialect.Table, error) {
	exact, err := s.findAlike(ctx, alikeTablesSQL, name)
	if err != nil {
		return nil, err
	}
	if exact.Table == "" || exact == name { // an old snapshot can still show a table that is gone
		return nil, fault.New(fault.Setup, "%w: %s", dialect.ErrNoTable, name)
	}
	return s.Describe(ctx, exact)
}

func addColumns(table *dialect.Table, columns, uniques [][]string) error {
	for _, row := range columns {
		c := typedColumn(row[1], row[2], row[3], row[4], row[12:])
		c.Native, c.Nullable, c.HasDefault, c.Computed, c.Identity = row[5], row[6] == "t", row[7] == "t", row[8] == "t", row[9] == "t"
		codecOf(c).mayDraw, codecOf(c).sequence = row[10] != "", row[11]
		table.Columns = append(table.Columns, c)
	}
	for _, row := range uniques {
		var unique []*dialect.Column
		for number := range strings.FieldsSeq(row[1]) {
			at := slices.IndexFunc(columns, func(column []string) bool { return column[0] == number })
			if at < 0 {
				return errAltered
			}
			unique = append(unique, table.Columns[at])
		}
		table.Unique = append(table.Unique, unique)
		if row[0] == "t" {
			table.Key = unique
		}
	}
	return nil
}

// typedColumn is newColumn for numbers as the catalogue prints them, with the fields of typeFactsSQL.
func typedColumn(name, oid, modifier, cast string, facts []string) *dialect.Column {
	typeModifier, _ := strconv.Atoi(modifier)
	c := newColumn(name, parseOID(oid), typeModifier, cast)
	addMeaning(&c.Column, parseOID(oid), typeModifier, facts)
	return c
}

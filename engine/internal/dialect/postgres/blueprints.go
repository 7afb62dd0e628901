package postgres

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/blueprint"
)

var _ blueprint.Reader = (*session)(nil)

// userSchema is a condition on pg_namespace n. No user may start a schema's name with pg_.
const userSchema = `n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'`

const listSQL = `SELECT n.nspname, c.relname, n.nspname = current_schema(),
	has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid),
	CASE WHEN c.relkind = 'r' THEN c.reltuples ELSE coalesce((SELECT sum(p.reltuples) FROM pg_class p
		WHERE p.oid = ANY (ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid) WHERE isleaf)) AND p.reltuples >= 0), -1) END::int8
	FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'p') AND c.relispartition = $1::text::bool AND ` + userSchema + `
	AND c.oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e') ORDER BY 1, 2`

// withoutCompiling spares a transaction the seconds that the server may take to compile a catalogue query, whose cost it overrates.
func withoutCompiling(calls ...*call) []*call {
	return slices.Concat(
		[]*call{{sql: "SELECT set_config('millrace.jit', current_setting('jit'), true), set_config('jit', 'off', true)"}}, calls,
		[]*call{{sql: "SELECT set_config('jit', current_setting('millrace.jit'), true)"}})
}

// List implements blueprint.Reader.
func (s *session) List(ctx context.Context) ([]blueprint.Entry, error) { return s.list(ctx, false) }

var _ blueprint.PartitionLister = (*session)(nil)

// Partitions implements blueprint.PartitionLister.
func (s *session) Partitions(ctx context.Context) ([]blueprint.Entry, error) {
	return s.list(ctx, true)
}

func (s *session) list(ctx context.Context, partitions bool) ([]blueprint.Entry, error) {
	var rows [][]string
	err := s.send(ctx, withoutCompiling(textCall(&rows, listSQL, strconv.FormatBool(partitions)))...)
	entries := make([]blueprint.Entry, len(rows))
	for i, row := range rows {
		entries[i] = blueprint.Entry{Name: dialect.Name{Schema: row[0], Table: row[1]}, DefaultSchema: row[2] == "t", Readable: row[3] == "t", Rows: parseInt(row[4])}
	}
	return entries, err
}

func parseInt(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64) // a null is 0
	return n
}

// versionSQL sums the versions of the catalogue rows that users have made, whose OIDs start at 16384.
// DDL gives a row a later version, and VACUUM and ANALYZE do not. Temporary tables are left out.
const versionSQL = `SELECT md5(concat_ws(' ', current_user, current_schemas(false), count(*), sum(xmin::text::int8))) FROM (
	SELECT oid, xmin FROM pg_class WHERE oid >= 16384
	UNION ALL SELECT attrelid, xmin FROM pg_attribute WHERE attnum > 0 AND attrelid >= 16384
	UNION ALL SELECT indrelid, xmin FROM pg_index WHERE indrelid >= 16384
	UNION ALL SELECT adrelid, xmin FROM pg_attrdef
	UNION ALL SELECT seqrelid, xmin FROM pg_sequence
	UNION ALL SELECT conrelid, xmin FROM pg_constraint WHERE oid >= 16384
	UNION ALL SELECT oid, xmin FROM pg_type WHERE oid >= 16384 AND typrelid = 0 AND typelem = 0
	UNION ALL SELECT objoid, xmin FROM pg_description WHERE objoid >= 16384
	UNION ALL SELECT oid, xmin FROM pg_namespace n WHERE ` + userSchema + `
	UNION ALL SELECT tgrelid, xmin FROM pg_trigger WHERE NOT tgisinternal
	UNION ALL SELECT enumtypid, xmin FROM pg_enum
	UNION ALL SELECT inhrelid, xmin FROM pg_inherits
	UNION ALL SELECT roleid, xmin FROM pg_auth_members
	UNION ALL SELECT prrelid, xmin FROM pg_publication_rel
	OFFSET 0) part (owner, xmin) WHERE owner NOT IN (SELECT oid FROM pg_class WHERE oid >= 16384 AND relpersistence = 't')`

// Version implements blueprint.Reader.
func (s *session) Version(ctx context.Context, _ ...string) (string, error) {
	return s.text(ctx, versionSQL)
}

// members lists the OIDs of the table c and its partitions.
const members = `CASE WHEN c.relkind = 'p' THEN ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)) ELSE ARRAY[c.oid] END`

// family matches the asked tables and their partitions. In the queries that use it, a row starts with the OID of the asked table.
// The server cannot tell how many there are, so OFFSET 0 holds it to a look-up for each where it might choose a scan for each.
const family = `(SELECT c.oid AS root, member.oid, member.oid <> c.oid AS partition FROM pg_class c,
	unnest(` + members + `) member (oid)
	WHERE c.oid = ` + asked + `) family JOIN pg_class own ON own.oid = family.oid`

const ownConstraints = ` CROSS JOIN LATERAL (SELECT * FROM pg_constraint WHERE conrelid = own.oid OFFSET 0) k`

const ownName = `CASE WHEN family.partition THEN own.relname END`

const membersSQL = `SELECT family.root, ` + ownName + `, n.nspname, CASE WHEN own.relkind = 'p' THEN pg_get_partkeydef(own.oid) END, own.oid,
	pg_get_expr(own.relpartbound, own.oid), (SELECT p.relname FROM pg_inherits i JOIN pg_class p ON p.oid = i.inhparent WHERE i.inhrelid = own.oid AND p.oid <> family.root LIMIT 1),
	own.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = own.oid),
	(SELECT description FROM pg_description WHERE (objoid, classoid, objsubid) = (own.oid, 'pg_class'::regclass, 0))
	FROM ` + family + ` JOIN pg_namespace n ON n.oid = own.relnamespace
	ORDER BY CASE WHEN family.partition THEN (SELECT count(*) FROM pg_partition_ancestors(own.oid)) ELSE 0 END, own.relname`

const detailsSQL = `SELECT a.attrelid, a.attnum, a.attname, CASE WHEN a.attcollation <> t.typcollation THEN a.attcollation::regcollation END,
	d.oid, pg_get_expr(d.adbin, d.adrelid), a.attgenerated, a.attidentity, c.description, CASE WHEN t.typtype = 'e' THEN t.oid END
	FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
	LEFT JOIN pg_description c ON (c.objoid, c.classoid, c.objsubid) = (a.attrelid, 'pg_class'::regclass, a.attnum)
	WHERE a.attrelid = ` + asked + ` AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attrelid, a.attnum`

const sequencesSQL = `SELECT c.oid, n.nspname, c.relname, q.seqstart, q.seqincrement,
	CASE WHEN has_sequence_privilege(c.oid, 'SELECT, USAGE') THEN pg_sequence_last_value(c.oid) END,
	(SELECT d.refobjid || '.' || d.refobjsubid FROM pg_depend d WHERE (d.classid, d.objid) = ('pg_class'::regclass, c.oid) AND d.deptype IN ('a', 'i') LIMIT 1)
	FROM pg_sequence q JOIN pg_class c ON c.oid = q.seqrelid JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = ANY ($1::oid[])`

// indexesSQL has a row for each part of an index. It leaves out the indexes that a partition has from its table.
const indexesSQL = `SELECT family.root, i.indexrelid, x.relname, ` + ownName + `, i.indisprimary, i.indisunique, nullif(m.amname, 'btree'), i.indpred IS NOT NULL,
	substr(def, strpos(def, ' USING ' || quote_ident(m.amname) || ' (') + 1),
	(SELECT pg_get_constraintdef(k.oid) FROM pg_constraint k WHERE (k.conrelid, k.conindid) = (own.oid, x.oid) AND k.contype IN ('p', 'u', 'x')),
	(SELECT attname FROM pg_attribute WHERE (attrelid, attnum) = (own.oid, i.indkey[place])), i.indoption[place] & 1
	FROM ` + family + ` CROSS JOIN LATERAL (SELECT * FROM pg_index WHERE indrelid = own.oid OFFSET 0) i
	CROSS JOIN LATERAL (SELECT * FROM pg_class WHERE oid = i.indexrelid OFFSET 0) x JOIN pg_am m ON m.oid = x.relam,
	pg_get_indexdef(x.oid) def, generate_series(0, i.indnkeyatts - 1) place
	WHERE (i.indisvalid OR x.relkind = 'I') AND NOT (family.partition AND x.relispartition) ORDER BY x.relname, x.oid, place`

const checksSQL = `SELECT family.root, k.oid, k.conname, ` + ownName + `, pg_get_constraintdef(k.oid)
	FROM ` + family + ownConstraints + ` WHERE k.contype = 'c' AND (k.coninhcount = 0 OR NOT family.partition) ORDER BY k.conname`

// referencesSQL has a row for each column of a foreign key. A key to a partition counts as one to its table.
// Through JSON, it reads a field that only version 15 and later have.
const referencesSQL = `SELECT family.root, k.oid, k.conname, ` + ownName + `, n.nspname, p.relname,
	k.confdeltype, k.confupdtype, k.condeferrable, k.condeferred, k.confmatchtype = 'f', NOT k.convalidated,
	(SELECT attname FROM pg_attribute WHERE (attrelid, attnum) = (k.conrelid, pair.child)),
	(SELECT attname FROM pg_attribute WHERE (attrelid, attnum) = (k.confrelid, pair.parent)),
	CASE WHEN k.confdeltype IN ('n', 'd') THEN to_jsonb(k) -> 'confdelsetcols' @> to_jsonb(pair.child) END
	FROM ` + family + ownConstraints + `
	CROSS JOIN LATERAL (SELECT * FROM pg_class WHERE oid = (SELECT coalesce(pg_partition_root(k.confrelid), k.confrelid)) OFFSET 0) p
	JOIN pg_namespace n ON n.oid = p.relnamespace,
	unnest(k.conkey, k.confkey) WITH ORDINALITY pair (child, parent, place)
	WHERE k.contype = 'f' AND k.conparentid = 0 ORDER BY k.conname, k.oid, pair.place`

const namesSQL = `SELECT n.nspname, c.relname, n.nspname = current_schema() FROM pg_namespace n LEFT JOIN pg_class c ON c.relnamespace = n.oid WHERE ` + userSchema

// reading is the catalogue rows of a Read, by the OIDs of their tables.
type reading struct {
	members, details, indexes, checks, references byOwner
	objects                                       *objects
}

// Read implements blueprint.Reader, in two round trips. Describe then finds the tables in its cache.
func (s *session) Read(ctx context.Context, names []dialect.Name) (*blueprint.Database, error) {
	tables := nameArray(names...)
	described, calls := describing(tables)
	r, schemas := reading{byOwner{}, byOwner{}, byOwner{}, byOwner{}, byOwner{}, newObjects()}, byOwner{}
	calls = append(calls, r.members.call(membersSQL, tables), r.details.call(detailsSQL, tables), r.indexes.call(indexesSQL, tables),
		r.checks.call(checksSQL, tables), r.references.call(referencesSQL, tables), schemas.call(namesSQL))
	if err := s.send(ctx, withoutCompiling(append(calls, r.objects.calls()...)...)...); err != nil {
		return nil, err
	}
	db := &blueprint.Database{Dialect: Dialect{}, Product: traits.Name, Tables: make([]*blueprint.Table, len(names)), Objects: r.objects.all()}
	db.StoresGenerated = s.majorVersion() < 18
	addSchemas(db, schemas)
	owners := map[*blueprint.Column]string{}
	for i, name := range names {
		for _, found := range described.found[itoa(i+1)] {
			if isCut(name.Table, found[1]) {
				continue
			}
			table, err := s.remember(ctx, name, found, described)
			if err != nil {
				return nil, err
			}
			if db.Tables[i], err = r.table(table, found[5]); err != nil {
				return nil, err
			}
			if cached, known := s.tables[table.Name]; !known || cached.fingerprint == found[4] {
				s.tables[table.Name] = s.tables[name]
			}
			for _, c := range db.Tables[i].Details {
				if c.Identity {
					owners[c] = found[5] + "." + itoa(c.Number)
				}
			}
		}
	}
	return db, s.readCounters(ctx, owners)
}

func addSchemas(db *blueprint.Database, schemas byOwner) {
	for schema, relations := range schemas {
		db.Schemas = append(db.Schemas, schema)
		for _, row := range relations {
			db.Taken = append(db.Taken, dialect.Name{Schema: schema, Table: row[0]})
		}
		if relations[0][1] == "t" {
			db.DefaultSchema = schema
		}
	}
}

// readCounters completes the counters of identity columns, each of which comes with its table's OID and its own number.
func (s *session) readCounters(ctx context.Context, owners map[*blueprint.Column]string) error {
	if len(owners) == 0 {
		return nil
	}
	var oids []string
	for c := range owners {
		oids = append(oids, codecOf(c.Column).sequence)
	}
	sequences := byOwner{}
	err := s.send(ctx, sequences.call(sequencesSQL, "{"+strings.Join(oids, ",")+"}"))
	for c, owner := range owners {
		for _, row := range sequences[codecOf(c.Column).sequence] {
			counter := c.Counter
			if c.Default.SQL != "" {
				counter.Sequence, counter.Shared = dialect.Name{Schema: row[0], Table: row[1]}, row[5] != owner
			}
			if row[2] != "1" || row[3] != "1" {
				counter.Start, counter.Step = parseInt(row[2]), parseInt(row[3])
			}
			counter.Last, counter.Used = parseInt(row[4]), row[4] != ""
		}
	}
	return err
}

func (r reading) table(described *dialect.Table, oid string) (*blueprint.Table, error) {
	t := &blueprint.Table{Table: described}
	if !slices.EqualFunc(r.details[oid], t.Columns, func(row []string, c *dialect.Column) bool { return row[1] == c.Name }) {
		return nil, errAltered
	}
	for i, row := range r.details[oid] {
		t.Details = append(t.Details, r.column(t.Columns[i], oid, row))
	}
	for _, row := range r.members[oid] {
		by := blueprint.Expression{SQL: row[2], Needs: r.objects.needs("pg_class", row[3])}
		if row[0] != "" {
			t.Partitions = append(t.Partitions, blueprint.Partition{Schema: row[1], Name: row[0], Parent: row[5], Bound: row[4], PartitionBy: by})
			continue
		}
		t.PartitionBy, t.Inherited, t.Comment = by, row[6] == "t", row[7]
		if t.Inherited {
			t.Unread = append(t.Unread, "the inheritance of other tables from it")
		}
	}
	for _, row := range r.checks[oid] {
		t.Checks = append(t.Checks, blueprint.Check{Name: row[1], Partition: row[2], Clause: blueprint.Expression{SQL: row[3], Needs: r.objects.needs("pg_constraint", row[0])}})
	}
	t.Indexes, t.ForeignKeys = r.indexesOf(oid), r.foreignKeysOf(oid, t.Name)
	return t, nil
}

func (r reading) column(described *dialect.Column, table string, row []string) *blueprint.Column {
	c := detailed(described)
	c.Number, c.Comment, c.Needs = int(parseInt(row[0])), row[7], r.objects.needs("pg_class", table+"."+row[0])
	if row[2] != "" {
		c.Declared += " COLLATE " + row[2]
	}
	if row[8] != "" {
		c.Labels = r.objects.labelsOf(row[8])
	}
	if row[5] != "" {
		c.Generated, c.Stored = blueprint.Expression{SQL: row[4], Needs: r.objects.needs("pg_attrdef", row[3])}, row[5] == "s"
		return c
	}
	c.Default = blueprint.ParseDefault(traits.Syntax, row[4], described)
	c.Default.Needs = r.objects.needs("pg_attrdef", row[3])
	if c.Identity {
		c.Counter = &blueprint.Counter{Always: row[6] == "a"}
	}
	return c
}

// detailed adds what a column's type alone tells.
func detailed(described *dialect.Column) *blueprint.Column {
	c := &blueprint.Column{Column: described, Declared: described.Native}
	switch code := codecOf(described); {
	case code.oid == pgtype.Float4OID:
		c.Coarse = 1
	case code.digits < 6 && (c.Type == bus.Time || c.Type.Dated()):
		c.Coarse = code.digits + 1
	}
	return c
}

func (r reading) indexesOf(oid string) []blueprint.Index {
	var indexes []blueprint.Index
	rows := r.indexes[oid]
	for i, row := range rows {
		if i == 0 || row[0] != rows[i-1][0] {
			indexes = append(indexes, blueprint.Index{
				Name: row[1], Partition: row[2], Primary: row[3] == "t", Unique: row[4] == "t", Method: row[5], Partial: row[6] == "t",
				Body: blueprint.Expression{SQL: row[7], Needs: r.objects.needs("pg_class", row[0])}, Constraint: row[8],
			})
		}
		last := &indexes[len(indexes)-1]
		last.Parts = append(last.Parts, blueprint.Part{Column: row[9], Descending: row[10] == "1"})
	}
	return indexes
}

var actions = map[string]string{"r": "RESTRICT", "c": "CASCADE", "n": "SET NULL", "d": "SET DEFAULT"}

func (r reading) foreignKeysOf(oid string, table dialect.Name) []blueprint.ForeignKey {
	var keys []blueprint.ForeignKey
	rows := r.references[oid]
	for i, row := range rows {
		if i == 0 || row[0] != rows[i-1][0] {
			keys = append(keys, blueprint.ForeignKey{
				ForeignKey: dialect.ForeignKey{Name: row[1], Child: table, Parent: dialect.Name{Schema: row[3], Table: row[4]}, Deferrable: row[7] == "t"},
				Partition:  row[2], OnDelete: actions[row[5]], OnUpdate: actions[row[6]], Deferred: row[8] == "t", MatchFull: row[9] == "t", Unchecked: row[10] == "t",
			})
		}
		key := &keys[len(keys)-1]
		key.Columns, key.ParentColumns = append(key.Columns, row[11]), append(key.ParentColumns, row[12])
		if row[13] == "t" {
			key.SetColumns = append(key.SetColumns, row[11])
		}
	}
	return keys
}

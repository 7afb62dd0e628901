package postgres

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// A string has no entry: like a quoted literal, it takes the type that its place needs.
var argumentTypes = map[bus.Type]uint32{
	bus.Bool: pgtype.BoolOID, bus.Int: pgtype.Int4OID, bus.Decimal: pgtype.NumericOID, bus.Float: pgtype.Float8OID,
	bus.Bytes: pgtype.ByteaOID, bus.Date: pgtype.DateOID, bus.Time: pgtype.TimeOID, bus.Timestamp: pgtype.TimestampOID,
	bus.TimestampTZ: pgtype.TimestamptzOID, bus.UUID: pgtype.UUIDOID, bus.JSON: pgtype.JSONBOID,
}

// Nothing gives a type to the operand of IS NULL.
var nullTested = regexp.MustCompile(`(?i)\$(\d+)\s+(?:IS\s+(?:NOT\s+)?|IS|NOT)NULL\b`)

// anyTyped lists the functions that take an argument of any type, and so give a string none.
var anyTyped = strings.Fields(`concat concat_ws format num_nulls num_nonnulls pg_typeof pg_column_size pg_collation_for
	to_json to_jsonb row_to_json json_build_array jsonb_build_array json_build_object jsonb_build_object array_fill
	count any_value array_agg first_value last_value nth_value json_agg jsonb_agg json_agg_strict jsonb_agg_strict
	json_object_agg json_object_agg_strict json_object_agg_unique json_object_agg_unique_strict
	jsonb_object_agg jsonb_object_agg_strict jsonb_object_agg_unique jsonb_object_agg_unique_strict`)

// typed makes text of the strings whose place needs no type. It scans only SQL that may have such a place.
func typed(statement dialect.Statement) dialect.Statement {
	if !slices.ContainsFunc(statement.Args, func(arg dialect.Arg) bool { return argumentTypes[arg.Type] == 0 }) {
		return statement
	}
	lower := strings.ToLower(statement.SQL)
	if !slices.ContainsFunc(anyTyped, func(function string) bool { return strings.Contains(lower, function) }) {
		return statement
	}
	return traits.Syntax.Respell(statement, func(arg dialect.Arg, marker, function string) string {
		if argumentTypes[arg.Type] == 0 && slices.Contains(anyTyped, function) {
			return marker + "::text"
		}
		return marker
	})
}

// spelling is what a look at a statement's SQL has found.
type spelling struct {
	sql string
	// nullTested has the numbers of the arguments that stand before IS NULL.
	nullTested []int
}

func (s *session) spell(statement dialect.Statement) spelling {
	if known, found := s.spellings[statement.SQL]; found && statement.Repeats {
		return known
	}
	spelt := spelling{sql: typed(statement).SQL}
	for _, match := range nullTested.FindAllStringSubmatch(spelt.sql, -1) {
		if n, _ := strconv.Atoi(match[1]); n >= 1 && n <= len(statement.Args) {
			spelt.nullTested = append(spelt.nullTested, n)
		}
	}
	if statement.Repeats && len(s.spellings) < mostPrepared {
		s.spellings[statement.SQL] = spelt
	}
	return spelt
}

func (s *session) bind(statement dialect.Statement) (*call, error) {
	spelt := s.spell(statement)
	c := &call{sql: spelt.sql, keep: statement.Repeats, params: make([][]byte, len(statement.Args)), oids: make([]uint32, len(statement.Args))}
	for i, arg := range statement.Args {
		if c.oids[i] = argumentTypes[arg.Type]; arg.Value.IsNull() {
			continue
		}
		if arg.Value.IsInvalid() {
			return nil, fault.New(fault.BadData, "%s", arg.Value)
		}
		if arg.Type == bus.Int && (arg.Value.Int() > math.MaxInt32 || arg.Value.Int() < math.MinInt32) {
			c.oids[i] = pgtype.Int8OID
		}
		if c.params[i] = arg.Value.AppendText([]byte{}); arg.Type == bus.String && strings.Contains(arg.Value.Str(), "\x00") {
			return nil, fault.New(fault.BadData, "%s holds a NUL character, which PostgreSQL cannot take", arg.Value)
		}
	}
	for _, n := range spelt.nullTested {
		c.oids[n-1] = cmp.Or(c.oids[n-1], pgtype.TextOID)
	}
	return c, nil
}

// Exec implements dialect.Session.
func (s *session) Exec(ctx context.Context, statement dialect.Statement) (int64, error) {
	if s.inTx {
		if err := s.guard.Check(traits.Syntax, statement.SQL); err != nil {
			return 0, err
		}
	}
	c, err := s.bind(statement)
	if err != nil {
		return 0, err
	}
	err = s.send(ctx, c)
	return c.affected, err
}

// AskLast implements dialect.Pipeliner.
func (s *session) AskLast(ctx context.Context, statements ...dialect.Statement) (rows [][]string, err error) {
	calls := make([]*call, len(statements))
	for i, statement := range statements {
		if calls[i], err = s.bind(statement); err != nil {
			return nil, err
		}
	}
	calls[len(calls)-1].collectTexts(&rows)
	err = s.send(ctx, calls...)
	return rows, err
}

// Parse implements dialect.Session.
func (s *session) Parse(ctx context.Context, statement dialect.Statement) error {
	if err := s.guard.Check(traits.Syntax, statement.SQL); err != nil {
		return err
	}
	c, err := s.bind(statement)
	if err != nil {
		return err
	}
	c.describe = true
	return s.send(ctx, c)
}

// Query implements dialect.Session.
func (s *session) Query(ctx context.Context, statement dialect.Statement) (dialect.Rows, error) {
	c, err := s.bind(statement)
	if err != nil {
		return nil, err
	}
	columns, err := s.describeResult(ctx, c)
	if err != nil {
		return nil, err
	}
	r := &rows{session: s, schema: columns.schema, tags: columns.tags, sheet: bus.NewSheet(columns.schema)}
	ctx, r.cancel = context.WithCancel(ctx)
	r.reader = s.conn.ExecPrepared(ctx, columns.statement, c.params, nil, columns.formats)
	return r, nil
}

// result is the columns of a prepared query.
type result struct {
	// statement is its name, which is empty unless it is kept.
	statement string
	schema    bus.Schema
	tags      []bus.Wire
	formats   []int16
}

// describeResult prepares a query, since its columns' types decide which can come in binary.
func (s *session) describeResult(ctx context.Context, c *call) (*result, error) {
	if known := s.results[c.sql]; known != nil && c.keep {
		return known, s.send(ctx)
	}
	described := &call{sql: c.sql, oids: c.oids, describe: true}
	keeps := c.keep && len(s.results) < mostPrepared
	if keeps {
		s.named++
		described.name = "millrace_" + itoa(s.named)
	}
	if err := s.send(ctx, described); err != nil {
		return nil, err
	}
	r := &result{statement: described.name}
	for _, field := range described.fields {
		column := newColumn(field.Name, field.DataTypeOID, int(field.TypeModifier), "text")
		// Only PostgreSQL 15 and later can declare a scale below 0 or above the precision.
		column.Precision, column.Scale = max(column.Precision-min(column.Scale, 0), column.Scale), max(column.Scale, 0)
		r.schema, r.tags, r.formats = append(r.schema, column.Column), append(r.tags, codecOf(column).tag()), append(r.formats, codecOf(column).format())
	}
	if err := refuseCutAliases(c.sql, r.schema); err != nil {
		return nil, err
	}
	if err := s.addMeanings(ctx, described, r.schema); err != nil {
		return nil, err
	}
	if keeps {
		s.results[c.sql] = r
	}
	return r, nil
}

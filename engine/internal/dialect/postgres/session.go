package postgres

import (
	"context"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/stall"
)

const mostPrepared = 400

var itoa = strconv.Itoa

type session struct {
	conn  *pgconn.PgConn
	tap   *tap
	watch stall.Watch
	trace string
	// pending holds BEGIN, SAVEPOINT and the like, which travel with the next statement.
	pending []string
	// export follows pending, once; see BeginShared.
	export *call
	inTx   bool
	// writesInSnapshot marks a writing transaction whose statements all share one snapshot.
	writesInSnapshot bool

	guard     dialect.Guard
	prepared  map[string]string   // statement names by SQL
	results   map[string]*result  // of the queries that repeat, by SQL
	spellings map[string]spelling // of the statements that repeat, by SQL
	named     int
	tables    map[dialect.Name]describedTable
	effects   map[dialect.Name]knownEffects
	// inserted and replanAt count this transaction's rows; see grown.
	inserted, replanAt int
	// deferredChecks and nothingDeferrable are of this transaction too; see CheckDeferred.
	deferredChecks    int
	nothingDeferrable bool
	buffer            []byte
	// stream is nil unless a COPY may still be under way. streamFailure is the answer to every call until the rollback.
	stream        *stream
	streamFailure error
	// draws are those from Expect, until they are used or the Try ends.
	draws []*draw
}

// Customized implements dialect.Session.
func (s *session) Customized() bool { return s.guard.Customized }

// majorVersion reads the number at the start of a version such as "15.4 (Debian)" or "19beta1".
func (s *session) majorVersion() (major int) {
	_, _ = fmt.Sscanf(s.conn.ParameterStatus("server_version"), "%d", &major) // one without a number counts as old
	return major
}

// call is one statement of a pipeline.
type call struct {
	sql     string
	params  [][]byte
	oids    []uint32
	formats []int16
	// results lists the format of each result column; nil asks for text.
	results []int16
	// keep prepares the statement once per session.
	keep bool
	row  func(values [][]byte)
	// describe only prepares the statement, under name, and fills fields.
	name     string
	describe bool
	fields   []pgconn.FieldDescription

	affected  int64
	succeeded bool
}

// send runs the pending statements and then calls, in one round trip.
func (s *session) send(ctx context.Context, calls ...*call) error {
	if err := s.Flush(); err != nil {
		return err
	}
	all := make([]*call, 0, len(s.pending)+len(calls))
	for _, sql := range s.pending {
		all = append(all, &call{sql: sql})
	}
	if s.export != nil {
		all = append(all, s.export)
	}
	all, s.pending, s.export = append(all, calls...), s.pending[:0], nil
	if len(all) == 0 {
		return nil
	}
	pipeline := s.conn.StartPipeline(ctx)
	preparing := make([]string, len(all))
	for i, c := range all {
		name := s.prepared[c.sql]
		if c.keep && name == "" && len(s.prepared) < mostPrepared {
			s.named++
			name = "millrace_" + itoa(s.named)
			preparing[i] = name
			pipeline.SendPrepare(name, c.sql, c.oids)
		}
		switch {
		case c.describe:
			pipeline.SendPrepare(c.name, c.sql, c.oids)
		case c.keep && name != "":
			pipeline.SendQueryPrepared(name, c.params, c.formats, c.results)
		default:
			pipeline.SendQueryParams(c.sql, c.params, c.oids, c.formats, c.results)
		}
	}
	err := pipeline.Sync()
	for i := 0; i < len(all) && err == nil; i++ {
		if preparing[i] != "" {
			if _, err = pipeline.GetResults(); err != nil {
				break
			}
			s.prepared[all[i].sql] = preparing[i]
		}
		err = all[i].receive(pipeline)
	}
	if closing := pipeline.Close(); err == nil {
		err = closing
	}
	return classify(ctx, err)
}

func (c *call) receive(pipeline *pgconn.Pipeline) error {
	result, err := pipeline.GetResults()
	if described, ok := result.(*pgconn.StatementDescription); ok && err == nil {
		c.fields = described.Fields
	}
	reader, ok := result.(*pgconn.ResultReader)
	if err != nil || !ok {
		return err
	}
	for reader.NextRow() {
		if c.row != nil {
			c.row(reader.Values())
		}
	}
	tag, err := reader.Close()
	c.affected, c.succeeded = tag.RowsAffected(), err == nil
	return err
}

// textCall is a kept statement with text parameters, whose rows are collected as text.
func textCall(rows *[][]string, sql string, params ...string) *call {
	c := &call{sql: sql, keep: true}
	for _, param := range params {
		c.params = append(c.params, []byte(param))
	}
	c.collectTexts(rows)
	return c
}

func (c *call) collectTexts(rows *[][]string) {
	c.row = func(values [][]byte) {
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = string(value)
		}
		*rows = append(*rows, row)
	}
}

func (s *session) texts(ctx context.Context, sql string, params ...string) ([][]string, error) {
	var rows [][]string
	err := s.send(ctx, textCall(&rows, sql, params...))
	return rows, err
}

// text runs a query of exactly one value.
func (s *session) text(ctx context.Context, sql string, params ...string) (string, error) {
	rows, err := s.texts(ctx, sql, params...)
	if err != nil {
		return "", err
	}
	return rows[0][0], nil
}

// collect makes c read columns into vectors, after skip leading result columns in binary.
func (c *call) collect(skip int, columns []*dialect.Column) []*bus.Vector {
	vectors := make([]*bus.Vector, len(columns))
	for range skip {
		c.results = append(c.results, binaryFormat)
	}
	for i, column := range columns {
		vectors[i], c.results = &bus.Vector{}, append(c.results, codecOf(column).format())
	}
	c.row = func(values [][]byte) {
		for i, column := range columns {
			codecOf(column).read(vectors[i], values[skip+i])
		}
	}
	return vectors
}

package sqlite

import (
	"context"
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/stdsql"
)

// Query implements dialect.Statements.
func (s *session) Query(ctx context.Context, statement dialect.Statement) (dialect.Rows, error) {
	return s.Stream(ctx, statement, func(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
		rows, err := s.Source(statement.SQL)(ctx, args)
		if err != nil {
			return nil, err
		}
		return sample(rows), nil
	})
}

// all reads a small result of this package's own SQL.
func (s *session) all(ctx context.Context, sql string, args ...string) ([][]bus.Value, error) {
	return dialect.AllRows(ctx, s, dialect.WithTexts(sql, args...))
}

const sampleRows = 1000

// sampled gives a type to the columns that declare none, such as expressions, by reading ahead.
type sampled struct {
	driver.Rows
	declared []string
	ahead    [][]driver.Value
	// end is the error, or io.EOF, that follows the rows read ahead.
	end error
}

func sample(rows driver.Rows) *sampled {
	s := &sampled{Rows: rows}
	var untyped []int
	for i := range rows.Columns() {
		s.declared = append(s.declared, rows.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i))
		if newColumn("", s.declared[i]).Type == bus.Untyped {
			untyped = append(untyped, i)
		}
	}
	for size := 0; len(untyped) > 0 && len(s.ahead) < sampleRows && size < bus.BatchBytes; {
		values := make([]driver.Value, len(s.declared))
		if s.end = rows.Next(values); s.end != nil {
			break
		}
		s.ahead = append(s.ahead, values)
		for _, value := range values {
			size += len(valueOf(value).Str())
		}
	}
	for _, i := range untyped {
		s.declared[i] = s.commonType(i)
	}
	return s
}

func (s *sampled) commonType(column int) string {
	seen := map[bus.Type]bool{}
	for _, values := range s.ahead {
		seen[valueOf(values[column]).Type()] = true
	}
	switch {
	case seen[bus.Bytes]:
		return "BLOB"
	case seen[bus.String] || !seen[bus.Int] && !seen[bus.Float]:
		return "TEXT"
	case !seen[bus.Int]:
		return "REAL"
	case !seen[bus.Float] && s.end != nil:
		return "INTEGER"
	}
	return "NUMERIC" // a fraction may yet follow whole numbers, and a decimal holds both
}

func (s *sampled) ColumnTypeDatabaseTypeName(column int) string { return s.declared[column] }

func (s *sampled) Next(values []driver.Value) error {
	switch {
	case len(s.ahead) > 0:
		copy(values, s.ahead[0])
		s.ahead[0], s.ahead = nil, s.ahead[1:]
		return nil
	case s.end != nil:
		return s.end
	}
	return s.Rows.Next(values)
}

func valueOf(value driver.Value) bus.Value {
	switch value := value.(type) {
	case int64:
		return bus.IntValue(value)
	case float64:
		return bus.FloatValue(value)
	case string:
		return bus.StringValue(value)
	case []byte:
		return bus.BytesValue(value)
	case time.Time: // the driver parses text in columns named DATE, DATETIME and TIMESTAMP
		return bus.FromTime(bus.TimestampTZ, value)
	}
	return bus.Null
}

// read converts a stored value, which can be of any type whatever its column declares.
func read(column *bus.Column, value driver.Value) bus.Value {
	v := valueOf(value)
	if column.Type == bus.Bytes && v.Type() == bus.String {
		return bus.BytesValue(v.Bytes())
	}
	converted, err := bus.Convert(v, column.Type)
	switch {
	case err != nil && column.Type.Dated() && v.Type().Numeric():
		return bus.Invalid(fmt.Sprintf("column %s: %v; say in the query what the number counts, as with datetime(%[1]s, 'unixepoch')", column.Name, err))
	case err != nil:
		return bus.Invalid(fmt.Sprintf("column %s: %v; mend it, or CAST the column in the query", column.Name, err))
	case converted.Type() == bus.Decimal:
		return padded(converted, column.Scale)
	}
	return converted
}

func resultColumn(t stdsql.ColumnType, _ dialect.Statement) (bus.Column, stdsql.Decode) {
	column := newColumn(t.Name, t.DatabaseType).Column
	// SQLite pads nothing, but keeps the padding of rows that were copied from a database that does.
	kind, _, _ := strings.Cut(strings.ToUpper(t.DatabaseType), "(")
	column.Padded = slices.Contains([]string{"CHAR", "NCHAR", "CHARACTER"}, strings.TrimSpace(kind))
	return column, func(into *bus.Vector, value driver.Value) { into.Append(read(&column, value)) }
}

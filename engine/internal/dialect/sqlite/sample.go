package sqlite

import (
	"database/sql/driver"

	"github.com/millrace/millrace/engine/internal/bus"
)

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

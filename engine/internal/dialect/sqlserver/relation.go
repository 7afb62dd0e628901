package sqlserver

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
)

const (
	stageTable = "#millrace_stage"

	// A statement takes 2,100 parameters, of which the driver needs two, and an INSERT 1,000 rows of VALUES.
	maxParameters = 2000
	maxValuesRows = 1000
	// Past this many values, compiling them costs more than the round trips of a bulk copy.
	autoBulkValues = 256
)

// relation is a set's rows on their way to the server. There it is "s", with the
// row's index in column n and the cells in c1, c2 and so on.
type relation struct {
	cells  []dialect.Cells
	rows   int
	method dialect.Method
}

// inline reports that the rows travel in the statement that uses them, and not through stageTable.
func (r relation) inline() bool {
	values := r.rows * len(r.cells)
	if r.method == dialect.ByStatement {
		return values <= maxParameters && r.rows <= maxValuesRows
	}
	return r.method != dialect.Bulk && values <= autoBulkValues
}

func cellName(i int) string { return "c" + strconv.Itoa(i+1) }

func (r relation) columnNames() []string {
	list := []string{"n"}
	for i := range r.cells {
		list = append(list, cellName(i))
	}
	return list
}

// appendTo writes the relation as an item of a FROM clause.
func (r relation) appendTo(sql *dialect.Compose) *dialect.Compose {
	if !r.inline() {
		return sql.SQL(stageTable, " AS s")
	}
	return r.appendValues(sql.SQL("("), 0, r.rows).SQL(") AS s (", strings.Join(r.columnNames(), ", "), ")")
}

// appendValues casts what has no parameter of the right type, so that every row of a column has one type.
func (r relation) appendValues(sql *dialect.Compose, from, to int) *dialect.Compose {
	for row, before := from, "VALUES ("; row < to; row, before = row+1, ",\n  (" {
		sql.SQL(before, strconv.Itoa(row))
		for _, cells := range r.cells {
			switch v := cells.Values.At(row); {
			case v.IsNull():
				sql.SQL(", CAST(NULL AS ", stagedType(cells.Column), ")")
			case v.Type() == bus.Decimal:
				sql.SQL(", CAST(").Arg(bus.StringValue(v.Str())).SQL(" AS ", stagedType(cells.Column), ")")
			default:
				sql.SQL(", ").Arg(v)
			}
		}
		sql.SQL(")")
	}
	return sql
}

// createStage has no parameters, or the table would vanish with the call. The
// last set's table is dropped only now, which spares every set a round trip.
func (r relation) createStage() string {
	columns := []string{"n int NOT NULL"}
	for i, cells := range r.cells {
		columns = append(columns, cellName(i)+" "+stagedType(cells.Column)+" NULL")
	}
	return fmt.Sprintf("DROP TABLE IF EXISTS %s;\nCREATE TABLE %[1]s (%s)", stageTable, strings.Join(columns, ", "))
}

// fillStage returns the statement for as many rows as fit, starting at from, and where the next one starts.
func (r relation) fillStage(from int) (dialect.Statement, int) {
	to := min(r.rows, from+max(1, min(maxValuesRows, maxParameters/len(r.cells))))
	return r.appendValues(compose("INSERT INTO ", stageTable, " "), from, to).Statement(), to
}

// stage sends ahead the rows that do not travel inline.
func (s *session) stage(ctx context.Context, r relation) error {
	if r.inline() {
		return nil
	}
	if err := s.Run(ctx, r.createStage()); err != nil {
		return err
	}
	if r.method != dialect.ByStatement {
		return s.Fail(ctx, s.bulkCopy(ctx, r))
	}
	for from := 0; from < r.rows; {
		var statement dialect.Statement
		statement, from = r.fillStage(from)
		if _, err := s.Result(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) bulkCopy(ctx context.Context, r relation) error {
	ctx, stop := s.link.sockets.guard(ctx)
	defer stop()
	bulk := s.link.CreateBulkContext(ctx, stageTable, r.columnNames())
	bulk.Options = mssql.BulkOptions{KeepNulls: true}
	values := make([]any, 1+len(r.cells))
	for row := range r.rows {
		values[0] = int64(row)
		for i, cells := range r.cells {
			values[1+i] = bulkValue(cells.Values.At(row))
		}
		if err := bulk.AddRow(values); err != nil {
			// The driver cannot abort a copy: the next statement would be taken for rows.
			s.link.sockets.hangUp()
			return err
		}
	}
	copied, err := bulk.Done()
	if err == nil && copied != int64(r.rows) {
		return fmt.Errorf("the server took %d of %d rows of a bulk copy", copied, r.rows)
	}
	return err
}

package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/stdsql"
)

// insert uses multi-row INSERTs for every method: LOAD DATA LOCAL turns errors into warnings.
func (s *session) insert(ctx context.Context, set dialect.WriteSet) (dialect.Written, error) {
	written := dialect.Written{Affected: int64(set.Rows), Generated: stdsql.Vectors(len(set.Generate))}
	if s.mariaDB && len(set.Generate) > 0 {
		statement := insertion(set)
		statement.tail = " RETURNING " + dialect.QuoteAll(Dialect{}, dialect.ColumnNames(set.Generate))
		return written, s.send(statement, 0, set.Rows, func(sql string, _ int) error {
			return s.collect(ctx, sql, set.Generate, written.Generated, nil)
		})
	}
	// MySQL has no RETURNING. Defaults are drawn ahead, which leaves at most the counter.
	identity := -1
	for i, column := range set.Generate {
		if column.Identity {
			identity = i
			continue
		}
		drawn, err := s.drawDefaults(ctx, column, set.Rows)
		if err != nil {
			return written, err
		}
		set.Set, written.Generated[i] = append(slices.Clip(set.Set), drawn), drawn.Values
	}
	if identity < 0 {
		return written, s.send(insertion(set), 0, set.Rows, func(sql string, _ int) error { return s.Run(ctx, sql) })
	}
	ids, err := s.insertCounted(ctx, set, set.Generate[identity])
	for _, id := range ids {
		written.Generated[identity].Append(stdsql.As(bus.IntValue(id), set.Generate[identity].Type))
	}
	return written, err
}

func insertion(set dialect.WriteSet) repeated {
	codecs := codecsOf(set.Set)
	return repeated{
		head:      "INSERT INTO " + set.Table.Name.Quoted(Dialect{}) + " (" + dialect.QuoteAll(Dialect{}, dialect.ColumnNames(stdsql.Columns(set.Set))) + ") VALUES ",
		separator: ",",
		appendRow: func(dst []byte, row int) []byte {
			dst = append(dst, '(')
			for i, cell := range set.Set {
				if i > 0 {
					dst = append(dst, ',')
				}
				dst = appendLiteral(dst, codecs[i], cell.Values.At(row))
			}
			return append(dst, ')')
		},
	}
}

func (s *session) drawDefaults(ctx context.Context, column *dialect.Column, rows int) (dialect.Cells, error) {
	drawn := stdsql.Vectors(1)
	for drawn[0].Len() < rows {
		sql := "SELECT " + codecOf(column).fill + " FROM JSON_TABLE('[0" + strings.Repeat(",0", min(rows-drawn[0].Len(), bus.BatchRows)-1) +
			"]', '$[*]' COLUMNS (millrace_row FOR ORDINALITY)) j"
		if err := s.collect(ctx, sql, []*dialect.Column{column}, drawn, nil); err != nil {
			return dialect.Cells{}, fmt.Errorf("work out the default of %s ahead of the insert: %w", column.Name, err)
		}
	}
	return column.Cells(drawn[0])
}

var errScattered = errors.New("the generated ids are not one series")

// insertCounted returns the AUTO_INCREMENT value of each row.
//
// InnoDB reserves one series of ids for an INSERT whose rows it can count, in
// every innodb_autoinc_lock_mode, so other writers cannot get between them. But a
// trigger, which this user may be unable to see, can set ids of its own. So each
// series is checked, and if one has a hole the rows go in again, a statement each.
func (s *session) insertCounted(ctx context.Context, set dialect.WriteSet, identity *dialect.Column) (ids []int64, err error) {
	statement := insertion(set)
	if set.Rows > fewRows && set.Method != dialect.ByStatement && !set.Table.NonTransactional {
		together := statement
		together.head = "DO LAST_INSERT_ID(0); " + statement.head
		together.tail = "; SELECT LAST_INSERT_ID(), @@auto_increment_increment"
		err = s.Try(ctx, func() error {
			return s.send(together, 0, set.Rows, func(sql string, rows int) (err error) {
				ids, err = s.insertSeries(ctx, sql, rows, set.Table, identity, ids)
				return err
			})
		})
		if !errors.Is(err, errScattered) {
			return ids, err
		}
	}
	ids, statement.separator = nil, ";"+statement.head
	err = s.send(statement, 0, set.Rows, func(sql string, _ int) error {
		_, each, err := s.script(ctx, sql)
		ids = append(ids, each...)
		return err
	})
	return ids, err
}

func (s *session) insertSeries(ctx context.Context, sql string, rows int, table *dialect.Table, identity *dialect.Column, ids []int64) ([]int64, error) {
	answer, err := s.all(ctx, sql)
	if err != nil {
		return nil, err
	}
	first, step := number(answer[0][0]), number(answer[0][1])
	answer, err = s.all(ctx, fmt.Sprintf("SELECT COUNT(*) FROM %s WHERE %s BETWEEN %d AND %d AND (%[2]s - %[3]d) %% %[5]d = 0",
		table.Name.Quoted(Dialect{}), quote(identity.Name), first, first+(rows-1)*step, step))
	if err != nil {
		return nil, err
	}
	if first == 0 || number(answer[0][0]) != rows {
		return nil, errScattered
	}
	for row := range rows {
		ids = append(ids, int64(first+row*step))
	}
	return ids, nil
}

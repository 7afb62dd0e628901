package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/stdsql"
)

func (s *session) insert(ctx context.Context, set dialect.WriteSet) (dialect.Written, error) {
	s.noteWrite(set.Table)
	written := dialect.Written{Affected: int64(set.Rows), Generated: stdsql.Vectors(len(set.Generate))}
	if s.mayLoad(set) {
		if loaded, err := s.load(ctx, set); loaded || err != nil {
			return written, err
		}
	}
	if s.mariaDB && len(set.Generate) > 0 {
		returning := " RETURNING " + dialect.QuoteAll(Dialect{}, dialect.ColumnNames(set.Generate))
		return written, s.inParts(ctx, set, returning, func(p part) error {
			rows, err := s.queryPart(ctx, p)
			if err != nil {
				return err
			}
			return stdsql.Collect(ctx, rows, set.Generate, written.Generated, nil)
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
		return written, s.inParts(ctx, set, "", func(p part) error {
			_, err := s.execPart(ctx, p)
			return err
		})
	}
	ids, err := s.insertCounted(ctx, set, set.Generate[identity])
	for _, id := range ids {
		value := bus.IntValue(id)
		if id < 0 && strings.Contains(set.Generate[identity].Native, "unsigned") { // the driver wrapped it
			value = bus.DecimalValue(strconv.FormatUint(uint64(id), 10))
		}
		written.Generated[identity].Append(stdsql.As(value, set.Generate[identity].Type))
	}
	return written, err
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
	if set.Rows > fewRows && set.Method != dialect.ByStatement && !set.Table.NonTransactional {
		err = s.Try(ctx, func() (err error) {
			ids, err = s.insertSeries(ctx, set, identity)
			return err
		})
		if !errors.Is(err, errScattered) {
			return ids, err
		}
	}
	statement := insertion(set)
	ids, statement.separator = nil, ";"+statement.head
	err = s.send(statement, 0, set.Rows, func(sql string, _ int) error {
		_, each, err := s.script(ctx, sql)
		ids = append(ids, each...)
		return err
	})
	return ids, err
}

func (s *session) insertSeries(ctx context.Context, set dialect.WriteSet, identity *dialect.Column) (ids []int64, err error) {
	settings, err := s.all(ctx, "SELECT @@auto_increment_increment, LAST_INSERT_ID(0)")
	if err != nil {
		return nil, err
	}
	step := number(settings[0][0])
	err = s.inParts(ctx, set, "", func(p part) error {
		first, err := s.execPart(ctx, p)
		if err != nil {
			return err
		}
		// An id that a trigger set is in the insert's answer, but never in LAST_INSERT_ID().
		answer, err := s.all(ctx, fmt.Sprintf("SELECT COUNT(*), LAST_INSERT_ID() FROM %s WHERE %s BETWEEN %d AND %d AND (%[2]s - %[3]d) %% %[5]d = 0",
			set.Table.Name.Quoted(Dialect{}), quote(identity.Name), first, first+int64((p.rows-1)*step), step))
		if err != nil {
			return err
		}
		if number(answer[0][0]) != p.rows || stdsql.As(answer[0][1], bus.Int).Int() != first {
			return errScattered
		}
		for row := range p.rows {
			ids = append(ids, first+int64(row*step))
		}
		return nil
	})
	return ids, err
}

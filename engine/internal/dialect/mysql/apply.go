package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

const (
	// statementBytes is where a longer statement stops being faster.
	statementBytes = 1 << 20
	// fewRows are changed sooner by a statement each than by a join.
	fewRows = 4
)

// Apply implements dialect.Session.
func (s *session) Apply(ctx context.Context, sets []dialect.WriteSet) ([]dialect.Written, error) {
	results := make([]dialect.Written, len(sets))
	for i, set := range sets {
		if set.Table.NonTransactional {
			s.irreversible = set.Table
		}
		var err error
		if set.Operation == dialect.Insert {
			results[i], err = s.insert(ctx, set)
		} else {
			results[i].Affected, err = s.change(ctx, set)
		}
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

// finish checks a statement against the packet limit: past it, the server would hang up.
func (s *session) finish(sql []byte) (string, error) {
	if cap(sql) <= 2*statementBytes {
		s.buffer = sql
	}
	if len(sql) > s.packet {
		return "", fault.New(fault.BadData, "a row of %d bytes is larger than the server's max_allowed_packet of %d; raise that setting", len(sql), s.packet+packetOverhead)
	}
	return string(sql), nil
}

// repeated describes SQL that repeats a part for each row.
type repeated struct {
	head, separator, tail string
	appendRow             func(dst []byte, row int) []byte
}

// send passes rows from..to-1 to run in statements of bounded size, with the number of rows in each.
func (s *session) send(r repeated, from, to int, run func(sql string, rows int) error) error {
	room := min(statementBytes, s.packet) - len(r.tail)
	for from < to {
		sql, next := r.appendRow(append(s.buffer[:0], r.head...), from), from+1
		for ; next < to && len(sql) < room; next++ {
			longer := r.appendRow(append(sql, r.separator...), next)
			if len(longer) > room {
				break
			}
			sql = longer
		}
		statement, err := s.finish(append(sql, r.tail...))
		if err == nil {
			err = run(statement, next-from)
		}
		if err != nil {
			return err
		}
		from = next
	}
	return nil
}

// script runs one or more statements, and returns the rows affected by all of them and the insert id of each.
func (s *session) script(ctx context.Context, sql string) (affected int64, ids []int64, err error) {
	result, err := s.Result(ctx, dialect.Statement{SQL: sql})
	if err != nil {
		return 0, nil, err
	}
	for _, n := range result.(gomysql.Result).AllRowsAffected() {
		affected += n
	}
	return affected, result.(gomysql.Result).AllLastInsertIds(), nil
}

// change updates or deletes.
func (s *session) change(ctx context.Context, set dialect.WriteSet) (total int64, err error) {
	indexed := slices.ContainsFunc(codecsOf(set.Where), func(c *codec) bool { return len(c.leads) > 0 })
	singly := indexed && (set.Method == dialect.ByStatement || set.Method != dialect.Bulk && set.Rows <= fewRows)
	cells := slices.Concat(set.Where, set.Set)
	for from := 0; from < set.Rows; {
		to, affected := s.span(cells, from, set.Rows), int64(0)
		joined := !singly && to-from > 1
		if joined {
			affected, err = s.changeJoined(ctx, set, from, to)
		}
		// Constraints are checked row by row, and a join takes the rows in its own order. The set's order may pass.
		if number := errorNumber(err); !joined || (number == duplicateEntry || number == rowIsReferenced) && !set.Table.NonTransactional {
			affected, err = s.changeSingly(ctx, set, from, to)
		}
		if err != nil {
			return 0, err
		}
		total, from = total+affected, to
	}
	return total, nil
}

func (s *session) changeJoined(ctx context.Context, set dialect.WriteSet, from, to int) (int64, error) {
	verb, separator := "UPDATE ", " SET "
	if set.Operation == dialect.Delete {
		verb = "DELETE t FROM "
	}
	sql := appendJoin(append(s.buffer[:0], verb...), set.Table, set.Where, set.Set, from, to)
	for i, cell := range set.Set {
		sql, separator = fmt.Appendf(sql, "%st.%s = k.c%d", separator, quote(cell.Column.Name), len(set.Where)+i), ", "
	}
	statement, err := s.finish(sql)
	if err != nil {
		return 0, err
	}
	affected, _, err := s.script(ctx, statement)
	return affected, err
}

// changeSingly sends a statement for each row, many to a round trip.
func (s *session) changeSingly(ctx context.Context, set dialect.WriteSet, from, to int) (total int64, err error) {
	verb := "UPDATE " + set.Table.Name.Quoted(Dialect{}) + " SET "
	if set.Operation == dialect.Delete {
		verb = "DELETE FROM " + set.Table.Name.Quoted(Dialect{}) + " "
	}
	appendRow := func(dst []byte, row int) []byte {
		dst = append(dst, verb...)
		for _, cell := range set.Set {
			dst = append(append(dst, quote(cell.Column.Name)...), '=')
			dst = append(appendLiteral(dst, codecOf(cell.Column), cell.Values.At(row)), ',')
		}
		var conditions []string
		for _, cell := range set.Where {
			c, key := codecOf(cell.Column), cell.Values.At(row)
			value := string(appendLiteral(nil, c, key))
			if !key.IsNull() {
				value, conditions = c.comparable(value, conditions)
			}
			conditions = append(conditions, quote(cell.Column.Name)+"="+value)
		}
		return append(append(dst[:len(dst)-1], " WHERE "...), strings.Join(conditions, " AND ")...)
	}
	err = s.send(repeated{separator: ";", appendRow: appendRow}, from, to, func(sql string, _ int) error {
		affected, _, err := s.script(ctx, sql)
		total += affected
		return err
	})
	return total, err
}

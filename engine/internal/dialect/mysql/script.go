package mysql

import (
	"context"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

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

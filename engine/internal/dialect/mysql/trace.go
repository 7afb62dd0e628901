package mysql

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"

	"github.com/millrace/millrace/engine/internal/fault"
)

// Trace implements dialect.Traceable.
func (s *session) Trace() string { return s.token }

// End implements dialect.Traceable.
func (s *session) End(ctx context.Context, trace string) error { return s.Evict(ctx, trace) }

// tagLock names the lock by which a connection bears a tag. Unlike connection
// attributes, locks can be seen without a grant or performance_schema.
func tagLock(tag, connection string) string {
	return "CONCAT(" + text("m:"+tag+":") + ", " + connection + ")"
}

func (s *session) mark(ctx context.Context, tag string) error {
	s.token = rand.Text()
	err := s.Run(ctx, "DO GET_LOCK("+tagLock(s.token, "CONNECTION_ID()")+", 0), GET_LOCK("+tagLock(cmp.Or(tag, s.token), "CONNECTION_ID()")+", 0)")
	if fault.Is(err, fault.Setup) {
		return nil // a cluster without named locks can still be a source
	}
	return err
}

// Evict implements dialect.Session. An account may always end its own sessions.
func (s *session) Evict(ctx context.Context, tag string) error {
	// information_schema.processlist fails while any session runs a statement that is not valid text.
	rows, err := s.all(ctx, "SHOW PROCESSLIST")
	if err != nil {
		return err
	}
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = row[0].Text()
	}
	rows, err = s.all(ctx, "SELECT id FROM JSON_TABLE('["+strings.Join(ids, ",")+"]', '$[*]' COLUMNS (id bigint PATH '$')) j"+
		" WHERE id <> CONNECTION_ID() AND IS_USED_LOCK("+tagLock(tag, "id")+") = id")
	if err != nil {
		return err
	}
	for _, row := range rows {
		if err := s.Run(ctx, "KILL "+row[0].Text()); err != nil && errorNumber(err) != noSuchThread {
			return err
		}
	}
	return nil
}

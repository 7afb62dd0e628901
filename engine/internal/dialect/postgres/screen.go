package postgres

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

const checkSQL = `SELECT pg_get_expr(c.conbin, c.conrelid), a.attname FROM pg_constraint c
	JOIN pg_attribute a ON a.attrelid = c.conrelid AND a.attnum = ANY (c.conkey)
	WHERE c.conrelid = to_regclass($1) AND c.conname = $2 AND c.contype = 'c'`

// Suspects implements dialect.Screener for CHECK and NOT NULL, on a table where no trigger can mend a row.
func (s *session) Suspects(ctx context.Context, set dialect.WriteSet, refusal error) (suspects []int, err error) {
	server, ok := errors.AsType[*pgconn.PgError](refusal)
	if !ok || set.Table.Triggers {
		return nil, nil
	}
	// Each row holds the condition, and one of the columns that it reads.
	var constraint [][]string
	switch server.Code {
	case "23502":
		constraint = [][]string{{quote(server.ColumnName) + " IS NOT NULL", server.ColumnName}}
	case "23514":
		constraint, err = s.texts(ctx, checkSQL, set.Table.Name.Quoted(Dialect{}), server.ConstraintName)
	}
	cells := slices.DeleteFunc(slices.Clone(set.Set), func(cell dialect.Cells) bool {
		return !slices.ContainsFunc(constraint, func(row []string) bool { return row[1] == cell.Column.Name })
	})
	if err != nil || len(cells) == 0 || len(cells) < len(constraint) {
		return nil, err
	}
	c := &call{results: []int16{binaryFormat}, row: func(values [][]byte) { suspects = append(suspects, int(be.Uint64(values[0]))-1) }}
	arrays, values := c.arrays(cells)
	for i, cell := range cells {
		values[i] += " AS " + quote(cell.Column.Name)
	}
	c.sql = "SELECT k.n FROM " + numbered(arrays) + " WHERE (SELECT NOT (" + constraint[0][0] + ") FROM (SELECT " + strings.Join(values, ", ") + ") t) ORDER BY k.n"
	if err = s.Try(ctx, func() error { return s.send(ctx, c) }); fault.Is(err, fault.BadData) || fault.Is(err, fault.Setup) {
		return nil, nil // the insert will tell what is wrong
	}
	return suspects, err
}

package sqlserver

import (
	"context"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/stdsql"
)

func (s *session) Match(ctx context.Context, match dialect.Match) (dialect.Matches, error) {
	keys := relation{cells: match.Keys, rows: match.Keys[0].Values.Len(), method: dialect.Auto}
	if keys.rows == 0 {
		return dialect.Matches{Values: stdsql.Vectors(len(match.Return))}, nil
	}
	if err := s.stage(ctx, keys); err != nil {
		return dialect.Matches{}, err
	}
	columns, err := s.answer(ctx, matchStatement(match, keys, s.isolation))
	if err != nil {
		return dialect.Matches{}, err
	}
	found := dialect.Matches{Keys: make([]int, columns[0].Len()), Values: columns[1:]}
	for i := range found.Keys {
		found.Keys[i] = int(columns[0].At(i).Int())
	}
	return found, nil
}

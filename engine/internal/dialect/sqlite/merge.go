package sqlite

import (
	"context"

	"github.com/millrace/millrace/engine/internal/dialect"
)

// MergeSupport implements dialect.Advisor. A client neither checks nor cascades foreign keys unless it is told to.
func (Dialect) MergeSupport(context.Context, dialect.Statements) (dialect.MergeSupport, error) {
	return dialect.MergeSupport{Setup: []string{"PRAGMA foreign_keys = ON"}, Begin: []string{"BEGIN IMMEDIATE"}}, nil
}

// Merge implements dialect.Advisor.
func (d Dialect) Merge(m dialect.Merge) []string {
	if m.AsUpsert { // without the WHERE, ON would be read as a join's
		return []string{m.Insert(d, "") + " WHERE true" + m.OnConflict(d)}
	}
	return m.Separately(d, m.UpdateFrom(d), "")
}

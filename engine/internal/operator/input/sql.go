// Package input holds the inputs that read a database or a payload.
package input

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/engine/internal/config"
	"github.com/millrace/millrace/engine/internal/operator"
)

// SQL is the kind input_sql.
var SQL = operator.Kind{
	Name: "input_sql", Role: operator.Input, New: func() operator.Settings { return &SQLSettings{} },
	Doc: "Streams the rows of a query. All inputs on one connection read the same snapshot.",
}

// SQLSettings are the settings of input_sql.
type SQLSettings struct {
	config.Place
	Connection operator.Choice `yaml:"connection" required:"true" doc:"The database to read."`
	Query      string          `yaml:"query" doc:"One SELECT. @name is a parameter."`
	QueryFile  string          `yaml:"query_file" doc:"A file that holds the query."`
	Cursor     *Cursor         `yaml:"cursor" doc:"Reads only what is new from a source that cannot be flagged. The query uses @cursor."`
	ZeroDates  string          `yaml:"zero_dates" default:"fail" enum:"fail,set_null" doc:"What a MySQL date like 0000-00-00 becomes: a bad record, or null."`
}

// Check implements operator.Settings.
func (s *SQLSettings) Check(c *operator.Checker) operator.Traits {
	s.Query = c.Text(s.Place, "query", s.Query, s.QueryFile)
	reads := &operator.ReadTraits{Connection: s.Connection, Query: s.Query, Cursor: s.Cursor != nil}
	for _, source := range c.Connection(s.Connection, "sql") {
		traits := source.Dialect.Traits()
		if s.Has("zero_dates") && !traits.ZeroDates {
			c.Errorf(s.At("zero_dates"), "%s has no zero dates; remove zero_dates", traits.Name)
		}
		bound := traits.Syntax.Bind(s.Query, func(name string) bool { return name == cursorName }).Names
		if s.Cursor != nil && !slices.Contains(bound, cursorName) {
			c.Errorf(s.At("cursor"), "the query does not use the cursor; add a condition like %s > @cursor, with >= where rows can share a value", s.Cursor.Column)
		}
	}
	if s.Cursor != nil {
		reads.Lookback = s.Cursor.check(c)
	}
	return operator.Traits{Reads: reads}
}

// Prepare implements operator.Preparer: the table that keeps a cursor is made before the snapshot.
func (s *SQLSettings) Prepare(ctx context.Context, env *operator.Env) error {
	if s.Cursor == nil {
		return nil
	}
	_, err := s.Cursor.load(ctx, env, s.Connection)
	return err
}

// OpenSource implements operator.SourceSettings.
func (s *SQLSettings) OpenSource(ctx context.Context, env *operator.Env) (operator.Source, error) {
	arguments := env.Arguments
	var position *position
	if s.Cursor != nil {
		var err error
		if position, err = s.Cursor.load(ctx, env, s.Connection); err != nil {
			return nil, err
		}
		arguments = append(slices.Clone(arguments), position.argument())
	}
	reader, err := env.Run.Reader(ctx, s.Connection.In(env.Arguments))
	if err != nil {
		return nil, err
	}
	sql, err := operator.BindSQL(reader.Dialect, s.Query, arguments, nil)
	if err != nil {
		return nil, err
	}
	statement, err := sql.For(nil, 0)
	if err != nil {
		return nil, err
	}
	statement.ZeroDatesAsNull = s.ZeroDates == "set_null"
	rows, err := reader.Query(ctx, statement)
	if err != nil {
		return nil, fmt.Errorf("the query failed: %w", err)
	}
	if position == nil {
		return rows, nil
	}
	return position.follow(rows)
}

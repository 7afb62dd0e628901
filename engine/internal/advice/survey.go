// Package advice looks at a project and its live databases, and changes nothing:
// it finds what would keep the project from running, and writes the SQL that it needs.
package advice

import (
	"context"
	"errors"
	"slices"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/graph"
	"github.com/millrace/millrace/engine/internal/operator"
	"github.com/millrace/millrace/engine/internal/operator/sqlout"
	"github.com/millrace/millrace/engine/internal/runtx"
)

// Subject is one branch of a project.
type Subject struct {
	Graph     *graph.Graph
	Plan      runtx.Plan
	Arguments operator.Arguments
	// Channels are those that wake the project and need no payload.
	Channels []Channel
	// Probe also reads each query's first rows, and logs in to the servers that opening an operator does not reach.
	Probe bool
}

// Channel is a notification channel on a connection.
type Channel struct{ Connection, Name string }

// Survey is what a project needs of each of its SQL connections. It must be closed.
type Survey struct {
	Databases []*Database
	// Failure is why the project could not be opened. The survey then lacks what its outputs need.
	Failure error

	subject Subject
}

// Database is one connection's share of a Survey.
type Database struct {
	Connection string

	dialect dialect.Dialect
	session dialect.Session
	needs   []dialect.Need
	changes []change
	flags   []*flag
	writes  []write
}

// write is a table of an output_sql.
type write struct {
	sqlout.Use
	operator string
	// planned is set where the table is to be created.
	planned *dialect.TableDef
}

// Take rehearses a project. Its error is for a database that could not be read.
func Take(ctx context.Context, subject Subject) (*Survey, error) {
	s := &Survey{subject: subject}
	rehearsal, uses := s.rehearse(ctx)
	err := s.noteSources(ctx)
	if err == nil {
		err = s.noteTargets(ctx, rehearsal, uses)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// rehearse opens every operator, without the project's lock and without moving a row.
func (s *Survey) rehearse(ctx context.Context) (*runtx.Rehearsal, map[*graph.Node][]sqlout.Use) {
	plan, uses := s.subject.Plan, map[*graph.Node][]sqlout.Use{}
	plan.DryRun, plan.Rehearsal, plan.Locks = true, &runtx.Rehearsal{}, nil
	plan.Jobs = []int64{0} // a run from the queue needs the receipts too
	run, err := runtx.Start(ctx, plan)
	if err == nil {
		err = run.Settle(ctx)
	}
	if err == nil {
		_, err = s.subject.Graph.Run(ctx, graph.Request{
			Env: operator.Env{Run: run, Arguments: s.subject.Arguments},
			Opened: func(node *graph.Node, opened graph.Opened) error {
				uses[node] = sqlout.Uses(opened.Operator)
				return s.probe(ctx, node, opened)
			},
		})
	}
	run.Close(ctx, err)
	s.Failure = err
	return plan.Rehearsal, uses
}

func (s *Survey) probe(ctx context.Context, node *graph.Node, opened graph.Opened) (err error) {
	switch prober, probes := opened.Operator.(operator.Prober); {
	case !s.subject.Probe:
	case probes:
		err = prober.Probe(ctx)
	case node.Traits.Reads != nil: // a server may name a query's columns before it looks at the rights
		_, err = opened.Source.Next(ctx)
	}
	return err
}

func (s *Survey) database(ctx context.Context, connection string) (*Database, error) {
	if i := slices.IndexFunc(s.Databases, func(db *Database) bool { return db.Connection == connection }); i >= 0 {
		return s.Databases[i], nil
	}
	pool := (&runtx.Run{Plan: s.subject.Plan}).Pool(connection)
	session, err := pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	db := &Database{Connection: connection, dialect: pool.Dialect, session: session}
	s.Databases = append(s.Databases, db)
	return db, nil
}

// Close ends the survey's sessions.
func (s *Survey) Close() {
	for _, db := range s.Databases {
		db.session.Close()
	}
}

// describe returns nil for a table that does not exist.
func (db *Database) describe(ctx context.Context, name dialect.Name) (*dialect.Table, error) {
	table, err := db.session.Describe(ctx, name)
	if errors.Is(err, dialect.ErrNoTable) {
		return nil, nil
	}
	return table, err
}

func (db *Database) need(table *dialect.Table, rights ...dialect.Right) {
	for _, right := range rights {
		db.needs = append(db.needs, dialect.Need{Right: right, Table: table})
	}
}

package advice

import (
	"context"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/graph"
	"github.com/millrace/millrace/engine/internal/operator"
)

// flag is a source table that setup_input marks.
type flag struct {
	table *dialect.Table
	// column is the first that is set to a constant or to the time; nil if there is none, as in an outbox.
	column *dialect.Column
	done   bus.Value
	// read lists the tables of the input's query.
	read       []*dialect.Table
	redelivers bool
	channel    string
}

func (s *Survey) noteSources(ctx context.Context) {
	read := map[string][]*dialect.Table{}
	for _, node := range s.subject.Graph.Nodes {
		if connection, names, reads := s.reads(node.Traits); reads {
			read[node.Name] = s.noteRead(ctx, connection, names)
		}
		for i := range node.SetupInput {
			s.fail(s.noteFlag(ctx, node.Name, &node.SetupInput[i], read[node.SetupInput[i].Input]))
		}
	}
}

func (s *Survey) noteRead(ctx context.Context, connection string, names []dialect.Name) (tables []*dialect.Table) {
	db, err := s.database(ctx, connection)
	if s.fail(err); err != nil {
		return nil
	}
	for _, name := range names {
		// What only looks like a table is passed over; a real fault shows when the query is opened.
		if table, err := db.session.Describe(ctx, name); err == nil {
			db.need(table, dialect.Selecting)
			tables = append(tables, table)
		}
	}
	return tables
}

func (s *Survey) reads(traits operator.Traits) (connection string, tables []dialect.Name, reads bool) {
	switch arguments := s.subject.Arguments; {
	case traits.Reads != nil:
		return traits.Reads.Connection.In(arguments), tablesIn(traits.Reads.Query), true
	case traits.LooksUp != nil && traits.LooksUp.Query != "":
		return traits.LooksUp.Connection.In(arguments), tablesIn(traits.LooksUp.Query), true
	case traits.LooksUp != nil:
		return traits.LooksUp.Connection.In(arguments), []dialect.Name{dialect.ParseName(traits.LooksUp.Table.In(arguments))}, true
	}
	return "", nil, false
}

func (s *Survey) noteFlag(ctx context.Context, output string, setup *graph.SetupInput, read []*dialect.Table) error {
	db, err := s.database(ctx, setup.Connection().In(s.subject.Arguments))
	if err != nil {
		return err
	}
	table, err := db.describe(ctx, dialect.ParseName(setup.Table.In(s.subject.Arguments)))
	if table == nil {
		return err
	}
	db.noteFlagValues(output, setup, table)
	set, unknown := table.Find(slices.Concat(setup.Set.Keys(), setup.OnReject.Keys())...)
	match, unmatched := table.Find(setup.Match.Keys()...)
	if unknown != nil || unmatched != nil {
		return nil // the rehearsal has failed for it
	}
	locked := dialect.Need{Right: dialect.Locking, Table: table, Columns: dialect.ColumnNames(match)}
	if db.need(table, dialect.Selecting); len(set) > 0 {
		locked.Columns = slices.Compact(slices.Sorted(slices.Values(dialect.ColumnNames(set))))
		db.needs = append(db.needs, dialect.Need{Right: dialect.Updating, Table: table, Columns: locked.Columns})
	}
	if db.needs = append(db.needs, locked); setup.Delete {
		db.need(table, dialect.Deleting)
	}
	f := &flag{table: table, read: read, redelivers: setup.Redelivers()}
	for i, entry := range slices.Backward(setup.Set) {
		if entry.Value.Now {
			f.column, f.done = set[i], bus.Null
		} else if entry.Value.Value != nil {
			f.column, f.done = set[i], entry.Value.Value.Value
		}
	}
	if i := slices.IndexFunc(s.subject.Channels, func(c Channel) bool { return c.Connection == db.Connection }); i >= 0 {
		f.channel = s.subject.Channels[i].Name
	}
	db.flags = append(db.flags, f)
	return nil
}

package advice

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/names"
	"github.com/millrace/millrace/engine/internal/operator"
	"github.com/millrace/millrace/engine/internal/operator/tablein"
	"github.com/millrace/millrace/engine/internal/store/pending"
)

// findWatchers keeps the reader of each connection on which the project reads changes. env is that of a graph that has just been described.
func (s *Survey) findWatchers(ctx context.Context, env *operator.Env) {
	s.watchers = map[string]*pending.Reader{}
	for _, node := range s.subject.Graph.Nodes {
		reads := node.Traits.Reads
		if _, described := s.described[node]; !described || reads == nil || reads.Table == nil || !reads.Table.Watches {
			continue
		}
		connection := reads.Connection.In(s.subject.Arguments)
		if _, asked := s.watchers[connection]; !asked {
			reader, err := tablein.Watcher(ctx, env, connection)
			s.watchers[connection] = reader
			s.fail(err)
		}
	}
}

// noteTable notes what an input_table needs.
func (s *Survey) noteTable(ctx context.Context, reads *operator.ReadTraits) error {
	db, err := s.database(ctx, reads.Connection.In(s.subject.Arguments))
	if err != nil {
		return err
	}
	table, err := db.describe(ctx, dialect.ParseName(reads.Table.Name.In(s.subject.Arguments)))
	if table == nil {
		return err
	}
	db.need(table, dialect.Selecting)
	if reads.Table.Watches {
		db.watcher, db.watched = s.watchers[db.Connection], append(db.watched, table)
	}
	return nil
}

// Pending returns the script that makes millrace_pending and its triggers, as the database's own client takes it, or nothing.
func (db *Database) Pending(ctx context.Context) ([]string, error) {
	if db.watcher == nil {
		return nil, nil
	}
	script, err := db.watcher.InstallScript(ctx, db.session, "")
	return []string{script.String()}, err
}

// pendingGrants are those that an account needs to read and remove notes.
func (db *Database) pendingGrants(ctx context.Context, account string) ([]string, error) {
	if db.watcher == nil {
		return nil, nil
	}
	bare, err := db.watcher.InstallScript(ctx, db.session, "")
	if err != nil {
		return nil, err
	}
	granting, err := db.watcher.InstallScript(ctx, db.session, account)
	return slices.DeleteFunc(granting.Statements, func(statement string) bool { return slices.Contains(bare.Statements, statement) }), err
}

// checkPending says which triggers the next run will make, or that the account may not make or use them.
func (db *Database) checkPending(ctx context.Context) ([]Finding, error) {
	if db.watcher == nil {
		return nil, nil
	}
	account, err := db.dialect.Account(ctx, db.session, "")
	if err != nil {
		return nil, err
	}
	notes, err := db.describe(ctx, dialect.Name{Table: pending.TableName})
	if err != nil {
		return nil, err
	}
	var making []dialect.Need
	if notes == nil {
		making = append(making, dialect.Need{Right: dialect.Creating, Table: &dialect.Table{Name: dialect.Name{Table: pending.TableName}}})
	} else if may, err := db.mayAll(ctx, []dialect.Need{{Right: dialect.Selecting, Table: notes}, {Right: dialect.Deleting, Table: notes}}); err != nil {
		return nil, err
	} else if !may {
		grants, err := db.pendingGrants(ctx, account)
		return []Finding{mendable(Problem, fmt.Sprintf("account %s may not read and remove the notes in %s", account, pending.TableName), grants)}, err
	}
	inspection, err := db.watcher.Inspect(ctx, db.session, "")
	if err != nil || inspection.Installed {
		return nil, err
	}
	var tables []string
	for _, table := range db.watched {
		making, tables = append(making, dialect.Need{Right: dialect.Altering, Table: table}), append(tables, table.Name.String())
	}
	words := "make the triggers that note the changes of " + names.Some(tables) + " in " + pending.TableName
	may, err := db.mayAll(ctx, making)
	if !may {
		return []Finding{{Level: Problem, Message: fmt.Sprintf("account %s may not %s; have a DBA run what millrace sql prints", account, words)}}, err
	}
	return []Finding{{Level: Note, Message: "the first run will " + words}}, nil
}

// mayAll gives the benefit of the doubt where the database does not tell.
func (db *Database) mayAll(ctx context.Context, needs []dialect.Need) (bool, error) {
	for _, need := range needs {
		if lacks, err := db.lacks(ctx, need); lacks || err != nil {
			return false, err
		}
	}
	return true, nil
}

package advice

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// Level says how much a finding weighs.
type Level string

// The levels.
const (
	// Problem would fail runs, or make every record bad.
	Problem Level = "problem"
	// Unchecked says that something could not be looked at, as on a database that is down.
	Unchecked Level = "unchecked"
	// Warning would make runs slow or late, or some records bad.
	Warning Level = "warning"
	// Note says what the first run will do, or what no run does.
	Note Level = "note"
)

// Finding is one result of checking against the live databases.
type Finding struct {
	Level      Level  `json:"level"`
	Project    string `json:"project,omitempty"`
	Connection string `json:"connection,omitempty"`
	Message    string `json:"message"`
	// SQL mends it, on Connection.
	SQL []string `json:"sql,omitempty"`
}

func mendable(level Level, message string, sql []string) Finding {
	return Finding{Level: level, Message: message, SQL: sql}
}

// LevelOf tells a refusal, which a run would meet too, from a failure to get an answer.
func LevelOf(err error) Level {
	if (fault.Is(err, fault.Setup) || fault.Is(err, fault.BadData)) && !errors.Is(err, errors.ErrUnsupported) {
		return Problem
	}
	return Unchecked
}

// Check lists what keeps the project from running well on this database. It returns what it found before an error too.
func (db *Database) Check(ctx context.Context) ([]Finding, error) {
	var findings []Finding
	for _, w := range db.writes {
		findings = append(findings, w.checkColumns()...)
	}
	for _, check := range []func(context.Context) ([]Finding, error){db.checkValues, db.checkStatements, db.checkRights, db.checkObstacles, db.missingIndexes, db.checkTriggers, db.checkWriters, db.checkPending, db.checkChanges, db.checkMirrors} {
		found, err := check(ctx)
		if findings = append(findings, found...); err != nil {
			return findings, err
		}
	}
	return findings, nil
}

func onNewTable(need dialect.Need) bool { return need.Table != nil && !exists(need.Table) }

// lacks is false where the database cannot tell.
func (db *Database) lacks(ctx context.Context, need dialect.Need) (bool, error) {
	may, err := db.dialect.May(ctx, db.session, need)
	if errors.Is(err, errors.ErrUnsupported) {
		return false, nil
	}
	return !may, err
}

func (db *Database) checkRights(ctx context.Context) ([]Finding, error) {
	var lacking []dialect.Need
	var named []string
	for _, need := range db.needs {
		words := string(need.Right) + " " + need.Name().String()
		if onNewTable(need) || slices.Contains(named, words) {
			continue
		}
		if lacks, err := db.lacks(ctx, need); err != nil {
			return nil, err
		} else if lacks {
			lacking, named = append(lacking, need), append(named, words)
		}
	}
	if len(lacking) == 0 {
		return nil, nil
	}
	account, grants, err := db.grants(ctx, lacking, "")
	return []Finding{mendable(Problem, fmt.Sprintf("account %s may not %s", account, strings.Join(named, "; ")), grants)}, err
}

func (db *Database) checkObstacles(ctx context.Context) (findings []Finding, err error) {
	obstructible, ok := db.dialect.(dialect.Obstructible)
	if !ok {
		return nil, nil
	}
	needs := slices.Clone(db.needs)
	for _, c := range db.changes {
		needs = append(needs, c.need)
	}
	for _, need := range needs {
		obstacle, err := obstructible.Obstacle(ctx, db.session, need)
		if err != nil {
			return findings, err
		}
		if obstacle != nil && !slices.ContainsFunc(findings, func(f Finding) bool { return f.Message == obstacle.Cause }) {
			findings = append(findings, mendable(Problem, obstacle.Cause, obstacle.Mend))
		}
	}
	return findings, nil
}

// lackingAfter lists the rights that the account would need on a table that it has created, and would not have.
func (db *Database) lackingAfter(ctx context.Context, c change) (lacking []string, err error) {
	needs := slices.Clone(db.needs)
	if len(c.ddl) > 1 {
		needs = append(needs, dialect.Need{Right: dialect.Indexing, Table: c.need.Table})
	}
	for _, need := range needs {
		if !onNewTable(need) || need.Name() != c.need.Name() || slices.Contains(lacking, string(need.Right)) {
			continue
		}
		if lacks, err := db.lacks(ctx, need); err != nil {
			return nil, err
		} else if lacks {
			lacking = append(lacking, string(need.Right))
		}
	}
	return lacking, nil
}

func (db *Database) checkChanges(ctx context.Context) (findings []Finding, err error) {
	var allowed, unknown, forbidden []string
	for _, c := range db.changes {
		words := "create " + c.need.Name().String()
		if c.need.Right == dialect.Altering {
			if !exists(c.need.Table) {
				continue // whoever may create it may alter it
			}
			words = cmp.Or(c.words, "add two tracking columns to "+c.need.Name().String())
		}
		may, err := db.mayChange(ctx, c)
		var lacking []string
		if may && c.need.Right == dialect.Creating {
			lacking, err = db.lackingAfter(ctx, c)
		}
		switch {
		case c.unasked:
			findings = append(findings, mendable(Problem, fmt.Sprintf("there is no table %s; mend its name, say create: if_missing, or create it", c.need.Name()), c.ddl))
		case errors.Is(err, errors.ErrUnsupported):
			unknown = append(unknown, words)
		case err != nil:
			return findings, err
		case len(lacking) > 0:
			forbidden = append(forbidden, words+" and use it (it lacks "+strings.Join(lacking, ", ")+")")
		case may:
			allowed = append(allowed, words)
		default:
			forbidden = append(forbidden, words)
		}
	}
	if len(forbidden) > 0 {
		onNewTables := slices.DeleteFunc(slices.Clone(db.needs), func(need dialect.Need) bool { return !onNewTable(need) })
		account, grants, err := db.grants(ctx, onNewTables, "")
		message := fmt.Sprintf("account %s may not %s; have a DBA do that", account, strings.Join(forbidden, ", "))
		return append(findings, mendable(Problem, message, append(db.Tables(), grants...))), err
	}
	if len(unknown) > 0 {
		findings = append(findings, Finding{Level: Note, Message: fmt.Sprintf("the first run will %s; %s does not tell beforehand whether the account may",
			strings.Join(unknown, ", "), db.dialect.Traits().Name)})
	}
	if len(allowed) > 0 {
		findings = append(findings, Finding{Level: Note, Message: "the first run will " + strings.Join(allowed, ", ")})
	}
	return findings, nil
}

package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/jobs"
	"github.com/millrace/millrace/sql"
)

type migrateCommand struct {
	JSON bool `help:"Print the applied migrations as JSON."`
}

func (c *migrateCommand) Run(app *App) error {
	return withControl(app, func(workspace *engine.Workspace, client *jobs.Client) error {
		applied, err := sql.Migrate(app.Ctx, client.Pool())
		if err != nil {
			return explainMigration(app.Ctx, workspace, err)
		}
		if c.JSON {
			return printJSON(app.Stdout, struct {
				Applied []string `json:"applied"`
			}{append([]string{}, applied...)})
		}
		_, err = fmt.Fprintf(app.Stdout, "schema millrace is up to date; migrations applied: %d\n", len(applied))
		return err
	})
}

// explainMigration adds the mend where a role was not allowed to migrate, and leaves other errors as they are.
func explainMigration(ctx context.Context, workspace *engine.Workspace, err error) error {
	if !sql.IsDenial(err) {
		return err
	}
	role, state := inspectQueue(ctx, workspace)
	if !errors.Is(state, sql.ErrNotMigrated) {
		return err
	}
	return usageError{fmt.Errorf("role %q may not make or change schema millrace in the control database: run millrace migrate as a role that may, "+
		"or, if there is no such schema yet, have a DBA run CREATE SCHEMA millrace AUTHORIZATION %s: %w", role, pgx.Identifier{role}.Sanitize(), err)}
}

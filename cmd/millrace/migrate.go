package main

import (
	"fmt"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/jobs"
	"github.com/millrace/millrace/sql"
)

type migrateCommand struct {
	JSON bool `help:"Print the applied migrations as JSON."`
}

func (c *migrateCommand) Run(app *App) error {
	return withControl(app, func(_ *engine.Workspace, client *jobs.Client) error {
		applied, err := sql.Migrate(app.Ctx, client.Pool())
		if err != nil {
			return err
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

package main

import (
	"errors"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/jobs"
	"github.com/millrace/millrace/sql"
)

// withControl lends the workspace and a client of its control database.
func withControl(app *App, use func(*engine.Workspace, *jobs.Client) error) error {
	return withWorkspace(app, func(workspace *engine.Workspace) error {
		url, err := workspace.Control()
		if err != nil {
			return err
		}
		client, err := jobs.Connect(app.Ctx, url)
		if err != nil {
			return err
		}
		defer client.Close()
		return use(workspace, client)
	})
}

// withQueue is withControl for commands that need the schema.
func withQueue(app *App, use func(*engine.Workspace, *jobs.Client) error) error {
	return withControl(app, func(workspace *engine.Workspace, client *jobs.Client) error {
		err := use(workspace, client)
		// Asked only after a failure: a role that may just enqueue cannot read the version.
		if _, said := errors.AsType[exitCode](err); err != nil && !said && errors.Is(sql.Check(app.Ctx, client.Pool()), sql.ErrNotMigrated) {
			return sql.ErrNotMigrated
		}
		return err
	})
}

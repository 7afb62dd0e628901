package main

import (
	"errors"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/jobs"
	"github.com/millrace/millrace/sql"
)

// withControl lends the workspace and a client of its control database.
func withControl(app *App, use func(*engine.Workspace, *jobs.Client) error) error {
	workspace, err := app.Load()
	if err != nil {
		return err
	}
	defer workspace.Close()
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

// historyFlags select a page of jobs or runs.
type historyFlags struct {
	Project string `help:"Only this project's."`
	Status  string `enum:",waiting,running,succeeded,failed,cancelled" default:"" help:"Only those that are waiting, running, succeeded, failed or cancelled."`
	Before  int64  `placeholder:"ID" help:"Only those older than this id: the next page."`
	Limit   int    `default:"50" help:"The most to list, newest first; up to 10000."`
	JSON    bool   `help:"Print JSON."`
}

func (f *historyFlags) filter() (jobs.Filter, error) {
	if f.Limit < 1 || f.Limit > 10_000 {
		return jobs.Filter{}, usageError{errors.New("--limit must be from 1 to 10000; page on with --before")}
	}
	return jobs.Filter{Project: f.Project, Status: jobs.Status(f.Status), Before: f.Before, Limit: f.Limit}, nil
}

package main

import "github.com/millrace/millrace/jobs"

type cancelCommand struct {
	IDs     []int64 `arg:"" name:"id" optional:"" help:"The jobs."`
	Project string  `help:"Cancel every job of this project that has the given --status."`
	Status  string  `enum:"waiting,running,failed" default:"waiting" help:"With --project, which jobs: ${enum}."`
	JSON    bool    `help:"Print the jobs as JSON."`
}

func (c *cancelCommand) Help() string {
	return "A running job is stopped and rolled back. If it had committed by then, it ends as succeeded."
}

func (c *cancelCommand) Run(app *App) error {
	return changeJobs(app, c.IDs, jobs.Filter{Project: c.Project, Status: jobs.Status(c.Status)}, c.JSON, (*jobs.Client).Cancel)
}

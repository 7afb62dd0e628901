package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/jobs"
)

type enqueueCommand struct {
	Project string `arg:"" help:"The project's name."`
	payloadFlags
	RunAt          string `placeholder:"WHEN" help:"Hold the job until a time (2026-01-31T02:00:00+01:00), or for a while (90m)."`
	IdempotencyKey string `placeholder:"KEY" help:"Add nothing if the project already has a job with this key."`
	Wait           bool   `help:"Wait for the job, print its result as run does, and exit as run does."`
	JSON           bool   `help:"Print JSON."`
}

func (c *enqueueCommand) Help() string {
	return `Examples:

	millrace enqueue orders
	millrace enqueue reload --param branch=pl --run-at 90m
	millrace enqueue articles --payload article.json --wait`
}

func (c *enqueueCommand) Run(app *App) error {
	runAt, err := c.runAt()
	if err != nil {
		return err
	}
	return withQueue(app, func(workspace *engine.Workspace, client *jobs.Client) error {
		project, err := workspace.Project(c.Project)
		if err != nil {
			return err
		}
		payload, err := c.build(project)
		if err != nil {
			return err
		}
		added, err := client.Enqueue(app.Ctx, jobs.Request{Project: project.Name, Payload: payload, RunAt: runAt, IdempotencyKey: c.IdempotencyKey, Source: "cli"})
		if err != nil {
			return err
		}
		id := added.ID
		if added.Duplicate {
			app.Log.Info().Int64("job", id).Msg("a job with this key exists; none was added")
		}
		if c.Wait {
			return c.wait(app, client, id)
		}
		if c.JSON {
			return printJSON(app.Stdout, struct {
				ID        int64 `json:"id"`
				Duplicate bool  `json:"duplicate"`
			}{id, added.Duplicate})
		}
		_, err = fmt.Fprintln(app.Stdout, id)
		return err
	})
}

func (c *enqueueCommand) runAt() (time.Time, error) {
	if c.RunAt == "" {
		return time.Time{}, nil
	}
	if delay, err := time.ParseDuration(c.RunAt); err == nil {
		return time.Now().Add(delay), nil
	}
	at, err := time.Parse(time.RFC3339, c.RunAt)
	if err != nil {
		return at, usageError{fmt.Errorf("--run-at %q is neither a time with its zone, like 2026-01-31T02:00:00+01:00, nor a delay, like 90m", c.RunAt)}
	}
	return at, nil
}

func (c *enqueueCommand) wait(app *App, client *jobs.Client, id int64) error {
	app.Log.Info().Int64("job", id).Msg("waiting for the job")
	if workers, err := client.Workers(app.Ctx); err == nil && len(workers) == 0 {
		app.Log.Warn().Msg("no worker is running; start millrace serve")
	}
	job, err := client.Wait(app.Ctx, id)
	if err != nil {
		return fmt.Errorf("no longer waiting for job %d, which stays in the queue: %w", id, err)
	}
	var result engine.Result
	if job.RunID != 0 {
		run, err := client.Run(app.Ctx, job.RunID)
		if err != nil {
			return err
		}
		if len(run.Result) > 0 {
			if err := json.Unmarshal(run.Result, &result); err != nil {
				return err
			}
		}
	}
	// In a shared run, the job's fate can differ from the run's.
	result.Status, result.RunID, result.Error = string(job.Status), job.RunID, nil
	var failure error
	if job.Status != jobs.Succeeded {
		if failure = errors.New(job.Error); job.Status == jobs.Cancelled {
			failure = errors.New("the job was cancelled")
		}
		result.Error = new(failure.Error())
	}
	return printResult(app, result, failure, c.JSON, false)
}

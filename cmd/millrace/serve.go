package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/jobs"
)

type serveCommand struct {
	Queues    []string `placeholder:"NAME" help:"Run only the projects with these values of run.queue."`
	NoMigrate bool     `help:"Demand a current schema, in place of migrating it."`
}

func (c *serveCommand) Help() string {
	return `It logs "ready" once nothing can be missed. SIGHUP reloads the workspace.
SIGTERM and SIGINT stop it; runs that need more than five more seconds are left to the next worker.`
}

func (c *serveCommand) Run(app *App) error {
	// Caught from the start: left to itself, SIGHUP ends the process.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	worker := jobs.NewWorker(jobs.Options{Queues: c.Queues, NoMigrate: c.NoMigrate, Log: app.Log})
	workspace, err := handOver(app, worker, worker.Start)
	if err != nil {
		return unlessStopped(app, err)
	}
	defer app.Log.Info().Msg("stopped")
	defer worker.Stop()
	app.Log.Info().Str("worker", worker.ID()).Int("projects", len(workspace.Projects())).Msg("ready")

	for {
		select {
		case <-app.Ctx.Done():
			app.Log.Info().Msg("stopping")
			return nil
		case <-hangups:
			reloaded, err := handOver(app, worker, worker.Reload)
			if err != nil {
				app.Log.Error().Err(err).Msg("the workspace was not reloaded; the last good version stays in use")
				continue
			}
			app.Log.Info().Int("projects", len(reloaded.Projects())).Msg("reloaded")
		}
	}
}

// handOver loads the workspace and gives it to the worker.
func handOver(app *App, worker *jobs.Worker, take func(context.Context, *engine.Workspace) error) (*engine.Workspace, error) {
	workspace, err := app.Load(engine.WithSessionTag(worker.ID()))
	if err != nil {
		return nil, err
	}
	if err := take(app.Ctx, workspace); err != nil {
		workspace.Close()
		return nil, err
	}
	for _, warning := range workspace.Warnings() {
		app.Log.Warn().Msg(warning.String())
	}
	return workspace, nil
}

// unlessStopped drops the error of a start that a signal has cut short.
func unlessStopped(app *App, err error) error {
	if app.Ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/rs/zerolog"

	"github.com/millrace/millrace/internal/demo"
)

type demoCommand struct {
	Keep   bool   `help:"Stay up afterwards, with the console, until interrupted."`
	Listen string `default:"127.0.0.1:8080" placeholder:"HOST:PORT" help:"Where the console listens with --keep."`
}

func (c *demoCommand) Help() string {
	return `It starts a PostgreSQL of its own in a temporary folder, and removes it at the end.
On a machine without PostgreSQL's programs, it downloads them first.

Examples:

	millrace demo
	millrace demo --keep --listen 127.0.0.1:8081`
}

func (c *demoCommand) Run(app *App) (err error) {
	listen := ""
	if c.Keep {
		listen = c.Listen
	}
	fmt.Fprintln(app.Stdout, "Starting a private PostgreSQL with a shop and a warehouse, and a worker between them.")
	stage, err := demo.Build(app.Ctx, listen)
	defer func() { err = errors.Join(unlessStopped(app, err), stage.Close()) }()
	if err != nil {
		return err
	}
	return whileServing(app, stage.Dir, func(ctx context.Context) error {
		if err := stage.Play(ctx, app.Stdout); err != nil {
			return err
		}
		fmt.Fprintln(app.Stdout, "\nChecked: the warehouse equals the shop, and every order is flagged.")
		if !c.Keep {
			fmt.Fprintln(app.Stdout, "Next: \"millrace demo --keep\" to try it yourself, or \"millrace init\" for your own databases.")
			return nil
		}
		fmt.Fprintf(app.Stdout, "\n  console    http://%s/console/#token=%s\n  shop       psql '%s'\n  warehouse  psql '%s'\n  workspace  millrace -C '%s' status\n\n"+
			"Ctrl-C stops it all, and removes the data.\n", listen, stage.Token, stage.ShopURL, stage.WarehouseURL, stage.Dir)
		<-ctx.Done()
		return nil
	})
}

// whileServing runs serve on a workspace, and work once that is ready. Of serve's log it shows only trouble, unless that is debug.
func whileServing(app *App, dir string, work func(context.Context) error) error {
	ctx, stop := context.WithCancel(app.Ctx)
	defer stop()
	ready, served := make(chan struct{}), make(chan error, 1)
	log := app.Log.Level(min(app.Log.GetLevel(), zerolog.InfoLevel)).Hook(zerolog.HookFunc(func(event *zerolog.Event, level zerolog.Level, message string) {
		if message == "ready" {
			close(ready)
		}
		if level == zerolog.InfoLevel && app.Log.GetLevel() != zerolog.DebugLevel {
			event.Discard()
		}
	}))
	go func() {
		defer stop()
		served <- (&serveCommand{}).Run(&App{Ctx: ctx, Dir: dir, Log: log, Stdout: app.Stdout})
	}()
	select {
	case err := <-served:
		return err
	case <-ready:
	}
	err := work(ctx)
	stop()
	if serveErr := <-served; serveErr != nil {
		return serveErr
	}
	return err
}

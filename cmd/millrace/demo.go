package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/signal"
	"syscall"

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

func (c *demoCommand) Run(app *App) error {
	// A closed terminal or pipe ends the demo in good order too.
	ctx, stop := signal.NotifyContext(app.Ctx, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	listen := ""
	if c.Keep {
		free, err := net.Listen("tcp", c.Listen)
		if err != nil {
			return usageError{fmt.Errorf("%w; give the console another address with --listen", err)}
		}
		listen = free.Addr().String()
		_ = free.Close() // serve reports it if the port is still taken
	}
	fmt.Fprintln(app.Stdout, "Starting a private PostgreSQL with a shop and a warehouse, and a worker between them.")
	checked := false
	stage, err := demo.Build(ctx, listen)
	if err == nil {
		err = whileServing(ctx, app, stage.Dir, func(ctx context.Context) error {
			if err := stage.Play(ctx, app.Stdout); err != nil {
				return err
			}
			checked = true
			c.conclude(ctx, app, stage, listen)
			return nil
		})
	}
	if !checked && ctx.Err() != nil {
		err = errors.New("the demo was interrupted")
	}
	return errors.Join(err, stage.Close())
}

func (c *demoCommand) conclude(ctx context.Context, app *App, stage *demo.Stage, listen string) {
	fmt.Fprintln(app.Stdout, "\nChecked: the warehouse equals the shop, and every order is flagged.")
	if !c.Keep {
		fmt.Fprintln(app.Stdout, `Next: "millrace demo --keep" to try it yourself, or "millrace init" for your own databases.`)
		return
	}
	fmt.Fprintf(app.Stdout, `
  console    http://%s/console/#token=%s
  shop       psql '%s'
  warehouse  psql '%s'
  workspace  millrace -C '%s' status

Ctrl-C stops it all, and removes the data.
`, listen, stage.Token, stage.ShopURL, stage.WarehouseURL, stage.Dir)
	<-ctx.Done()
}

// whileServing runs serve on a workspace, and work once that is ready. Of serve's log it shows only trouble, unless that is debug.
func whileServing(ctx context.Context, app *App, dir string, work func(context.Context) error) error {
	ctx, stop := context.WithCancel(ctx)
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

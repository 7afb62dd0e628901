package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/millrace/millrace/engine"
)

type runCommand struct {
	Project string `arg:"" help:"The project's name."`
	payloadFlags
	DryRun bool `help:"Do everything, then roll back: nothing is stored, flagged or sent."`
	JSON   bool `help:"Print the result as JSON."`
}

func (c *runCommand) Help() string {
	return `Examples:

	millrace run orders
	millrace run reload --param branch=pl --param since=2026-01-01
	millrace run articles --payload article.json --json

It exits with 3 if records were rejected.`
}

func (c *runCommand) Run(app *App) error {
	result, err := c.run(app)
	if err != nil && result.Error == nil {
		result = engine.Result{Status: "failed", Error: new(err.Error())}
	}
	return printResult(app, result, err, c.JSON, c.DryRun)
}

func (c *runCommand) run(app *App) (engine.Result, error) {
	workspace, err := app.Load()
	if err != nil {
		return engine.Result{}, err
	}
	defer workspace.Close()
	project, err := workspace.Project(c.Project)
	if err != nil {
		return engine.Result{}, err
	}
	payload, err := c.build(project)
	if err != nil {
		return engine.Result{}, err
	}
	request := engine.Request{Project: project.Name, Jobs: []engine.Job{{Payload: payload}}, DryRun: c.DryRun}
	if onTerminal() {
		bar := progressbar.NewOptions64(-1, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(project.Name),
			progressbar.OptionShowCount(), progressbar.OptionShowIts(), progressbar.OptionSetItsString("rows"),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSpinnerType(14))
		defer func() { _ = bar.Finish() }() // a bar that cannot be drawn is no reason to fail
		request.Progress = func(c engine.Counts) {
			bar.Describe(fmt.Sprintf("%s: wrote %d, read", project.Name, c.Inserted+c.Updated+c.Deleted))
			_ = bar.Set64(c.Read)
		}
	}
	return workspace.Run(app.Ctx, request)
}

// printResult prints the outcome of a run, and returns the error that sets the exit code.
func printResult(app *App, result engine.Result, failure error, asJSON, dryRun bool) error {
	for _, warning := range result.Warnings {
		app.Log.Warn().Msg(warning)
	}
	if result.FollowUp {
		app.Log.Warn().Msg("some delivered rows were edited or locked meanwhile and are not flagged; the next run sees to them")
	}
	if failure == nil && result.Rejected > 0 {
		failure = exitRejects
	}
	switch {
	case asJSON:
		return errors.Join(failure, printJSON(app.Stdout, result))
	case result.Error != nil:
		return failure
	}
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(result.Operators)) {
		c, row := result.Operators[name], []string{name}
		for _, n := range []int64{c.In + c.Read, c.Inserted, c.Updated, c.Deleted, c.Skipped, c.Rejected} {
			row = append(row, strconv.FormatInt(n, 10))
		}
		rows = append(rows, row)
	}
	summary := fmt.Sprintf("%s: read %d, flagged %d\n", result.Status, result.Read, result.Flagged)
	if dryRun {
		summary = "dry run, nothing was stored; it " + summary
	} else if result.Rejected > 0 {
		summary += "see why records were rejected with: millrace rejects list\n"
	}
	for _, name := range slices.Sorted(maps.Keys(result.Data)) {
		summary += fmt.Sprintf("%s: %s\n", name, result.Data[name])
	}
	if err := printTable(app.Stdout, []string{"OPERATOR", "ROWS", "INSERTED", "UPDATED", "DELETED", "SKIPPED", "REJECTED"}, rows); err != nil {
		return err
	}
	_, err := fmt.Fprint(app.Stdout, summary)
	return errors.Join(err, failure)
}

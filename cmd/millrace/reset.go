package main

import (
	"fmt"
	"strings"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/engine/admin"
)

type resetCommand struct {
	Project string `arg:"" help:"The project's name."`
	paramFlags
	Unflag bool `help:"Also undo what setup_input has set in the source, so that every row is read again."`
	JSON   bool `help:"Print JSON."`
}

func (c *resetCommand) Help() string {
	return `The next run starts from each cursor's initial value, and empties the tables that have
truncate_on_first_run or create: recreate_on_first_run. --param narrows it to one branch. Examples:

	millrace reset nightly
	millrace reset orders --param branch=pl --unflag`
}

// stateText leaves out the empty branch of a stored name.
func stateText(name string) string { return strings.Replace(name, " [] ", " ", 1) }

func (c *resetCommand) Run(app *App) error {
	branch, err := c.params()
	if err != nil {
		return err
	}
	return withWorkspace(app, func(workspace *engine.Workspace) error {
		result, failure := admin.Of(workspace).Reset(app.Ctx, admin.ResetRequest{Project: c.Project, Branch: branch, Unflag: c.Unflag})
		var done strings.Builder
		for _, u := range result.Unflagged {
			fmt.Fprintf(&done, "set %s to %s in %s.%s, rows: %d\n", u.Column, u.Text(), u.Connection, u.Table, u.Rows)
		}
		for _, name := range result.Forgotten {
			fmt.Fprintln(&done, "forgot", stateText(name))
		}
		for _, owed := range result.Owed {
			fmt.Fprintf(&done, "forgot the flags owed to %s on another server, rows: %d\n", owed.Table, owed.Rows)
		}
		return printChanges(app.Stdout, c.JSON, result, done.String(), "there is no cursor or first run to forget\n", failure)
	})
}

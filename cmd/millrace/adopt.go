package main

import (
	"fmt"
	"strings"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/engine/admin"
)

type adoptCommand struct {
	Project string `arg:"" help:"The project's name."`
	paramFlags
	JSON bool `help:"Print JSON."`
}

func (c *adoptCommand) Help() string {
	return `Cursors and owed flags belong to the server that they came from, and a run stops when its connection
leads to another. Use this where that server holds the same data, as after a dump and restore or an upgrade.
It also carries a cursor over to a renamed input or column, or to a changed list of parameters,
and lets an output_sqlldr load again after you have checked the tables that a failed load has left.
--param narrows it to one branch. Examples:

	millrace adopt nightly
	millrace adopt orders --param branch=pl`
}

func (c *adoptCommand) Run(app *App) error {
	branch, err := c.params()
	if err != nil {
		return err
	}
	return withWorkspace(app, func(workspace *engine.Workspace) error {
		result, failure := admin.Of(workspace).Adopt(app.Ctx, admin.AdoptRequest{Project: c.Project, Branch: branch})
		var done strings.Builder
		for _, name := range result.Cursors {
			fmt.Fprintln(&done, "adopted", stateText(name))
		}
		for _, owed := range result.Owed {
			fmt.Fprintf(&done, "adopted the flags owed to %s.%s, rows: %d\n", owed.Connection, owed.Table, owed.Rows)
		}
		return printChanges(app.Stdout, c.JSON, result, done.String(), "no cursor or owed flag is left to adopt\n", failure)
	})
}

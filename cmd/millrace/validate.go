package main

import (
	"errors"
	"fmt"

	"github.com/millrace/millrace/engine"
)

type validateCommand struct {
	JSON bool `help:"Print the problems and warnings as JSON."`
}

type validation struct {
	Valid    bool            `json:"valid"`
	Problems engine.Problems `json:"problems"`
	Warnings engine.Problems `json:"warnings"`
}

func (c *validateCommand) Help() string {
	return "It lists every problem as file:line:column, and exits with 2 if there is one. For the live databases, use check."
}

func (c *validateCommand) Run(app *App) error {
	workspace, err := app.Load()
	if problems, invalid := errors.AsType[engine.Problems](err); invalid && c.JSON {
		return errors.Join(printJSON(app.Stdout, validation{Problems: problems, Warnings: engine.Problems{}}), exitUsage)
	}
	if err != nil {
		return err
	}
	defer workspace.Close()
	if c.JSON {
		return printJSON(app.Stdout, validation{Valid: true, Problems: engine.Problems{}, Warnings: workspace.Warnings()})
	}
	for _, warning := range workspace.Warnings() {
		warning.Message = "warning: " + warning.Message
		if _, err := fmt.Fprintln(app.Stdout, warning); err != nil {
			return err
		}
	}
	_, err = fmt.Fprintf(app.Stdout, "valid: %d project(s)\n", len(workspace.Projects()))
	return err
}

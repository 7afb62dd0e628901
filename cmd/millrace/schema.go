package main

import (
	"fmt"

	"github.com/millrace/millrace/engine"
)

type schemaCommand struct{}

func (c *schemaCommand) Help() string {
	return `The files that init and new write point editors at millrace.schema.json. Renew it after an upgrade:

	millrace schema > millrace.schema.json`
}

func (c *schemaCommand) Run(app *App) error {
	schema, err := engine.Schema()
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(app.Stdout, "%s\n", schema)
	return err
}

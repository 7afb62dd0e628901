package main

import (
	"errors"
	"fmt"

	"github.com/millrace/millrace/engine"
)

// pageFlags select a part of a list that a target keeps.
type pageFlags struct {
	Limit  int  `default:"50" help:"The most to list; up to 10000."`
	Offset int  `placeholder:"N" help:"Leave out this many at the start: a later page."`
	JSON   bool `help:"Print JSON."`
}

// Validate is called by the parser.
func (f *pageFlags) Validate() error {
	if f.Limit < 1 || f.Limit > 10_000 || f.Offset < 0 {
		return errors.New("--limit must be from 1 to 10000, and --offset at least 0")
	}
	return nil
}

func (f *pageFlags) page() engine.Page { return engine.Page{Offset: f.Offset, Limit: f.Limit} }

// noteFull keeps a list that was cut from passing for the whole.
func (f *pageFlags) noteFull(app *App, what string, listed int) {
	if listed == f.Limit {
		app.Log.Info().Msgf("%s may have more; see them with --offset %d", what, f.Offset+f.Limit)
	}
}

// printCount says how many things a command has done something to.
func printCount(app *App, done string, count int64, asJSON bool) error {
	format := "%s: %d\n"
	if asJSON {
		format = "{%q:%d}\n"
	}
	_, err := fmt.Fprintf(app.Stdout, format, done, count)
	return err
}

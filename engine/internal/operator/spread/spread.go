// Package spread serves an output_sql whose tables a column names. Each root table gets an ordinary output of its own, a part.
// As a rule the rows are held until the last has come, so that every table is known, and each part then gets all its rows at once.
// Parts that only add rows are written in turns while the input is still read.
package spread

import (
	"context"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/operator"
	"github.com/millrace/millrace/engine/internal/writer/model"
	"github.com/millrace/millrace/engine/internal/writer/records"
	"github.com/millrace/millrace/engine/internal/writer/spec"
)

// Opener opens what takes the rows of one part. Except for those that take turns, all are opened before any gets a row.
type Opener func(ctx context.Context, env *operator.Env, settings *spec.Output) (operator.Operator, error)

// Sparer is a part that may prune its table.
type Sparer interface {
	// Spare takes, before the part's own rows, those that name no table. Whatever it has under their keys stays.
	Spare(ctx context.Context, rows *bus.Batch) error
}

// Output sorts the rows by their root table, and gives each part its own.
type Output struct {
	// Specimen is as Tables.Specimen gives it.
	Specimen *model.Model

	tables *Tables
	open   Opener
	routes *routes
	piles  piles
	turns  turns
	// byValue spares the routes the names that they know, where only the root has one.
	byValue map[string]*pile
	// placed and unplaced report that some row has named a root table, and that some has not.
	placed, unplaced bool
	// parts are those that are open, by their pile.
	parts map[string]operator.Operator
}

var _ operator.Operator = (*Output)(nil)

// Open returns an output that must be closed. Unless the input's purpose is to run, a table that gets no row has a part too.
func (ts *Tables) Open(ctx context.Context, input model.Input, open Opener) (*Output, error) {
	specimen, err := ts.usable(ctx, input)
	if err != nil {
		return nil, err
	}
	o := &Output{
		Specimen: specimen, tables: ts, open: open, routes: newRoutes(ts, specimen),
		piles: piles{schema: input.Schema, open: map[string]*pile{}}, parts: map[string]operator.Operator{}, byValue: map[string]*pile{},
	}
	o.turns = turns{piles: &o.piles}
	return o, nil
}

// AllowTurns says that the parts are likely to be Takers that agree.
func (o *Output) AllowTurns() { o.turns.open = o.openTaker }

// Schema implements operator.Operator.
func (o *Output) Schema(port string) bus.Schema { return operator.PortSchema(o.Specimen, port) }

// Push implements operator.Operator.
func (o *Output) Push(ctx context.Context, _ int, batch *bus.Batch) error {
	if !records.EachRowIsRecord(o.Specimen, batch) { // a turn could end within a record
		if err := o.turns.stop(); err != nil {
			return err
		}
	}
	batch, _ = records.SplitGone(o.Specimen, batch)
	for row := range batch.Rows {
		to, err := o.pileOf(batch, row)
		if err != nil {
			return err
		}
		if to.queue != nil {
			o.turns.add(to.queue, batch, row)
		} else if err := o.piles.add(to, batch, row); err != nil {
			return err
		}
	}
	if err := o.piles.flush(); err != nil {
		return err
	}
	return o.turns.serve(ctx)
}

// pileOf takes in the names of a row.
func (o *Output) pileOf(batch *bus.Batch, row int) (*pile, error) {
	value, decides := o.routes.onlyValue(batch, row)
	if known := o.byValue[value]; known != nil {
		return known, nil
	}
	root, found, err := o.routes.note(batch, row)
	if err != nil {
		return nil, err
	}
	o.placed, o.unplaced = o.placed || found, o.unplaced || !found
	to, isNew := o.piles.find(root)
	if isNew && o.routes.isStored(root) {
		o.turns.admit(to)
	}
	if found && decides {
		o.byValue[strings.Clone(value)] = to
	}
	return to, nil
}

// End implements operator.Operator.
func (o *Output) End(ctx context.Context) error {
	if err := o.turns.finish(ctx); err != nil {
		return err
	}
	o.routes.addUnnamed(o.Specimen.Input.Purpose != model.ToRun)
	if err := o.routes.check(); err != nil {
		return err
	}
	due, err := o.openParts(ctx)
	if err != nil {
		return err
	}
	err = o.piles.each(ctx, func(some named) error {
		for ; due[0] != some.name; due = due[1:] {
			if err := o.parts[due[0]].End(ctx); err != nil {
				return err
			}
		}
		if o.unplaced && some.name == "" {
			if err := o.spareIn(ctx, due[1:], some.rows); err != nil {
				return err
			}
		}
		return o.parts[some.name].Push(ctx, 0, some.rows)
	})
	o.piles.sorter.Close()
	for i := 0; err == nil && i < len(due); i++ {
		err = o.parts[due[i]].End(ctx)
	}
	return err
}

func (o *Output) spareIn(ctx context.Context, piles []string, rows *bus.Batch) error {
	for _, pile := range piles {
		if sparer, able := o.parts[pile].(Sparer); able {
			if err := sparer.Spare(ctx, rows); err != nil {
				return err
			}
		}
	}
	return nil
}

// openParts opens those that have had no turn. It returns the piles of all, in the order in which they end.
func (o *Output) openParts(ctx context.Context) (piles []string, _ error) {
	all := o.routes.parts()
	if len(all) > len(o.parts) {
		if err := o.tables.Acquaint(ctx, all); err != nil {
			return nil, err
		}
	}
	if o.unplaced || len(all) == 0 {
		nowhere := o.tables.nowhere(o.Specimen)
		nowhere.Route(spec.Routing{Vet: o.routes.vet, Nowhere: true})
		all = slices.Insert(all, 0, nowhere)
	}
	for i, settings := range all {
		if piles = append(piles, pileName(settings)); o.parts[piles[i]] != nil {
			continue
		}
		o.shareOut(settings, i == 0, i == len(all)-1)
		if err := o.openPart(ctx, settings); err != nil {
			return nil, err
		}
	}
	return piles, nil
}

func (o *Output) openPart(ctx context.Context, settings *spec.Output) error {
	env := *o.tables.env
	wired := wiring{env.Wiring, o.Specimen.Leaving}
	env.Wiring = wired
	opened, err := o.open(ctx, &env, settings)
	if err != nil {
		return err
	}
	o.parts[pileName(settings)] = opened
	return wired.check(settings.Table.Name.String(), opened.Schema(operator.Main))
}

func (o *Output) openTaker(ctx context.Context, pile string) (Taker, error) {
	if len(o.parts) == 0 {
		if err := o.tables.Acquaint(ctx, o.routes.parts()); err != nil {
			return nil, err
		}
	}
	if err := o.openPart(ctx, o.routes.part(pile)); err != nil {
		return nil, err
	}
	taker := o.parts[pile].(Taker)
	if agrees, err := taker.BeginTurns(ctx); !agrees {
		return nil, err
	}
	return taker, nil
}

// shareOut leaves what happens once for the whole input to one part.
func (o *Output) shareOut(settings *spec.Output, first, last bool) {
	if !first {
		settings.Pre = slices.DeleteFunc(slices.Clone(settings.Pre), func(action spec.PreAction) bool { return !action.Deletes() })
	}
	if !last {
		settings.Post = nil
	}
	settings.Table.AllowEmpty = settings.Table.AllowEmpty || o.placed
}

// pileName is the root's name as routes.note gives it.
func pileName(settings *spec.Output) string {
	if settings.Routing().Nowhere || settings.Table.Name.Column == "" {
		return ""
	}
	return settings.Table.Name.Name
}

// Close implements operator.Operator.
func (o *Output) Close() {
	o.piles.sorter.Close()
	for _, p := range o.parts {
		p.Close()
	}
}

package sqlout

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/operator"
)

// actions are the user's SQL, bound for one run. pre has an entry for each PreAction, nil for a delete.
type actions struct {
	pre, each, post []*operator.SQL
	pruneWhere      *dialect.Statement
}

func (o *output) bindActions(context.Context) error {
	var failure error
	bind := func(setting, text string, schema bus.Schema) *operator.SQL {
		if text == "" {
			return nil
		}
		sql, err := operator.BindSQL(o.target.Dialect, text, o.env.Arguments, schema)
		if err != nil {
			failure = fmt.Errorf("%s: %w", setting, err)
		}
		return sql
	}
	for _, action := range o.settings.Pre {
		o.actions.pre = append(o.actions.pre, bind("pre", action.SQL, o.entering))
		if (action.DeleteRange != nil || action.DeleteConstant != nil || action.DeleteMinMax) && len(o.root.keyColumns) == 0 {
			return fault.New(fault.Setup, "pre deletes by key, and %s has no primary key; name the column in key", o.root)
		}
		if action.DeleteMinMax && o.rangeColumn() == none {
			return fault.New(fault.Setup, "delete_min_max needs the key on the bus; map %s in columns", o.root.keyColumns[0].Name)
		}
	}
	for _, action := range o.settings.Each {
		o.actions.each = append(o.actions.each, bind("each", action.SQL, o.leaving))
	}
	for _, action := range o.settings.Post {
		o.actions.post = append(o.actions.post, bind("post", action.SQL, o.leaving))
	}
	if o.root.prunes() {
		if where := bind("prune", o.root.Prune.Where, nil); where != nil {
			statement, err := where.For(nil, 0)
			o.actions.pruneWhere, failure = &statement, cmp.Or(failure, err)
		}
	}
	return failure
}

// begin does, once, what comes before the first record. first is nil if no row arrived.
func (o *output) begin(ctx context.Context, first *bus.Batch) error {
	if o.begun || !o.firstRun && len(o.settings.Pre) == 0 {
		return nil
	}
	o.begun = true
	if err := o.target.Begin(ctx); err != nil {
		return err
	}
	if o.firstRun {
		for _, t := range slices.Backward(o.root.all()) {
			if t.TruncateOnFirstRun {
				if err := o.empty(ctx, t); err != nil {
					return fmt.Errorf("truncate_on_first_run: %w", err)
				}
			}
		}
		if !o.target.DryRun && !o.notedFirstRun {
			o.env.Run.SetState(firstRunState(o.env), "done", false)
			o.notedFirstRun = true
		}
	}
	for i, action := range o.settings.Pre {
		var err error
		if action.SQL != "" {
			err = o.run(ctx, o.actions.pre[i], first, 0)
		} else {
			err = o.deleteBefore(ctx, action)
		}
		if err != nil {
			return fmt.Errorf("pre, line %d: %w", action.Pos().Line, err)
		}
	}
	return nil
}

func (o *output) operand(operand *Operand) bus.Value {
	switch {
	case operand == nil:
		return bus.Value{}
	case operand.Parameter != "":
		return o.env.Arguments.Get(operand.Parameter).Value
	}
	return operand.Value.Value
}

// run does nothing for a statement that needs a row where there is none.
func (o *output) run(ctx context.Context, sql *operator.SQL, batch *bus.Batch, row int) error {
	if batch == nil && sql.NeedsRow() {
		return nil
	}
	statement, err := sql.For(batch, row)
	if err == nil {
		err = o.target.Begin(ctx)
	}
	if err == nil {
		_, err = o.session.Exec(ctx, statement)
	}
	return err
}

func (o *output) runAll(ctx context.Context, setting string, statements []*operator.SQL, row *bus.Batch) error {
	for i, sql := range statements {
		if err := o.run(ctx, sql, row, 0); err != nil {
			return fmt.Errorf("%s, statement %d: %w", setting, i+1, err)
		}
	}
	return nil
}

func (w *wave) runEach(ctx context.Context, filled []*bus.Vector) error {
	if len(w.actions.each) == 0 {
		return nil
	}
	left := w.leave(w.batch.Take(w.goodRows()), filled)
	for row := range left.Rows {
		if err := w.runAll(ctx, "each", w.actions.each, left.Slice(row, row+1)); err != nil {
			return err
		}
	}
	return nil
}

package exec

import (
	"context"
	"slices"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/writer/model"
	"github.com/millrace/millrace/engine/internal/writer/plan"
)

// screen finds all at once the new rows that break a constraint, once that constraint has refused a row.
// It judges only those whose fate no other record can change, and leaves the others to the search.
type screen struct {
	model  *model.Model
	tables []screened
	twins  twins
}

// screened is what the screen knows of a table.
type screened struct {
	// refusal is the server's last refusal of an insert, until its constraint is looked up.
	refusal     error
	constraints []*dialect.Constraint
	// triedTo says before which record of the chunk the rows were tried against them all.
	triedTo int
}

func newScreen(m *model.Model) *screen {
	return &screen{model: m, tables: make([]screened, len(m.Tables))}
}

// start begins a chunk.
func (s *screen) start() {
	for i := range s.tables {
		s.tables[i].triedTo = 0
	}
}

func (s *screen) noteRefusal(t *model.Table, err error) {
	if fault.Is(err, fault.BadData) {
		s.tables[t.Index].refusal = err
	}
}

// try marks the records whose inserts the known constraints would refuse, and then returns plan.ErrMarked.
func (s *screen) try(ctx context.Context, on session, t *trial, r *plan.Rows, shapes []*plan.Shape) error {
	a, table := t.attempt, &s.tables[r.Table.Index]
	screener, able := on.target.Session.(dialect.Screener)
	if !able || a.HasOneRecord() || table.refusal == nil && table.constraints == nil {
		return nil
	}
	return on.within(ctx, func(ctx context.Context) error {
		known := len(table.constraints)
		if err := s.learn(ctx, screener, r.Table); err != nil {
			return err
		}
		t.learned = t.learned || len(table.constraints) > known && !table.constraints[known].Unique
		if err := table.markBreaches(ctx, screener, a.To, r, shapes); err != nil {
			return err
		}
		if !a.Marked && t.findsDuplicates && len(shapes) == 1 {
			if err := s.twins.mark(ctx, on, a, table.constraints, shapes[0]); err != nil {
				return err
			}
		}
		if t.screened = a.Marked; a.Marked {
			return plan.ErrMarked
		}
		return nil
	})
}

// learn adds the constraint behind the table's last refusal.
func (s *screen) learn(ctx context.Context, screener dialect.Screener, t *model.Table) error {
	table := &s.tables[t.Index]
	if table.refusal == nil {
		return nil
	}
	found, err := screener.ConstraintOf(ctx, t.Info, table.refusal)
	table.refusal = nil
	if found == nil || slices.ContainsFunc(table.constraints, func(c *dialect.Constraint) bool { return c.Message == found.Message }) {
		return err
	}
	mayWriteReferred := func(t *model.Table) bool { // views and tables with rules have NoBulk
		return t.Procedure != nil || t.Info.Triggers || t.Info.NoBulk || slices.Contains(found.Refers, t.Info.Name)
	}
	if len(found.Refers) == 0 || !s.model.AnyTable(mayWriteReferred) {
		table.constraints, table.triedTo = append(table.constraints, found), 0
	}
	return err
}

// markBreaches tries the rows of an attempt that ends before to, unless they have been tried.
func (s *screened) markBreaches(ctx context.Context, screener dialect.Screener, to int, r *plan.Rows, shapes []*plan.Shape) error {
	if to <= s.triedTo {
		return nil
	}
	s.triedTo = to
	for _, constraint := range s.constraints {
		for _, shape := range shapes {
			if err := markShape(ctx, screener, constraint, r, shape); err != nil {
				return err
			}
		}
	}
	return nil
}

func markShape(ctx context.Context, screener dialect.Screener, constraint *dialect.Constraint, r *plan.Rows, shape *plan.Shape) error {
	fields := fieldsRead(constraint, r.Table, shape)
	if constraint.Unique || fields == nil {
		return nil
	}
	breaches, err := screener.Breaches(ctx, constraint, r.CellsOf(fields, shape.Steps))
	for _, row := range breaches {
		step := shape.Steps[row]
		r.RefuseInsert(step, r.Breach(step, constraint, fields))
	}
	return err
}

// fieldsRead returns those of a constraint's columns, or nil unless each has a value that the record itself gives.
func fieldsRead(constraint *dialect.Constraint, t *model.Table, shape *plan.Shape) (fields []int) {
	for _, column := range constraint.Columns {
		at := t.FieldOf(column)
		if !slices.Contains(shape.Fields, at) || !t.IsRecordsOwn(at) {
			return nil
		}
		fields = append(fields, at)
	}
	return fields
}

package graph

import (
	"context"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/operator"
	"github.com/millrace/millrace/engine/internal/runtx"
)

// Unflagged is what Unflag did to one column.
type Unflagged struct {
	Connection, Table, Column string
	Value                     bus.Value
	Rows                      int64
}

// CheckReset refuses a reset after which a first run would empty a table, and not get its rows again.
func (g *Graph) CheckReset(unflag bool) error {
	for _, writer := range g.Writers() {
		for _, setting := range writer.Traits.Writes.FirstRun {
			for _, s := range g.feeding(writer) {
				if s.Delete {
					return fault.New(fault.Setup, "with %s, the next run of %s would empty its table, and the rows that it has deleted from %s cannot be read again; "+
						"remove that setting first", setting.Name, writer.Name, s.Table)
				}
				if !unflag {
					return fault.New(fault.Setup, "with %s, the next run of %s would empty its table and leave out the rows that are flagged in %s; "+
						"add --unflag to have them read again", setting.Name, writer.Name, s.Table)
				}
			}
		}
	}
	if unflag && !slices.ContainsFunc(g.setups(), func(s *SetupInput) bool { return !s.Delete }) {
		return fault.New(fault.Setup, "the project sets no flag in its source; leave out --unflag")
	}
	return nil
}

// Unflag undoes, in the run's transactions, what the sets of setup_input have written to any row.
func (g *Graph) Unflag(ctx context.Context, run *runtx.Run, arguments operator.Arguments) (done []Unflagged, err error) {
	for _, s := range slices.DeleteFunc(g.setups(), func(s *SetupInput) bool { return s.Delete }) {
		columns, err := s.unflag(ctx, run, arguments)
		if err != nil {
			return nil, err
		}
		done = append(done, columns...)
	}
	return done, nil
}

func (s *SetupInput) unflag(ctx context.Context, run *runtx.Run, arguments operator.Arguments) (done []Unflagged, err error) {
	connection := s.Connection().In(arguments)
	source, err := run.Target(ctx, connection)
	if err != nil {
		return nil, err
	}
	table, err := source.Describe(ctx, dialect.ParseName(s.Table.In(arguments)))
	if err != nil {
		return nil, err
	}
	columns, err := table.Find(s.Set.Keys()...)
	if err != nil {
		return nil, err
	}
	for i, flag := range s.Set.Values() {
		// A null that was set tells no flagged row from another, and a column like updated_at is no flag.
		varies := flag.Column != "" || flag.Now
		if varies && !columns[i].Nullable || !varies && (flag.Value == nil || flag.Value.Value.IsNull()) {
			continue
		}
		undone := Unflagged{Connection: connection, Table: table.Name.String(), Column: columns[i].Name}
		if err := undone.apply(ctx, source, table, columns[i], flag.Value); fault.Is(err, fault.BadData) {
			return nil, fault.New(fault.Setup, "cannot set %s.%s to %s: %w; set the flag back by hand, then reset with --unflag again", undone.Table, undone.Column, undone.Value, err)
		} else if err != nil {
			return nil, err
		}
		done = append(done, undone)
	}
	if len(done) == 0 {
		return nil, fault.New(fault.Setup, "the set of setup_input at line %d has no opposite to write into %s; set its rows back by hand", s.Pos().Line, table.Name)
	}
	return done, nil
}

func (u *Unflagged) apply(ctx context.Context, source *runtx.Target, table *dialect.Table, column *dialect.Column, constant *operator.Constant) (err error) {
	name, update := source.Dialect.Quote(column.Name), dialect.Compose{Dialect: source.Dialect}
	update.SQL("UPDATE ", table.Name.Quoted(source.Dialect), " SET ", name, " = ")
	var flagged bus.Value
	if constant != nil {
		if flagged, err = column.Fit(constant.Value); err != nil {
			return err
		}
		u.Value = opposite(flagged)
	}
	if u.Value.IsNull() {
		update.SQL("NULL")
	} else {
		update.Arg(u.Value)
	}
	if constant == nil {
		update.SQL(" WHERE ", name, " IS NOT NULL")
	} else {
		update.SQL(" WHERE ", name, " = ").Arg(flagged)
	}
	if err := source.Begin(ctx); err != nil {
		return err
	}
	if err := source.Session.Flagging(ctx); err != nil {
		return err
	}
	u.Rows, err = source.Session.Exec(ctx, update.Statement())
	return err
}

// opposite takes 0 and 1 for booleans, as some databases have no others. Of any other value it is null.
func opposite(flag bus.Value) bus.Value {
	switch {
	case flag.Type() == bus.Bool:
		return bus.BoolValue(!flag.Bool())
	case flag.Type().Numeric() && flag.KeyText() == "1":
		return bus.IntValue(0)
	case flag.Type().Numeric() && flag.KeyText() == "0":
		return bus.IntValue(1)
	}
	return bus.Null
}

package input

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/config"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/operator"
)

const cursorName = "cursor"

// Cursor is the settings of an incremental read by a rising column.
type Cursor struct {
	config.Place
	Column   string            `yaml:"column" required:"true" doc:"The bus column whose highest value is kept."`
	Initial  operator.Constant `yaml:"initial" required:"true" doc:"The value of @cursor in the first run."`
	Lookback string            `yaml:"lookback" doc:"How far before the kept value each run starts, to catch transactions that commit late: a length of time, or a number for a numeric column."`

	lookbackTime  config.Duration
	lookbackCount int64
}

func (s *Cursor) check(c *operator.Checker) (lookback *config.Pos) {
	if c.Declared.Get(cursorName) != nil {
		c.Errorf(s.Pos(), "@cursor is also a parameter; rename the parameter")
	}
	if s.Has("initial") && s.Initial.Value.IsNull() {
		c.Errorf(s.At("initial"), "no row is greater than null; give a value below the first row's, like 0 or 1970-01-01")
	}
	if s.Lookback == "" {
		return nil
	}
	at := s.At("lookback")
	if count, err := bus.Parse(bus.Int, s.Lookback); err == nil && count.Int() >= 0 {
		s.lookbackCount = count.Int()
	} else {
		s.lookbackTime.DecodeNode(&config.Node{Pos: at, Text: s.Lookback}, c.Problems)
	}
	return &at
}

// position is a cursor in one run.
type position struct {
	operator.Source
	settings *Cursor
	env      *operator.Env
	name     string
	column   int
	// kept is null before the first run; highest never falls below it.
	kept, highest bus.Value
}

// load reads the kept value. It belongs to the input, the source database and the parameters' values.
func (s *Cursor) load(ctx context.Context, env *operator.Env, connection operator.Choice) (*position, error) {
	source, err := env.Run.Pool(connection.In(env.Arguments)).Identity(ctx)
	if err != nil {
		return nil, err
	}
	p := &position{settings: s, env: env, name: operator.StateName("cursor", env.Run.Branch, env.Name, s.Column, source)}
	for _, argument := range env.Arguments {
		p.name += fmt.Sprintf(" %s=%q", argument.Name, argument.Value.KeyText())
	}
	text, found, err := env.Run.State(ctx, p.name)
	if found {
		typeName, value, _ := strings.Cut(text, " ")
		p.kept, err = bus.Parse(bus.TypeNamed(typeName), value)
	}
	p.highest = p.kept
	return p, err
}

func (p *position) argument() operator.Argument {
	value := p.settings.Initial.Value
	if !p.kept.IsNull() {
		value = p.settings.lookBack(p.kept)
	}
	return operator.Argument{Name: cursorName, Type: value.Type(), Value: value}
}

// lookBack stops at initial: the rows before that were left out on purpose.
func (s *Cursor) lookBack(kept bus.Value) bus.Value {
	start := kept
	switch {
	case kept.Type().Dated():
		start = bus.FromTime(kept.Type(), kept.Time().Add(-time.Duration(s.lookbackTime)))
	case kept.Type().Numeric() && s.lookbackCount > 0:
		whole, _, _ := strings.Cut(kept.KeyText(), ".")
		if n, err := bus.Parse(bus.Int, whole); err == nil {
			start = bus.IntValue(n.Int() - s.lookbackCount)
		}
	}
	if initial, err := bus.Convert(s.Initial.Value, kept.Type()); err == nil && bus.Compare(start, initial) < 0 && bus.Compare(initial, kept) <= 0 {
		return initial
	}
	return start
}

func (p *position) follow(rows operator.Source) (_ operator.Source, err error) {
	p.Source = rows
	if p.column, err = rows.Schema().Find(p.settings.Column); err != nil {
		rows.Close()
		return nil, fmt.Errorf("cursor: %w", err)
	}
	t := rows.Schema()[p.column].Type
	if p.settings.lookbackTime > 0 && !t.Dated() || p.settings.lookbackCount > 0 && !t.Numeric() {
		rows.Close()
		return nil, fault.New(fault.Setup, "lookback: %s does not suit %s, which is of type %s; write a length of time for a date or timestamp, and a number for a number",
			p.settings.Lookback, p.settings.Column, t)
	}
	if p.highest, err = bus.Convert(p.highest, t); err != nil {
		rows.Close()
		return nil, fault.New(fault.Setup, "the kept cursor no longer suits %s: %w; forget it with millrace reset", p.settings.Column, err)
	}
	return p, nil
}

// Next keeps the highest value, and at the end has it stored with the run's last commit.
func (p *position) Next(ctx context.Context) (*bus.Batch, error) {
	batch, err := p.Source.Next(ctx)
	if batch == nil {
		if err == nil && p.highest != p.kept {
			p.env.Run.SetState(p.name, p.highest.Type().String()+" "+p.highest.Text(), true)
		}
		return nil, err
	}
	for row := range batch.Rows {
		// An infinite value would hide every later row.
		if v := batch.At(row, p.column); v.Type() != bus.Untyped && v.Finite() && (p.highest.IsNull() || bus.Compare(v, p.highest) > 0) {
			p.highest = v.Clone()
		}
	}
	return batch, nil
}

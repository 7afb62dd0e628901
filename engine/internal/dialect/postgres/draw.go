package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
)

// draw takes some values from a column's sequence.
type draw struct {
	column *dialect.Column
	count  int
	// keys is nil until the call is made.
	keys *bus.Vector
}

func (d *draw) call() *call {
	code := codecOf(d.column)
	c := &call{sql: fmt.Sprintf("SELECT nextval(%s)::%s FROM (SELECT generate_series(1, %d)) n", code.sequence, code.name, d.count)}
	d.keys = c.collect(0, []*dialect.Column{d.column})[0]
	return c
}

// Expect implements dialect.Streamer.
func (s *session) Expect(sets []dialect.WriteSet) {
	for _, set := range sets {
		if copies(set) {
			s.draws = append(s.draws, &draw{column: set.Generate[0], count: set.Rows})
		}
	}
}

// takeDraw returns one that was expected and is large enough, or else a new one.
func (s *session) takeDraw(column *dialect.Column, count int) *draw {
	at := slices.IndexFunc(s.draws, func(d *draw) bool { return d.column == column })
	if at < 0 {
		return &draw{column: column, count: count}
	}
	expected := s.draws[at]
	s.draws = slices.Delete(s.draws, at, at+1)
	if expected.keys == nil || expected.count < count {
		return &draw{column: column, count: count}
	}
	return expected
}

// drawKeys sends some calls, and with them draws the values that an insert would generate, and those that are expected.
// It adds the insert's to the set.
func (s *session) drawKeys(ctx context.Context, set *dialect.WriteSet, calls []*call) (drawn []*bus.Vector, _ error) {
	var own []*draw
	for _, column := range set.Generate {
		own = append(own, s.takeDraw(column, set.Rows))
	}
	for _, d := range slices.Concat(own, s.draws) {
		if d.keys == nil {
			calls = append(calls, d.call())
		}
	}
	if len(calls) > 0 {
		if err := s.send(ctx, calls...); err != nil {
			return nil, err
		}
	}
	for _, d := range own {
		keys := d.keys.Slice(0, set.Rows)
		drawn, set.Set = append(drawn, keys), append(slices.Clip(set.Set), dialect.Cells{Column: d.column, Values: keys})
	}
	return drawn, nil
}

package sqlout

import (
	"context"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
)

// fittedColumns are a chunk's bus columns as fields will store them. A field with any value that does not fit has no entry.
type fittedColumns map[*field]*bus.Vector

// needsFitting reports that a field's values must be converted or checked.
func (o *output) needsFitting(f *field) bool {
	return f.source != none && !f.drawn && f.reference == nil && (f.column.Form == "" || f.column.Form != o.entering[f.source].Form)
}

// fitsAhead lists the fields whose values depend on nothing but their bus column.
func (o *output) fitsAhead() (fields []*field) {
	if o.settings.Trim || o.settings.Commit != "run" {
		return nil
	}
	for _, t := range o.root.all() {
		fields = append(fields, slices.DeleteFunc(slices.Clone(t.fields), func(f *field) bool {
			return !o.needsFitting(f) || f.skipEmpty || f.when != nil || t.placeholders() && f.fixed
		})...)
	}
	return fields
}

// submit writes the chunk before this one, while this one's values are fitted beside it.
func (c *cutter) submit(ctx context.Context, next *chunk) error {
	if len(c.ahead) == 0 || next.entered.Rows < largeChunk {
		if err := c.writeWaiting(ctx); err != nil {
			return err
		}
		return c.write(ctx, next)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		next.fitted = c.fitColumns(c.ahead, next.entered)
	}()
	err := c.writeWaiting(ctx)
	<-done
	c.waiting = next
	return err
}

func (c *cutter) writeWaiting(ctx context.Context) error {
	waiting := c.waiting
	if c.waiting = nil; waiting == nil {
		return nil
	}
	return c.write(ctx, waiting)
}

func (o *output) fitColumns(fields []*field, batch *bus.Batch) fittedColumns {
	fitted := fittedColumns{}
	for _, f := range fields {
		values, err := bus.NewVector(batch.Rows), error(nil)
		for row := 0; row < batch.Rows && err == nil; row++ {
			var v bus.Value
			v, err = o.fitValue(f, batch.At(row, f.source))
			values.Append(v)
		}
		if err == nil {
			fitted[f] = values
		}
	}
	return fitted
}

package sqlout

import (
	"context"
	"slices"
	"strconv"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/operator"
	"github.com/millrace/millrace/engine/internal/rejects"
)

// settle hands on the rows of a chunk whose every record is written or bad.
func (o *output) settle(ctx context.Context, c *chunk) error {
	if err := o.keeper.keep(ctx, c); err != nil {
		return err
	}
	good := c.entered
	if slices.ContainsFunc(c.causes, func(cause error) bool { return cause != nil }) {
		var goodRows, badRows []int
		var causes bus.Vector
		for record, cause := range c.causes {
			if cause != nil {
				o.env.Counts.Rejected++
			}
			for row := c.starts[record]; row < c.starts[record+1]; row++ {
				if cause == nil {
					goodRows = append(goodRows, row)
				} else {
					badRows = append(badRows, row)
					causes.Append(bus.StringValue(rejects.Printable(cause.Error())))
				}
			}
		}
		if err := o.spareRejected(ctx, c); err != nil {
			return err
		}
		if err := o.handover.rejected(ctx, o, c.entered.Take(badRows), &causes); err != nil {
			return err
		}
		good = c.entered.Take(goodRows)
	}
	if good.Rows == 0 {
		return nil
	}
	left := o.leave(good, c.left)
	o.lastRow = left.Slice(left.Rows-1, left.Rows)
	return o.handover.delivered(ctx, o, good, left)
}

// handover passes rows to the flags and to the next operators, or keeps them while the pass may yet be undone.
type handover struct {
	waits bool
	// good holds the columns that entered and then those that left; bad those that entered and then the cause.
	good, bad bus.Spool
}

func (h *handover) delivered(ctx context.Context, o *output, entered, left *bus.Batch) error {
	if h.waits {
		return h.good.Add(entered.With(slices.Concat(entered.Schema, left.Schema), slices.Concat(entered.Vectors, left.Vectors)))
	}
	if err := o.parting.note(entered, false); err != nil {
		return err
	}
	if err := o.env.Delivered(ctx, entered, left); err != nil {
		return err
	}
	return o.env.Emit(ctx, operator.Main, left)
}

func (h *handover) rejected(ctx context.Context, o *output, entered *bus.Batch, causes *bus.Vector) error {
	if h.waits {
		return h.bad.Add(entered.With(append(slices.Clip(entered.Schema), bus.Column{Type: bus.String}), append(slices.Clip(entered.Vectors), causes)))
	}
	if err := o.parting.note(entered, true); err != nil {
		return err
	}
	if err := o.env.Rejected(ctx, entered, causes); err != nil {
		return err
	}
	return o.env.Emit(ctx, rejectsPort, operator.WithCauses(entered, causes))
}

func (h *handover) release(ctx context.Context, o *output) error {
	h.waits = false
	width := len(o.entering)
	err := h.bad.Each(func(b *bus.Batch) error {
		return h.rejected(ctx, o, b.With(o.entering, b.Vectors[:width]), b.Vectors[width])
	})
	if err != nil {
		return err
	}
	return h.good.Each(func(b *bus.Batch) error {
		return h.delivered(ctx, o, b.With(o.entering, b.Vectors[:width]), b.With(o.leaving, b.Vectors[width:]))
	})
}

func (h *handover) close() {
	h.good.Close()
	h.bad.Close()
}

// label names a record for people: by its key, else by what setup_input matches, else by its number in the run.
func (o *output) label(batch *bus.Batch, row int, number int64) string {
	columns := o.root.sourceKey
	if matches := o.env.SourceKeys(); !o.root.hasKey(batch, row) || len(columns) == 0 || o.bySourceRow != nil {
		if len(matches) == 0 {
			return "record " + strconv.FormatInt(number, 10)
		}
		columns = matches[0]
	}
	if o.sourceID.column != none && !slices.Contains(columns, o.sourceID.column) {
		columns = append([]int{o.sourceID.column}, columns...)
	}
	return "record " + batch.Describe(row, columns)
}

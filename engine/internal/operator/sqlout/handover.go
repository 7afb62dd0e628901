package sqlout

import (
	"context"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/operator"
)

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

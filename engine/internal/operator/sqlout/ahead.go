package sqlout

import (
	"context"
	"slices"
)

// mayWorkAhead reports that a chunk's rows can be gathered and fitted while the chunk before it is written.
// A condition rules that out, because its program serves one goroutine.
func (o *output) mayWorkAhead() bool {
	return o.settings.Commit == "run" && !o.oneByOne && !o.mayRedo() && !slices.ContainsFunc(o.root.all(), func(t *table) bool {
		return t.when != nil || slices.ContainsFunc(t.fields, func(f *field) bool { return f.when != nil })
	})
}

// submit writes the chunk before this one, while this one's first wave is made ready beside it.
// The first chunk goes at once, since the target is idle until it comes.
func (c *cutter) submit(ctx context.Context, next *chunk) error {
	if c.records == 0 || !c.worksAhead || next.entered.Rows < largeChunk {
		if err := c.writeWaiting(ctx); err != nil {
			return err
		}
		c.prepare(next)
		return c.write(ctx, next)
	}
	done, whole := make(chan struct{}), next.len() <= c.window
	go func() {
		defer close(done)
		if c.prepare(next); whole {
			next.ready = c.readyWave(next, 0, next.len())
		}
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

// readyWave returns a wave whose rows are gathered and fitted: the one that was made ahead, if it fits.
func (o *output) readyWave(c *chunk, from, to int) *wave {
	if ready := c.ready; ready != nil {
		if c.ready = nil; ready.to == to {
			return ready
		}
		clear(c.causes) // smaller waves must come upon those records themselves
	}
	w := o.newWave(c, from, to)
	w.gather(w.root, nil)
	for _, r := range w.sets {
		w.fit(r)
	}
	return w
}

package writer

import (
	"context"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/writer/exec"
	"github.com/millrace/millrace/engine/internal/writer/records"
)

// MayTakeTurns reports an output that only adds rows to one existing table. Several such store the same however their writes are mixed.
func (c Config) MayTakeTurns() bool {
	m := c.Model
	root, settings := m.Root, m.Spec
	addsOnly := len(m.Tables) == 1 && !root.LooksUp && !root.Prunes && !root.Translates() && !c.Truncates && len(settings.Pre)+len(settings.Post) == 0
	return c.mayLift() && exec.MayStream(m, c.Target) && addsOnly && settings.BatchSize == 0 && !settings.Rebuilds() && !m.IsCreated(root)
}

// BeginTurns reports whether Turn may be called. It precedes the output's rows.
func (o *Output) BeginTurns(ctx context.Context) (bool, error) {
	if !o.config.MayTakeTurns() {
		return false, nil
	}
	may, err := o.config.MayLock(ctx)
	if may {
		o.start.inTurns, o.pass.worksAhead = true, false
		o.pass.writer.AllowStreaming()
	}
	return may, err
}

// Turn writes rows that each are a record, and keeps none of them in memory.
func (o *Output) Turn(ctx context.Context, rows *bus.Batch) error {
	return o.input.AddWhole(rows, func(chunk *records.Chunk) error { return o.pass.submit(ctx, chunk) })
}

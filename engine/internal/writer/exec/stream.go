package exec

import (
	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/conn"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/writer/model"
	"github.com/millrace/millrace/engine/internal/writer/spec"
)

// AllowStreaming lets an output work on its next rows while the target still takes the last. A refusal then ends
// the run with dialect.ErrStreamRefused, so it is only for a run that can be repeated, and that would fail anyway.
func (w *Writer) AllowStreaming() { w.mayStream = MayStream(w.model, w.session.target) }

// MayStream reports that AllowStreaming would have an effect.
func MayStream(m *model.Model, target *conn.Target) bool {
	_, able := target.Session.(dialect.Streamer)
	return able && !m.Spec.Rejects() && m.Spec.Timeout == 0
}

// streams reports that the next attempt is inserts alone.
func (w *Writer) streams() bool {
	return w.mayStream && !w.model.AnyTable(func(t *model.Table) bool { return t.LooksUp && !w.finder.bare.covers(t) && !w.model.KnowsNew(t) })
}

// announceInserts lets a streamed attempt wait for the target only once, for the new keys of all its tables.
func (w *Writer) announceInserts(t *trial) {
	if !t.streams || len(t.attempt.Tables) == 1 {
		return
	}
	var sets []dialect.WriteSet
	for _, r := range t.attempt.Tables {
		table := r.Table
		if table.Spec.NewKeys() && table.Generated != model.None && r.Len() > 0 {
			cells := r.CellsOf(bus.Sequence(len(table.Fields)), bus.Sequence(r.Len()))
			sets = append(sets, dialect.WriteSet{
				Table: table.Info, Method: w.session.method, Rows: r.Len(), Set: cells, Generate: table.KeyColumns[table.Generated : table.Generated+1],
			})
		}
	}
	w.session.target.Session.(dialect.Streamer).Expect(sets)
}

// writesLast reports that an attempt of inserts has nothing to do after them, and so is never undone.
func writesLast(m *model.Model) bool {
	root := m.Root
	needsKeys := root.Spec.KeyMode != spec.ModeNothing || len(root.Outputs) > 0 || (root.LooksUp || root.Prunes) && !root.KeyIsMapped()
	return len(m.Tables) == 1 && !needsKeys && !root.Translates()
}

// Flush waits until the target has taken all that was streamed. It must precede anything that outlasts a failure of the run.
func (w *Writer) Flush() error {
	if !w.mayStream {
		return nil
	}
	return w.session.target.Session.(dialect.Streamer).Flush()
}

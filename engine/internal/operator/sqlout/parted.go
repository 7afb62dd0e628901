package sqlout

import (
	"bytes"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/fault"
)

// parting finds a source row whose records were partly stored and partly rejected, where the output would
// store a record again. That row stays unflagged, so every later run would add a copy of its good part.
type parting struct {
	// matches are the bus columns of each flagged table; none where no source row can part, or parting is harmless.
	matches [][]int
	// fates holds each source row's key, followed by whether it was rejected.
	fates       bus.Sorter
	anyRejected bool
}

func (o *output) matchesThatMayPart() [][]int {
	if !o.settings.rejects() || !o.settings.copies || o.bySourceRow != nil || !o.env.Rereads() {
		return nil
	}
	return slices.DeleteFunc(o.env.SourceKeys(), func(match []int) bool { return len(o.root.children) > 0 && o.keyIsAmong(match) })
}

func (p *parting) note(rows *bus.Batch, rejected bool) error {
	p.anyRejected = p.anyRejected || rejected
	var key, last []byte
	for place, match := range p.matches {
		for row := range rows.Rows {
			if hasNull(rows, row, match) {
				continue
			}
			var label []byte
			if key = append(rows.AppendKey(append(key[:0], byte(place)), row, match), 0); rejected {
				key[len(key)-1], label = 1, []byte(rows.Describe(row, match))
			}
			if bytes.Equal(key, last) {
				continue
			}
			if err := p.fates.Add(key, label); err != nil {
				return err
			}
			key, last = last, key
		}
	}
	return nil
}

// check must precede every commit.
func (p *parting) check(root *table) error {
	defer p.close()
	if !p.anyRejected {
		return nil
	}
	var stored []byte
	for entry, err := range p.fates.All() {
		if err != nil {
			return err
		}
		key, rejected := entry.Key[:len(entry.Key)-1], entry.Key[len(entry.Key)-1] == 1
		if !rejected {
			stored = append(stored[:0], key...)
		} else if bytes.Equal(key, stored) {
			return fault.New(fault.BadData, "the source row with %s gives several records, and only some are rejected, so every run would store the others in %s again; "+
				"mend it in the source, or mark it with on_reject, or let the output find its rows with key_mode or match_on", entry.Payload, root)
		}
	}
	return nil
}

func (p *parting) close() {
	p.fates.Close()
	p.anyRejected = false
}

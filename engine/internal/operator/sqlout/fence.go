package sqlout

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
)

// fence keeps a commit from falling between two records that came from one
// source row. That row would be flagged, and a crash would lose the later record.
type fence struct {
	// stretches holds the first and last position of each source row that has several bus rows.
	stretches bus.Sorter
	next      func() (bus.Entry, error, bool)
	stop      func()
	// ahead is the first position of the next stretch, and aheadEnd its last; closedTo is the end of those that have begun.
	ahead, aheadEnd, closedTo int64
}

func (o *output) needsFence() bool {
	if o.settings.Commit == "run" || !o.env.Run.Resumable {
		return false
	}
	return slices.ContainsFunc(o.env.SourceKeys(), func(match []int) bool { return len(o.root.children) == 0 || !o.keyIsAmong(match) })
}

// keyIsAmong reports that rows which agree in those bus columns are about one row of the root.
func (o *output) keyIsAmong(columns []int) bool {
	return o.root.keyed && !o.root.placeholders() && o.sourceID.column == none && o.root.operation == none &&
		!slices.ContainsFunc(o.root.sourceKey, func(column int) bool { return !slices.Contains(columns, column) })
}

func (f *fence) build(rows *bus.Spool, matches [][]int) error {
	var bySourceRow bus.Sorter
	defer bySourceRow.Close()
	var key, position []byte
	count := uint64(0)
	err := rows.Each(func(batch *bus.Batch) error {
		for row := range batch.Rows {
			position = binary.BigEndian.AppendUint64(position[:0], count)
			count++
			for i, match := range matches {
				if hasNull(batch, row, match) {
					continue
				}
				key = append(batch.AppendKey(append(key[:0], byte(i)), row, match), position...)
				if err := bySourceRow.Add(key, nil); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	key = key[:0]
	for entry, err := range bySourceRow.All() {
		if err != nil {
			return err
		}
		split := len(entry.Key) - len(position)
		if len(key) == len(entry.Key) && bytes.Equal(key[:split], entry.Key[:split]) {
			if err := f.stretches.Add(key[split:], entry.Key[split:]); err != nil {
				return err
			}
		}
		key = append(key[:0], entry.Key...)
	}
	f.next, f.stop = iter.Pull2(f.stretches.All())
	f.ahead, f.aheadEnd, f.closedTo = none, none, none
	return nil
}

// passable reports that a commit may follow that many rows. If the stretches cannot be read, none may.
func (f *fence) passable(written int64) bool {
	const never = 1<<63 - 1
	for f.next != nil && f.ahead < written {
		f.closedTo = max(f.closedTo, f.aheadEnd)
		switch entry, err, more := f.next(); {
		case err != nil:
			f.ahead, f.closedTo = never, never
		case !more:
			f.ahead = never
		default:
			f.ahead, f.aheadEnd = int64(binary.BigEndian.Uint64(entry.Key)), int64(binary.BigEndian.Uint64(entry.Payload))
		}
	}
	return f.closedTo < written
}

func (f *fence) close() {
	if f.stop != nil {
		f.stop()
	}
	f.stretches.Close()
}

package transform

import (
	"bytes"
	"context"
	"encoding/binary"
	"iter"

	"github.com/millrace/millrace/engine/internal/bus"
)

func (m *matcher) eachFromDisk(ctx context.Context, visit func(*bus.Batch, matchesOf) error) error {
	var byPosition bus.Sorter
	defer byPosition.Close()
	if err := m.merge(ctx, &byPosition); err != nil {
		return err
	}
	m.sorted.Close()
	matches := newCursor(&byPosition)
	defer matches.stop()
	position := int64(0)
	return m.left.Each(func(batch *bus.Batch) error {
		return visit(batch, func(_ int, found func([]byte) error) error {
			position++
			m.key = binary.BigEndian.AppendUint64(m.key[:0], uint64(position))
			return matches.take(m.key, found)
		})
	})
}

// merge files every match under the position of its left row. Only the keys of left rows are sorted.
func (m *matcher) merge(ctx context.Context, byPosition *bus.Sorter) error {
	var leftKeys, equals bus.Sorter
	defer leftKeys.Close()
	defer equals.Close()
	position := uint64(0)
	err := m.left.Each(func(batch *bus.Batch) error {
		for row := range batch.Rows {
			if position++; !m.keyOf(batch, row, m.leftKey) {
				continue
			}
			if err := leftKeys.Add(m.key, binary.BigEndian.AppendUint64(m.row[:0], position)); err != nil {
				return err
			}
		}
		return context.Cause(ctx)
	})
	if err != nil {
		return err
	}
	right := newCursor(&m.sorted)
	defer right.stop()
	m.key = m.key[:0]
	for left, err := range leftKeys.All() {
		if err == nil && !bytes.Equal(left.Key, m.key) {
			m.key = append(m.key[:0], left.Key...)
			equals.Close()
			err = right.take(m.key, func(match []byte) error { return equals.Add(nil, match) })
		}
		if err == nil {
			err = context.Cause(ctx)
		}
		if err != nil {
			return err
		}
		for match, err := range equals.All() {
			if err == nil {
				err = byPosition.Add(left.Payload, match.Payload)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// cursor reads a sorter forwards, a key at a time.
type cursor struct {
	next  func() (bus.Entry, error, bool)
	stop  func()
	entry bus.Entry
	err   error
	more  bool
}

func newCursor(sorter *bus.Sorter) *cursor {
	c := &cursor{}
	c.next, c.stop = iter.Pull2(sorter.All())
	c.entry, c.err, c.more = c.next()
	return c
}

// take passes the entries before key, and visits those of key.
func (c *cursor) take(key []byte, visit func(payload []byte) error) error {
	for ; c.more && c.err == nil; c.entry, c.err, c.more = c.next() {
		if order := bytes.Compare(c.entry.Key, key); order > 0 {
			break
		} else if order < 0 {
			continue
		}
		if err := visit(c.entry.Payload); err != nil {
			return err
		}
	}
	return c.err
}

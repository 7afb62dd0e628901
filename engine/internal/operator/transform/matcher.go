package transform

import (
	"bytes"
	"context"
	"fmt"

	"github.com/millrace/millrace/engine/internal/bus"
)

// matcher pairs left rows with the right rows of equal key, keeping the order of both.
// Right rows are hashed while they fit in memory; after that, both sides are sorted on disk.
type matcher struct {
	leftKey, rightKey []int
	// keyTypes are the types in which keys are compared.
	keyTypes []bus.Type
	// carried are the right columns that a match holds, as an encoded row.
	carried []int

	left     bus.Spool
	hashed   map[string][][]byte
	bytes    int
	sorted   bus.Sorter
	key, row []byte
}

func newMatcher(left, right bus.Schema, leftKey, rightKey, carried []int) (*matcher, error) {
	m := &matcher{leftKey: leftKey, rightKey: rightKey, carried: carried, hashed: map[string][][]byte{}}
	for i := range leftKey {
		common, err := keyType(left[leftKey[i]], right[rightKey[i]])
		if err != nil {
			return nil, err
		}
		m.keyTypes = append(m.keyTypes, common)
	}
	return m, nil
}

// keyType is the type in which two columns are compared. Text is read as the other's type.
func keyType(a, b bus.Column) (bus.Type, error) {
	switch common := bus.Common(a.Type, b.Type); {
	case a.Type == bus.String:
		return b.Type, nil
	case b.Type == bus.String:
		return a.Type, nil
	case common != bus.Untyped:
		return common, nil
	}
	return bus.Untyped, fmt.Errorf("%s is of type %s and %s of type %s, so they are never equal; convert one with compute", a.Name, a.Type, b.Name, b.Type)
}

// keyOf sets m.key, and reports whether the key can equal any other.
func (m *matcher) keyOf(batch *bus.Batch, row int, columns []int) bool {
	m.key = m.key[:0]
	for i, column := range columns {
		v := batch.Schema[column].Key(batch.At(row, column))
		if !v.Type().Numeric() { // numbers of all types share their keys
			v, _ = bus.Convert(v, m.keyTypes[i]) // what does not convert is null, and equals nothing
		}
		if v.IsNull() {
			return false
		}
		m.key = bus.AppendKey(m.key, v)
	}
	return true
}

func (m *matcher) addRight(batch *bus.Batch) error {
	carried := &bus.Batch{Vectors: batch.Columns(m.carried), Rows: batch.Rows}
	for row := range batch.Rows {
		if !m.keyOf(batch, row, m.rightKey) {
			continue
		}
		if m.row = carried.EncodeRow(m.row[:0], row); m.hashed != nil {
			m.hashed[string(m.key)] = append(m.hashed[string(m.key)], bytes.Clone(m.row))
			m.bytes += len(m.key) + len(m.row) + entryOverhead
		} else if err := m.sorted.Add(m.key, m.row); err != nil {
			return err
		}
	}
	if m.bytes <= tableMemory() {
		return nil
	}
	for key, rows := range m.hashed {
		for _, row := range rows {
			if err := m.sorted.Add([]byte(key), row); err != nil {
				return err
			}
		}
	}
	m.hashed = nil
	return nil
}

func (m *matcher) forgetRight() {
	m.sorted.Close()
	m.hashed, m.bytes = map[string][][]byte{}, 0
}

func (m *matcher) close() {
	m.left.Close()
	m.forgetRight()
}

// matchesOf calls found with each match of a row of one left batch. Rows must be asked for in order, each once.
type matchesOf func(row int, found func(match []byte) error) error

// each visits the left batches in order, and ends the matcher.
func (m *matcher) each(ctx context.Context, visit func(batch *bus.Batch, matches matchesOf) error) error {
	defer m.close()
	if m.hashed == nil {
		return m.eachFromDisk(ctx, visit)
	}
	return m.left.Each(func(batch *bus.Batch) error {
		return visit(batch, func(row int, found func([]byte) error) error {
			if !m.keyOf(batch, row, m.leftKey) {
				return nil
			}
			for _, match := range m.hashed[string(m.key)] {
				if err := found(match); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

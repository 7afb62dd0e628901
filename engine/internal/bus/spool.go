package bus

import (
	"iter"
	"slices"
)

// SpoolMemory is how many bytes a Spool or Sorter holds before it uses the disk.
// Tests lower it.
var SpoolMemory = 16 << 20

// Spool keeps batches of one schema in order, in bounded memory. The zero Spool is ready.
type Spool struct {
	held    []*Batch
	bytes   int
	schema  Schema
	disk    spill
	scratch []byte
}

// Add keeps a batch.
func (s *Spool) Add(b *Batch) error {
	s.schema = b.Schema
	if s.bytes += b.HeldBytes(); s.bytes <= SpoolMemory {
		s.held = append(s.held, b)
		return nil
	}
	s.scratch = s.scratch[:0]
	for row := range b.Rows {
		s.scratch = b.EncodeRow(s.scratch, row)
	}
	return s.disk.write(s.scratch)
}

// All yields the batches as they were added. It may be called again.
func (s *Spool) All() iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		for _, b := range s.held {
			if !yield(b, nil) {
				return
			}
		}
		if s.disk.file == nil {
			return
		}
		reader, err := s.disk.section(0, s.disk.size)
		for more := err == nil; more; {
			if more, err = reader.next(); !more {
				break
			}
			if !yield(Decode(s.schema, slices.Clone(reader.entry)), nil) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// Each calls visit with every batch, and stops at the first error.
func (s *Spool) Each(visit func(*Batch) error) error {
	for b, err := range s.All() {
		if err == nil {
			err = visit(b)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Close frees the memory and the disk, and leaves the spool empty and ready.
func (s *Spool) Close() {
	s.disk.close()
	*s = Spool{}
}

// Empty reports that the spool holds no batch.
func (s *Spool) Empty() bool {
	for range s.All() {
		return false
	}
	return true
}

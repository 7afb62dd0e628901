package bus

import (
	"bytes"
	"cmp"
	"container/heap"
	"encoding/binary"
	"iter"
	"slices"
)

// Sorter orders entries by the bytes of their keys, in bounded memory. Equal
// keys keep the order in which they were added. The zero Sorter is ready.
type Sorter struct {
	arena []byte
	slots []slot
	disk  spill
	runs  []int64 // where each sorted run ends on disk
}

// LongestStretch is the size at which to stop gathering rows into one payload, since a merge holds an entry per sorted run.
const LongestStretch = 64 << 10

// Entry is a key and its payload. Both are valid only until the next is read.
type Entry struct{ Key, Payload []byte }

type slot struct {
	prefix   uint64 // the key's first bytes settle most comparisons
	from, to uint32
}

func decodeEntry(data []byte) Entry {
	size, width := binary.Uvarint(data)
	return Entry{data[width : width+int(size)], data[width+int(size):]}
}

// Add keeps a copy of key and payload.
func (s *Sorter) Add(key, payload []byte) error {
	var prefix [8]byte
	copy(prefix[:], key)
	from := len(s.arena)
	s.arena = append(append(binary.AppendUvarint(s.arena, uint64(len(key))), key...), payload...)
	s.slots = append(s.slots, slot{binary.BigEndian.Uint64(prefix[:]), uint32(from), uint32(len(s.arena))})
	if len(s.arena)+16*len(s.slots) > SpoolMemory {
		return s.flush()
	}
	return nil
}

func (s *Sorter) sort() {
	slices.SortFunc(s.slots, func(a, b slot) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		return cmp.Or(bytes.Compare(decodeEntry(s.arena[a.from:]).Key, decodeEntry(s.arena[b.from:]).Key), cmp.Compare(a.from, b.from))
	})
}

func (s *Sorter) flush() error {
	s.sort()
	for _, slot := range s.slots {
		if err := s.disk.write(s.arena[slot.from:slot.to]); err != nil {
			return err
		}
	}
	s.arena, s.slots, s.runs = s.arena[:0], s.slots[:0], append(s.runs, s.disk.size)
	return nil
}

// All yields the entries in order. It may be called again.
func (s *Sorter) All() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		if len(s.runs) > 0 {
			if err := s.merge(yield); err != nil {
				yield(Entry{}, err)
			}
			return
		}
		s.sort()
		for _, slot := range s.slots {
			if !yield(decodeEntry(s.arena[slot.from:slot.to]), nil) {
				return
			}
		}
	}
}

func (s *Sorter) merge(yield func(Entry, error) bool) error {
	if err := s.flush(); err != nil {
		return err
	}
	s.arena, s.slots = nil, nil
	var heads runHeap
	from := int64(0)
	for order, to := range s.runs {
		reader, err := s.disk.section(from, to)
		if err != nil {
			return err
		}
		if more, err := reader.next(); err != nil {
			return err
		} else if more {
			heads = append(heads, &runHead{reader, decodeEntry(reader.entry), order})
		}
		from = to
	}
	for heap.Init(&heads); len(heads) > 0 && yield(heads[0].entry, nil); {
		if more, err := heads[0].reader.next(); err != nil {
			return err
		} else if more {
			heads[0].entry = decodeEntry(heads[0].reader.entry)
			heap.Fix(&heads, 0)
		} else {
			heap.Pop(&heads)
		}
	}
	return nil
}

// Close frees the memory and the disk, and leaves the sorter empty and ready.
func (s *Sorter) Close() {
	s.disk.close()
	*s = Sorter{}
}

type runHead struct {
	reader *spillReader
	entry  Entry
	order  int
}

type runHeap []*runHead

func (h runHeap) Len() int      { return len(h) }
func (h runHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h runHeap) Less(i, j int) bool {
	return cmp.Or(bytes.Compare(h[i].entry.Key, h[j].entry.Key), h[i].order-h[j].order) < 0
}
func (h *runHeap) Push(head any) { *h = append(*h, head.(*runHead)) }
func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

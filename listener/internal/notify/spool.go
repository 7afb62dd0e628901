package notify

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/millrace/millrace/internal/base/tempfile"
	"github.com/millrace/millrace/internal/queue/intake"
	"github.com/millrace/millrace/listener/internal/trigger"
)

type entryKind uint8

const (
	notified     entryKind = iota // a job to store
	passed                        // a mark: everything before At has been heard
	announced                     // the listener is about to join
	joined                        // its own first mark, or the first with other subscriptions
	disconnected                  // nothing more will come until it joins again
)

// entry is one thing that the reader tells the storer, in order.
type entry struct {
	Kind entryKind
	// At is the time of the last mark, on the source's clock.
	At time.Time
	// Key, Mark and Count name a notification alike on every worker.
	Key, Mark, Connection string
	Count                 int64
	Job                   intake.Job
	Cause                 string
	Join                  *join
}

type join struct {
	Connect, Version int64
	// Took is the time from sending the mark to hearing it. The mark reads the clock before it commits, so what is missed ends up to that much later.
	Took time.Duration
	// Unbroken is true on a reload, where the connection stays open.
	Unbroken bool
	// Exposed has, for each connection, the projects that a gap may cost something.
	Exposed map[string][]string
}

const (
	// chunkBytes bounds what one statement stores.
	chunkBytes = 4 << 20
	// memoryBytes is how much waits in memory before files are used.
	memoryBytes   = 32 << 20
	entryOverhead = 256
)

// chunk is some entries, in memory or in a file that only this process ever reads.
type chunk struct {
	entries []entry
	file    *tempfile.File
	bytes   int64
	jobs    int64
}

// spool is the queue from one reader to one storer.
type spool struct {
	dir   string
	limit int64
	jobs  atomic.Int64

	mu     sync.Mutex
	chunks []*chunk
	// bytes and inMemory include the chunk that is being stored.
	bytes, inMemory int64
	// unwritable is why a file could not be written. The spool then counts as full.
	unwritable error
	signal     trigger.Signal
}

func newSpool(dir string, limit int64) *spool { return &spool{dir: dir, limit: limit} }

func (s *spool) push(e entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.chunks); n == 0 || s.chunks[n-1].bytes >= chunkBytes {
		if n > 0 && s.inMemory >= memoryBytes {
			s.unwritable = s.write(s.chunks[n-1])
		}
		s.chunks = append(s.chunks, &chunk{})
	}
	last, size := s.chunks[len(s.chunks)-1], int64(entryOverhead+e.Job.Size())
	last.entries, last.bytes = append(last.entries, e), last.bytes+size
	s.bytes, s.inMemory = s.bytes+size, s.inMemory+size
	if e.Kind == notified {
		last.jobs++
		s.jobs.Add(1)
	}
	s.signal.Raise()
}

func (s *spool) write(c *chunk) error {
	file, err := tempfile.Create(s.dir, "millrace-notifications-")
	if err != nil {
		return err
	}
	c.file = file
	if err := gob.NewEncoder(file).Encode(c.entries); err != nil {
		c.closeFile()
		return err
	}
	c.entries, s.inMemory = nil, s.inMemory-c.bytes
	return nil
}

func (c *chunk) closeFile() {
	c.file.Discard()
	c.file = nil
}

func (c *chunk) load() error {
	if c.file == nil {
		return nil
	}
	return gob.NewDecoder(io.NewSectionReader(c.file, 0, 1<<62)).Decode(&c.entries)
}

// take waits for the oldest chunk, which counts against the limit until release. It returns nil once ctx ends.
func (s *spool) take(ctx context.Context) (c *chunk) {
	s.await(ctx, func() bool {
		if len(s.chunks) > 0 {
			c, s.chunks[0], s.chunks = s.chunks[0], nil, s.chunks[1:]
		}
		return c != nil
	})
	return c
}

func (s *spool) release(c *chunk) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bytes -= c.bytes; c.file == nil {
		s.inMemory -= c.bytes
	}
	if s.inMemory < memoryBytes {
		s.unwritable = nil
	}
	s.jobs.Add(-c.jobs)
	c.closeFile()
	s.signal.Raise()
}

func (s *spool) discard() {
	for _, c := range s.chunks {
		c.closeFile()
	}
}

func (s *spool) empty() bool    { return s.bytes == 0 }
func (s *spool) hasRoom() bool  { return s.bytes < s.limit && s.unwritable == nil }
func (s *spool) halfFree() bool { return s.bytes <= s.limit/2 && s.unwritable == nil }

// await reports whether a condition, tested under the lock, came true before ctx ended.
func (s *spool) await(ctx context.Context, condition func() bool) bool {
	for {
		s.mu.Lock()
		if condition() {
			s.mu.Unlock()
			return true
		}
		changed := s.signal.Next()
		s.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// awaitRoom slows the reader to the storer's pace, and fails if that makes no room in time.
func (s *spool) awaitRoom(ctx context.Context, patience time.Duration) error {
	s.mu.Lock()
	room, unwritable := s.hasRoom(), s.unwritable
	s.mu.Unlock()
	if room {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	switch {
	case s.await(ctx, s.hasRoom):
		return nil
	case unwritable != nil:
		return fmt.Errorf("control is not taking jobs, and the spool cannot be written: %w", unwritable)
	}
	return fmt.Errorf("control is not taking jobs, and the spool is full at %s", humanize.IBytes(uint64(s.limit)))
}

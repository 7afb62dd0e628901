// Package stall tells a connection that has gone silent from a statement that takes long.
//
// TCP keepalives cannot: a proxy answers them, and none is sent while a request
// is unacknowledged. So a watch asks the server, over another connection.
package stall

import (
	"context"
	"io"
	"sync/atomic"
	"time"
)

const (
	// quiet is how long a client waits before the server is asked, and askEvery how soon it is asked again.
	quiet    = 4 * time.Second
	askEvery = 8 * time.Second
	// confirm lets an answer arrive that the server sent just before it was asked.
	confirm    = 2 * time.Second
	askTimeout = 5 * time.Second

	// What was written may still be on its way: up to mostBuffered bytes, at slowest bytes a second.
	mostBuffered = 8 << 20
	slowest      = 32 << 10
)

// Watch follows the traffic of one connection. Its zero value is ready to use.
type Watch struct {
	waiting atomic.Int32
	// moves counts the reads and writes that have begun or ended.
	moves atomic.Int64
	// unanswered counts the bytes written since the last were read.
	unanswered atomic.Int64
	overlaps   atomic.Bool
	stop       context.CancelFunc
}

// Read reads from the connection. Call it only while an answer is due.
func (w *Watch) Read(from io.Reader, into []byte) (int, error) {
	w.move(1)
	defer w.move(-1)
	n, err := from.Read(into)
	if !w.overlaps.Load() {
		w.unanswered.Store(0)
	}
	return n, err
}

// Overlap says whether requests now follow each other unanswered, so that an answer does not show that all has arrived.
// It is called while no answer is due.
func (w *Watch) Overlap(overlaps bool) {
	w.overlaps.Store(overlaps)
	w.unanswered.Store(0)
}

// Write writes to the connection, in pieces, so that a long write shows progress.
func (w *Watch) Write(to io.Writer, data []byte) (written int, err error) {
	for n := 0; written < len(data) && err == nil; written += n {
		piece := data[written:min(len(data), written+mostBuffered/8)]
		w.unanswered.Add(int64(len(piece)))
		w.move(1)
		n, err = to.Write(piece)
		w.move(-1)
	}
	return written, err
}

func (w *Watch) move(waiting int32) {
	w.moves.Add(1)
	w.waiting.Add(waiting)
}

// Start calls hangUp if the client waits for a server that is not working for it.
// idle must say true only if the session is certainly gone, or waits for its client.
func (w *Watch) Start(idle func(context.Context) bool, hangUp func()) {
	ctx, stop := context.WithCancel(context.Background())
	w.stop = stop
	ask := func() bool {
		ctx, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		return idle(ctx)
	}
	go func() {
		for ctx.Err() == nil {
			if w.stalled(ctx, ask) {
				hangUp()
				return
			}
		}
	}()
}

// stalled follows one silence, and returns false when that ends.
func (w *Watch) stalled(ctx context.Context, idle func() bool) bool {
	moves := w.moves.Load()
	silentFor := func(span time.Duration) bool {
		for ; span > 0; span -= time.Second {
			select {
			case <-ctx.Done():
				return false
			case <-time.After(time.Second):
			}
			if w.moves.Load() != moves || w.waiting.Load() == 0 {
				return false
			}
		}
		return true
	}
	pause := quiet + time.Duration(min(w.unanswered.Load(), mostBuffered)/slowest)*time.Second
	for ; silentFor(pause); pause = askEvery {
		if idle() && silentFor(confirm) && idle() && w.moves.Load() == moves {
			return true
		}
	}
	return false
}

// Stop ends the watch, if it was started.
func (w *Watch) Stop() {
	if w.stop != nil {
		w.stop()
	}
}

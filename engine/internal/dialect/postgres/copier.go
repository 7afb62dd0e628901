package postgres

import (
	"cmp"
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgproto3"
)

// A COPY is kept open for copyPause after its last rows, and takes more for copyLife. So it looks like neither a stall nor a slow statement.
const (
	copyPause = 200 * time.Millisecond
	copyLife  = 500 * time.Millisecond
)

const (
	// copyChunk is the size from which rows are sent, so that the server loads while the rest is encoded.
	copyChunk = 60 << 10
	// mostUnanswered is how many COPYs may be on their way.
	mostUnanswered = 256
)

// The kinds of a client's messages.
const (
	simpleQuery = 'Q'
	copyData    = 'd'
	copyDone    = 'c'
)

// copier sends COPYs one behind the other without waiting for their answers, which the driver cannot do.
// After a refusal the server drops that COPY's rows, and refuses the later ones, since the transaction has failed.
// The connection is the copier's until finish has returned.
type copier struct {
	conn   *pgconn.PgConn
	server io.Writer
	cancel *ctxwatch.ContextWatcher
	// due has an element for each COPY whose answer has not been read.
	due      chan struct{}
	answered sync.WaitGroup
	failed   atomic.Bool
	// affected counts the rows of the last COPY, and failure is the first. lost is true if the answers broke off.
	affected int64
	failure  error
	lost     bool

	// mutex guards the rest against pause, which closes a COPY that no more rows come for.
	mutex  sync.Mutex
	pause  *time.Timer
	buffer []byte
	unsent error
	// open is the SQL of the COPY that takes more rows, or empty.
	open, trailer string
	opened        time.Time
}

// newCopier takes the context that cancels all its COPYs.
func newCopier(ctx context.Context, conn *pgconn.PgConn, server io.Writer, buffer []byte) *copier {
	c := &copier{conn: conn, server: server, buffer: buffer[:0], due: make(chan struct{}, mostUnanswered), cancel: ctxwatch.NewContextWatcher(cancelHandler(conn))}
	c.cancel.Watch(ctx)
	c.answered.Go(func() {
		for range c.due {
			c.readAnswer()
		}
	})
	return c
}

func (c *copier) readAnswer() {
	for !c.lost {
		message, err := c.conn.ReceiveMessage(context.Background())
		if err != nil {
			c.lost = true
			c.fail(err)
			_ = c.conn.Conn().Close() // to end a write that waits
		}
		switch message := message.(type) {
		case *pgproto3.ErrorResponse:
			c.fail(pgconn.ErrorResponseToPgError(message))
		case *pgproto3.CommandComplete:
			c.affected = pgconn.NewCommandTag(string(message.CommandTag)).RowsAffected()
		case *pgproto3.ReadyForQuery:
			return
		}
	}
}

func (c *copier) fail(err error) {
	if !c.failed.Swap(true) {
		c.failure = err
	}
}

// send returns once the rows are on their way. A new COPY is given to withPending. With goesOn, it stays open for more rows.
// It reports false once something has failed.
func (c *copier) send(rows copyRows, withPending func(sql string) string, goesOn bool) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.stopPause()
	if c.open != rows.sql || time.Since(c.opened) > copyLife {
		c.closeCopy()
		c.due <- struct{}{}
		c.appendMessage(simpleQuery, withPending(rows.sql)+"\x00")
		header, trailer := rows.frame()
		c.appendData(header)
		c.open, c.trailer, c.opened = rows.sql, trailer, time.Now()
	}
	for row := 0; row < rows.count && c.isSound(); {
		start := c.appendMessage(copyData, "")
		for ; row < rows.count && len(c.buffer)-start < copyChunk; row++ {
			c.buffer = rows.appendRow(c.buffer, row)
		}
		c.setLength(start)
		if row < rows.count {
			c.flush()
		}
	}
	if goesOn {
		c.pause = time.AfterFunc(copyPause, c.endCopy)
	} else {
		c.closeCopy()
	}
	c.flush()
	return c.isSound()
}

func (c *copier) isSound() bool { return c.unsent == nil && !c.failed.Load() }

// endCopy makes the next rows begin another COPY. It does not wait for the answer.
func (c *copier) endCopy() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.stopPause()
	c.closeCopy()
	c.flush()
}

func (c *copier) closeCopy() {
	if c.open != "" {
		c.appendData(c.trailer)
		c.appendMessage(copyDone, "")
		c.open = ""
	}
}

func (c *copier) stopPause() {
	if c.pause != nil {
		c.pause.Stop()
	}
}

func (c *copier) appendData(data string) {
	if data != "" {
		c.appendMessage(copyData, data)
	}
}

// appendMessage returns where the message starts.
func (c *copier) appendMessage(kind byte, body string) int {
	start := len(c.buffer)
	c.buffer = append(append(c.buffer, kind, 0, 0, 0, 0), body...)
	c.setLength(start)
	return start
}

func (c *copier) setLength(start int) {
	be.PutUint32(c.buffer[start+1:], uint32(len(c.buffer)-start-1))
}

func (c *copier) flush() {
	if len(c.buffer) == 0 {
		return
	}
	if c.unsent == nil {
		if _, c.unsent = c.server.Write(c.buffer); c.unsent != nil {
			_ = c.conn.Conn().SetReadDeadline(time.Now().Add(cancelGrace)) // the server may yet have said why
		}
	}
	c.buffer = c.buffer[:0]
}

// finish waits for all answers, and returns the first failure. It closes a connection whose state is unknown.
func (c *copier) finish() error {
	c.endCopy()
	close(c.due)
	c.answered.Wait()
	c.cancel.Unwatch()
	if c.lost || c.unsent != nil {
		_ = c.conn.Conn().Close()
		_ = c.conn.Close(context.Background()) // it has failed already
	}
	return cmp.Or(c.failure, c.unsent)
}

package spread

import (
	"bytes"
	"context"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
)

// Taker is a part that can be written in turns with the others.
type Taker interface {
	// BeginTurns reports whether Turn may be called.
	BeginTurns(ctx context.Context) (bool, error)
	// Turn writes rows that each are a record. The part's other rows come after its last turn.
	Turn(ctx context.Context, rows *bus.Batch) error
}

const (
	// mostInTurns is the number of tables beyond which a turn would have too few rows: each costs PostgreSQL about a millisecond.
	mostInTurns = 128
	// The rows that wait for a turn may take from leastWaiting to mostWaiting bytes: little at first, so that the target starts early.
	leastWaiting = 2 * bus.BatchBytes
	mostWaiting  = 10 * bus.BatchBytes
	// blockSize is the unit in which they are kept, so that a pile which has had its turn holds no memory.
	blockSize = 32 << 10
)

// queue is the rows of one pile that wait for a turn.
type queue struct {
	pile   *pile
	blocks [][]byte
	size   int
	// taker is nil until its first turn.
	taker Taker
}

// turns writes tables while rows are still read. The longest queue goes first, so each write is as large as the memory allows.
type turns struct {
	piles *piles
	// open returns the part for a pile, or nil if that cannot take turns. It is nil where none can.
	open   func(ctx context.Context, pile string) (Taker, error)
	queues []*queue
	spare  [][]byte
	row    []byte
	// waiting and written count the bytes in the queues, and of the turns so far.
	waiting, written int
}

// admit gives a new pile a queue, if there is room for one more.
func (t *turns) admit(p *pile) {
	if t.open != nil && len(t.queues) < mostInTurns {
		p.queue = &queue{pile: p}
		t.queues = append(t.queues, p.queue)
	}
}

func (t *turns) add(to *queue, batch *bus.Batch, row int) {
	t.row = batch.EncodeRow(t.row[:0], row)
	for rest := t.row; len(rest) > 0; {
		if to.size%blockSize == 0 {
			to.blocks = append(to.blocks, t.newBlock())
		}
		last := &to.blocks[len(to.blocks)-1]
		fits := min(len(rest), blockSize-len(*last))
		*last, rest, to.size = append(*last, rest[:fits]...), rest[fits:], to.size+fits
	}
	t.waiting += len(t.row)
}

func (t *turns) newBlock() (block []byte) {
	last := len(t.spare) - 1
	if last < 0 {
		return make([]byte, 0, blockSize)
	}
	block, t.spare = t.spare[last], t.spare[:last]
	return block[:0]
}

// take empties a queue.
func (t *turns) take(from *queue) []byte {
	rows := bytes.Join(from.blocks, nil)
	t.spare, t.waiting = append(t.spare, from.blocks...), t.waiting-from.size
	from.blocks, from.size = nil, 0
	return rows
}

// serve gives turns until the queues fit their memory, and none is as long as a batch.
func (t *turns) serve(ctx context.Context) error {
	for len(t.queues) > 0 {
		longest := slices.MaxFunc(t.queues, func(a, b *queue) int { return a.size - b.size })
		if t.waiting <= min(leastWaiting+t.written, mostWaiting) && longest.size < bus.BatchBytes/2 {
			return nil
		}
		if err := t.give(ctx, longest); err != nil {
			return err
		}
	}
	return nil
}

func (t *turns) give(ctx context.Context, to *queue) (err error) {
	if to.taker == nil {
		if to.taker, err = t.open(ctx, string(to.pile.name)); err != nil {
			return err
		}
	}
	if to.taker == nil {
		return t.stop()
	}
	t.written += to.size
	return to.taker.Turn(ctx, bus.Decode(t.piles.schema, t.take(to)))
}

// finish follows the last row. An input that has needed no turn gets none.
func (t *turns) finish(ctx context.Context) error {
	for i := 0; i < len(t.queues) && t.written > 0; i++ { // give may stop all turns
		if q := t.queues[i]; q.size > 0 {
			if err := t.give(ctx, q); err != nil {
				return err
			}
		}
	}
	return t.stop()
}

// stop leaves the waiting rows, and all later ones, for the end of the input.
func (t *turns) stop() error {
	for _, q := range t.queues {
		q.pile.queue, q.pile.rows = nil, t.take(q)
		if err := t.piles.file(q.pile); err != nil {
			return err
		}
	}
	t.open, t.queues, t.spare = nil, nil, nil
	return nil
}

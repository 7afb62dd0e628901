package postgres

import (
	"cmp"
	"context"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

var _ dialect.Streamer = (*session)(nil)

// mostAdvances is how many calls may wait for the end of a stream.
const mostAdvances = 100

// stream is the inserts that the server has not answered yet.
type stream struct {
	*copier
	// advances move the sequences past their keys, once they are stored.
	advances []*call
	// end works in the context of the first insert.
	end func() error
}

// Stream implements dialect.Streamer.
func (s *session) Stream(ctx context.Context, set dialect.WriteSet, goesOn bool) ([]*bus.Vector, error) {
	if !copies(set) {
		written, err := s.Apply(ctx, []dialect.WriteSet{set})
		if err != nil {
			return nil, asStreamed(err)
		}
		return written[0].Generated, nil
	}
	advances := advanceSequences(set)
	generated, err := s.drawKeys(ctx, &set, nil)
	if err = cmp.Or(err, s.streamFailure, classify(ctx, ctx.Err())); err != nil {
		return nil, asStreamed(err)
	}
	if s.stream == nil {
		if err := s.startStream(ctx); err != nil {
			return nil, asStreamed(err)
		}
	}
	sound := s.stream.send(newCopyRows(set), s.afterPending, goesOn)
	s.grown(set.Rows)
	if s.stream.advances = append(s.stream.advances, advances...); !sound || len(s.stream.advances) > mostAdvances {
		return generated, s.Flush()
	}
	return generated, nil
}

// startStream first sees the transaction begun. Should a pending BEGIN fail, each COPY behind it would commit by itself.
func (s *session) startStream(ctx context.Context) error {
	if s.conn.TxStatus() == 'I' {
		if err := s.send(ctx); err != nil {
			return err
		}
	}
	c := &stream{copier: s.startCopier(ctx)}
	c.end = func() error {
		if err := s.finishCopier(ctx, c.copier); err != nil || len(c.advances) == 0 {
			return err
		}
		return s.send(ctx, c.advances...)
	}
	s.stream = c
	return nil
}

// Flush implements dialect.Streamer. It must precede every other use of the connection.
func (s *session) Flush() error {
	if c := s.stream; c != nil {
		s.stream = nil
		s.streamFailure = asStreamed(c.end())
	}
	return s.streamFailure
}

func asStreamed(err error) error {
	if !fault.Is(err, fault.BadData) {
		return err
	}
	return dialect.Mark(fault.New(fault.Failed, "%v", err), dialect.ErrStreamRefused)
}

// copyIn loads a set by COPY, and waits for the answer.
func (s *session) copyIn(ctx context.Context, set dialect.WriteSet) (int64, error) {
	if err := cmp.Or(s.Flush(), classify(ctx, ctx.Err())); err != nil {
		return 0, err
	}
	c := s.startCopier(ctx)
	c.send(newCopyRows(set), s.afterPending, false)
	err := s.finishCopier(ctx, c)
	return c.affected, err
}

func (s *session) startCopier(ctx context.Context) *copier {
	s.watch.Overlap(true)
	return newCopier(ctx, s.conn, watched{watch: &s.watch, to: s.conn.Conn()}, s.buffer)
}

func (s *session) finishCopier(ctx context.Context, c *copier) error {
	err := c.finish()
	s.watch.Overlap(false)
	if s.buffer = nil; cap(c.buffer) <= 4*copyChunk {
		s.buffer = c.buffer
	}
	return classify(ctx, err)
}

// afterPending puts the pending statements before one that is sent as a simple query.
func (s *session) afterPending(sql string) string {
	all := strings.Join(append(s.pending, sql), "; ")
	s.pending = s.pending[:0]
	return all
}

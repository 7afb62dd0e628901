package runtx

import (
	"context"
	"time"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

const endOrphanEvery = time.Second

// discard closes a session that may hold locks. Where the network has failed,
// the server does not learn of that, and the next attempt would wait for those
// locks for ever. So the session is also ended from another, once there is a way through.
func (p *Pool) discard(session dialect.Session) {
	trace := ""
	if traceable, ok := session.(dialect.Traceable); ok {
		trace = traceable.Trace()
	}
	session.Close()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if trace == "" {
		return
	}
	if p.orphans = append(p.orphans, trace); len(p.orphans) == 1 {
		go p.endOrphans(trace)
	}
}

func (p *Pool) endOrphans(trace string) {
	for {
		ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
		err := p.With(ctx, func(session dialect.Session) error { return session.(dialect.Traceable).End(ctx, trace) })
		unreachable := err != nil && ctx.Err() != nil || fault.Is(err, fault.Unavailable)
		cancel()

		p.mutex.Lock()
		if !unreachable || p.closed {
			p.orphans = p.orphans[1:]
		}
		left := p.orphans
		p.mutex.Unlock()
		if len(left) == 0 {
			return
		}
		if trace = left[0]; unreachable {
			time.Sleep(endOrphanEvery)
		}
	}
}

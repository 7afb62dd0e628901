package notify

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace/internal/base/pace"
	"github.com/millrace/millrace/internal/queue/session"
	"github.com/millrace/millrace/listener/internal/charset"
)

const lockNotAvailable = "55P03"

// read keeps a connection open, and spools what it hears, until the feed stops.
func (f *Feed) read(life, connecting context.Context) {
	lost := "" // why the last working connection ended
	for failures := 0; ; failures++ {
		r := &reader{Feed: f, number: f.connects.Load(), plan: newPlan(0, nil), counts: map[string]int64{}, lost: lost}
		err := r.listen(life, connecting)
		if err == nil || connecting.Err() != nil {
			return
		}
		cause := session.Storable(r.charset.Text(err.Error()))
		if r.plan.version > 0 {
			failures, lost = 0, cause
		}
		f.mu.Lock()
		f.connects.Add(1)
		news := f.Health.Set(err)
		f.joined.Raise()
		f.mu.Unlock()
		if news {
			f.env.Log.Warn().Err(err).Msg("not listening; will try again")
			f.spool.push(entry{Kind: disconnected, Cause: cause})
		}
		if !pace.Sleep(connecting, f.env.Backoff(failures)) || !f.spool.await(connecting, f.spool.halfFree) {
			return
		}
	}
}

// reader is one connection of a feed. Only its own goroutine uses it.
type reader struct {
	*Feed
	number  int64
	lost    string
	conn    *pgconn.PgConn
	charset charset.Charset
	ctx     context.Context
	fail    context.CancelCauseFunc

	// plan changes to next at the instant when the mark with token awaited is heard.
	plan, next *plan
	awaited    string
	askedAt    time.Time
	last       mark
	counts     map[string]int64
	// watchdog runs while an answer is due.
	watchdog *time.Timer
}

func (r *reader) listen(life, connecting context.Context) error {
	r.ctx, r.fail = context.WithCancelCause(life)
	defer r.fail(nil)
	if err := r.connect(connecting); err != nil {
		return err
	}
	defer session.Close(r.conn)
	// A listener that joins a moment later must already see this one in control.
	r.spool.push(entry{Kind: announced})
	brief, cancel := context.WithTimeout(connecting, r.env.Heartbeat)
	r.spool.await(brief, r.spool.empty)
	cancel()

	for {
		wait, interrupt := context.WithTimeout(r.ctx, r.env.Heartbeat)
		r.mu.Lock()
		r.interrupt = interrupt
		stopping, wanted := r.stopping, r.wanted.Load()
		r.mu.Unlock()
		if stopping {
			wanted = r.plan
		}
		// When the last mark comes back, everything sent before the stop has been heard.
		err := r.sendMark(wanted)
		for err == nil && !stopping {
			if err = r.conn.WaitForNotification(wait); wait.Err() != nil && !r.conn.IsClosed() {
				err = r.ctx.Err()
				break
			}
		}
		interrupt()
		if r.ctx.Err() != nil {
			return context.Cause(r.ctx)
		} else if err != nil || stopping {
			return err
		}
	}
}

func (r *reader) connect(ctx context.Context) error {
	config, err := session.Config(r.url, "listener")
	if err != nil {
		return err
	}
	config.OnNotification = r.hear
	ctx, cancel := context.WithTimeout(ctx, r.env.Timeout)
	defer cancel()
	if r.conn, err = pgconn.ConnectConfig(ctx, &config.Config); err != nil {
		return err
	}
	if err = session.RefusePooler(ctx, r.conn, r.url, r.env.Timeout); err == nil {
		// All notifying commits share a lock. If it is held for long, the server says so, and the connection is kept.
		err = r.conn.Exec(ctx, fmt.Sprintf("SET lock_timeout = %d; SET statement_timeout = 0; SET default_transaction_isolation = 'read committed'",
			r.env.Timeout.Milliseconds()/3+1)).Close()
	}
	if err == nil {
		r.charset, err = charset.Adopt(ctx, r.conn)
	}
	if err != nil {
		session.Close(r.conn)
	}
	return err
}

// sendMark sends a mark and waits for it. New channels are listened to in the same transaction.
func (r *reader) sendMark(wanted *plan) error {
	old := r.plan
	token, sql := markCommand(wanted != old)
	r.next, r.awaited, r.askedAt = wanted, token, time.Now()
	if wanted != old {
		sql = wanted.commands("LISTEN", old, r.charset) + "LISTEN " + markChannel + "; " + sql
	}
	r.watchdog = time.AfterFunc(r.env.Timeout, func() {
		r.fail(fmt.Errorf("the server has not answered for %s: the connection is dead", r.env.Timeout))
	})
	defer func() { r.watchdog.Stop(); r.watchdog = nil }()

	err := r.exec(sql)
	switch session.Code(err) {
	case lockNotAvailable:
		return nil
	case "25006":
		return fmt.Errorf("%w; a standby has no notifications, so connect to the primary", err)
	}
	for err == nil && r.awaited != "" {
		err = r.conn.WaitForNotification(r.ctx)
	}
	if unlisten := old.commands("UNLISTEN", wanted, r.charset); err == nil && unlisten != "" {
		err = r.exec(unlisten)
	}
	return err
}

func (r *reader) exec(sql string) error {
	err := r.conn.Exec(r.ctx, sql).Close()
	if session.Untranslatable(err) {
		return fmt.Errorf("the name of a channel has a character that the database's encoding lacks: %w", err)
	}
	return err
}

func (r *reader) hear(_ *pgconn.PgConn, n *pgconn.Notification) {
	if r.ctx.Err() != nil {
		return
	}
	if r.watchdog != nil {
		r.watchdog.Stop()
		defer r.watchdog.Reset(r.env.Timeout)
	}
	if n.Channel == markChannel {
		if m, ok := parseMark(n); ok {
			r.pass(m)
		}
		return
	}
	subscriptions := r.plan.byChannel[r.charset.Text(n.Channel)]
	if subscriptions == nil {
		return
	}
	// A listener that stops reading for long fills PostgreSQL's queue, and then the application's commits fail.
	if err := r.spool.awaitRoom(r.ctx, r.env.Patience); err != nil {
		r.fail(errors.Join(err, r.ctx.Err()))
		return
	}
	r.counts[n.Channel]++
	for _, s := range subscriptions {
		r.spool.push(entry{Kind: notified, Key: s.Key, Connection: s.Connection, Mark: r.last.name, At: r.last.at,
			Count: r.counts[n.Channel], Job: s.Target.FromText(r.charset.Text(n.Payload))})
	}
}

func (r *reader) pass(m mark) {
	clear(r.counts)
	r.last = m
	own := m.token == r.awaited
	if own {
		r.awaited = ""
	}
	if r.plan.version > 0 && (own && !m.joins || !own && m.joins) {
		r.spool.push(entry{Kind: passed, At: m.at})
	}
	if !own || !m.joins {
		return
	}
	join := entry{Kind: joined, At: m.at, Cause: r.lost, Join: &join{Connect: r.number, Version: r.next.version, Exposed: map[string][]string{}}}
	for _, connection := range r.next.connections {
		join.Join.Exposed[connection] = r.next.exposed(connection)
	}
	join.Join.Unbroken, join.Join.Took = r.plan.version > 0, time.Since(r.askedAt)
	for _, s := range r.next.subscriptions {
		if s.Sweeps {
			r.spool.push(entry{Kind: notified, Key: s.Key + " sweep", Connection: s.Connection, Mark: m.name, At: m.at, Count: 1, Job: s.Target.Sweep()})
		}
	}
	r.plan = r.next
	r.spool.push(join)
}

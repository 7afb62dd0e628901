package notify

import (
	"crypto/rand"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace/listener/internal/charset"
)

// plan is one version of a feed's subscriptions.
type plan struct {
	version       int64
	subscriptions []Subscription
	byChannel     map[string][]Subscription
	connections   []string
}

func newPlan(version int64, subscriptions []Subscription) *plan {
	p := &plan{version: version, subscriptions: subscriptions, byChannel: map[string][]Subscription{}}
	for _, s := range subscriptions {
		p.byChannel[s.Channel] = append(p.byChannel[s.Channel], s)
		p.connections = append(p.connections, s.Connection)
	}
	slices.Sort(p.connections)
	p.connections = slices.Compact(p.connections)
	return p
}

func (p *plan) equal(subscriptions []Subscription) bool {
	return reflect.DeepEqual(p.subscriptions, subscriptions)
}

// commands is a LISTEN or UNLISTEN for each channel that the other plan lacks.
func (p *plan) commands(verb string, other *plan, in charset.Charset) string {
	var sql strings.Builder
	for channel := range p.byChannel {
		if other.byChannel[channel] == nil {
			fmt.Fprintf(&sql, "%s %s; ", verb, in.Identifier(channel))
		}
	}
	return sql.String()
}

// exposed lists the projects on a connection that no sweep makes whole after a gap.
func (p *plan) exposed(connection string) []string {
	projects := []string{}
	for _, s := range p.subscriptions {
		if s.Connection == connection && !s.Sweeps && !slices.Contains(projects, s.Target.Project) {
			projects = append(projects, s.Target.Project)
		}
	}
	return projects
}

const (
	markChannel = "millrace_marks"
	markFormat  = "1"
	// markLock is held from reading the clock to the commit, so that marks arrive in the order of their times.
	markLock = 0x6d696c6c6d61726b
)

// mark is a point in a database's stream of notifications. On the wire it is
// "FORMAT KIND TOKEN MICROSECONDS", where KIND is join or beat.
type mark struct {
	// name includes the sender's process, so that nobody else's copy of the text is the same mark.
	name, token string
	at          time.Time
	joins       bool
}

// markCommand returns a new token and the statement that sends its mark.
func markCommand(joins bool) (token, sql string) {
	token, kind := rand.Text(), "beat"
	if joins {
		kind = "join"
	}
	return token, fmt.Sprintf("SELECT pg_advisory_xact_lock(%d); SELECT pg_notify('%s', '%s %s %s ' || (extract(epoch FROM clock_timestamp()) * 1000000)::bigint)",
		int64(markLock), markChannel, markFormat, kind, token)
}

func parseMark(n *pgconn.Notification) (mark, bool) {
	const tokenLength, latest = 26, 1 << 57 // The year 6536, which control can still store.
	fields := strings.Fields(n.Payload)
	if len(fields) != 4 || fields[0] != markFormat || len(fields[2]) != tokenLength {
		return mark{}, false
	}
	micros, err := strconv.ParseInt(fields[3], 10, 64)
	return mark{
		name: fmt.Sprintf("%d.%s", n.PID, fields[2]), token: fields[2], at: time.UnixMicro(micros), joins: fields[1] == "join",
	}, err == nil && micros > 0 && micros < latest
}

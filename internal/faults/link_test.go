//go:build linux

package faults

import (
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
)

// link is the network between one worker and one database.
type link struct {
	// url reaches the database through the link.
	url string

	mutex sync.Mutex
	// New connections join the last era.
	eras []*era
}

// era is the connections that share a fate.
type era struct {
	dropsRequests, dropsAnswers atomic.Bool
	ended                       chan struct{}
	end                         func()
}

func newEra() *era {
	ended := make(chan struct{})
	return &era{ended: ended, end: sync.OnceFunc(func() { close(ended) })}
}

func newLink(t *testing.T, to string) *link {
	location, err := url.Parse(to)
	require.NoError(t, err)
	l := &link{eras: []*era{newEra()}}
	proxy := toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()), "link", "127.0.0.1:0", location.Host)
	for _, direction := range []string{"upstream", "downstream"} {
		added, err := proxy.Toxics.AddToxicJson(strings.NewReader(`{"type": "fate", "stream": "` + direction + `"}`))
		require.NoError(t, err)
		*added.Toxic.(*fate) = fate{link: l, answers: direction == "downstream"}
	}
	require.NoError(t, proxy.Start())
	t.Cleanup(func() {
		l.heal()
		proxy.Stop()
	})
	location.Host = proxy.Listen
	l.url = location.String()
	return l
}

func (l *link) current() *era {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.eras[len(l.eras)-1]
}

// cut closes every connection, and each new one.
func (l *link) cut() { l.current().end() }

// loseAnswers lets statements through, and nothing back.
func (l *link) loseAnswers() { l.current().dropsAnswers.Store(true) }

// blackHole lets nothing through, not even that one side has closed.
func (l *link) blackHole() {
	l.current().dropsRequests.Store(true)
	l.loseAnswers()
}

// strand black-holes the connections that exist, as a firewall does that has forgotten them. New ones work.
func (l *link) strand() {
	l.blackHole()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.eras = append(l.eras, newEra())
}

// heal closes the connections so far, which may have lost bytes, and lets new ones work.
func (l *link) heal() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, old := range l.eras {
		old.end()
	}
	l.eras = []*era{newEra()}
}

// fate is the toxic that ties one direction of a connection to its era. Unlike
// toxiproxy's own, it can spare later connections and hide a close.
type fate struct {
	link    *link
	answers bool
}

func init() { toxics.Register("fate", new(fate)) }

func (f *fate) Pipe(stub *toxics.ToxicStub) {
	born := f.link.current()
	drops := &born.dropsRequests
	if f.answers {
		drops = &born.dropsAnswers
	}
	defer func() {
		stub.Close()
		for range stub.Input { // until the proxy has closed both sockets
		}
	}()
	for {
		select {
		case <-born.ended:
			return
		case chunk := <-stub.Input:
			switch dropped := drops.Load(); {
			case chunk == nil && dropped:
				<-born.ended
				return
			case chunk == nil:
				return
			case !dropped:
				select {
				case stub.Output <- chunk:
				case <-born.ended:
					return
				}
			}
		}
	}
}

package mysql

import (
	"context"
	"net"
	"slices"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace/engine/internal/dialect/stall"
)

type watched struct {
	net.Conn
	watch *stall.Watch
}

func (w watched) Read(into []byte) (int, error)  { return w.watch.Read(w.Conn, into) }
func (w watched) Write(data []byte) (int, error) { return w.watch.Write(w.Conn, data) }

// serverName tells apart the servers behind one balancer.
const serverName = "CONCAT_WS(':', @@hostname, @@port, @@server_id)"

// waitsForClient has the states, on MySQL and MariaDB, of a statement that is held up by the network.
var waitsForClient = []string{"Sending to client", "Receiving from client", "Writing to net", "Reading from net"}

func (s *session) startWatch(config *gomysql.Config) {
	s.watch.Start(func(ctx context.Context) bool {
		other, err := open(ctx, config)
		if err != nil {
			return false
		}
		defer other.Close()
		if other.server != s.server {
			return false
		}
		const id, command, state = 0, 4, 6
		sessions, err := other.all(ctx, "SHOW PROCESSLIST")
		seesItself := false // A proxy may answer with a list of its own.
		for _, row := range sessions {
			if row[id].Text() == s.id {
				return row[command].Text() == "Sleep" || slices.Contains(waitsForClient, row[state].Text())
			}
			seesItself = seesItself || row[id].Text() == other.id
		}
		return err == nil && seesItself
	}, func() { _ = s.socket.Close() })
}

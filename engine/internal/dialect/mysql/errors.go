package mysql

import (
	"database/sql/driver"
	"errors"
	"io"
	"net"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// The server's error numbers that steer this package.
const (
	changedSinceRead = 1020
	duplicateEntry   = 1062
	noSuchThread     = 1094
	lockTimeout      = 1205
	lockTableFull    = 1206
	deadlock         = 1213
	notPreparable    = 1295
	rowIsReferenced  = 1451
	namedDuplicate   = 1586
	userLockDeadlock = 3058
	lockNoWait       = 3572
)

// classByNumber holds the errors whose SQLSTATE says too little, or misleads.
var classByNumber = map[uint16]fault.Class{
	1265: fault.BadData, // data truncated
	1300: fault.BadData, // invalid character string
	1364: fault.BadData, // no value, and no default
	1366: fault.BadData, // incorrect value
	1369: fault.BadData, // a view's CHECK OPTION
	1411: fault.BadData, // incorrect value for a function
	1526: fault.BadData, // no partition for the value
	1644: fault.BadData, // SIGNAL
	1977: fault.BadData, // MariaDB: a character that the set lacks
	3643: fault.BadData, // wrong SRID
	3819: fault.BadData, // CHECK
	3854: fault.BadData, // MySQL: a character that the set lacks
	3988: fault.BadData, // likewise, in a parameter

	1052: fault.Setup, // ambiguous column
	1130: fault.Setup, // host not allowed
	1153: fault.Setup, // larger than max_allowed_packet
	1267: fault.Setup, // illegal mix of collations
	1288: fault.Setup, // not updatable
	1290: fault.Setup, // read_only
	1471: fault.Setup, // not insertable
	1665: fault.Setup, // binlog_format=STATEMENT under read committed
	1792: fault.Setup, // a write in a read-only transaction
	3105: fault.Setup, // a value for a generated column

	changedSinceRead: fault.TryAgain,
	1412:             fault.TryAgain, // the table changed after the snapshot
	1461:             fault.TryAgain, // max_prepared_stmt_count
	1615:             fault.TryAgain, // the statement must be prepared again

	1040: fault.Unavailable, // too many connections
	1203: fault.Unavailable, // likewise, of this user
	1226: fault.Unavailable, // the user's resource limit
	1927: fault.Unavailable, // the connection was killed
	3169: fault.Unavailable, // likewise
	4031: fault.Unavailable, // disconnected for being idle
}

var classByState = map[string]fault.Class{
	"22": fault.BadData, "23": fault.BadData, "45": fault.BadData, "40": fault.TryAgain, "08": fault.Unavailable,
	"0A": fault.Setup, "21": fault.Setup, "28": fault.Setup, "3D": fault.Setup, "42": fault.Setup,
}

func errorNumber(err error) uint16 {
	if server, ok := errors.AsType[*gomysql.MySQLError](err); ok {
		return server.Number
	}
	return 0
}

func classify(err error) error {
	server, ok := errors.AsType[*gomysql.MySQLError](err)
	if !ok {
		return classifyClient(err)
	}
	switch server.Number {
	case duplicateEntry, namedDuplicate:
		return fault.Wrap(fault.BadData, dialect.Mark(err, dialect.ErrDuplicate))
	case lockTimeout, deadlock, userLockDeadlock, lockNoWait:
		return fault.Wrap(fault.TryAgain, dialect.Mark(err, dialect.ErrLocked))
	}
	if class, ok := classByNumber[server.Number]; ok {
		return fault.Wrap(class, err)
	}
	return fault.Wrap(classByState[string(server.SQLState[:2])], err)
}

func classifyClient(err error) error {
	network, isNetwork := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, gomysql.ErrPktTooLarge):
		return fault.New(fault.BadData, "the statement and its values are larger than the server's max_allowed_packet")
	case errors.Is(err, gomysql.ErrNoTLS):
		return fault.New(fault.Setup, "the URL requires TLS, and the server does not offer it")
	case isNetwork && network.Op == "remote error": // a TLS alert
		return fault.Wrap(fault.Setup, err)
	case isNetwork:
		return fault.Wrap(fault.Unavailable, err)
	case errors.Is(err, gomysql.ErrInvalidConn), errors.Is(err, driver.ErrBadConn), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fault.New(fault.Unavailable, "the connection was lost: %w", err)
	}
	return err
}

func (s *session) endsTransaction(err error) bool {
	switch errorNumber(err) {
	case deadlock, lockTableFull, changedSinceRead:
		return true
	case lockTimeout:
		return s.timeoutEndsTransaction
	}
	return fault.Is(err, fault.Unavailable)
}

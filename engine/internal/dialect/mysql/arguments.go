package mysql

import (
	"database/sql/driver"
	"strconv"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/stdsql"
	"github.com/millrace/millrace/engine/internal/fault"
)

// argument binds a value that no column has fitted.
func argument(arg dialect.Arg) (driver.Value, error) {
	v := arg.Value
	if !v.Finite() {
		return nil, fault.New(fault.BadData, "MySQL cannot hold %s", v)
	}
	if v.Type() == bus.Decimal { // as text, a whole number could meet an integer column as a double
		if n, err := strconv.ParseInt(v.Str(), 10, 64); err == nil {
			return n, nil
		}
		if n, err := strconv.ParseUint(v.Str(), 10, 64); err == nil {
			return n, nil
		}
	}
	return parameter(v), nil
}

func parameter(v bus.Value) driver.Value {
	if v.Type() == bus.TimestampTZ {
		v = stdsql.As(v, bus.Timestamp) // the session is in UTC
	}
	return stdsql.ToDriver(v)
}

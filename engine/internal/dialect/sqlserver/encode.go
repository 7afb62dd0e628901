package sqlserver

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strings"
	"time"

	"github.com/golang-sql/civil"
	mssql "github.com/microsoft/go-mssqldb"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/stdsql"
	"github.com/millrace/millrace/engine/internal/fault"
)

// decimalText is a decimal parameter, or the empty string for a null one.
type decimalText string

func (d decimalText) value() driver.Value {
	if d == "" {
		return sql.NullString{}
	}
	return string(d)
}

func (d decimalText) digits() (whole, fraction int) {
	before, after, _ := strings.Cut(strings.TrimLeft(string(d), "-0"), ".")
	return len(before), len(after)
}

// sqlType is the type that the server gives a literal of the same digits.
func (d decimalText) sqlType() string {
	whole, fraction := d.digits()
	fraction = min(fraction, maxPrecision-whole)
	return fmt.Sprintf("decimal(%d,%d)", max(1, whole+fraction), fraction)
}

// parameterTypes hold the limits of a bound value, which belongs to no column.
var parameterTypes = map[bus.Type]*dialect.Column{
	bus.Decimal:     declaration{typeName: "decimal"}.column(""),
	bus.Float:       declaration{typeName: "float"}.column(""),
	bus.String:      declaration{typeName: "nvarchar"}.column(""),
	bus.Date:        declaration{typeName: "date"}.column(""),
	bus.Time:        declaration{typeName: "time", scale: 7}.column(""),
	bus.Timestamp:   declaration{typeName: "datetime2", scale: 7}.column(""),
	bus.TimestampTZ: declaration{typeName: "datetimeoffset", scale: 7}.column(""),
}

// nulls are typed, because an untyped one is text, which the server will not convert to every type.
// A null GUID does go as text: the driver corrupts the request when it sends its own.
var nulls = map[bus.Type]driver.Value{
	bus.Bool: sql.NullBool{}, bus.Int: sql.NullInt64{}, bus.Decimal: decimalText(""), bus.Float: sql.NullFloat64{},
	bus.Bytes: []byte(nil),
	bus.Date:  mssql.NullDate{}, bus.Time: mssql.NullTime{}, bus.Timestamp: mssql.NullDateTime{}, bus.TimestampTZ: sql.NullTime{},
}

// bindArg turns a bound value into a parameter of the matching type.
func bindArg(arg dialect.Arg) (driver.Value, error) {
	v := arg.Value
	if v.IsNull() {
		if typed, ok := nulls[arg.Type]; ok {
			return typed, nil
		}
		return sql.NullString{}, nil
	}
	if limits := parameterTypes[v.Type()]; limits != nil {
		var err error
		if v, err = limits.Fit(v); err != nil {
			return nil, err
		}
	}
	switch v.Type() {
	case bus.Decimal:
		if whole, _ := decimalText(v.Str()).digits(); whole > maxPrecision {
			return nil, fault.New(fault.BadData, "%s has more than the %d digits of a decimal", v, maxPrecision)
		}
		return decimalText(v.Str()), nil
	case bus.Date:
		return civil.DateOf(v.Time()), nil
	case bus.Time:
		return civil.TimeOf(time.Time{}.Add(v.Duration())), nil
	case bus.Timestamp:
		return civil.DateTimeOf(v.Time()), nil
	case bus.UUID:
		return mssql.UniqueIdentifier(v.Bytes()), nil
	default:
		return bulkValue(v), nil
	}
}

// bulkValue turns a fitted value into the one Go type that the bulk encoder
// writes unchanged into its stagedType. Given a number for a decimal, for one, it misplaces the point.
func bulkValue(v bus.Value) driver.Value {
	switch v.Type() {
	case bus.Bool:
		return v.Bool()
	case bus.Time:
		return time.Time{}.Add(v.Duration())
	case bus.Date, bus.Timestamp, bus.TimestampTZ:
		return v.Time()
	case bus.UUID:
		id := swapGUID(v.Bytes())
		return id[:]
	default:
		return stdsql.ToDriver(v)
	}
}

// swapGUID converts either way between the order of the text form and that of
// the wire, where the first three groups are little-endian.
func swapGUID(b []byte) [16]byte {
	id := [16]byte(b)
	copy(id[:], []byte{b[3], b[2], b[1], b[0], b[5], b[4], b[7], b[6]})
	return id
}

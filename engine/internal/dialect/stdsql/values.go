package stdsql

import (
	"database/sql/driver"
	"strconv"
	"time"

	"github.com/millrace/millrace/engine/internal/bus"
)

// As gives a value that was read the type of its table column, which a result's metadata may not show.
func As(v bus.Value, t bus.Type) bus.Value {
	converted, err := bus.Convert(v, t)
	if err != nil {
		return bus.Invalid(err.Error())
	}
	return converted
}

// FitsFloat reports whether a finite decimal comes back from a double with the same digits.
func FitsFloat(decimal bus.Value) bool {
	const alwaysExact = 15
	if len(decimal.Str()) <= alwaysExact {
		return true
	}
	f, err := strconv.ParseFloat(decimal.Str(), 64)
	return err == nil && bus.FloatValue(f).KeyText() == decimal.KeyText()
}

// ToDriver returns v as every driver takes it: null, a number, bytes, or else its text. A bool is 0 or 1.
func ToDriver(v bus.Value) driver.Value {
	switch v.Type() {
	case bus.Untyped:
		return nil
	case bus.Bool, bus.Int:
		return v.Int()
	case bus.Float:
		return v.Float()
	case bus.Bytes:
		if v.Str() == "" {
			return []byte{} // nil would be null
		}
		return v.Bytes()
	default:
		return v.Text()
	}
}

// FromDriver takes a value of one of database/sql's own types. A time gets the type dated.
func FromDriver(value driver.Value, dated bus.Type) bus.Value {
	switch value := value.(type) {
	case nil:
		return bus.Null
	case bool:
		return bus.BoolValue(value)
	case int64:
		return bus.IntValue(value)
	case float64:
		return bus.FloatValue(value)
	case string:
		return bus.StringValue(value)
	case []byte:
		return bus.BytesValue(value)
	case time.Time:
		return bus.FromTime(dated, value)
	}
	return bus.Invalid("the driver gave a value of an unknown type")
}

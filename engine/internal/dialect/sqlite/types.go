package sqlite

import (
	"database/sql/driver"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/stdsql"
	"github.com/millrace/millrace/engine/internal/fault"
)

// SQLite enforces no declared type. Here the declaration is the contract: it
// gives the bus type, and its lengths and ranges are limits.

var (
	declaration = regexp.MustCompile(`^([^(]*?)\s*(?:\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\).*)?$`)

	namedTypes = map[string]bus.Type{
		"BOOL": bus.Bool, "BOOLEAN": bus.Bool, "DATE": bus.Date, "TIME": bus.Time,
		"DATETIME": bus.Timestamp, "DATETIME2": bus.Timestamp, "TIMESTAMP": bus.Timestamp, "TIMESTAMP WITHOUT TIME ZONE": bus.Timestamp,
		"TIMESTAMPTZ": bus.TimestampTZ, "DATETIMEOFFSET": bus.TimestampTZ, "TIMESTAMP WITH TIME ZONE": bus.TimestampTZ,
		"DECIMAL": bus.Decimal, "NUMERIC": bus.Decimal, "NUMBER": bus.Decimal, "MONEY": bus.Decimal, "DECIMAL_TEXT": bus.Decimal,
		"UUID": bus.UUID, "JSON": bus.JSON, "JSON_TEXT": bus.JSON, "BINARY": bus.Bytes, "VARBINARY": bus.Bytes, "BYTEA": bus.Bytes,
		"STRING": bus.String, "INTERVAL": bus.String, "POINT": bus.String,
	}
	// A TINYINT is signed in some databases and unsigned in others.
	integerRanges = map[string][2]int64{"TINYINT": {math.MinInt8, math.MaxUint8}, "SMALLINT": {math.MinInt16, math.MaxInt16}}
)

// affinity is what SQLite turns a column's values into, by its own rules: Int,
// String, Bytes, Float, Decimal for NUMERIC, and Untyped for nothing.
func affinity(name string) bus.Type {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
	}
	switch {
	case has("INT"):
		return bus.Int
	case has("CHAR", "CLOB", "TEXT"):
		return bus.String
	case has("BLOB"):
		return bus.Bytes
	case has("REAL", "FLOA", "DOUB"):
		return bus.Float
	case name == "" || name == "ANY":
		return bus.Untyped
	}
	return bus.Decimal
}

// newColumn leaves Type Untyped where the declaration does not tell it.
func newColumn(name, declared string) *dialect.Column {
	kind, size, scale := strings.ToUpper(declared), 0, 0
	if parts := declaration.FindStringSubmatch(kind); parts != nil {
		kind = parts[1]
		size, _ = strconv.Atoi(parts[2]) // none means 0
		scale, _ = strconv.Atoi(parts[3])
	}
	column, stored := &dialect.Column{Column: bus.Column{Name: name, Type: namedTypes[kind]}, Native: declared}, affinity(kind)
	if column.Type == bus.Untyped && stored != bus.Decimal {
		column.Type = stored
	}
	if kind == "ANY" { // outside a STRICT table, a copy of that name would turn '007' into 7
		column.Native = ""
	}
	column.Codec = &codec{column: column, numeric: stored == bus.Int || stored == bus.Decimal, text: stored == bus.String}
	switch column.Type {
	case bus.Int:
		column.Min, column.Max = integerRanges[kind][0], integerRanges[kind][1]
	case bus.Decimal:
		column.Precision, column.Scale = size, scale
	case bus.String, bus.Bytes:
		column.Size = size
	}
	return column
}

type codec struct {
	column *dialect.Column
	// numeric marks a column that turns text into a number where it can, and text one that does the reverse.
	numeric, text bool
	// leads marks the first column of an index.
	leads bool
}

func codecOf(column *dialect.Column) *codec {
	if c, ok := column.Codec.(*codec); ok {
		return c
	}
	return &codec{column: column}
}

// Admit implements dialect.Codec.
func (c *codec) Admit(v bus.Value) (bus.Value, error) {
	switch t := v.Type(); {
	case t == bus.Float && math.IsNaN(v.Float()):
		return v, fault.New(fault.BadData, "SQLite would store NaN as null")
	case t == bus.Decimal && c.text:
		return padded(v, c.column.Scale), nil // one spelling for each number, since text is what is compared
	case t == bus.Decimal && v.Finite():
		if _, exact := asNumber(v); !exact {
			return v, fault.New(fault.BadData, "SQLite keeps about 15 digits in %s, and would round %s; declare the column DECIMAL_TEXT", c.column.Native, v)
		}
	case (t == bus.String || t == bus.JSON) && c.numeric:
		number, err := bus.Parse(bus.Decimal, v.Str())
		if err != nil || !number.Finite() {
			break
		}
		if _, exact := asNumber(number); !exact || number.KeyText() != v.Str() {
			return v, fault.New(fault.BadData, "SQLite would turn %s into another number in a column of type %s; declare the column TEXT", v, c.column.Native)
		}
	}
	return v, nil
}

// padded writes a decimal with at least scale digits after its point.
func padded(v bus.Value, scale int) bus.Value {
	whole, fraction, _ := strings.Cut(v.Str(), ".")
	if len(fraction) >= scale || !v.Finite() {
		return v
	}
	return bus.DecimalValue(whole + "." + fraction + strings.Repeat("0", scale-len(fraction)))
}

// asNumber returns a decimal as an integer or a double if one holds it exactly, and else as text.
func asNumber(v bus.Value) (value driver.Value, exact bool) {
	digits := v.KeyText()
	if !strings.Contains(digits, ".") {
		if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
			return n, true
		}
	}
	if f, err := strconv.ParseFloat(digits, 64); err == nil && v.Finite() && stdsql.FitsFloat(v) {
		return f, true
	}
	return v.Str(), false
}

// stored is v as the driver takes it for this column.
func (c *codec) stored(v bus.Value) driver.Value {
	if v.Type() == bus.Decimal && !c.text {
		number, _ := asNumber(v)
		return number
	}
	return stdsql.ToDriver(v)
}

func argument(arg dialect.Arg) (driver.Value, error) {
	if v := arg.Value; v.Type() == bus.Float && math.IsNaN(v.Float()) {
		return nil, fault.New(fault.BadData, "SQLite would take NaN for null")
	}
	return new(codec).stored(arg.Value), nil
}

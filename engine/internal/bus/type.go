// Package bus holds what travels between operators: typed values, columnar
// batches, exact conversion, and the spool for what does not fit in memory.
package bus

import "slices"

// Type is the type of a bus column or value.
type Type uint8

// The bus types. Untyped is the type of a null.
const (
	Untyped Type = iota
	Bool
	Int
	Decimal
	Float
	String
	Bytes
	Date
	Time
	Timestamp
	TimestampTZ
	UUID
	JSON

	absent
	invalid
)

var typeNames = []string{"null", "bool", "int", "decimal", "float", "string", "bytes", "date", "time", "timestamp", "timestamptz", "uuid", "json"}

// String is the name that project files use.
func (t Type) String() string { return typeNames[t] }

// TypeNames lists the types that a project file may name.
func TypeNames() []string { return slices.Clone(typeNames[1:]) }

// TypeNamed returns the type of that name, or Untyped.
func TypeNamed(name string) Type { return Type(max(0, slices.Index(typeNames, name))) }

// Numeric reports whether t is Int, Decimal or Float.
func (t Type) Numeric() bool { return t == Int || t == Decimal || t == Float }

// Dated reports whether t is Date, Timestamp or TimestampTZ.
func (t Type) Dated() bool { return t == Date || t == Timestamp || t == TimestampTZ }

// Common is the type that holds the values of both types without a cast, or Untyped if there is none.
func Common(a, b Type) Type {
	if a == b || a == Untyped || b == Untyped || a.Numeric() && b.Numeric() || a.Dated() && b.Dated() {
		return max(a, b) // within each family, the wider type is the later
	}
	return Untyped
}

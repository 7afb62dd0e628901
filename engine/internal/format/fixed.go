package format

import (
	"unicode/utf8"

	"github.com/millrace/millrace/engine/internal/config"
)

// LongestFixedLine is the most characters that a line of fixed-width columns may have.
const LongestFixedLine = 1 << 20

// FixedColumn is what reading and writing both need of a fixed-width column.
type FixedColumn struct {
	// Place is that of its settings, and NameAt that of its name.
	config.Place
	Name           string
	NameAt         config.Pos
	Offset, Length int
	Pad            string
}

// Check reports whether the column is sound, and else tells errorf why not.
func (c FixedColumn) Check(errorf func(at config.Pos, format string, args ...any)) bool {
	switch {
	case !c.Has("length"):
		errorf(c.NameAt, "%s needs a length, as in {length: 10}", c.Name)
	case max(c.Offset, c.Length, c.Offset+c.Length) > LongestFixedLine:
		errorf(c.NameAt, "a line has at most %d characters", LongestFixedLine)
	case utf8.RuneCountInString(c.Pad) != 1:
		errorf(c.At("pad"), "pad must be one character")
	default:
		return true
	}
	return false
}

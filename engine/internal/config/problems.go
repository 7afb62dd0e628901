// Package config reads YAML files into settings structs, and keeps the position
// of everything in them, so that every problem can name its place.
package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Pos is a place in a file. Lines and columns count from 1.
type Pos struct {
	File         string
	Line, Column int
}

// String is file:line:column.
func (p Pos) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

// Problem is one thing wrong with a file.
type Problem struct {
	Pos     Pos
	Message string
}

// String is file:line:column: message.
func (p Problem) String() string { return p.Pos.String() + ": " + p.Message }

// Problems collects every problem, so that one pass reports them all.
type Problems []Problem

// Add records a problem.
func (p *Problems) Add(at Pos, format string, args ...any) {
	*p = append(*p, Problem{at, fmt.Sprintf(format, args...)})
}

// Sorted returns the problems in file order, each once.
func (p *Problems) Sorted() Problems {
	return slices.Compact(slices.SortedStableFunc(slices.Values(*p), func(a, b Problem) int {
		return cmp.Or(strings.Compare(a.Pos.File, b.Pos.File), a.Pos.Line-b.Pos.Line, a.Pos.Column-b.Pos.Column)
	}))
}

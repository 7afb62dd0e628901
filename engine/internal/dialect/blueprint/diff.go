package blueprint

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/engine/internal/bus"
)

// Shape is what Diff needs to know of a column. Runs store it as JSON, so its field names stay.
type Shape struct {
	Name      string      `json:"name"`
	Number    int         `json:"number,omitempty"`
	Native    string      `json:"native,omitempty"`
	Type      string      `json:"type"`
	Meaning   bus.Meaning `json:"meaning,omitempty"`
	Size      int         `json:"size,omitempty"`
	Precision int         `json:"precision,omitempty"`
	Scale     int         `json:"scale,omitempty"`
	Min       int64       `json:"min,omitempty"`
	Max       int64       `json:"max,omitempty"`
	Coarse    int         `json:"coarse,omitempty"`
	Padded    bool        `json:"padded,omitempty"`
	Labels    []string    `json:"labels,omitempty"`
	// Formula is the expression of a generated column.
	Formula string `json:"formula,omitempty"`
}

// Shapes lists the table's columns.
func (t *Table) Shapes() []Shape {
	shapes := make([]Shape, len(t.Details))
	for i, c := range t.Details {
		shapes[i] = c.shape()
		if c.Native == "" { // its type is a guess from the rows, which changes with them
			shapes[i].Type = bus.Untyped.String()
		}
	}
	return shapes
}

func (c *Column) shape() Shape {
	return Shape{
		Name: c.Name, Number: c.Number, Native: c.Native, Type: c.Type.String(), Meaning: c.Meaning, Size: cmp.Or(c.Size, c.MostBytes),
		Precision: c.Precision, Scale: c.Scale, Min: c.Min, Max: c.Max, Coarse: c.Coarse, Padded: c.Padded, Labels: c.Labels, Formula: c.Generated.SQL,
	}
}

// holds reports that every value of the other column is also one of this column, unchanged.
func (s Shape) holds(other Shape) bool {
	if s.Type == bus.Decimal.String() && other.Type == bus.Int.String() {
		return s.Precision == 0 || s.Scale >= 0 && s.Precision-s.Scale >= other.digits()
	}
	if s.Type != other.Type {
		return false
	}
	if other.Labels != nil && s.Meaning == "" {
		return s.Size == 0 || s.Size >= other.longestLabel()
	}
	return s.Meaning == other.Meaning && len(s.lacks(other.Labels)) == 0 && atLeast(s.Size, other.Size) && atLeast(s.Coarse, other.Coarse) &&
		(s.Min == s.Max || other.Min != other.Max && s.Min <= other.Min && s.Max >= other.Max) &&
		(s.Precision == 0 || other.Precision > 0 && s.Scale >= other.Scale && s.Precision-s.Scale >= other.Precision-other.Scale)
}

// lacks returns those of some labels that the column does not have.
func (s Shape) lacks(labels []string) []string {
	return slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return slices.Contains(s.Labels, label) })
}

// atLeast compares two limits, of which 0 is none.
func atLeast(a, b int) bool { return a == 0 || b != 0 && a >= b }

func (s Shape) digits() int {
	if s.Min == s.Max {
		return len(fmt.Sprint(int64(math.MaxInt64)))
	}
	return len(fmt.Sprint(s.Max))
}

// longestLabel is the most characters in a value of an enum or set.
func (s Shape) longestLabel() int {
	if s.Meaning == bus.Set {
		return utf8.RuneCountInString(strings.Join(s.Labels, ","))
	}
	longest := 0
	for _, label := range s.Labels {
		longest = max(longest, utf8.RuneCountInString(label))
	}
	return longest
}

// ChangeKind is what has happened to a column.
type ChangeKind string

// The kinds of change.
const (
	Added    ChangeKind = "added"
	Widened  ChangeKind = "widened"
	Dropped  ChangeKind = "dropped"
	Renamed  ChangeKind = "renamed"
	Narrowed ChangeKind = "narrowed"
	Retyped  ChangeKind = "retyped"
)

// Change is a difference in one column. Was and Now are its types; but if it was Renamed, Column is the old name and Now the new.
type Change struct {
	Kind             ChangeKind
	Column, Was, Now string
	// Lost has the labels that an enum or set no longer has.
	Lost []string
}

// Stops reports a change that a copy cannot follow unasked.
func (c Change) Stops() bool { return c.Kind != Added && c.Kind != Widened }

// String words the change for a message.
func (c Change) String() string {
	switch {
	case c.Kind == Renamed:
		return fmt.Sprintf("column %s was renamed to %s", c.Column, c.Now)
	case c.Was == c.Now && len(c.Lost) > 0:
		return fmt.Sprintf("column %s no longer has the label %q", c.Column, c.Lost[0])
	case c.Kind == Added || c.Kind == Dropped || c.Was == c.Now:
		return fmt.Sprintf("column %s was %s", c.Column, c.Kind)
	}
	return fmt.Sprintf("column %s was %s from %s to %s", c.Column, c.Kind, c.Was, c.Now)
}

// Diff lists what has happened to a table's columns. A column counts as renamed if
// a new one of its type has its Number or, where columns have none, its place.
func Diff(before, now []Shape) []Change {
	var changes []Change
	place := func(shapes []Shape, name string) int {
		return slices.IndexFunc(shapes, func(s Shape) bool { return s.Name == name })
	}
	accounted := make([]bool, len(now))
	for i, old := range before {
		if at := place(now, old.Name); at >= 0 {
			accounted[at] = true
			if kind := retyping(old, now[at]); kind != "" {
				changes = append(changes, Change{kind, old.Name, old.Native, now[at].Native, now[at].lacks(old.Labels)})
			}
			continue
		}
		at := i
		if old.Number != 0 {
			at = slices.IndexFunc(now, func(s Shape) bool { return s.Number == old.Number })
		}
		if at < 0 || at >= len(now) || place(before, now[at].Name) >= 0 || now[at].Native != old.Native {
			changes = append(changes, Change{Kind: Dropped, Column: old.Name, Was: old.Native})
			continue
		}
		accounted[at] = true
		changes = append(changes, Change{Kind: Renamed, Column: old.Name, Now: now[at].Name})
	}
	for i, s := range now {
		if !accounted[i] {
			changes = append(changes, Change{Kind: Added, Column: s.Name, Now: s.Native})
		}
	}
	return changes
}

// retyping is empty if both hold the same values.
func retyping(old, now Shape) ChangeKind {
	switch wider, narrower := now.holds(old), old.holds(now); {
	case wider && narrower:
		return ""
	case wider:
		return Widened
	case narrower:
		return Narrowed
	}
	return Retyped
}

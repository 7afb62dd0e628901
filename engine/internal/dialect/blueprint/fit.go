package blueprint

import (
	"fmt"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
)

// Fit tells where an existing table would take a source's rows, and then hold other values.
type Fit struct{ draft *draft }

// NewFit takes a copy whose table may be missing.
func NewFit(source, target *Database, c Copy) (Fit, error) {
	r, err := newRoute(source, target)
	if err != nil {
		return Fit{}, err
	}
	d, err := newDraft(r, c)
	if err != nil {
		return Fit{}, refusal(c, err)
	}
	return Fit{d}, nil
}

// hasUntoldLimits reports a type whose name may set limits that its other fields do not show, as in interval(0), numeric(5,1)[] or double(8,2).
func (s Shape) hasUntoldLimits() bool {
	return strings.Contains(s.Native, "(") && (s.Type == bus.Float.String() || s.Meaning != "" && s.Labels == nil && s.Size == 0)
}

// HasFewerPlaces reports that both are decimals, and that this one would round the other's values.
func (s Shape) HasFewerPlaces(other Shape) bool {
	return s.Type == bus.Decimal.String() && other.Type == s.Type && s.Precision > 0 && other.Scale > s.Scale
}

// MayAlter reports that a column which was made for this one could take the values of its successor, and hold others.
func (s Shape) MayAlter(now Shape) bool {
	return retyping(s, now) == Retyped || s.HasFewerPlaces(now) || s.Padded && !now.Padded || s.hasUntoldLimits() && s.Native != now.Native
}

// BetterType returns the type that the copy of a source's column should have, if its present one would change some values and is not widened by a plan.
func (f Fit) BetterType(column string) string {
	d, c := f.draft, f.draft.copyOf(column)
	if c == nil || c.existing == nil {
		return ""
	}
	wanted := c.source
	if def := d.typeOf(c); def.Native == "" {
		wanted = d.speller.Foresee(def)
	}
	have, want := c.existing.shape(), wanted.shape()
	switch {
	case needsWidening(c.existing, c.source, wanted):
		return ""
	case have.HasFewerPlaces(c.source.shape()) && have.HasFewerPlaces(want):
		digits := max(have.Precision-have.Scale, want.Precision-want.Scale)
		return d.speller.Foresee(dialect.ColumnDef{Type: bus.Decimal, Precision: digits + want.Scale, Scale: want.Scale}).Native
	case have.Native == want.Native:
		return ""
	case have.Padded && !want.Padded && c.source.Type == bus.String, have.hasUntoldLimits():
		return want.Native
	case c.existing.Type == bus.String, have.holds(c.source.shape()), have.holds(want): // text takes a value as it is, or refuses it
		return ""
	}
	return want.Native
}

// Formulas returns how a source's column is computed, under the target's names, and how its copy is. Each is empty
// for an ordinary column, and is otherwise fit only for comparing. Two that differ may still mean the same.
func (f Fit) Formulas(column string) (source, existing string) {
	d, c := f.draft, f.draft.copyOf(column)
	if c == nil {
		return "", ""
	}
	if c.source.Generated.SQL != "" {
		rewritten, whyNot := d.rewrite(c.source.Generated, false)
		source = whyNot + essence(d.source.Dialect, rewritten)
	}
	if c.existing != nil {
		existing = essence(d.speller, c.existing.Generated)
	}
	return source, existing
}

// essence leaves out what a server may spell anew: spaces, the quotes of names, and the character set before a text.
func essence(d dialect.Dialect, e Expression) string {
	var out strings.Builder
	syntax := d.Traits().Syntax
	spans := syntax.Spans(e.SQL)
	for i, span := range spans {
		name, quoted := syntax.Identifier(span.Text)
		switch {
		case name == "":
			fmt.Fprint(&out, span.Text, " ")
		case quoted || !strings.HasPrefix(name, "_") || i+1 == len(spans) || !strings.HasSuffix(spans[i+1].Text, "'"):
			fmt.Fprint(&out, strings.ToLower(name), " ")
		}
	}
	return strings.TrimSpace(out.String())
}

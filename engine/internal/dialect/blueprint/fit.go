package blueprint

import (
	"fmt"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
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

// BetterType returns the type that the copy of a source's column should have, if its present one would change some values and is not widened by a plan.
func (f Fit) BetterType(column string) string {
	d, c := f.draft, f.draft.copyOf(column)
	if c == nil || c.existing == nil || !c.intact() {
		return ""
	}
	wanted := c.source
	if def := d.typeOf(c); def.Native == "" {
		wanted = d.speller.Foresee(def)
	}
	have := c.existing.shape()
	switch {
	case have.Native == wanted.Native:
		return ""
	case have.Padded && !wanted.Padded && c.source.Type == bus.String, have.hasUntoldLimits():
		return wanted.Native
	case c.existing.Type == bus.String: // which takes a value as it is, or refuses it
		return ""
	case have.holds(c.source.shape()), have.holds(wanted.shape()), d.widened(c.existing, c.source, wanted) != nil:
		return ""
	}
	return wanted.Native
}

// Formulas returns how the target would compute the copy of a source's column if it were new, and how it does.
// Each is empty where it holds copied values, and is otherwise fit only for comparing.
func (f Fit) Formulas(column string) (wanted, existing string) {
	d, c := f.draft, f.draft.copyOf(column)
	if c == nil || !c.intact() {
		return "", ""
	}
	if rewritten, whyNot := d.rewrite(c.source.Generated, false); whyNot == "" {
		wanted = d.essence(rewritten)
	}
	if c.existing != nil {
		existing = d.essence(c.existing.Generated)
	}
	return wanted, existing
}

// essence leaves out what a server may spell anew: spaces, the quotes of names, and the character set before a text.
func (d *draft) essence(e Expression) string {
	var out strings.Builder
	syntax := d.speller.Traits().Syntax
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

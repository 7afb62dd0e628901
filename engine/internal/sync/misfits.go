package sync

import (
	"slices"

	"github.com/millrace/millrace/engine/internal/dialect/blueprint"
)

// refuseMisfits stops where the target would take a table's rows, and then hold other values. It notes the formulas in the table's memory.
func (s *survey) refuseMisfits(t *table) error {
	copied := blueprint.Copy{Source: t.source, Target: t.target, Existing: t.existing}
	for _, column := range t.copied {
		if !t.computes(column) {
			copied.Columns = append(copied.Columns, blueprint.CopiedColumn{Name: t.nameOf(column), Source: column})
		}
	}
	if len(copied.Columns) == 0 {
		return nil
	}
	fit, err := blueprint.NewFit(s.sourceSide, s.targetSide, copied)
	if err != nil {
		return err
	}
	for _, now := range t.memory.Shapes {
		name := t.nameOf(now.Name)
		if t.mayOutgrow(now) {
			if better := fit.BetterType(now.Name); better != "" {
				return t.refusal("column %s is %s, and %s would store other values than the source's; change the type of its column %s to %s",
					now.Name, now.Native, t.target, name, better)
			}
		}
		source, existing := fit.Formulas(now.Name)
		if source != "" {
			t.memory.Formulas = append(t.memory.Formulas, formula{name, source})
		}
		// Servers respell an expression, so the target's is doubted only if it has served another.
		servedAnother := func(m *memory) bool { return m.filledFrom(now.Name, name) != nil && m.formulaOf(name) != source }
		if existing != "" && existing != source && (servedAnother(t.remembered) || slices.ContainsFunc(t.others, servedAnother)) {
			return t.refusal("%s computes its column %s, and may get other values than the source has; make it an ordinary column there or, "+
				"if no other source fills it, drop it to have it added again", t.target, name)
		}
	}
	return nil
}

// mayOutgrow reports that the target's column was made for other values than a source column has now. A table that the project meets for the first time is as its maker wants it.
func (t *table) mayOutgrow(now blueprint.Shape) bool {
	name := t.nameOf(now.Name)
	if slices.ContainsFunc(t.others, func(m *memory) bool {
		theirs := m.filledFrom(now.Name, name)
		return theirs != nil && theirs.HasFewerPlaces(now)
	}) {
		return true
	}
	if was := t.remembered.filledFrom(now.Name, name); was != nil {
		return was.MayAlter(now)
	}
	return t.remembered.had(name)
}

// filledFrom returns the column that was copied under the first of some names that has one, or nil.
func (m *memory) filledFrom(candidates ...string) *blueprint.Shape {
	for i := 0; m != nil && i < len(candidates); i++ {
		if at := slices.IndexFunc(m.Shapes, func(s blueprint.Shape) bool { return s.Name == candidates[i] }); at >= 0 && !slices.Contains(m.Ignored, candidates[i]) {
			return &m.Shapes[at]
		}
	}
	return nil
}

func (m *memory) formulaOf(column string) string {
	if at := slices.IndexFunc(m.Formulas, func(f formula) bool { return f.Column == column }); at >= 0 {
		return m.Formulas[at].SQL
	}
	return ""
}

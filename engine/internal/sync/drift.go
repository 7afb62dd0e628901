package sync

import (
	"slices"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/blueprint"
	"github.com/millrace/millrace/engine/internal/names"
	"github.com/millrace/millrace/internal/base/yamltext"
)

// filled returns the target's column that gets a source column's values as they are, or nil.
func (t *table) filled(column string) *blueprint.Column {
	if t.existing == nil || t.computes(column) {
		return nil
	}
	if existing := t.existing.Column(t.nameOf(column)); existing != nil {
		return t.existing.Detail(existing.Name)
	}
	return nil
}

// refuseDrift stops at a change of a copied column that cannot be followed without asking.
func (t *table) refuseDrift(accepted []string) error {
	if t.remembered == nil {
		return nil
	}
	for _, change := range blueprint.Diff(t.remembered.Shapes, t.source.Shapes()) {
		if !change.Stops() || names.Pick(change.Column, t.override.Drop) >= 0 {
			continue
		}
		old, wasCopied := yamltext.Scalar(change.Column), !slices.Contains(t.remembered.Ignored, change.Column)
		switch {
		case !wasCopied:
		case change.Kind == blueprint.Dropped:
			return t.refusal("%s; to go on without it, write %s", change, t.overriding("drop: ["+old+"]"))
		case change.Kind == blueprint.Renamed && t.renamed[change.Now] == "":
			return t.refusal("%s; to go on filling the target's column, write %s, or drop: [%s] to start a new one",
				change, t.overriding("rename: {"+yamltext.Scalar(change.Now)+": "+old+"}"), old)
		case change.Kind != blueprint.Renamed && !slices.Contains(accepted, change.Column):
			return t.refusal("%s; if the target's column can hold its values, write %s", change, t.overriding("accept: ["+old+"]"))
		}
	}
	return nil
}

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

// translatedColumns lists, by the target's names, those that get the new keys of the rows that they refer to.
func (t *table) translatedColumns() (columns []string, _ error) {
	references, err := t.references(true)
	for _, r := range references {
		if r.origin != nil {
			columns = append(columns, t.nameOf(r.column))
		}
	}
	return columns, err
}

// refuseUntranslated stops where a column that holds new keys would get the source's, and so lead to other rows.
// It notes in each table's memory which are translated.
func (s *survey) refuseUntranslated() (err error) {
	if !s.newKeys() {
		return nil
	}
	for _, t := range s.tables {
		if t.memory.Translated, err = t.translatedColumns(); err != nil {
			return err
		}
	}
	written := s.written()
	for _, t := range s.tables {
		for _, column := range t.copied {
			existing := t.filled(column)
			if existing == nil || names.Pick(existing.Name, t.memory.Translated) >= 0 {
				continue
			}
			if t.remembered != nil && names.Pick(existing.Name, t.remembered.Translated) >= 0 || t.refersToNewKeys(existing.Name, written) {
				return t.refusal("%s of %s holds new keys, and %s has no foreign key from %s to a table that is copied, so its values cannot be translated; "+
					"declare that foreign key there, which need not be enforced, and copy its parent, or write %s",
					existing.Name, t.target, s.from, column, t.overriding("drop: "+yamltext.List([]string{column})))
			}
		}
	}
	return nil
}

// refersToNewKeys reports that a foreign key of the target leads from one of its columns to another that does not hold the source's values.
func (t *table) refersToNewKeys(column string, written map[dialect.Name]*table) bool {
	return slices.ContainsFunc(t.existing.ForeignKeys, func(key blueprint.ForeignKey) bool {
		parent, at := written[key.Parent], slices.Index(key.Columns, column)
		if parent == nil || at < 0 {
			return false
		}
		renumbered := slices.DeleteFunc(slices.Clone(parent.key), func(part string) bool { return !parent.renumbers(part) })
		return names.Pick(key.ParentColumns[at], append(parent.namesOf(renumbered), parent.memory.Translated...)) >= 0
	})
}

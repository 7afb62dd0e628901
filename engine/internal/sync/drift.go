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
		if t.remembered.hadOtherType(now, name) {
			if better := fit.BetterType(now.Name); better != "" {
				return t.refusal("column %s is now %s, and %s would store other values than the source's; change the type of its column %s to %s, or drop that column",
					now.Name, now.Native, t.target, name, better)
			}
		}
		wanted, existing := fit.Formulas(now.Name)
		if wanted != "" {
			t.memory.Formulas = append(t.memory.Formulas, formula{name, wanted})
		}
		// A server may spell an expression otherwise than it was given, so one that has served stands until the source's changes.
		if existing != "" && existing != wanted && (t.remembered == nil || !slices.Contains(t.remembered.Formulas, formula{name, wanted})) {
			return t.refusal("%s computes its column %s, and may get other values than the source has; drop that column there, and it is added again, or write %s to keep its own",
				t.target, name, t.overriding("drop: "+yamltext.List([]string{now.Name})))
		}
	}
	return nil
}

// hadOtherType reports that the target's column of that name was filled from one of another type, or from one that has since been dropped.
func (m *memory) hadOtherType(now blueprint.Shape, name string) bool {
	if m == nil {
		return false
	}
	for _, earlier := range []string{now.Name, name} {
		if at := slices.IndexFunc(m.Shapes, func(s blueprint.Shape) bool { return s.Name == earlier }); at >= 0 && !slices.Contains(m.Ignored, earlier) {
			return m.Shapes[at].IsRetypedAs(now)
		}
	}
	return m.had(name)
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

package sync

import (
	"slices"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/blueprint"
	"github.com/millrace/millrace/engine/internal/names"
	"github.com/millrace/millrace/internal/base/yamltext"
)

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

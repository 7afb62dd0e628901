package sync

import (
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/names"
)

// linkOf names a foreign key by its columns in the target.
func linkOf(columns []string) string { return names.Fold(strings.Join(columns, ",")) }

// links names the foreign keys that the source's table has now.
func (t *table) links() (links []string) {
	for _, key := range t.source.References() {
		links = append(links, linkOf(t.namesOf(key.Columns)))
	}
	return links
}

// stillLinks reports that the source has a foreign key of that name to a parent.
func (t *table) stillLinks(link string, parent *table) bool {
	return slices.ContainsFunc(t.source.References(), func(key dialect.ForeignKey) bool {
		return key.Parent == parent.source.Name && linkOf(t.namesOf(key.Columns)) == link
	})
}

// refuseStaleCascades stops where deleting a parent in the target would delete or change children that the source keeps as they are.
// That is so once the source has dropped the foreign key, or a where hides parents that the source still has.
func (s *survey) refuseStaleCascades() error {
	if s.Deletes.Action == "keep" || s.Deletes.Mark != "" {
		return nil
	}
	written := s.written()
	for _, t := range s.tables {
		if t.existing == nil {
			continue
		}
		for _, key := range t.existing.ForeignKeys {
			parent, link := written[key.Parent], linkOf(key.Columns)
			if parent == nil || key.OnDelete == "" || key.OnDelete == "RESTRICT" || !slices.Contains(t.memory.Links, link) {
				continue
			}
			cause := "the source no longer has that foreign key"
			if t.stillLinks(link, parent) {
				if parent.override.Where == "" {
					continue
				}
				cause = parent.label + " has a where"
			}
			return t.refusal("in %s, its foreign key from %s has ON DELETE %s, and %s, so it would undo rows that the source keeps; drop that foreign key of %s there",
				s.to, strings.Join(key.Columns, ", "), key.OnDelete, cause, t.target)
		}
	}
	return nil
}

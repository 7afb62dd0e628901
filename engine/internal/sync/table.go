package sync

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/blueprint"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/names"
	"github.com/millrace/millrace/engine/internal/store/dictionary"
	"github.com/millrace/millrace/internal/base/yamltext"
)

// table is one source table on its way to the target.
type table struct {
	source *blueprint.Table
	// label is its name as the project would write it.
	label    string
	override Override
	// target is its name there as the operators give it, and existing that table, or nil.
	target   dialect.Name
	existing *blueprint.Table
	// copied lists the source's columns that are read, and renamed the names that some get.
	copied  []string
	renamed map[string]string
	// key is empty for a table that is compared as a bag. Like the rest, it has the source's names.
	key []string
	// remembered is what earlier runs have stored of it, or nil. memory is what this one stores.
	remembered *memory
	memory     memory
	// others is what the project's other branches have stored of the same table in the target.
	others []*memory
	// dropped is true where the project has filled a table that the target no longer has.
	dropped bool
	// parents has, for each of keys, the table that it leads to. Both leave out the foreign keys that are not copied whole.
	keys    []dialect.ForeignKey
	parents []*table
	// consulted are the tables that its where reads.
	consulted []*table
	// cycle is equal for tables that lead to each other.
	cycle int
}

// nameOf is a source column's name in the target.
func (t *table) nameOf(column string) string { return cmp.Or(t.renamed[column], column) }

func (t *table) namesOf(columns []string) []string {
	renamed := make([]string, len(columns))
	for i, column := range columns {
		renamed[i] = t.nameOf(column)
	}
	return renamed
}

func (t *table) copies(columns []string) bool {
	return !slices.ContainsFunc(columns, func(column string) bool { return !slices.Contains(t.copied, column) })
}

func (t *table) computes(column string) bool {
	return names.Pick(t.nameOf(column), t.override.Compute.Keys()) >= 0
}

func (t *table) refusal(format string, args ...any) error {
	return fault.New(fault.Setup, "table %s: %s", t.label, fmt.Sprintf(format, args...))
}

// overriding words a setting of the table's override for a message.
func (t *table) overriding(setting string) string {
	return "overrides: {" + yamltext.Scalar(t.label) + ": {" + setting + "}}"
}

// find returns the source's spelling of a column that an override names.
func (t *table) find(setting, name string) (string, error) {
	known := dialect.ColumnNames(t.source.Columns)
	if at := names.Pick(name, known); at >= 0 {
		return known[at], nil
	}
	return "", t.refusal("%s names the column %q, which it does not have%s", setting, name, names.Hint(name, known))
}

// chooseColumns applies the override, and new_columns.
func (t *table) chooseColumns(s *Settings) error {
	var dropped, accepted []string
	for _, name := range t.override.Drop {
		column, err := t.find("drop", name)
		if err != nil && (t.existing == nil || t.existing.Column(name) == nil) && !t.remembered.had(name) { // else the source has dropped it too
			return err
		}
		dropped = append(dropped, column)
	}
	for _, name := range t.override.Accept {
		column, err := t.find("accept", name)
		if err != nil && !t.remembered.had(name) {
			return err
		}
		accepted = append(accepted, column)
	}
	t.renamed = map[string]string{}
	for _, entry := range t.override.Rename {
		column, err := t.find("rename", entry.Key)
		if err != nil {
			return err
		}
		t.renamed[column] = entry.Value
	}
	if err := t.refuseDrift(accepted); err != nil {
		return err
	}
	for _, column := range t.source.Columns {
		isNew := t.existing != nil && t.existing.Column(t.nameOf(column.Name)) == nil && !slices.Contains(accepted, column.Name)
		switch {
		case slices.Contains(dropped, column.Name) || dictionary.IsTracking(column.Name):
		case isNew && s.NewColumns == "fail":
			return t.refusal("it has the column %s, which %s lacks, and new_columns is fail; write %s to add it, or drop in place of accept to leave it out",
				column.Name, t.target, t.overriding("accept: "+yamltext.List([]string{column.Name})))
		case !isNew || s.NewColumns == "add":
			t.copied = append(t.copied, column.Name)
		}
	}
	return t.checkColumns(s)
}

func (t *table) checkColumns(s *Settings) error {
	t.key = dialect.ColumnNames(t.source.RowKey())
	for _, column := range t.key {
		if !slices.Contains(t.copied, column) || t.computes(column) {
			return t.refusal("its rows are found by %s, so that column must be copied as it is", column)
		}
	}
	if len(t.copied) == 0 {
		return t.refusal("none of its columns is left to copy; leave the table out with %s in tables", t.exclusion())
	}
	all := t.namesOf(t.copied)
	for i, name := range all {
		if other := slices.Index(all, name); other != i {
			return t.refusal("%s and %s would both be called %s; rename or drop one", t.copied[other], t.copied[i], name)
		}
	}
	all = append(all, t.override.Compute.Keys()...)
	if mark := s.Deletes.Mark; mark != "" && names.Pick(mark, all) >= 0 {
		return t.refusal("it has a column %s of its own, which deletes would mark; choose another name, or rename that column", mark)
	}
	for _, name := range t.override.MatchOn {
		if names.Pick(name, all) < 0 {
			return t.refusal("match_on names the column %q, which is not copied%s", name, names.Hint(name, all))
		}
	}
	if len(t.override.MatchOn) > 0 && len(t.key) == 0 {
		return t.refusal("it has no key, so match_on cannot tell which row a source has delivered; remove match_on")
	}
	return nil
}

func (t *table) exclusion() string { return strconv.Quote("!" + t.label) }

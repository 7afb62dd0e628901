package sync

import (
	"regexp"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/blueprint"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/names"
	"github.com/millrace/millrace/engine/internal/store/dictionary"
)

// pattern is one entry of tables.
type pattern struct {
	text     string
	excludes bool
	name     dialect.Name
	// schema and table are nil for a part without wildcards, which is matched by the rule for names.
	schema, table *regexp.Regexp
}

func parsePattern(text string) pattern {
	name, excludes := nameInPattern(text)
	return pattern{text: text, excludes: excludes, name: name, schema: wildcards(name.Schema), table: wildcards(name.Table)}
}

func nameInPattern(text string) (_ dialect.Name, excludes bool) {
	rest, excludes := strings.CutPrefix(strings.TrimSpace(text), "!")
	return dialect.ParseName(rest), excludes
}

func hasWildcards(part string) bool { return strings.ContainsAny(part, "*?") }

func wildcards(part string) *regexp.Regexp {
	if !hasWildcards(part) {
		return nil
	}
	return names.Wildcards(part)
}

// matches takes a pattern without a schema for one of the default schema or, if it leaves tables out, of any.
func (p pattern) matches(entry blueprint.Entry) bool {
	inSchema := names.Alike(p.name.Schema, entry.Name.Schema)
	switch {
	case p.name.Schema == "":
		inSchema = entry.DefaultSchema || p.excludes
	case p.schema != nil:
		inSchema = p.schema.MatchString(entry.Name.Schema) && entry.Name.Schema != "millrace"
	}
	if p.table != nil {
		return inSchema && p.table.MatchString(entry.Name.Table)
	}
	return inSchema && names.Alike(p.name.Table, entry.Name.Table)
}

// among lists the places of the entries that the pattern stands for. An exact name hides those that are only alike.
func (p pattern) among(entries []blueprint.Entry) (places []int) {
	var exact []int
	for i, entry := range entries {
		if !p.matches(entry) {
			continue
		}
		places = append(places, i)
		if entry.Name.Table == p.name.Table {
			exact = append(exact, i)
		}
	}
	if len(exact) > 0 {
		return exact
	}
	return places
}

func (s *Settings) patterns() []pattern {
	var patterns []pattern
	for _, text := range s.Tables {
		patterns = append(patterns, parsePattern(text))
	}
	if !slices.ContainsFunc(patterns, func(p pattern) bool { return !p.excludes }) {
		patterns = append(patterns, parsePattern("*"))
	}
	return patterns
}

// namedSchemas lists those that the patterns spell out. Every run asks, so it compiles none.
func (s *Settings) namedSchemas() (schemas []string) {
	for _, text := range s.Tables {
		if name, _ := nameInPattern(text); !hasWildcards(name.Schema) {
			schemas = append(schemas, name.Schema)
		}
	}
	return schemas
}

// choose returns the entries that the patterns select. It refuses a pattern that matches none.
func choose(patterns []pattern, entries []blueprint.Entry, connection string) (chosen []blueprint.Entry, _ error) {
	included, excluded := make([]bool, len(entries)), make([]bool, len(entries))
	for _, p := range patterns {
		places := p.among(entries)
		if len(places) == 0 {
			var known []string
			for _, entry := range entries {
				known = append(known, entry.Name.Table)
			}
			return nil, fault.New(fault.Setup, "tables: %q matches no table that this account sees in %s%s", p.text, connection, names.Hint(p.name.Table, known))
		}
		for _, at := range places {
			included[at], excluded[at] = included[at] || !p.excludes, excluded[at] || p.excludes
		}
	}
	for i, entry := range entries {
		if included[i] && !excluded[i] {
			chosen = append(chosen, entry)
		}
	}
	if len(chosen) == 0 {
		return nil, fault.New(fault.Setup, "tables: the patterns with ! leave out every table of %s", connection)
	}
	return chosen, nil
}

// usersTables leaves out the tables that Millrace keeps: those named millrace_*, and the dictionaries of the others.
func usersTables(d dialect.Dialect, entries []blueprint.Entry) []blueprint.Entry {
	dictionaries := map[dialect.Name]bool{}
	for _, entry := range entries {
		dictionaries[dictionary.Name(d, entry.Name)] = true
	}
	return slices.DeleteFunc(slices.Clone(entries), func(entry blueprint.Entry) bool {
		return dictionaries[entry.Name] || strings.HasPrefix(entry.Name.Table, "millrace_")
	})
}

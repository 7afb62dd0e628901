package spread

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/writer/model"
	"github.com/millrace/millrace/engine/internal/writer/spec"
)

// routes learns from the rows which tables a run writes, and which of them hang below which.
type routes struct {
	settings *spec.Output
	specimen *model.Model
	// levels stand with parents before their children.
	levels []*level
	// conditions guards the specimen's, which serve one goroutine at a time.
	conditions sync.Mutex
}

// level is a table of the tree that a column names.
type level struct {
	*namer
	bound *model.Table
	// above is the nearest level higher in the tree, or nil.
	above *level
	// under lists the tables that rows have named, by the name that they gave the level above.
	under map[string][]*spec.Chosen
	noted map[pair]bool
	// current is the table of the row that is being noted, or nil.
	current *spec.Chosen
}

type pair struct {
	above string
	table *spec.Chosen
}

func newRoutes(tables *Tables, specimen *model.Model) *routes {
	r := &routes{settings: tables.settings, specimen: specimen}
	bound := slices.DeleteFunc(slices.Clone(specimen.Tables), func(t *model.Table) bool { return t.Procedure != nil })
	for i, t := range tables.settings.Tables() {
		if !t.Name.IsOpen() {
			continue
		}
		l := &level{namer: tables.namers[t], bound: bound[i], under: map[string][]*spec.Chosen{}, noted: map[pair]bool{}}
		for _, earlier := range r.levels {
			if l.bound.IsBelow(earlier.bound) {
				l.above = earlier
			}
		}
		r.levels = append(r.levels, l)
	}
	return r
}

func (r *routes) value(l *level, batch *bus.Batch, row int) string {
	return r.specimen.Trimmed(batch.At(row, l.bound.NameColumn)).Text()
}

func (r *routes) namesChildren() bool { return len(r.levels) > 1 || r.levels[0].bound.Parent != nil }

// onlyValue returns the name that a row gives, if the root is the only level.
func (r *routes) onlyValue(batch *bus.Batch, row int) (string, bool) {
	if r.namesChildren() {
		return "", false
	}
	return r.value(r.levels[0], batch, row), true
}

// note takes in the names of a row. It returns that of its root table, or "" for a fixed one. found is false where it names no root.
func (r *routes) note(batch *bus.Batch, row int) (root string, found bool, err error) {
	for _, l := range r.levels {
		l.current = nil
		if l.above != nil && l.above.current == nil {
			continue
		}
		l.current, err = l.resolve(r.value(l, batch, row))
		if err != nil {
			return "", false, err
		}
		if l.current != nil && l.above != nil {
			l.add(l.above.current.Name, l.current)
		} else if l.current != nil {
			l.add("", l.current)
		}
	}
	switch first := r.levels[0]; {
	case first.bound.Parent != nil:
		return "", true, nil
	case first.current == nil:
		return "", false, nil
	default:
		return first.current.Name, true, nil
	}
}

func (l *level) add(above string, table *spec.Chosen) {
	if !l.noted[pair{above, table}] {
		l.noted[pair{above, table}], l.under[above] = true, append(l.under[above], table)
	}
}

// addUnnamed adds the tables that no row has named, and from which rows may have to go. With all, it adds those that are only looked at too.
func (r *routes) addUnnamed(all bool) {
	for _, l := range r.levels {
		switch {
		case l.above == nil && (all || r.wipes() || r.sweeps(l)):
			for _, name := range l.stored {
				l.add("", l.known(name))
			}
		case l.isListedInPairs():
			for i, above := range l.above.stored {
				if r.wipes() || r.sweeps(l) || len(l.under[above]) == 0 && all {
					l.add(above, l.known(l.stored[i]))
				}
			}
		}
	}
}

// sweeps reports that a record's rows may have to go from any of a level's tables, whichever it names now.
func (r *routes) sweeps(l *level) bool {
	if l.above != nil {
		return r.sweeps(l.above)
	}
	return l.bound.Parent != nil && (r.specimen.DeletesFrom(l.bound) || l.bound.Pairs)
}

// isListedInPairs reports that the settings can say which of the level's tables is below which.
func (l *level) isListedInPairs() bool {
	return l.above != nil && l.pattern == nil && l.above.pattern == nil && len(l.stored) == len(l.above.stored)
}

// refuseUnpaired refuses settings under which a row could go, and leave its children in a table that is not known.
func (r *routes) refuseUnpaired() error {
	for _, l := range r.levels {
		if l.above != nil && r.sweeps(l) && !l.isListedInPairs() {
			return fault.New(fault.Setup, "rows may be deleted from any table that %s names, and their children must go with them; list as many values for %s as for %[1]s, in the same order",
				l.above.table.Name.Column, l.table.Name.Column)
		}
	}
	return nil
}

// wipes reports that the run deletes rows which no record is about.
func (r *routes) wipes() bool {
	return r.settings.Reloads() || r.settings.Table.Prunes() || slices.ContainsFunc(r.settings.Tables(), (*spec.Table).EmptiedOnFirstRun)
}

// check refuses children that could not be told from those of another table.
func (r *routes) check() error {
	for _, l := range r.levels {
		owners := map[*spec.Chosen]string{}
		for _, above := range slices.Sorted(maps.Keys(l.under)) {
			tables := l.under[above]
			if l.above == nil {
				continue
			}
			if len(tables) > 1 {
				return fault.New(fault.Failed, "%s would have its children in both %s and %s; let %s name the same table in all its rows, and list any values in the order of their parents'", above, tables[0].Name, tables[1].Name, l.table.Name.Column)
			}
			other, shared := owners[tables[0]]
			if reason := r.settings.WhyUnshared(l.above.table, l.table); shared && reason != "" && l.bound.Parent == l.above.bound {
				return fault.New(fault.Failed, "%s would hold the children of both %s and %s, but %s; give each a table of its own", tables[0].Name, other, above, reason)
			}
			owners[tables[0]] = above
		}
	}
	return nil
}

// parts returns the settings for each root table, in the order of their names.
func (r *routes) parts() []*spec.Output {
	parts := r.settings.Narrowed(func(t *spec.Table, above string) (chosen []spec.Chosen) {
		l := r.levels[slices.IndexFunc(r.levels, func(l *level) bool { return l.table == t })]
		for _, table := range l.under[above] {
			chosen = append(chosen, *table)
		}
		slices.SortFunc(chosen, func(a, b spec.Chosen) int { return strings.Compare(a.Name, b.Name) })
		return chosen
	})
	for _, part := range parts {
		if r.namesChildren() {
			part.Route(spec.Routing{Vet: r.vet})
		}
	}
	return parts
}

// part returns the settings for one table, where the root is the only level.
func (r *routes) part(name string) *spec.Output {
	return r.settings.Narrowed(func(*spec.Table, string) []spec.Chosen { return []spec.Chosen{*r.levels[0].known(name)} })[0]
}

// isStored reports a root table that was there before the first row.
func (r *routes) isStored(name string) bool { return slices.Contains(r.levels[0].stored, name) }

// vet fails for a row that needs a table, and names none. It is called once all rows are noted.
func (r *routes) vet(batch *bus.Batch, row int) error {
	for _, l := range r.levels {
		refusal := l.refusal(r.value(l, batch, row))
		if refusal == nil {
			continue
		}
		// Only its rows tell where a named parent has the children that may have to go.
		mustTell := l.above != nil && l.above.refusal(r.value(l.above, batch, row)) == nil && (r.specimen.DeletesFrom(l.bound) || l.bound.Pairs)
		if gives, err := r.givesRow(l.bound, batch, row); err != nil || gives || mustTell {
			return cmp.Or(err, refusal)
		}
	}
	return nil
}

func (r *routes) givesRow(t *model.Table, batch *bus.Batch, row int) (bool, error) {
	r.conditions.Lock()
	defer r.conditions.Unlock()
	for ; t.Parent != nil; t = t.Parent {
		if t.IsGap(batch, row) {
			return false, nil
		}
		if t.When == nil {
			continue
		}
		if wanted, err := t.When.Test(batch, row); err != nil || !wanted {
			return false, t.Blame("when", err)
		}
	}
	return true, nil
}

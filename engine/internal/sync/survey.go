package sync

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/catalog"
	"github.com/millrace/millrace/engine/internal/config"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/blueprint"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/names"
	"github.com/millrace/millrace/engine/internal/run"
)

// survey is one reading of both catalogues.
type survey struct {
	*Settings
	run      *run.Run
	view     *catalog.View
	from, to string
	// tables stand with parents before their children, and those of a cycle together.
	tables  []*table
	entries []blueprint.Entry
	target  dialect.Dialect

	sourceSide, targetSide *blueprint.Database
}

func (s *survey) read(ctx context.Context, arguments bus.Arguments, strict bool) error {
	memories, others, err := recall(ctx, s.run)
	if err != nil {
		return err
	}
	if err := s.readSource(ctx, memories); err != nil {
		return err
	}
	if err := s.readTarget(ctx, memories); err != nil {
		return err
	}
	if err := s.refuseNestedTargets(); err != nil {
		return err
	}
	if err := s.refuseOwnSource(ctx); err != nil {
		return err
	}
	target, err := s.run.Target(ctx, s.to)
	if err != nil {
		return err
	}
	sourceID, database := "", ""
	if s.newKeys() {
		sourceID = s.sourceID().In(arguments)
		database, err = s.sourceDatabase(ctx)
	}
	if err != nil {
		return err
	}
	for i, t := range s.tables {
		t.others = others[t.target.String()]
		err := t.chooseColumns(s.Settings)
		if err == nil {
			err = s.refuseRetyped(ctx, t)
		}
		if err == nil {
			err = t.memorize(s.Settings, s.entries[i], sourceID)
			t.memory.Database = database
		}
		if err == nil {
			err = s.refuseMisfits(t)
		}
		if err == nil && strict {
			err = t.checkExistingRows(ctx, s.Settings, target)
		}
		if err != nil {
			return err
		}
	}
	if strict {
		if err := s.refuseStaleCascades(); err != nil {
			return err
		}
	}
	s.tables = inOrder(s.tables)
	return cmp.Or(s.refuseLostKeys(), s.refuseUntranslated())
}

// written finds the tables that the target has by their names there.
func (s *survey) written() map[dialect.Name]*table {
	written := map[dialect.Name]*table{}
	for _, t := range s.tables {
		if t.existing != nil {
			written[t.existing.Name] = t
		}
	}
	return written
}

// refuseLostKeys stops where a table would get new keys again, while the rows of others still hold the old ones.
func (s *survey) refuseLostKeys() error {
	if !s.newKeys() || !slices.ContainsFunc(s.tables, func(t *table) bool { return t.dropped }) {
		return nil
	}
	var lost *table
	var holders []string
	for _, t := range s.tables {
		references, err := t.references(true)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(references, func(r reference) bool { return r.origin != nil && r.parent.dropped })
		if at >= 0 && t.existing != nil {
			lost, holders = references[at].parent, append(holders, t.target.String())
		}
	}
	if lost == nil {
		return nil
	}
	slices.Sort(holders)
	return lost.refusal("%s no longer has %s, and other tables hold the keys that it gave; restore it, or drop %s too, and each source loads them again",
		s.to, lost.target, strings.Join(holders, ", "))
}

func (s *survey) readSource(ctx context.Context, memories map[string]*memory) error {
	listing, err := s.view.List(ctx, s.from)
	if err != nil {
		return err
	}
	// A table that was copied, and is now out of sight, still counts. Its rows are not deleted, nor is it passed over in silence.
	entries, seen := usersTables(s.run.Pool(s.from).Dialect, listing.Entries), map[string]bool{}
	for _, entry := range entries {
		seen[labelOf(entry)] = true
	}
	for _, label := range slices.Sorted(maps.Keys(memories)) {
		if m := memories[label]; !seen[label] {
			entries = append(entries, blueprint.Entry{Name: dialect.Name{Schema: m.Schema, Table: m.Table}, DefaultSchema: m.DefaultSchema})
		}
	}
	s.entries, err = choose(s.patterns(), entries, s.from)
	if err != nil {
		return err
	}
	wanted := make([]dialect.Name, len(s.entries))
	for i, entry := range s.entries {
		t := &table{label: labelOf(entry)}
		switch {
		case !seen[t.label]:
			return t.refusal("%s no longer has it, or hides it from this account; bring it back, or leave it out with %s in tables", s.from, t.exclusion())
		case !entry.Readable:
			return t.refusal("this account may not read all its rows in %s; grant SELECT, with BYPASSRLS under row security, or leave it out with %s in tables", s.from, t.exclusion())
		}
		s.tables, wanted[i] = append(s.tables, t), entry.Name
	}
	source, err := s.view.Read(ctx, s.from, wanted)
	if err != nil {
		return err
	}
	s.sourceSide = source
	for i, t := range s.tables {
		t.source = source.Tables[i]
		if t.source == nil {
			return fault.New(fault.TryAgain, "table %s was dropped while the catalogue of %s was being read", t.label, s.from)
		}
	}
	if err := s.applyOverrides(); err != nil {
		return err
	}
	return s.findConsulted(entries)
}

func (s *survey) applyOverrides() error {
	for _, entry := range s.Overrides {
		p := pattern{name: dialect.ParseName(entry.Key)}
		places := p.among(s.entries)
		if len(places) == 0 && p.name.Schema == "" {
			p.excludes = true // which looks in every schema
			places = p.among(s.entries)
		}
		if len(places) != 1 {
			var known []string
			for _, t := range s.tables {
				known = append(known, t.label)
			}
			return fault.New(fault.Setup, "overrides: %q names no one table of those that are copied%s", entry.Key, names.Hint(entry.Key, known))
		}
		t := s.tables[places[0]]
		if t.override.Pos() != (config.Pos{}) {
			return t.refusal("overrides names it twice; join the two")
		}
		t.override = entry.Value
	}
	return nil
}

// targetOf is the name that a table has in the target.
func (s *survey) targetOf(t *table, entry blueprint.Entry) dialect.Name {
	name := dialect.Name{Schema: s.Schema, Table: entry.Name.Table}
	if s.Schema == "" && !entry.DefaultSchema && !s.target.Traits().OneSchema {
		name.Schema = entry.Name.Schema
	}
	if t.override.Name != "" {
		given := dialect.ParseName(t.override.Name)
		name = dialect.Name{Schema: cmp.Or(given.Schema, name.Schema), Table: given.Table}
	}
	return name
}

func (s *survey) readTarget(ctx context.Context, memories map[string]*memory) error {
	s.target = s.run.Pool(s.to).Dialect
	for i, t := range s.tables {
		t.target = s.targetOf(t, s.entries[i])
		s.view.Watch(s.to, t.target.Schema)
		if t.target.Schema != "" && s.target.Traits().OneSchema {
			return t.refusal("%s has no schemas, so it cannot go to %s; leave the schema out", s.target.Traits().Name, t.target)
		}
	}
	listing, err := s.view.List(ctx, s.to)
	if err != nil {
		return err
	}
	wanted := make([]dialect.Name, len(s.tables))
	for i, t := range s.tables {
		wanted[i], _ = listing.Own(t.target)
	}
	target, err := s.view.Read(ctx, s.to, wanted)
	if err != nil {
		return err
	}
	s.targetSide = target
	taken := map[dialect.Name]*table{}
	for i, t := range s.tables {
		// Names that differ only in case would be one table in some databases, and to every later project.
		place := dialect.Name{Schema: strings.ToLower(cmp.Or(t.target.Schema, target.DefaultSchema)), Table: strings.ToLower(s.target.Traits().Cut(t.target.Table))}
		if other := taken[place]; other != nil {
			return t.refusal("it and %s would both be called %s in %s; write %s", other.label, t.target, s.to, t.overriding("name: another_name"))
		}
		taken[place], t.existing = t, target.Tables[i]
		m := memories[t.label]
		switch {
		case m == nil || m.Target != t.target.String():
		case t.existing == nil:
			t.dropped = true
		default:
			t.remembered = m
		}
	}
	return nil
}

// refuseNestedTargets stops where one table's rows would also be another's, as after a partition is detached in the source.
func (s *survey) refuseNestedTargets() error {
	wholes := map[dialect.Name]dialect.Name{}
	for _, t := range s.tables {
		for i := 0; t.existing != nil && i < len(t.existing.Partitions); i++ {
			if p := t.existing.Partitions[i]; p.Schema != "" {
				wholes[dialect.Name{Schema: p.Schema, Table: p.Name}] = t.existing.Name
			}
		}
	}
	for _, t := range s.tables {
		if t.existing == nil {
			continue
		}
		if whole, nested := wholes[t.existing.Name]; nested {
			return t.refusal("in %s, %s is a partition of %s, which is copied too; drop it there to have it loaded as a table of its own, or leave it out with %s in tables",
				s.to, t.existing.Name, whole, t.exclusion())
		}
	}
	return nil
}

// refuseOwnSource keeps a sync from writing a table that it reads.
func (s *survey) refuseOwnSource(ctx context.Context) error {
	read := map[dialect.Name]bool{}
	for _, t := range s.tables {
		read[t.source.Name] = true
	}
	at := slices.IndexFunc(s.tables, func(t *table) bool { return t.existing != nil && read[t.existing.Name] })
	if at < 0 {
		return nil
	}
	same, err := s.run.AreOneDatabase(ctx, s.from, s.to)
	if same {
		return s.tables[at].refusal("%s and %s are the same database, so it would be written to %s, which is also read; mend the connection, or say schema",
			s.from, s.to, s.tables[at].existing.Name)
	}
	return err
}

package sqlout

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dictionary"
	"github.com/millrace/millrace/engine/internal/expression"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/names"
)

// bind ties a table and those below it to the catalogue and the bus.
func (o *output) bind(ctx context.Context, settings *Table, up *table) (*table, error) {
	t := &table{Table: settings, up: up, generated: none, entryField: none, operation: none}
	var err error
	if settings.Procedure != nil {
		err = o.describeProcedure(ctx, t)
	} else {
		t.info, err = o.describe(ctx, settings, up)
	}
	if err != nil {
		return nil, err
	}
	if t.info.NonTransactional && o.settings.Receipts {
		return nil, fault.New(fault.Setup, "a rollback does not undo writes to %s, so a crash could double rows; "+
			"give it a transactional engine, or accept that with receipts: false", t.info.Name)
	}
	for _, step := range []func(*table) error{o.bindLinks, o.bindColumns, o.bindKey, o.bindSourceKey, o.bindRules, o.bindOutputs} {
		if err := step(t); err != nil {
			return nil, fmt.Errorf("%s: %w", t, err)
		}
	}
	if t.Standardized() {
		if t.dictionary, err = dictionary.Create(ctx, o.target, t.info, t.keyColumns); err != nil {
			return nil, err
		}
		o.bindTracking(t)
	}
	for i := range settings.Children {
		child, err := o.bind(ctx, &settings.Children[i], t)
		if err != nil {
			return nil, err
		}
		t.children = append(t.children, child)
	}
	return t, nil
}

func (t *table) add(name string, f *field) error {
	columns, err := t.info.Find(name)
	switch {
	case err != nil && t.call != nil:
		return fault.New(fault.Setup, "the procedure has no parameter %q%s", name, names.Hint(name, dialect.ColumnNames(t.info.Columns)))
	case err != nil:
		return err
	case columns[0].Computed:
		return fault.New(fault.Setup, "the database computes %s, so it cannot be given a value; leave it out", name)
	case t.fieldOf(columns[0]) != none:
		return fault.New(fault.Setup, "%s is given a value twice; keep one", name)
	}
	f.column = columns[0]
	t.fields = append(t.fields, f)
	return nil
}

func (o *output) bindLinks(t *table) error {
	for _, entry := range t.Parent {
		kept, err := t.up.keep(entry.Value)
		if err == nil {
			err = t.add(entry.Key, &field{source: none, linked: true, finds: true})
		}
		if err != nil {
			return fmt.Errorf("parent: %w", err)
		}
		t.links = append(t.links, link{len(t.fields) - 1, kept})
	}
	return nil
}

// keep makes sure that a column's stored value is known for each row, and returns its place in kept.
func (t *table) keep(name string) (int, error) {
	columns, err := t.info.Find(name)
	if err != nil {
		return none, err
	}
	kept := keptColumn{columns[0], none}
	if i := slices.IndexFunc(t.kept, func(k keptColumn) bool { return k.column == kept.column }); i != none {
		return i, nil
	}
	if len(t.key) == 0 && t.call == nil {
		if kept.field = t.fieldOf(kept.column); kept.field == none {
			return none, fault.New(fault.Setup, "the stored value of %s.%s cannot be read back without a key that is mapped or generated; name one in key", t, name)
		}
	}
	t.kept = append(t.kept, kept)
	return len(t.kept) - 1, nil
}

func (o *output) bindColumns(t *table) (err error) {
	if t.keyColumns = t.info.Key; len(t.Key) > 0 {
		if t.keyColumns, err = t.info.Find(t.Key...); err != nil {
			return fmt.Errorf("key: %w", err)
		}
	}
	if t.TimestampColumn != "" {
		if err := t.add(t.TimestampColumn, &field{source: none, constant: bus.FromTime(bus.TimestampTZ, o.env.Run.Started)}); err != nil {
			return fmt.Errorf("timestamp_column: %w", err)
		}
		last := t.fields[len(t.fields)-1]
		if last.column.Type == bus.Date {
			last.constant = bus.FromTime(bus.Date, o.env.Run.Started)
		}
	}
	sources := t.Columns
	if t.call != nil {
		sources = t.Procedure.Args
	}
	for _, entry := range sources {
		f, err := o.fieldFrom(entry.Value)
		if err == nil {
			err = t.add(entry.Key, f)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", entry.Key, err)
		}
	}
	if len(sources) == 0 {
		o.bindDefaultColumns(t)
	}
	for _, f := range t.fields {
		if f.constant, err = f.column.Fit(f.constant); err != nil {
			return fault.New(fault.Setup, "%s: %w", f.column.Name, err)
		}
		if f.source != none {
			t.mapped = append(t.mapped, f.source)
		}
	}
	if t.up == nil && t.call == nil && len(t.mapped)+len(sources)+len(t.SourceKey) == 0 {
		return fault.New(fault.Setup, "no bus column has the name of one of its columns; map them in columns")
	}
	return nil
}

func (o *output) bindDefaultColumns(t *table) {
	for _, column := range t.info.Columns {
		source := o.entering.Index(column.Name)
		leftOut := column.Identity && (t.SkipIdentity || !slices.Contains(t.keyColumns, column))
		if source != none && !leftOut && !column.Computed && !isTracking(column.Name) && t.fieldOf(column) == none {
			t.fields = append(t.fields, &field{column: column, source: source})
		}
	}
}

func (o *output) fieldFrom(source Source) (f *field, err error) {
	f = &field{source: none, constant: source.Value.Value, skipEmpty: source.SkipEmpty, fixed: source.InsertOnly}
	if source.Parameter != "" {
		f.constant = o.env.Arguments.Get(source.Parameter).Value
	}
	if source.Column != "" {
		if f.source, err = o.entering.Find(source.Column); err != nil {
			return nil, err
		}
	}
	f.when, err = o.condition(source.When)
	return f, err
}

func (o *output) condition(source string) (*expression.Program, error) {
	if source == "" {
		return nil, nil
	}
	program, err := expression.CompileCondition(source, o.entering, expression.At(o.env.Run.Started, o.env.Arguments))
	if err != nil {
		return nil, fmt.Errorf("when: %w", err)
	}
	return program, nil
}

func (o *output) bindKey(t *table) error {
	if len(t.keyColumns) == 0 && (t.KeyMode != modeNothing && t.call == nil || len(t.MatchOn) > 0) {
		return fault.New(fault.Setup, "it has no primary key, and its key_mode or match_on needs one; name the columns in key")
	}
	if err := t.chooseGenerated(); err != nil {
		return err
	}
	for i, column := range t.keyColumns {
		if t.fieldOf(column) != none || i == t.generated || (column.Identity || column.HasDefault) && t.KeyMode != modeStandard {
			continue
		}
		if t.KeyMode != modeNothing || len(t.MatchOn) > 0 {
			return fault.New(fault.Setup, "key column %s gets no value; map it in columns", column.Name)
		}
		return nil
	}
	for i, column := range t.keyColumns {
		if t.fieldOf(column) == none {
			t.fields = append(t.fields, &field{column: column, source: none, constant: bus.Absent})
		}
		f := t.fields[t.fieldOf(column)]
		f.finds, f.fixed, f.drawn = true, true, i == t.generated && t.newKeys()
		if i == t.generated && f.linked {
			return fault.New(fault.Setup, "key column %s gets the parent's key, so key_mode %s cannot generate it; leave key_mode out", column.Name, t.KeyMode)
		}
		t.key = append(t.key, t.fieldOf(column))
		t.kept = append(t.kept, keptColumn{column, t.fieldOf(column)})
	}
	natural, err := t.info.Find(t.MatchOn...)
	if err != nil {
		return fmt.Errorf("match_on: %w", err)
	}
	for _, column := range natural {
		at := t.fieldOf(column)
		if at == none || !t.fields[at].mapped() || t.fields[at].drawn {
			return fault.New(fault.Setup, "match_on names %s, which stores no value from the bus; map it in columns", column.Name)
		}
		t.fields[at].finds, t.natural = true, append(t.natural, at)
	}
	return nil
}

func (t *table) chooseGenerated() error {
	switch {
	case t.countsUp():
		if t.generated = len(t.keyColumns) - 1; !t.keyColumns[t.generated].Type.Numeric() {
			return fault.New(fault.Setup, "key_mode %s counts in %s, which is not a number; put a number last in key", t.KeyMode, t.keyColumns[t.generated].Name)
		}
	case t.usesIdentity():
		t.generated = slices.IndexFunc(t.keyColumns, func(c *dialect.Column) bool { return c.Identity })
		for i := len(t.keyColumns) - 1; i >= 0 && t.generated == none; i-- {
			if t.keyColumns[i].HasDefault {
				t.generated = i
			}
		}
		if t.generated == none {
			return fault.New(fault.Setup, "key_mode %s takes the database's key, and no key column is an identity or has a default; make one so, or use a get_max mode", t.KeyMode)
		}
	}
	return nil
}

func (o *output) bindSourceKey(t *table) error {
	for _, name := range t.SourceKey {
		column, err := o.entering.Find(name)
		if err != nil {
			return fmt.Errorf("source_key: %w", err)
		}
		t.sourceKey, t.keyed = append(t.sourceKey, column), true
	}
	if !t.keyed && len(t.key) > 0 && !slices.ContainsFunc(t.key, func(f int) bool { return !t.fields[f].mapped() }) {
		for _, at := range t.key {
			if f := t.fields[at]; f.linked {
				t.sourceKeyLinks = append(t.sourceKeyLinks, at)
			} else if f.source != none {
				t.sourceKey = append(t.sourceKey, f.source)
			}
		}
		t.keyed = true
	}
	if t.Standardized() && len(t.sourceKey)+len(t.sourceKeyLinks) == 0 {
		return fault.New(fault.Setup, "key_mode %s needs the row's key in its source; map the key in columns, or name bus columns in source_key", t.KeyMode)
	}
	used := slices.Concat(t.mapped, t.sourceKey)
	t.own = slices.DeleteFunc(slices.Clone(used), func(column int) bool {
		for above := t.up; above != nil; above = above.up {
			if slices.Contains(above.mapped, column) || slices.Contains(above.sourceKey, column) {
				return true
			}
		}
		return column == o.sourceID.column
	})
	if len(t.own) == 0 {
		t.own = used
	}
	for _, column := range used {
		t.depth = max(t.depth, o.entering[column].Depth)
	}
	return nil
}

func (o *output) bindRules(t *table) (err error) {
	if t.when, err = o.condition(t.When); err != nil || t.call != nil {
		return err
	}
	if t.Operation != "" {
		if t.operation, err = o.entering.Find(t.Operation); err != nil {
			return fmt.Errorf("operation: %w", err)
		}
	}
	t.existing, t.missing = ruleNamed(t.OnExisting), ruleNamed(t.OnMissing)
	directed := t.operation != none
	for above := t.up; above != nil; above = above.up {
		t.existing, directed = cmp.Or(t.existing, above.existing), directed || above.operation != none
	}
	if t.KeyMode != modeNothing || len(t.MatchOn) > 0 {
		t.existing = cmp.Or(t.existing, skipRow)
	}
	keyIsKnown := len(t.key) > 0 && !slices.ContainsFunc(t.key, func(f int) bool { return !t.fields[f].mapped() })
	findable := t.KeyMode != modeNothing || len(t.natural) > 0 || keyIsKnown
	t.looksUp = findable && (t.existing != unset || directed)
	switch {
	case t.up == nil && t.prunes() && len(t.key) == 0:
		return fault.New(fault.Setup, "prune needs a key to tell which rows were delivered; name its columns in key, and map them")
	case findable || t.writesNothing():
	case t.OnExisting != "" || t.Operation != "" || cmp.Or(t.OnMissing, "insert") != "insert":
		return fault.New(fault.Setup, "on_existing, on_missing and operation need a way to find the row; map its key in columns, or say key or match_on")
	case (t.existing == updateRow || directed) && !t.prunes() && o.env.Incremental:
		return fault.New(fault.Setup, "its rows cannot be found by key, so each update of the parent would add them again; say prune: true, or give it a key or match_on")
	}
	return nil
}

// writesNothing reports a child that is named only to be deleted with its parent.
func (t *table) writesNothing() bool {
	return t.up != nil && t.call == nil && len(t.own)+len(t.Columns) == 0
}

func (o *output) bindTracking(t *table) {
	entry, run := t.info.Column(dictionary.EntryColumn), t.info.Column(dictionary.RunColumn)
	if t.TrackingColumns && entry != nil && run != nil {
		t.entryField = len(t.fields)
		t.fields = append(t.fields,
			&field{column: entry, source: none, constant: bus.Absent, fixed: true},
			&field{column: run, source: none, constant: bus.IntValue(o.env.Run.ID)})
	}
}

// bindOutputs decides which stored values go on the bus. Where two tables claim a bus column for their keys, the first has it.
func (o *output) bindOutputs(t *table) error {
	put := func(name string, kept int) {
		column := t.kept[kept].column.Column
		column.Name, column.Form, column.Depth, column.Translated = name, "", t.depth, true
		var at int
		o.leaving, at = o.leaving.With(column)
		t.outputs = append(t.outputs, busOutput{at, kept})
	}
	for i, at := range t.key {
		f := t.fields[at]
		referenced := slices.ContainsFunc(t.References.Keys(), func(name string) bool { return t.info.Column(name) == f.column })
		mayDiffer := i == t.generated || len(t.natural) > 0 || referenced || t.Standardized() && len(t.SourceKey) > 0
		if f.source != none && mayDiffer && o.leaving[f.source] == o.entering[f.source] {
			put(o.entering[f.source].Name, i)
		}
	}
	returning := t.Returning
	if t.call != nil {
		returning = t.Procedure.Out
	}
	for _, entry := range returning {
		kept, err := t.keepOutput(entry.Value)
		if err != nil {
			return fmt.Errorf("%s: %w", entry.Key, err)
		}
		put(entry.Key, kept)
	}
	return nil
}

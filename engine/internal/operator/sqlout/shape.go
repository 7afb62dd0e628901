package sqlout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dictionary"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/operator"
	"github.com/millrace/millrace/engine/internal/runtx"
)

// FirstRunState is the kind of the state that says that an output has had its first run.
const FirstRunState = "first-run"

func firstRunState(env *operator.Env) string {
	return operator.StateName(FirstRunState, env.Run.Branch, env.Name)
}

func (s *Settings) isFirstRun(ctx context.Context, env *operator.Env) (bool, error) {
	if !slices.ContainsFunc(s.Tables(), (*Table).emptiedOnFirstRun) {
		return false, nil
	}
	_, found, err := env.Run.State(ctx, firstRunState(env))
	return !found, err
}

// Prepare implements operator.Preparer. It does what could wait for ever, or
// for the run's own reading, once the snapshot is taken.
func (s *Settings) Prepare(ctx context.Context, env *operator.Env) error {
	target, err := env.Target(ctx, s.Connection)
	if err != nil {
		return err
	}
	if _, err := s.isFirstRun(ctx, env); err != nil {
		return err
	}
	var locks []string
	for _, t := range s.Tables() {
		name := dialect.ParseName(t.Name.In(env.Arguments))
		if t.countsUp() && !target.DryRun {
			locks = append(locks, "get_max "+strings.ToLower(name.Table))
		}
		if _, err := track(ctx, target, t, name); err != nil && !errors.Is(err, dialect.ErrNoTable) {
			return err
		}
	}
	slices.Sort(locks)
	for _, lock := range locks {
		if err := target.Lock(ctx, lock); err != nil {
			return err
		}
	}
	return nil
}

// track describes a table, and gives it the tracking columns that it needs.
// A dry run does without them, rather than lock the table against its readers.
func track(ctx context.Context, target *runtx.Target, t *Table, name dialect.Name) (*dialect.Table, error) {
	return target.Shape(ctx, name, func(existing *dialect.Table) []string {
		if existing == nil || !t.Standardized() || !t.TrackingColumns || target.DryRun {
			return nil
		}
		return dictionary.TrackingDDL(target.Dialect, existing)
	})
}

func sameTable(a, b string) bool {
	return strings.EqualFold(dialect.ParseName(a).Table, dialect.ParseName(b).Table)
}

// dropForRecreation drops children before their parents, and each dictionary with its table.
func (o *output) dropForRecreation(ctx context.Context) error {
	for _, t := range slices.Backward(o.settings.Tables()) {
		if t.Create != "recreate_on_first_run" {
			continue
		}
		table, err := o.target.Describe(ctx, dialect.ParseName(t.Name.In(o.env.Arguments)))
		if errors.Is(err, dialect.ErrNoTable) {
			continue
		}
		if err != nil {
			return err
		}
		if _, err := dictionary.Open(ctx, o.target, table); err != nil {
			return err
		}
		for _, name := range []dialect.Name{table.Name, dictionary.Name(o.target.Dialect, table.Name)} {
			if err := o.target.Drop(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// describe returns a table as the run needs it, created if its settings say so.
func (o *output) describe(ctx context.Context, t *Table, parent *table) (*dialect.Table, error) {
	name := dialect.ParseName(t.Name.In(o.env.Arguments))
	described, err := track(ctx, o.target, t, name)
	if !errors.Is(err, dialect.ErrNoTable) {
		return described, err
	}
	def, undefined := o.define(ctx, t, name, parent)
	// A rehearsal goes on with the table that could be created, for a DBA to see.
	if t.Create == "never" && (!o.target.Rehearsing() || undefined != nil) {
		return nil, fmt.Errorf("%w; create it, or say create: if_missing", err)
	}
	if undefined != nil {
		return nil, fmt.Errorf("cannot create %s: %w", name, undefined)
	}
	if _, err := o.target.Create(ctx, def); err != nil {
		return nil, err
	}
	return track(ctx, o.target, t, name)
}

func defFrom(name string, c bus.Column) dialect.ColumnDef {
	if c.Type == bus.Untyped {
		c.Type = bus.String
	}
	return dialect.ColumnDef{Name: name, Type: c.Type, Size: c.Size, Precision: c.Precision, Scale: c.Scale, Nullable: true}
}

// layout is a table definition being put together.
type layout struct{ dialect.TableDef }

func (l *layout) column(name string) *dialect.ColumnDef {
	if i := slices.IndexFunc(l.Columns, func(c dialect.ColumnDef) bool { return strings.EqualFold(c.Name, name) }); i >= 0 {
		return &l.Columns[i]
	}
	return nil
}

func (l *layout) ensure(c dialect.ColumnDef) {
	if l.column(c.Name) == nil {
		l.Columns = append(l.Columns, c)
	}
}

func (o *output) define(ctx context.Context, t *Table, name dialect.Name, parent *table) (dialect.TableDef, error) {
	l := &layout{dialect.TableDef{Name: name}}
	for _, entry := range t.Definition {
		d := entry.Value
		c := dialect.ColumnDef{Name: entry.Key, Type: d.Type.Type, Size: d.Size, Precision: d.Precision, Scale: d.Scale, Nullable: d.Nullable, Default: d.Default.Value}
		if len(d.Range) == 2 {
			c.Min, c.Max = int64(d.Range[0]), int64(d.Range[1])
		}
		if l.Columns = append(l.Columns, c); d.Key {
			l.Key = append(l.Key, c.Name)
		}
		if d.Index {
			l.Indexes = append(l.Indexes, []string{c.Name})
		}
	}
	for _, link := range t.Parent {
		columns, err := parent.info.Find(link.Value)
		if err != nil {
			return l.TableDef, err
		}
		l.ensure(dialect.ColumnDef{Name: link.Key, Type: columns[0].Type, Native: columns[0].Native, Nullable: true})
	}
	if len(t.Definition) == 0 {
		if err := o.defineFromBus(ctx, t, l); err != nil {
			return l.TableDef, err
		}
	}
	if t.TimestampColumn != "" {
		l.ensure(dialect.ColumnDef{Name: t.TimestampColumn, Type: bus.TimestampTZ, Nullable: true})
	}
	if err := l.finishKey(t); err != nil {
		return l.TableDef, err
	}
	for _, index := range [][]string{t.Parent.Keys(), t.MatchOn} {
		covered := func(other []string) bool { return len(other) >= len(index) && slices.Equal(other[:len(index)], index) }
		if !covered(l.Key) && !slices.ContainsFunc(l.Indexes, covered) {
			l.Indexes = append(l.Indexes, index)
		}
	}
	return l.TableDef, nil
}

func (o *output) defineFromBus(ctx context.Context, t *Table, l *layout) error {
	for _, entry := range t.Columns {
		column := bus.Column{Type: entry.Value.Value.Value.Type()}
		if entry.Value.Parameter != "" {
			column.Type = o.env.Arguments.Get(entry.Value.Parameter).Type
		}
		if entry.Value.Column != "" {
			at, err := o.entering.Find(entry.Value.Column)
			if err != nil {
				return err
			}
			column = o.entering[at]
		}
		l.ensure(defFrom(entry.Key, column))
	}
	for _, c := range o.entering {
		if len(t.Columns) == 0 && !isTracking(c.Name) && !strings.EqualFold(c.Name, t.Operation) {
			l.ensure(defFrom(c.Name, c))
		}
	}
	for _, entry := range t.References {
		c := l.column(entry.Key)
		if c == nil {
			continue
		}
		other, err := o.target.Describe(ctx, dialect.ParseName(entry.Value.Table))
		switch {
		case sameTable(entry.Value.Table, t.Name.In(o.env.Arguments)):
			if t.newKeys() {
				*c = defFrom(c.Name, bus.Column{Type: bus.Int})
			}
		case err != nil:
			return err
		case len(other.Key) == 1:
			*c = dialect.ColumnDef{Name: c.Name, Type: other.Key[0].Type, Native: other.Key[0].Native, Nullable: true}
		}
	}
	return nil
}

func (l *layout) finishKey(t *Table) error {
	if len(l.Key) == 0 {
		l.Key = slices.Clone(t.Key)
	}
	if generated := t.usesIdentity() || t.countsUp(); generated && len(l.Key) > 0 {
		last := l.Key[len(l.Key)-1]
		l.ensure(dialect.ColumnDef{Name: last, Type: bus.Int})
		c := l.column(last)
		if len(t.Definition) == 0 {
			*c = dialect.ColumnDef{Name: c.Name, Type: bus.Int}
		}
		c.Identity = t.usesIdentity() && c.Type == bus.Int
	} else if t.KeyMode != modeNothing && len(l.Key) == 0 {
		return fault.New(fault.Setup, "key_mode %s needs a key; name its columns in key", t.KeyMode)
	}
	for i, name := range l.Key {
		c := l.column(name)
		if c == nil {
			return fault.New(fault.Setup, "its key has %s, which is none of its columns", name)
		}
		c.Nullable, l.Key[i] = false, c.Name
	}
	return nil
}

func isTracking(column string) bool {
	return column == dictionary.EntryColumn || column == dictionary.RunColumn
}

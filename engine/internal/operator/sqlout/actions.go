package sqlout

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dictionary"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/operator"
)

// actions are the user's SQL, bound for one run. pre has an entry for each PreAction, nil for a delete.
type actions struct {
	pre, each, post []*operator.SQL
	pruneWhere      *dialect.Statement
}

func (o *output) bindActions(context.Context) error {
	var failure error
	bind := func(setting, text string, schema bus.Schema) *operator.SQL {
		if text == "" {
			return nil
		}
		sql, err := operator.BindSQL(o.target.Dialect, text, o.env.Arguments, schema)
		if err != nil {
			failure = fmt.Errorf("%s: %w", setting, err)
		}
		return sql
	}
	for _, action := range o.settings.Pre {
		o.actions.pre = append(o.actions.pre, bind("pre", action.SQL, o.entering))
		if (action.DeleteRange != nil || action.DeleteConstant != nil || action.DeleteMinMax) && len(o.root.keyColumns) == 0 {
			return fault.New(fault.Setup, "pre deletes by key, and %s has no primary key; name the column in key", o.root)
		}
		if action.DeleteMinMax && o.rangeColumn() == none {
			return fault.New(fault.Setup, "delete_min_max needs the key on the bus; map %s in columns", o.root.keyColumns[0].Name)
		}
	}
	for _, action := range o.settings.Each {
		o.actions.each = append(o.actions.each, bind("each", action.SQL, o.leaving))
	}
	for _, action := range o.settings.Post {
		o.actions.post = append(o.actions.post, bind("post", action.SQL, o.leaving))
	}
	if o.root.prunes() {
		if where := bind("prune", o.root.Prune.Where, nil); where != nil {
			statement, err := where.For(nil, 0)
			o.actions.pruneWhere = &statement
			return err
		}
	}
	return failure
}

// rangeColumn is the bus column whose least and greatest value delete_min_max uses.
func (o *output) rangeColumn() int {
	t := o.root
	if t.Standardized() {
		return t.sourceKey[0]
	}
	if at := t.fieldOf(t.keyColumns[0]); at != none {
		return t.fields[at].source
	}
	return none
}

// survey is what the deletes need to know of the whole input.
type survey struct {
	// spans holds the least and greatest key, by source id.
	spans map[string]*[2]bus.Value
}

// comesFirst reports that a delete before the first record depends on every row.
func (s *survey) comesFirst(o *output) bool {
	return slices.ContainsFunc(o.settings.Pre, func(a PreAction) bool { return a.DeleteMinMax || a.DeleteSource && o.sourceID.column != none })
}

func (s *survey) note(o *output, batch *bus.Batch) {
	if !s.comesFirst(o) && (!o.root.prunes() || o.sourceID.column == none) {
		return
	}
	if s.spans == nil {
		s.spans = map[string]*[2]bus.Value{}
	}
	column := o.rangeColumn()
	for row := range batch.Rows {
		source, err := "", error(nil)
		if o.root.Standardized() {
			if source, err = o.sourceOf(o.sourceID, batch, row); err != nil {
				continue
			}
		}
		span := s.spans[source]
		if span == nil {
			span = &[2]bus.Value{}
			s.spans[bus.StringValue(source).Clone().Str()] = span
		}
		if column == none {
			continue
		}
		key := o.keyValue(batch, row, column)
		if !o.root.Standardized() {
			key, err = o.root.keyColumns[0].Fit(key)
		}
		if err != nil || key.IsNull() || key.IsInvalid() || o.root.placeholders() && isPlaceholder(key) {
			continue
		}
		if span[0].IsNull() || bus.Compare(key, span[0]) < 0 {
			span[0] = key.Clone()
		}
		if span[1].IsNull() || bus.Compare(key, span[1]) > 0 {
			span[1] = key.Clone()
		}
	}
}

// sources lists the output's source id or, where a column gives it, those that the input had.
func (s *survey) sources(o *output) []string {
	if o.sourceID.column == none {
		return []string{o.sourceID.name}
	}
	return slices.Sorted(maps.Keys(s.spans))
}

// begin does, once, what comes before the first record. first is nil if no row arrived.
func (o *output) begin(ctx context.Context, first *bus.Batch) error {
	if o.begun || !o.firstRun && len(o.settings.Pre) == 0 {
		return nil
	}
	o.begun = true
	if err := o.target.Begin(ctx); err != nil {
		return err
	}
	if o.firstRun {
		for _, t := range slices.Backward(o.root.all()) {
			if t.TruncateOnFirstRun {
				if err := o.empty(ctx, t); err != nil {
					return fmt.Errorf("truncate_on_first_run: %w", err)
				}
			}
		}
		if !o.target.DryRun && !o.notedFirstRun {
			o.env.Run.SetState(firstRunState(o.env), "done", false)
			o.notedFirstRun = true
		}
	}
	for i, action := range o.settings.Pre {
		var err error
		if action.SQL != "" {
			err = o.run(ctx, o.actions.pre[i], first, 0)
		} else {
			err = o.deleteBefore(ctx, action)
		}
		if err != nil {
			return fmt.Errorf("pre, line %d: %w", action.Pos().Line, err)
		}
	}
	return nil
}

func (o *output) deleteBefore(ctx context.Context, action PreAction) error {
	t := o.root
	switch {
	case action.DeleteAll:
		return o.empty(ctx, t)
	case action.DeleteConstant != nil:
		return o.deleteRange(ctx, o.operand(action.DeleteConstant), o.operand(action.DeleteConstant))
	case action.DeleteRange != nil:
		return o.deleteRange(ctx, o.operand(&action.DeleteRange.From), o.operand(&action.DeleteRange.To))
	case action.DeleteSource:
		for _, source := range o.survey.sources(o) {
			if err := o.deleteSource(ctx, source); err != nil {
				return err
			}
		}
		return nil
	}
	for _, source := range slices.Sorted(maps.Keys(o.survey.spans)) {
		var err error
		switch span := o.survey.spans[source]; {
		case span[0].IsNull():
		case t.Standardized():
			err = o.deleteSourceRange(ctx, source, span[0], span[1])
		default:
			err = o.deleteRange(ctx, span[0], span[1])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *output) operand(operand *Operand) bus.Value {
	switch {
	case operand == nil:
		return bus.Value{}
	case operand.Parameter != "":
		return o.env.Arguments.Get(operand.Parameter).Value
	}
	return operand.Value.Value
}

// deleteRange goes by the first column of the key.
func (o *output) deleteRange(ctx context.Context, from, to bus.Value) (err error) {
	column := o.root.keyColumns[0]
	if from, err = bus.Convert(from, column.Type); err == nil {
		to, err = bus.Convert(to, column.Type)
	}
	if err != nil {
		return fault.Wrap(fault.Setup, blame(o.root, column.Name, err))
	}
	name := o.target.Dialect.Quote(column.Name)
	return o.sweep(ctx, o.root, o.selectKeys(o.root).SQL(name, " >= ").Arg(from).SQL(" AND ", name, " <= ").Arg(to).Statement())
}

func (o *output) entriesOf(source, verb string) dialect.Statement {
	d, entries := o.target.Dialect, o.root.dictionary
	query := dialect.Compose{Dialect: d}
	return query.SQL(verb, " FROM ", entries.Table.Name.Quoted(d), " WHERE ", d.Quote(entries.Columns[dictionary.SourceIDAt].Name), " = ").Arg(bus.StringValue(source)).Statement()
}

func (o *output) deleteSource(ctx context.Context, source string) error {
	query := o.selectKeys(o.root)
	o.root.dictionary.Owns(query, source)
	if err := o.sweep(ctx, o.root, query.Statement()); err != nil {
		return err
	}
	_, err := o.session.Exec(ctx, o.entriesOf(source, "DELETE")) // those whose rows were already gone
	return err
}

// deleteSourceRange compares here and not in the database, which keeps source keys as text.
func (o *output) deleteSourceRange(ctx context.Context, source string, from, to bus.Value) error {
	t := o.root
	var inRange, doomed bus.Spool
	defer inRange.Close()
	defer doomed.Close()
	query := o.entriesOf(source, "SELECT "+o.target.Dialect.Quote(t.dictionary.Columns[dictionary.SourceKeyAt].Name))
	err := o.session.eachBatch(ctx, query, func(batch *bus.Batch) error {
		rows := slices.DeleteFunc(bus.Sequence(batch.Rows), func(row int) bool {
			key, err := dictionary.ParseSourceKey(batch.At(row, 0).Text(), from.Type())
			return err != nil || bus.Compare(key, from) < 0 || bus.Compare(key, to) > 0
		})
		if len(rows) == 0 {
			return nil
		}
		return inRange.Add(batch.Take(rows))
	})
	if err != nil {
		return err
	}
	err = inRange.Each(func(batch *bus.Batch) error {
		entries, err := t.dictionary.Resolve(ctx, o.session, bus.Repeat(bus.StringValue(source), batch.Rows), batch.Vectors[0], nil)
		keys := bus.NewBuilder(make(bus.Schema, len(t.keyColumns)))
		for _, entry := range entries {
			if entry.Row != nil {
				keys.Append(bus.Origin{}, entry.Row...)
			}
		}
		if err != nil || keys.Rows() == 0 {
			return err
		}
		return doomed.Add(keys.Batch())
	})
	if err != nil {
		return err
	}
	return o.removeAll(ctx, t, &doomed)
}

// run does nothing for a statement that needs a row where there is none.
func (o *output) run(ctx context.Context, sql *operator.SQL, batch *bus.Batch, row int) error {
	if batch == nil && sql.NeedsRow() {
		return nil
	}
	statement, err := sql.For(batch, row)
	if err == nil {
		err = o.target.Begin(ctx)
	}
	if err == nil {
		_, err = o.session.Exec(ctx, statement)
	}
	return err
}

func (o *output) runAll(ctx context.Context, setting string, statements []*operator.SQL, row *bus.Batch) error {
	for i, sql := range statements {
		if err := o.run(ctx, sql, row, 0); err != nil {
			return fmt.Errorf("%s, statement %d: %w", setting, i+1, err)
		}
	}
	return nil
}

func (w *wave) runEach(ctx context.Context, filled []*bus.Vector) error {
	if len(w.actions.each) == 0 {
		return nil
	}
	left := w.leave(w.batch.Take(w.goodRows()), filled)
	for row := range left.Rows {
		if err := w.runAll(ctx, "each", w.actions.each, left.Slice(row, row+1)); err != nil {
			return err
		}
	}
	return nil
}

package sqlout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/audit"
	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/rejects"
)

// history collects changes until the wave that made them is known to stand.
type history struct {
	// log is nil without audit.
	log          *audit.Log
	authorColumn int
	changes      []audit.Change
}

func (h *history) flush(ctx context.Context) error {
	if h.log == nil {
		return nil
	}
	defer h.discard()
	return h.log.Write(ctx, h.changes)
}

func (h *history) discard() { h.changes = h.changes[:0] }

func (h *history) committed() {
	if h.log != nil {
		h.log.Committed()
	}
}

// mark returns what brings the log back to this point, after a rollback to it.
func (h *history) mark() func() {
	if h.log == nil {
		return func() {}
	}
	saved := *h.log
	return func() { *h.log = saved }
}

func (o *output) openHistory(ctx context.Context) (err error) {
	o.history.authorColumn = none
	settings := o.settings.Audit
	if !o.settings.audits() {
		return nil
	}
	if settings.AuthorColumn != "" {
		if o.history.authorColumn, err = o.entering.Find(settings.AuthorColumn); err != nil {
			return fmt.Errorf("audit: author_column: %w", err)
		}
	}
	unused := slices.Clone(settings.Columns)
	for _, t := range o.root.all() {
		for _, column := range t.info.Columns {
			means := func(name string) bool {
				return strings.EqualFold(name, column.Name) || strings.EqualFold(name, t.String()+"."+column.Name)
			}
			wanted := slices.ContainsFunc(settings.Columns, means) || len(settings.Columns) == 0 && !isTracking(column.Name) && t.info.Column(t.TimestampColumn) != column
			if unused = slices.DeleteFunc(unused, means); wanted {
				t.audited = append(t.audited, column)
			}
		}
	}
	if len(unused) > 0 {
		return fault.New(fault.Setup, "audit: columns: no table of this output has a column %q", unused[0])
	}
	o.history.log, err = audit.Open(ctx, o.target, audit.Header{
		Project: o.env.Run.Project, Operator: o.env.Name, RunID: o.env.Run.ID,
		Author: o.operand(settings.Author).Text(), Context: o.operand(settings.Context).Text(),
	})
	return err
}

// authorsOf gives the author_column of some rows, or nil if there is none.
func (w *wave) authorsOf(r *rows, subset []int) *bus.Vector {
	if w.history.authorColumn == none {
		return nil
	}
	return w.batch.Vectors[w.history.authorColumn].Take(r.busRow).Take(subset)
}

func takeAuthors(authors *bus.Vector, rows []int) *bus.Vector {
	if authors == nil {
		return nil
	}
	return authors.Take(rows)
}

// image is rows as the history sees them: the key, then the links, then the audited columns.
type image struct {
	dialect.Matches
	table *table
	links []*dialect.Column
}

func (o *output) readAudited(ctx context.Context, t *table, where []dialect.Cells) (seen image, err error) {
	if o.history.log == nil {
		return seen, nil
	}
	seen = image{table: t, links: t.columnsOf(t.linkFields())}
	seen.Matches, err = o.session.Match(ctx, dialect.Match{Table: t.info, Keys: where, Return: slices.Concat(t.keyColumns, seen.links, t.audited)})
	return seen, err
}

func (m *image) audited(column, row int) bus.Value {
	return m.Values[len(m.table.keyColumns)+len(m.links)+column].At(row)
}

func (m *image) change(operation string, row int, authors *bus.Vector) audit.Change {
	change := audit.Change{Operation: operation, Table: m.table.info.Name.String()}
	var object audit.Object
	for i, column := range m.table.keyColumns {
		object.Add(column.Name, m.Values[i].At(row))
	}
	change.Key = object.Take()
	for i, column := range m.links {
		object.Add(column.Name, m.Values[len(m.table.keyColumns)+i].At(row))
	}
	if change.Parent = object.Take(); authors != nil {
		change.Author = rejects.Printable(authors.At(m.Keys[row]).Text())
	}
	return change
}

// values is the object of a row's audited columns that are not null.
func (m *image) values(row int) string {
	var object audit.Object
	for i, column := range m.table.audited {
		if v := m.audited(i, row); !v.IsNull() {
			object.Add(column.Name, v)
		}
	}
	return object.Take()
}

// inOrder lists the rows by the keys that found them.
func (m *image) inOrder() []int {
	rows := bus.Sequence(len(m.Keys))
	slices.SortStableFunc(rows, func(a, b int) int { return m.Keys[a] - m.Keys[b] })
	return rows
}

// recordInserts notes the values that were written; what the database adds by itself is not read back.
func (w *wave) recordInserts(r *rows, fresh []int) {
	if w.history.log == nil {
		return
	}
	t := r.table
	written := image{Matches: dialect.Matches{Keys: bus.Sequence(len(fresh))}, table: t, links: t.columnsOf(t.linkFields())}
	for _, column := range slices.Concat(t.keyColumns, written.links, t.audited) {
		values := bus.Repeat(bus.Value{}, len(fresh))
		if at := t.fieldOf(column); at != none {
			values = take(r.cells[at], fresh)
		}
		written.Values = append(written.Values, values)
	}
	authors := w.authorsOf(r, fresh)
	for row := range fresh {
		change := written.change("insert", row, authors)
		change.New = written.values(row)
		w.history.changes = append(w.history.changes, change)
	}
}

// recordUpdates compares the rows with what they were, as the database stores them.
func (o *output) recordUpdates(ctx context.Context, t *table, key []dialect.Cells, before image, authors *bus.Vector) error {
	after, err := o.readAudited(ctx, t, key)
	if err != nil {
		return err
	}
	olds, news := before.inOrder(), after.inOrder()
	var oldValues, newValues audit.Object
	for place := range min(len(olds), len(news)) {
		for i, column := range t.audited {
			if was, is := before.audited(i, olds[place]), after.audited(i, news[place]); was.IsNull() != is.IsNull() || was.KeyText() != is.KeyText() {
				oldValues.Add(column.Name, was)
				newValues.Add(column.Name, is)
			}
		}
		if old := oldValues.Take(); old != "" {
			change := after.change("update", news[place], authors)
			change.Old, change.New = old, newValues.Take()
			o.history.changes = append(o.history.changes, change)
		}
	}
	return nil
}

func (o *output) recordDeletes(ctx context.Context, t *table, where []dialect.Cells, authors *bus.Vector) error {
	doomed, err := o.readAudited(ctx, t, where)
	if err != nil || len(doomed.Keys) == 0 {
		return err
	}
	finders := map[string]int{} // a key that repeats finds its rows again
	for _, row := range doomed.inOrder() {
		var key []byte
		for _, cells := range where {
			key = bus.AppendKey(key, cells.Values.At(doomed.Keys[row]))
		}
		if first, seen := finders[string(key)]; seen && first != doomed.Keys[row] {
			continue
		}
		finders[string(key)] = doomed.Keys[row]
		change := doomed.change("delete", row, authors)
		if o.settings.Audit.DeletedValues {
			change.Old = doomed.values(row)
		}
		o.history.changes = append(o.history.changes, change)
	}
	return nil
}

package runtx

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// Mark is what became of a bus row. Where the rows of one source row differ, the greatest wins.
type Mark byte

// The marks, in rising order of precedence.
const (
	MarkSet Mark = iota
	MarkDelete
	MarkRejected
)

// Flags collects what a run will do to the rows of one source table. All that
// concerns one row becomes one UPDATE, however many outputs and bus rows had a say.
type Flags struct {
	Connection string
	Table      dialect.Name
	// Match, Version and Set name source columns.
	Match, Version, Set []string
	// RowVersion tests the database's own row version, in place of Version.
	RowVersion bool

	table   *dialect.Table
	columns []*dialect.Column // Match, Version and Set
	schema  bus.Schema
	source  string // the database's identity
	entries bus.Sorter
	owed    map[string]bool
}

func (f *Flags) resolve(ctx context.Context, r *Run) error {
	var err error
	if f.source, err = r.Pool(f.Connection).Identity(ctx); err != nil {
		return err
	}
	source, err := r.Target(ctx, f.Connection)
	if err != nil {
		return err
	}
	if f.table, err = source.Describe(ctx, f.Table); err != nil {
		return err
	}
	if f.columns, err = f.table.Find(slices.Concat(f.Match, f.Version, f.Set)...); err != nil {
		return err
	}
	if !f.table.IsUnique(f.columns[:len(f.Match)]) {
		return fault.New(fault.Setup, "match (%s) is not unique in %s, so a flag could reach rows that were never read; "+
			"match its primary key, or add a unique index", strings.Join(f.Match, ", "), f.table.Name)
	}
	if f.RowVersion && f.table.RowVersion == nil {
		return fault.New(fault.Setup, "%s has no row version; name the table behind it, or set version or if_unchanged: false", f.table.Name)
	}
	for _, column := range f.columns {
		f.schema = append(f.schema, column.Column)
	}
	return nil
}

func (f *Flags) appendKey(dst []byte, match []*bus.Vector, row int) []byte {
	for i, vector := range match {
		dst = bus.AppendKey(dst, f.columns[i].Key(vector.At(row)))
	}
	return dst
}

// Add records a mark for rows. vectors holds the values of Match, Version and
// Set, in that order; a nil one is left as it is.
func (f *Flags) Add(mark Mark, vectors []*bus.Vector) error {
	rows := &bus.Batch{Schema: f.schema, Vectors: slices.Clone(vectors), Rows: vectors[0].Len()}
	for i, vector := range vectors {
		if vector == nil {
			rows.Vectors[i] = bus.Repeat(bus.Absent, rows.Rows)
		}
	}
	var key, entry, lastEntry []byte
	for row := range rows.Rows {
		if slices.ContainsFunc(vectors[:len(f.Match)], func(v *bus.Vector) bool { return v.Cell(row).IsNull() }) {
			continue // the gap of a LEFT JOIN
		}
		if entry = rows.EncodeRow(append(entry[:0], byte(mark)), row); bytes.Equal(entry, lastEntry) {
			continue
		}
		key = f.appendKey(key[:0], vectors[:len(f.Match)], row)
		if err := f.entries.Add(key, entry); err != nil {
			return err
		}
		entry, lastEntry = lastEntry, entry
	}
	return nil
}

// Undelivered returns the rows that are not already delivered and waiting for
// their flag, and false if that is all of them.
func (f *Flags) Undelivered(match []*bus.Vector) ([]int, bool) {
	if len(f.owed) == 0 {
		return nil, false
	}
	var rows []int
	var key []byte
	for row := range match[0].Len() {
		if key = f.appendKey(key[:0], match, row); !f.owed[string(key)] {
			rows = append(rows, row)
		}
	}
	return rows, len(rows) < match[0].Len()
}

// drain merges the marks of each source row, and hands them over as debts of bounded size.
func (f *Flags) drain(visit func(*debt) error) error {
	defer f.entries.Close()
	builder, merged := bus.NewBuilder(f.schema), &flagMerger{flags: f, visit: visit, open: map[string]*debt{}}
	var marks []Mark
	var starts []bool
	var last []byte
	flush := func() error {
		rows := builder.Batch()
		for row := range rows.Rows {
			if err := merged.add(marks[row], starts[row], rows, row); err != nil {
				return err
			}
		}
		marks, starts = marks[:0], starts[:0]
		return nil
	}
	for entry, err := range f.entries.All() {
		if err != nil {
			return err
		}
		marks, starts = append(marks, Mark(entry.Payload[0])), append(starts, !bytes.Equal(entry.Key, last))
		last = append(last[:0], entry.Key...)
		if builder.AppendEncoded(entry.Payload[1:]); builder.Full() {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	if err := flush(); err != nil {
		return err
	}
	return merged.finish()
}

// flagMerger folds the entries of one source row into one row of a debt.
type flagMerger struct {
	flags  *Flags
	visit  func(*debt) error
	mark   Mark
	values []bus.Value
	open   map[string]*debt // by mark and the columns that are set
	order  []string
}

func (m *flagMerger) add(mark Mark, starts bool, rows *bus.Batch, row int) error {
	if starts {
		if err := m.endRow(); err != nil {
			return err
		}
		m.mark, m.values = mark, slices.Repeat([]bus.Value{bus.Absent}, len(rows.Vectors))
	}
	if mark < m.mark {
		return nil
	}
	firstSet := len(m.flags.Match) + len(m.flags.Version)
	for i := range m.values {
		if value := rows.At(row, i); !value.IsAbsent() || mark > m.mark && i >= firstSet {
			m.values[i] = value
		}
	}
	m.mark = mark
	return nil
}

func (m *flagMerger) endRow() error {
	if m.values == nil {
		return nil
	}
	f, firstSet := m.flags, len(m.flags.Match)+len(m.flags.Version)
	pattern, row := []byte{byte(m.mark)}, make([]*string, 0, len(m.values)+1)
	var set []string
	for i, value := range m.values {
		if i >= firstSet {
			if value.IsAbsent() {
				continue
			}
			pattern, set = append(pattern, byte(i), byte(i>>8)), append(set, f.columns[i].Name)
		}
		text, err := m.fit(f.columns[i], value)
		if err != nil {
			return fmt.Errorf("setup_input: %s.%s: %w", f.table.Name.Table, f.columns[i].Name, err)
		}
		row = append(row, text)
	}
	if len(set) == 0 && m.mark != MarkDelete {
		return nil
	}
	d := m.open[string(pattern)]
	if d == nil {
		d = &debt{
			Schema: f.table.Name.Schema, Table: f.table.Name.Table, Match: f.Match, Version: f.Version, RowVersion: f.RowVersion,
			Set: set, Delete: m.mark == MarkDelete, Rejected: m.mark == MarkRejected,
		}
		m.open[string(pattern)], m.order = d, append(m.order, string(pattern))
	}
	if d.Rows = append(d.Rows, row); len(d.Rows) < debtRows {
		return nil
	}
	full := *d
	d.Rows = nil
	return m.visit(&full)
}

func (m *flagMerger) fit(column *dialect.Column, value bus.Value) (*string, error) {
	if runes := []rune(value.Str()); m.mark == MarkRejected && value.Type() == bus.String && column.Size > 0 && len(runes) > column.Size {
		value = bus.StringValue(string(runes[:column.Size])) // a cause too long for its column must not fail the run
	}
	value, err := column.Fit(value)
	return textOf(value), err
}

func (m *flagMerger) finish() error {
	if err := m.endRow(); err != nil {
		return err
	}
	for _, pattern := range m.order {
		if d := m.open[pattern]; len(d.Rows) > 0 {
			if err := m.visit(d); err != nil {
				return err
			}
		}
	}
	return nil
}

package sqlout

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// rows are the rows that a wave has for one table, in bus order.
type rows struct {
	table    *table
	up       *rows
	children []*rows
	steps    []step
	// busRow is where each row has its values, and ofBusRow the row that each bus row gives, or none.
	busRow, ofBusRow []int
	// cells holds each field's values, and kept each kept column's once the rows are written.
	cells, kept []*bus.Vector
	// stored holds, where the table is pruned, its rows under the parents that exist: key, links, and what the dictionary reads.
	stored   dialect.Matches
	forward  []forwardCell
	resolved []resolvedColumn
	// The steps done..due-1 are being written: all of them, unless rows of one record depend on each other.
	done, due int
}

func (r *rows) len() int { return len(r.steps) }

func (r *rows) cellsOf(fields, subset []int) []dialect.Cells {
	cells := make([]dialect.Cells, len(fields))
	for i, at := range fields {
		cells[i] = dialect.Cells{Column: r.table.fields[at].column, Values: take(r.cells[at], subset)}
	}
	return cells
}

// take is Vector.Take for rows that rise, which costs nothing where they are all the rows.
func take(vector *bus.Vector, rising []int) *bus.Vector {
	if len(rising) == vector.Len() {
		return vector
	}
	return vector.Take(rising)
}

func (r *rows) where(wanted func(s *step) bool) []int {
	var subset []int
	for i := r.done; i < r.due; i++ {
		if wanted(&r.steps[i]) {
			subset = append(slices.Grow(subset, r.due-i), i)
		}
	}
	return subset
}

// gather finds a table's rows, and those of the tables below it, in the wave's bus rows.
func (w *wave) gather(t *table, up *rows) *rows {
	r := &rows{table: t, up: up, ofBusRow: slices.Repeat([]int{none}, w.batch.Rows)}
	w.sets = append(w.sets, r)
	g := gatherer{wave: w, rows: r}
	if up == nil || len(t.children) == 0 {
		expected := w.to - w.from
		r.steps, r.busRow = make([]step, 0, expected), make([]int, 0, expected)
	}
	base := w.chunk.starts[w.from]
	for record := w.from; record < w.to && !t.writesNothing(); record++ {
		g.recordBegins, g.alone = r.len(), w.chunk.starts[record+1]-w.chunk.starts[record] == 1
		for row := w.chunk.starts[record]; row < w.chunk.starts[record+1] && (w.locating || !w.isBad(record)); row++ {
			if err := g.add(record, row-base); err != nil {
				w.mark(record, err)
			}
		}
	}
	r.due = r.len()
	for _, child := range t.children {
		if !w.locating {
			r.children = append(r.children, w.gather(child, r))
		}
	}
	return r
}

// gatherer tells a table's rows from their repeats, which a join with other tables makes.
type gatherer struct {
	*wave
	*rows
	// seen holds rows by what identifies them, for the record that begins at recordBegins. alone says that it has one bus row.
	seen         map[string]int
	recordBegins int
	alone        bool
	identity     []byte
}

func (g *gatherer) add(record, row int) error {
	t := g.table
	s := step{record: record, parent: none}
	if g.up != nil {
		if s.parent = g.up.ofBusRow[row]; s.parent == none || t.isGap(g.batch, row) || g.up.steps[s.parent].onlyDeletes() {
			return nil
		}
	}
	if t.when != nil {
		if wanted, err := t.when.Test(g.batch, row); err != nil || !wanted {
			return blame(t, "when", err)
		}
	}
	if earlier := g.repeatOf(s.parent, row); earlier != none {
		if t.operation != none && !strings.EqualFold(g.batch.At(row, t.operation).Text(), g.batch.At(g.busRow[earlier], t.operation).Text()) {
			return fault.New(fault.BadData, "%s: one record has two operations for a row with children; send each as a record of its own", t)
		}
		if existing := g.steps[earlier].existing; existing == updateRow || existing == replaceRow {
			g.busRow[earlier] = row
		}
		g.ofBusRow[row] = earlier
		return nil
	}
	g.ofBusRow[row] = g.len()
	err := g.direct(&s, row)
	g.steps, g.busRow = append(g.steps, s), append(g.busRow, row)
	return err
}

func (t *table) isGap(batch *bus.Batch, row int) bool {
	return len(t.own) > 0 && !slices.ContainsFunc(t.own, func(column int) bool { return !batch.Vectors[column].Cell(row).IsNull() })
}

// repeatOf returns the row that a bus row repeats. Otherwise it notes the bus row as the next row's.
func (g *gatherer) repeatOf(parent, row int) int {
	t, origin := g.table, g.batch.Origin(row)
	keyed, leaf := t.hasKey(g.batch, row), len(t.children) == 0
	switch {
	case g.alone, g.up == nil && origin.Record == 0 && leaf:
		return none
	case g.up == nil && origin.Record == 0:
		if g.len() > g.recordBegins {
			return g.recordBegins
		}
		return none
	case !keyed && leaf && origin.Record == 0 && !g.isMultiplied(row):
		return none // two equal rows without a key are two rows
	}
	g.identity = binary.AppendVarint(binary.AppendUvarint(g.identity[:0], uint64(g.recordBegins)), int64(parent))
	if !keyed || leaf {
		g.identity = origin.AtDepth(t.depth).AppendElementKey(g.identity)
	}
	if keyed {
		g.identity = g.appendKey(append(g.identity, 'k'), g.batch, row, t.sourceKey)
	} else {
		g.identity = g.batch.AppendKey(append(g.identity, 'v'), row, t.mapped)
	}
	if g.seen == nil {
		g.seen = make(map[string]int, g.batch.Rows)
	}
	earlier, found := g.seen[string(g.identity)]
	if found && (!keyed || !leaf || g.sameValues(g.busRow[earlier], row)) {
		return earlier
	}
	g.seen[string(g.identity)] = g.len()
	return none
}

// isMultiplied reports that a bus row also gives a row to another branch of the tree, so that the join repeats this table's.
func (g *gatherer) isMultiplied(row int) bool {
	var another func(t *table) bool
	another = func(t *table) bool {
		if t != g.table && !g.table.isBelow(t) {
			return slices.ContainsFunc(t.own, func(column int) bool {
				return !slices.Contains(g.table.own, column) && !g.batch.Vectors[column].Cell(row).IsNull() && !g.table.up.carries(column)
			})
		}
		return slices.ContainsFunc(t.children, another)
	}
	return another(g.root)
}

// carries reports that the table, or one above it, stores a bus column.
func (t *table) carries(column int) bool {
	return t != nil && (slices.Contains(t.mapped, column) || t.up.carries(column))
}

func (g *gatherer) sameValues(a, b int) bool {
	differs := func(column int) bool { return g.batch.Vectors[column].Cell(a) != g.batch.Vectors[column].Cell(b) }
	return !slices.ContainsFunc(g.table.mapped, differs) && (g.table.operation == none || !differs(g.table.operation))
}

// direct says what is to become of a row if it exists, and if it does not.
func (g *gatherer) direct(s *step, row int) error {
	t := g.table
	s.existing, s.missing = t.existing, t.missing
	if g.up != nil {
		above := g.up.steps[s.parent]
		if s.ignored = above.ignored; t.OnExisting == "" && above.existing != unset && above.existing != deleteRow {
			s.existing = above.existing
		} else if t.OnExisting == "" && s.existing == deleteRow {
			s.existing = skipRow // a parent that is not deleted after all needs its children
		}
	}
	if t.operation != none {
		word := g.batch.At(row, t.operation)
		updating := updateRow
		if t.OnExisting == "replace" {
			updating = replaceRow
		}
		switch strings.ToLower(strings.TrimSpace(word.Text())) {
		case "insert":
			if s.existing, s.missing = ruleNamed(t.OnExisting), insertRow; s.existing == unset || s.existing == deleteRow {
				s.existing = failRow
			}
		case "update":
			s.existing, s.missing = updating, cmp.Or(s.missing, failRow)
		case "upsert":
			s.existing, s.missing = updating, insertRow
		case "delete":
			if s.existing = deleteRow; s.missing == insertRow {
				s.missing = skipRow
			}
		case "skip":
			s.ignored = true
		default:
			return fault.New(fault.BadData, "%s: the operation %s is none of insert, update, upsert, delete and skip", t, word)
		}
	}
	if s.existing == deleteRow {
		s.missing = cmp.Or(s.missing, skipRow)
	}
	if s.missing == unset && s.existing == updateRow && t.placeholders() && len(t.natural) == 0 && t.hasKey(g.batch, row) {
		s.missing = failRow
	}
	s.missing, s.ignored = cmp.Or(s.missing, insertRow), s.ignored || g.locating
	return nil
}

// blame names the table and the column of a bad value.
func blame(t *table, column string, err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.ClassOf(err), "%s.%s: %w", t, column, err)
}

package sqlout

import (
	"context"
	"slices"
	"strconv"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
)

// maxGroupsPerQuery is the most groups whose MAX the server works out. Where there are more, each is small, and is read.
const maxGroupsPerQuery = 100

// countUp gives MAX+1 to the new rows that have no key yet. The lock from Prepare keeps other runs from drawing the same.
func (w *wave) countUp(ctx context.Context, r *rows, fresh []int) (err error) {
	t := r.table
	if !t.countsUp() {
		return nil
	}
	counter, others := t.key[t.generated], t.key[:t.generated]
	column := t.fields[counter].column
	if !slices.ContainsFunc(fresh, func(i int) bool { return r.cells[counter].Cell(i).IsAbsent() }) {
		return nil
	}
	var firsts []int
	groups, groupOf := map[string]int{}, make([]int, r.len())
	for _, i := range fresh {
		name := r.keyText(others, i)
		if _, known := groups[name]; !known {
			groups[name], firsts = len(firsts), append(firsts, i)
		}
		groupOf[i] = groups[name]
	}
	greatest, err := w.greatest(ctx, r, firsts)
	if err != nil {
		return err
	}
	given := r.cells[counter]
	for _, i := range fresh {
		if r.steps[i].act == replace {
			raise(&greatest[groupOf[i]], given.At(i))
		}
	}
	r.rewrite(counter, func(i int) (bus.Value, bool) {
		if r.steps[i].act != insert {
			return bus.Value{}, false
		}
		if !given.Cell(i).IsAbsent() {
			raise(&greatest[groupOf[i]], given.At(i))
			return bus.Value{}, false
		}
		greatest[groupOf[i]]++
		next, unfit := column.Fit(bus.IntValue(greatest[groupOf[i]]))
		if unfit != nil && err == nil {
			err = blame(t, column.Name, unfit)
		}
		return next, true
	})
	return err
}

func raise(greatest *int64, v bus.Value) {
	if whole, err := bus.Convert(v, bus.Int); err == nil && !whole.IsNull() {
		*greatest = max(*greatest, whole.Int())
	}
}

// greatest reads the greatest key in the group of each of those rows, or 0.
func (w *wave) greatest(ctx context.Context, r *rows, firsts []int) ([]int64, error) {
	t, d := r.table, w.target.Dialect
	column, groups := t.keyColumns[t.generated], r.cellsOf(t.key[:t.generated], firsts)
	greatest := make([]int64, len(firsts))
	if len(firsts) > maxGroupsPerQuery {
		matches, err := w.session.Match(ctx, dialect.Match{Table: t.info, Keys: groups, Return: []*dialect.Column{column}})
		for m, group := range matches.Keys {
			raise(&greatest[group], matches.Values[0].At(m))
		}
		return greatest, err
	}
	query := dialect.Compose{Dialect: d}
	for group := range firsts {
		if group > 0 {
			query.SQL(" UNION ALL ")
		}
		query.SQL("SELECT ", strconv.Itoa(group), " AS place, MAX(", d.Quote(column.Name), ") AS highest FROM ", t.info.Name.Quoted(d), " WHERE 1 = 1")
		for _, cells := range groups {
			query.SQL(" AND ", d.Quote(cells.Column.Name), " = ").Arg(cells.Values.At(group))
		}
	}
	return greatest, w.session.eachBatch(ctx, query.Statement(), func(batch *bus.Batch) error {
		for row := range batch.Rows {
			var group int64
			raise(&group, batch.At(row, 0))
			raise(&greatest[group], batch.At(row, 1))
		}
		return nil
	})
}

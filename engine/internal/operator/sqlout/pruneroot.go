package sqlout

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// In output.delivered, a key is followed by one of these, so that being spared sorts before being stored.
const (
	spared byte = iota
	candidate
)

// spare keeps a root's prune from deleting a wave's rows. Their keys are read
// back, because only the stored spelling compares with what the sweep reads.
func (w *wave) spare(ctx context.Context, r *rows) error {
	t := r.table
	if !t.prunes() {
		return nil
	}
	subset := r.storedWithKey()
	if !t.looksUp { // a skipped row was not looked up, and may be there
		subset = r.where(func(s *step) bool { return s.act != omit })
		subset = slices.DeleteFunc(subset, func(i int) bool { return r.keyText(t.key, i) == "" })
	}
	return w.spareMatches(ctx, r.cellsOf(t.key, subset))
}

func (o *output) spareMatches(ctx context.Context, keys []dialect.Cells) error {
	t := o.root
	stored, err := o.session.Match(ctx, dialect.Match{Table: t.info, Keys: keys, Return: t.keyColumns})
	var key []byte
	for m := 0; err == nil && m < len(stored.Keys); m++ {
		key = append(dialect.AppendKey(key[:0], t.keyColumns, stored.Values, m), spared)
		err = o.delivered.Add(key, nil)
	}
	return err
}

// spareRejected keeps a root's prune from deleting the rows of bad records, as far as their keys can be made out.
func (o *output) spareRejected(ctx context.Context, c *chunk) error {
	if !o.root.prunes() {
		return nil
	}
	bad := &chunk{}
	var rows []int
	for record, cause := range c.causes {
		if cause != nil {
			bad.starts, bad.causes = append(bad.starts, len(rows)), append(bad.causes, nil)
			for row := c.starts[record]; row < c.starts[record+1]; row++ {
				rows = append(rows, row)
			}
		}
	}
	bad.starts, bad.values = append(bad.starts, len(rows)), c.values.Take(rows)
	w := o.newWave(bad, 0, bad.len())
	w.locating = true
	r := w.gather(o.root, nil)
	w.fit(r)
	clear(bad.causes)
	if err := w.translate(ctx, r); err != nil {
		return err
	}
	found, err := w.locate(ctx, r)
	for i := 0; err == nil && i < len(found); i++ {
		if row := found[i].row; row != nil {
			err = o.delivered.Add(append(textOf(nil, row, o.root.keyColumns), spared), nil)
		}
	}
	if err != nil {
		return err
	}
	ambiguous := slices.DeleteFunc(bus.Sequence(len(found)), func(i int) bool { return found[i].matches < 2 })
	return o.spareMatches(ctx, r.cellsOf(o.root.finder(), ambiguous))
}

// pruneRoot deletes the rows that the run neither delivered nor rejected.
func (o *output) pruneRoot(ctx context.Context) error {
	t := o.root
	if !t.prunes() {
		return nil
	}
	if o.records == 0 && !t.Prune.AllowEmpty && !t.AllowEmpty {
		return fault.New(fault.Failed, "the input is empty, so prune would delete every row of %s; if that can be right, say prune: {allow_empty: true}", t)
	}
	if err := o.target.Begin(ctx); err != nil {
		return err
	}
	var schema bus.Schema
	var key, row []byte
	for _, query := range o.pruneQueries() {
		err := o.session.eachBatch(ctx, query, func(batch *bus.Batch) (err error) {
			schema = batch.Schema
			for i := 0; err == nil && i < batch.Rows; i++ {
				key, row = append(dialect.AppendKey(key[:0], t.keyColumns, batch.Vectors, i), candidate), batch.EncodeRow(row[:0], i)
				err = o.delivered.Add(key, row)
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("prune: %w", err)
		}
	}
	var doomed bus.Spool
	defer doomed.Close()
	undelivered, err := o.listUndelivered(bus.NewBuilder(schema), &doomed)
	if err == nil && o.actions.pruneWhere != nil && !t.info.IsUnique(t.keyColumns) {
		err = o.checkReach(ctx, &doomed, undelivered)
	}
	if err == nil {
		err = o.removeAll(ctx, t, &doomed)
	}
	if err != nil {
		return fmt.Errorf("prune: %w", err)
	}
	return nil
}

// checkReach fails if keys that are not unique find more rows than were meant.
func (o *output) checkReach(ctx context.Context, keys *bus.Spool, meant int) error {
	t := o.root
	err := t.eachFinder(keys, func(where []dialect.Cells) error {
		found, err := o.session.Match(ctx, dialect.Match{Table: t.info, Keys: where, Return: t.keyColumns})
		meant -= len(found.Keys)
		return err
	})
	if err == nil && meant < 0 {
		return fault.New(fault.Setup, "rows of %s outside where share their key with rows inside it, and would be deleted with them; add the columns of where to key", t)
	}
	return err
}

func (o *output) pruneQueries() (queries []dialect.Statement) {
	t := o.root
	sources := []string{""}
	if t.Standardized() {
		sources = o.survey.sources(o)
	}
	for _, source := range sources {
		query := o.selectKeys(t)
		if where := o.actions.pruneWhere; where != nil {
			query.Embed(*where).SQL(" AND ")
		}
		if t.Standardized() {
			t.dictionary.Owns(query, source)
		} else {
			query.SQL("1 = 1")
		}
		queries = append(queries, query.Statement())
	}
	return queries
}

// listUndelivered adds each key once, and counts the rows that were read with those keys.
func (o *output) listUndelivered(keys *bus.Builder, doomed *bus.Spool) (rows int, _ error) {
	var last []byte
	isSpared := false
	for entry, err := range o.delivered.All() {
		if err != nil {
			return 0, err
		}
		if key, tag := entry.Key[:len(entry.Key)-1], entry.Key[len(entry.Key)-1]; !bytes.Equal(key, last) {
			if last, isSpared = append(last[:0], key...), tag == spared; !isSpared {
				keys.AppendEncoded(entry.Payload)
			}
		}
		if !isSpared {
			rows++
		}
		if keys.Full() {
			if err := doomed.Add(keys.Batch()); err != nil {
				return 0, err
			}
		}
	}
	if keys.Rows() == 0 {
		return rows, nil
	}
	return rows, doomed.Add(keys.Batch())
}

package sqlout

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/rejects"
)

// largeChunk is the number of records from which reading all kept ids costs less than asking about each.
const largeChunk = 500

// rejectKeeper keeps bad records in the target, and forgets them there when they succeed.
type rejectKeeper struct {
	*output
	// store is nil where nothing is kept.
	store *rejects.Store
	// fresh counts the run's new rejects, and copies the equal keyless records among all of them.
	fresh  int
	copies map[rejects.ID]int64
	// prefix begins every identity, and has room for the rest of a short one.
	prefix []byte
}

func (o *output) openRejects(ctx context.Context) (err error) {
	o.keeper = rejectKeeper{output: o, copies: map[rejects.ID]int64{}, prefix: slices.Grow(bus.AppendKey(nil, bus.StringValue(o.env.Run.Branch)), 256)}
	if !o.settings.rejects() || !o.settings.Receipts {
		return nil
	}
	var parameters []string
	for _, argument := range o.env.Arguments {
		parameters = append(parameters, string(argument.Value.AppendJSON(append(bus.AppendJSONString(nil, argument.Name), ':'))))
	}
	run := o.env.Run
	o.keeper.store, err = rejects.Open(ctx, o.target, rejects.Owner{
		Project: run.Project, Operator: o.env.Name, Branch: run.Branch, Parameters: "{" + strings.Join(parameters, ",") + "}", RunID: run.ID, Time: run.Started,
	})
	return err
}

func (k *rejectKeeper) restart() {
	k.fresh = 0
	clear(k.copies)
}

// appendIDs appends the ids under which a record may be kept. The first is where it would be kept now.
// keyless is true where other records of the run may have that id too.
func (k *rejectKeeper) appendIDs(ids []rejects.ID, c *chunk, record int) (_ []rejects.ID, keyless bool) {
	batch, row := c.entered, c.starts[record]
	prefix := k.prefix
	if k.root.hasKey(batch, row) && len(k.root.sourceKey) > 0 && k.root.depth == 0 && k.bySourceRow == nil {
		ids = append(ids, rejects.IDOf(k.rootKey(prefix, batch, row)))
	}
	keyless = len(ids) == 0
	if matches := k.env.SourceKeys(); len(matches) > 0 {
		ids = append(ids, rejects.IDOf(batch.AppendKey(append(prefix, 'm'), row, matches[0])))
	}
	if len(ids) > 0 {
		return ids, keyless
	}
	all, columns := append(prefix, 'a'), bus.Sequence(len(batch.Schema))
	for ; row < c.starts[record+1]; row++ {
		all = batch.AppendKey(all, row, columns)
	}
	return append(ids, rejects.IDOf(all)), true
}

func (k *rejectKeeper) keep(ctx context.Context, c *chunk) error {
	if !k.settings.rejects() {
		return nil
	}
	last := none
	for record, cause := range c.causes {
		if cause != nil {
			last = record
			if k.store == nil {
				k.fresh++
			}
		}
	}
	if k.store != nil {
		if err := k.update(ctx, c, last != none); err != nil {
			return fmt.Errorf("millrace_rejects: %w", err)
		}
	}
	if limit := k.settings.MaxRejects; limit != nil && k.fresh > *limit {
		return fault.New(fault.BadData, "more than max_rejects (%d) records are bad; the last: %w (%s)", *limit, c.causes[last], k.label(c.entered, c.starts[last], k.records+int64(last)+1))
	}
	return nil
}

// update goes through the records in order, so that of several with one key the last decides.
func (k *rejectKeeper) update(ctx context.Context, c *chunk, anyBad bool) error {
	if k.records+int64(c.len()) >= largeChunk {
		if err := k.store.Load(ctx); err != nil {
			return err
		}
	}
	if !anyBad && k.store.Empty() {
		return nil
	}
	succeeded, failed := map[rejects.ID]bool{}, map[rejects.ID][]rejects.Record{}
	var ids, order []rejects.ID
	for record, cause := range c.causes {
		if cause == nil && len(failed) == 0 && k.store.Empty() {
			continue
		}
		var keyless bool
		ids, keyless = k.appendIDs(ids[:0], c, record)
		if cause == nil {
			for _, id := range ids {
				if k.copies[id] > 0 {
					continue // another record with that id is still bad
				}
				if delete(failed, id); k.store.MayHave(id) {
					succeeded[id] = true
				}
			}
			continue
		}
		id := ids[0]
		kept := rejects.Record{ID: id, Cause: cause.Error(), Rows: c.rowsOf(record)}
		kept.Label = strings.TrimPrefix(k.label(c.entered, c.starts[record], k.records+int64(record)+1), "record ")
		if order = append(order, id); keyless {
			kept.Copy, k.copies[id] = k.copies[id], k.copies[id]+1
			failed[id] = append(failed[id], kept)
		} else {
			failed[id] = []rejects.Record{kept}
		}
	}
	var bad []rejects.Record
	for _, id := range order {
		bad = append(bad, failed[id]...)
		delete(failed, id)
	}
	fresh, err := k.store.Update(ctx, slices.Collect(maps.Keys(succeeded)), bad)
	k.fresh += fresh
	return err
}

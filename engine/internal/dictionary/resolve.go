package dictionary

import (
	"context"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
)

// Entry is what is known of one source key.
type Entry struct {
	// Present is true if the dictionary has the key, whether or not its row is still there.
	Present bool
	ID      bus.Value
	// RunID is the run that made the entry.
	RunID int64
	// Row holds the stored key and then the columns asked for. It is nil if the
	// row is gone, and also if another row has taken its key.
	Row []bus.Value
}

// Resolve looks source keys up, and checks each entry against the table, which people edit too.
func (d *Dictionary) Resolve(ctx context.Context, session dialect.Session, sourceIDs, sourceKeys *bus.Vector, also []*dialect.Column) ([]Entry, error) {
	entries := make([]Entry, sourceIDs.Len())
	if len(entries) == 0 {
		return nil, nil
	}
	found, err := d.Find(ctx, session, sourceIDs, sourceKeys)
	if err != nil || len(found.Keys) == 0 {
		return entries, err
	}
	const asked = EntryIDAt
	for i, key := range found.Keys {
		entries[key] = Entry{Present: true, ID: found.Values[EntryIDAt-asked].At(i), RunID: found.Values[RunIDAt-asked].At(i).Int()}
	}
	match := dialect.Match{Table: d.Target, Return: slices.Concat(d.Key, also)}
	if match.Keys, err = fit(d.Key, found.Values[keyAt-asked:]); err != nil {
		return nil, err
	}
	width := len(match.Return)
	tracking := d.Target.Column(EntryColumn)
	if tracking != nil {
		match.Return = append(match.Return, tracking)
	}
	rows, err := session.Match(ctx, match)
	values := make([]bus.Value, 0, width*len(rows.Keys))
	for i, key := range rows.Keys {
		entry := &entries[found.Keys[key]]
		if tracking != nil && !entry.ID.IsNull() && bus.Compare(entry.ID, rows.Values[width].At(i)) != 0 {
			continue
		}
		for _, vector := range rows.Values[:width] {
			values = append(values, vector.At(i))
		}
		entry.Row = slices.Clip(values[len(values)-width:])
	}
	return entries, err
}

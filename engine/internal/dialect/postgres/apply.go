package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// bulkRows is the size from which COPY beats arrays, and a fresh plan is worth making.
const bulkRows = 200

// bulkBytes is the size of a column's values from which COPY is used for fewer rows too, since arrays are copied several times on their way.
const bulkBytes = 256 << 10

// Apply implements dialect.Session. Consecutive sets that need no COPY share a round trip.
func (s *session) Apply(ctx context.Context, sets []dialect.WriteSet) ([]dialect.Written, error) {
	w, err := s.beginWrites(ctx, sets)
	if err == nil && len(w.unsent) > 0 {
		err = s.send(ctx, w.unsent...)
	}
	if err != nil {
		return nil, err
	}
	s.grown(w.inserted)
	for i, c := range w.calls {
		if c == nil {
			continue
		}
		if w.written[i].Affected = c.affected; len(sets[i].Generate) > 0 && w.written[i].Generated[0].Len() != sets[i].Rows {
			return nil, fault.New(fault.BadData, "a trigger or rule on %s kept a row out, so it has no key", sets[i].Table.Name)
		}
	}
	return w.written, nil
}

// writes are sets on their way, each with its result and, unless it is copied, its call.
type writes struct {
	written []dialect.Written
	calls   []*call
	// unsent follow the last COPY.
	unsent   []*call
	inserted int
}

// beginWrites sends the sets as far as the last that needs a COPY.
func (s *session) beginWrites(ctx context.Context, sets []dialect.WriteSet) (w writes, err error) {
	w.written, w.calls = make([]dialect.Written, len(sets)), make([]*call, len(sets))
	for i, set := range sets {
		switch {
		case set.Rows == 0:
			continue
		case set.Operation != dialect.Insert:
			w.calls[i] = changeCall(set)
			w.unsent = append(w.unsent, s.despiteStatistics(set.Table, set.Where, w.calls[i])...)
			continue
		}
		w.inserted += set.Rows
		w.unsent = append(w.unsent, advanceSequences(set)...)
		if !copies(set) {
			w.calls[i], w.written[i].Generated = insertCall(set)
			w.unsent = append(w.unsent, w.calls[i])
			continue
		}
		if w.written[i].Generated, err = s.drawKeys(ctx, &set, w.unsent); err != nil {
			return w, err
		}
		if w.written[i].Affected, err = s.copyIn(ctx, set); err != nil {
			return w, err
		}
		w.unsent = nil
	}
	return w, nil
}

// copies chooses COPY. Generated keys are then drawn ahead, which is only right
// where a sequence gives them and no trigger can replace them. COPY cannot do what fromText does for money.
func copies(set dialect.WriteSet) bool {
	drawable := !slices.ContainsFunc(set.Generate, func(c *dialect.Column) bool {
		return set.Table.Triggers || !codecOf(c).mayDraw || c.Type != bus.Int
	})
	if slices.ContainsFunc(set.Set, func(cell dialect.Cells) bool { return codecOf(cell.Column).cast == money }) {
		return false
	}
	return drawable && !set.Table.NoBulk && len(set.Set) > 0 && (set.Method == dialect.Bulk || set.Method != dialect.ByStatement && isLarge(set))
}

func isLarge(set dialect.WriteSet) bool {
	return set.Rows >= bulkRows || slices.ContainsFunc(set.Set, func(cell dialect.Cells) bool { return cell.Values.Size() >= bulkBytes })
}

func columnList(cells []dialect.Cells) string {
	quoted := make([]string, len(cells))
	for i, cell := range cells {
		quoted[i] = quote(cell.Column.Name)
	}
	return "(" + strings.Join(quoted, ", ") + ")"
}

func insertCall(set dialect.WriteSet) (*call, []*bus.Vector) {
	c := &call{sql: "INSERT INTO " + set.Table.Name.Quoted(Dialect{}) + " AS t "}
	if len(set.Set) == 0 {
		c.sql += "SELECT FROM generate_series(1, " + itoa(set.Rows) + ")"
	} else {
		arrays, values := c.arrays(set.Set)
		c.sql += columnList(set.Set) + " OVERRIDING SYSTEM VALUE SELECT " + strings.Join(values, ", ") + " FROM " + numbered(arrays) + " ORDER BY k.n"
	}
	if len(set.Generate) == 0 {
		return c, nil
	}
	c.sql += " RETURNING " + strings.Join(selectList(set.Generate), ", ")
	return c, c.collect(0, set.Generate)
}

func changeCall(set dialect.WriteSet) *call {
	c, table := &call{}, set.Table.Name.Quoted(Dialect{})
	arrays, values := c.arrays(slices.Concat(set.Where, set.Set))
	from, where := unnumbered(arrays), " WHERE "+equations("t.", set.Where, values, " AND ")
	if set.Operation == dialect.Delete {
		c.sql = "DELETE FROM " + table + " t USING " + from + where
	} else {
		c.sql = "UPDATE " + table + " t SET " + equations("", set.Set, values[len(set.Where):], ", ") + " FROM " + from + where
	}
	return c
}

// A sequence that is new or was restarted has no last value, and only nextval tells where it stands.
const advanceSQL = `SELECT setval(seqrelid, $2) FROM pg_sequence WHERE seqrelid = $1::oid AND
	CASE WHEN seqrelid = $1::oid AND seqincrement > 0 AND $2::int8 BETWEEN seqmin AND seqmax
	THEN $2::int8 > coalesce(pg_sequence_last_value(seqrelid), nextval(seqrelid)) END`

// advanceSequences moves a sequence past explicit values, which PostgreSQL does not do by itself.
// Sessions take turns, or one could move it back between another's look and its step.
func advanceSequences(set dialect.WriteSet) []*call {
	var calls []*call
	for _, cell := range set.Set {
		if !cell.Column.Identity || cell.Column.Type != bus.Int {
			continue
		}
		greatest := int64(0)
		for row := range set.Rows {
			greatest = max(greatest, cell.Values.At(row).Int())
		}
		sequence, unused := codecOf(cell.Column).sequence, new([][]string)
		turn := lockKey("sequence " + sequence)
		calls = append(calls, textCall(unused, lockSQL, turn), textCall(unused, advanceSQL, sequence, bus.IntValue(greatest).Text()), textCall(unused, unlockSQL, turn))
	}
	return calls
}

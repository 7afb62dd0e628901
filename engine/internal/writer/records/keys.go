package records

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/store/rejects"
	"github.com/millrace/millrace/engine/internal/writer/model"
	"github.com/millrace/millrace/internal/base/rowchange"
)

// appendRecordKey appends what the rows of one record share.
func appendRecordKey(dst []byte, m *model.Model, batch *bus.Batch, row int) []byte {
	if record := batch.Origin(row).Record; record != 0 {
		return binary.BigEndian.AppendUint64(append(dst, 'p'), uint64(record))
	}
	if hasWholeSourceRow(m, batch, row) {
		return batch.AppendKey(append(dst, 'm'), row, m.Grouping.WholeSourceRow)
	}
	dst = AppendRootKey(dst, m, batch, row)
	if len(m.Grouping.RootSourceRow) > 0 && !m.Root.HasKey(batch, row) {
		dst = batch.AppendKey(dst, row, m.Grouping.RootSourceRow)
	}
	return dst
}

func hasWholeSourceRow(m *model.Model, batch *bus.Batch, row int) bool {
	return m.Grouping.WholeSourceRow != nil && !model.HasNull(batch, row, m.Grouping.WholeSourceRow)
}

// AppendRootKey appends a row's source id, any table that it names, and its root's key or, where it has none, the root's values.
// The ids of kept rejects are made from it, so its bytes never change.
func AppendRootKey(dst []byte, m *model.Model, batch *bus.Batch, row int) []byte {
	tag, columns := byte('v'), m.Root.Mapped
	if m.Root.HasKey(batch, row) {
		tag, columns = 'k', m.Root.SourceKey
	}
	dst = append(dst, tag)
	if m.SourceID.Column != none {
		dst = bus.AppendKey(dst, m.KeyValue(batch, row, m.SourceID.Column))
	}
	if m.Root.NameColumn != none {
		dst = bus.AppendKey(dst, bus.StringValue(strings.ToLower(m.Trimmed(batch.At(row, m.Root.NameColumn)).Text())))
	}
	return m.AppendKey(dst, batch, row, columns)
}

// Label names a record for people: by its key, else by what setup_input matches, else by its number in the run.
func Label(m *model.Model, c *Chunk, record int) string {
	text := label(m, c.Rows, c.Starts[record], c.Ordinal(record)+1)
	if m.Root.NameColumn != none && !m.Spec.Routing().Nowhere {
		text += " of " + m.Root.String()
	}
	return text
}

func label(m *model.Model, batch *bus.Batch, row int, number int64) string {
	columns := m.Root.SourceKey
	if !m.Root.HasKey(batch, row) || len(columns) == 0 || m.Grouping.WholeSourceRow != nil {
		if change, err := rowchange.Parse(batch.Origin(row).Change); err == nil {
			return "record from the " + change.String()
		}
		if len(m.Input.Flagged) == 0 {
			return "record " + strconv.FormatInt(number, 10)
		}
		columns = m.Input.Flagged[0].Match
	}
	if source := m.SourceID.Column; source != none && !slices.Contains(columns, source) {
		columns = append([]int{source}, columns...)
	}
	return "record " + batch.Describe(row, columns)
}

// Identity holds the ids under which a record may be kept as a reject. The first is where it would be kept now.
type Identity struct {
	IDs []rejects.ID
	// Keyless is true where other records of the run may have that id too.
	Keyless bool
}

// Identifier gives records the ids by which they are known from one run to the next. It serves one goroutine.
type Identifier struct {
	model  *model.Model
	prefix []byte
}

// NewIdentifier takes the run's branch, since each has rejects of its own.
func NewIdentifier(m *model.Model, branch string) *Identifier {
	return &Identifier{m, slices.Grow(bus.AppendKey(nil, bus.StringValue(branch)), 256)}
}

// Of appends a record's ids to ids, and returns those that it appended.
func (n *Identifier) Of(ids []rejects.ID, c *Chunk, record int) Identity {
	m, root := n.model, n.model.Root
	first, row := len(ids), c.Starts[record]
	keyed := root.HasKey(c.Rows, row) && len(root.SourceKey) > 0 && root.Depth == 0 && m.Grouping.WholeSourceRow == nil
	if root.NameColumn != none && len(m.Input.Flagged) > 0 { // the source row is the same once it names another table
		keyed = false
	}
	if keyed {
		ids = append(ids, rejects.IDOf(AppendRootKey(n.prefix, m, c.Rows, row)))
	}
	if flagged := m.Input.Flagged; len(flagged) > 0 {
		ids = append(ids, rejects.IDOf(c.Rows.AppendKey(append(n.prefix, 'm'), row, flagged[0].Match)))
	}
	if len(ids) == first {
		all, columns := append(n.prefix, 'a'), bus.Sequence(len(c.Rows.Schema))
		for ; row < c.Starts[record+1]; row++ {
			all = c.Rows.AppendKey(all, row, columns)
		}
		ids = append(ids, rejects.IDOf(all))
	}
	return Identity{ids[first:], !keyed}
}

// All returns the identity of each record of a chunk.
func (n *Identifier) All(c *Chunk) []Identity {
	identities, free := make([]Identity, c.Len()), make([]rejects.ID, 2*c.Len())
	for record := range identities {
		identities[record] = n.Of(free[:0:2], c, record)
		free = free[2:]
	}
	return identities
}

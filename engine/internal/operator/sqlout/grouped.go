package sqlout

import (
	"bytes"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/fault"
)

// noteBeginning keeps a record's key where a false promise of grouped would lose rows:
// the later part of a record would delete the children of the earlier one.
func (c *cutter) noteBeginning(batch *bus.Batch, row int) error {
	if !c.checksGrouping || batch.Origin(row).Record != 0 {
		return nil
	}
	key := c.rootKey(nil, batch, row)
	if bytes.Equal(key, c.lastBegun) { // only its operation has changed
		return nil
	}
	c.lastBegun = key
	return c.begunKeys.Add(key, nil)
}

func (t *table) needsWholeRecords() bool {
	return slices.ContainsFunc(t.all(), func(t *table) bool { return t.prunesChildren() || t.existing == replaceRow && len(t.children) > 0 })
}

// checkGrouping fails if a record came in several parts.
func (c *cutter) checkGrouping() error {
	defer c.begunKeys.Close()
	c.lastBegun = nil
	var last []byte
	for entry, err := range c.begunKeys.All() {
		if err != nil {
			return err
		}
		if bytes.Equal(entry.Key, last) {
			return fault.New(fault.Setup, "grouped: true promises that a record's rows are adjacent, and those of a record of %s are not; order the input by its key, or remove grouped", c.root)
		}
		last = append(last[:0], entry.Key...)
	}
	return nil
}

package operator

// Counts are what an operator did.
type Counts struct {
	// In and Out count the rows that it took and that left by Main.
	In, Out int64

	Read, Inserted, Updated, Deleted, Skipped, Rejected int64

	committed *Counts
}

// MarkCommitted notes that what was counted so far outlasts a failure of the run.
func (c *Counts) MarkCommitted() {
	c.committed = nil
	c.committed = new(*c)
}

// Committed is what is left of the counts when the run fails.
func (c *Counts) Committed() Counts {
	left := Counts{}
	if c.committed != nil {
		left = *c.committed
	}
	left.In, left.Out, left.Read = c.In, c.Out, c.Read
	return left
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.In += other.In
	c.Out += other.Out
	c.Read += other.Read
	c.Inserted += other.Inserted
	c.Updated += other.Updated
	c.Deleted += other.Deleted
	c.Skipped += other.Skipped
	c.Rejected += other.Rejected
}

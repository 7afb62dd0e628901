package operator

import (
	"context"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/runtx"
)

// Env is what a run lends to one operator.
type Env struct {
	*Scope
	Wiring
	// Run has the run's ID, start time and DryRun, and its database sessions.
	Run *runtx.Run
	// Name is the operator's name. The graph puts it before every error.
	Name      string
	Arguments Arguments
	// Payloads are those of the run's jobs, in the order of Origin.Job.
	Payloads []gjson.Result
	// RecordBase keeps the Origin.Record of one input's rows from those of another, which a union may bring together.
	RecordBase int64
	// Written is how many records of the payload an earlier attempt has committed.
	Written int64
	// Counts is the operator's share of the result. The graph keeps In, Out and Read.
	Counts *Counts
	// Note is set in a rehearsal, and collects the operator's failures.
	Note func(error)
}

// Tolerate returns err, except in a rehearsal, which notes it and goes on to look for more.
func (e *Env) Tolerate(err error) error {
	if err == nil || e.Note == nil {
		return err
	}
	e.Note(err)
	return nil
}

// RecordsPerInput is the distance between the RecordBases of two inputs.
const RecordsPerInput = 1 << 40

// Wiring connects an operator to the rest of its graph.
type Wiring interface {
	// Emit sends a batch, which may be empty, to all that read the port, and returns when they have taken it.
	Emit(ctx context.Context, port string, batch *bus.Batch) error
	// Wired reports whether anything reads the port.
	Wired(port string) bool
	// SetData puts a JSON array under the operator's name in the run's data.
	SetData(json []byte)
	// Delivered flags rows for the output's setup_input, as they entered it and, row for row, as they left.
	Delivered(ctx context.Context, entered, left *bus.Batch) error
	// Rejected keeps rows from being flagged as done, with a cause for each.
	Rejected(ctx context.Context, entered *bus.Batch, causes *bus.Vector) error
	// SourceKeys lists, per setup_input of the output, the bus columns that it matches.
	SourceKeys() [][]int
}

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

// Connection returns the connection that a checked choice stands for.
func (e *Env) Connection(choice Choice) *Connection { return e.Lookup(choice.In(e.Arguments)) }

// Target returns the run's session on a database. It sees what the run has written there.
func (e *Env) Target(ctx context.Context, choice Choice) (*runtx.Target, error) {
	return e.Run.Target(ctx, choice.In(e.Arguments))
}

// RejectSchema is the columns that leave by the port "rejects": those that entered, and the cause.
func RejectSchema(entered bus.Schema) bus.Schema {
	schema, _ := entered.With(bus.Column{Name: "error", Type: bus.String})
	return schema
}

// WithCauses returns rows in the columns of RejectSchema.
func WithCauses(entered *bus.Batch, causes *bus.Vector) *bus.Batch {
	schema := RejectSchema(entered.Schema)
	vectors := make([]*bus.Vector, len(schema))
	copy(vectors, entered.Vectors)
	vectors[schema.Index("error")] = causes
	return entered.With(schema, vectors)
}

// StateName names a value that a project keeps between runs. It starts with its kind and its branch.
func StateName(kind, branch string, parts ...string) string {
	return strings.TrimSpace(kind + " [" + branch + "] " + strings.Join(parts, " "))
}

// IsStateOf reports whether a StateName, of any kind, is that branch's.
func IsStateOf(name, branch string) bool {
	_, rest, _ := strings.Cut(name, " ")
	return strings.HasPrefix(rest+" ", "["+branch+"] ")
}

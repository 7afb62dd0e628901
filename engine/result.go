package engine

import (
	"encoding/json"
	"slices"

	"github.com/millrace/millrace/engine/internal/graph"
	"github.com/millrace/millrace/engine/internal/operator"
)

// Counts are what a run did. Rejected counts records, Flagged source rows, and the others rows of any table.
type Counts struct {
	Read     int64 `json:"read"`
	Inserted int64 `json:"inserted"`
	Updated  int64 `json:"updated"`
	Deleted  int64 `json:"deleted"`
	Skipped  int64 `json:"skipped"`
	Rejected int64 `json:"rejected"`
	Flagged  int64 `json:"flagged"`
}

// Written counts the rows that were inserted, updated or deleted.
func (c Counts) Written() int64 { return c.Inserted + c.Updated + c.Deleted }

// OperatorCounts are what one operator did. In and Out count the rows that it took and passed on.
type OperatorCounts struct {
	In       int64 `json:"in"`
	Out      int64 `json:"out"`
	Read     int64 `json:"read"`
	Inserted int64 `json:"inserted"`
	Updated  int64 `json:"updated"`
	Deleted  int64 `json:"deleted"`
	Skipped  int64 `json:"skipped"`
	Rejected int64 `json:"rejected"`
}

// Result is the outcome of a run, as run --json prints it.
type Result struct {
	// Status is "succeeded" or "failed".
	Status string `json:"status"`
	RunID  int64  `json:"run_id"`
	// Counts of a run that failed hold only what it committed before.
	Counts
	Operators map[string]OperatorCounts `json:"operators"`
	// Data holds the array of each output_data.
	Data     map[string]json.RawMessage `json:"data"`
	Error    *string                    `json:"error"`
	Warnings []string                   `json:"warnings,omitempty"`

	// FollowUp asks for another run soon: a delivered row was edited or locked, and is not flagged.
	FollowUp bool `json:"-"`
	// Done lists the jobs that earlier attempts have committed.
	Done []int64 `json:"-"`
}

func newResult(runID int64) Result {
	return Result{Status: "succeeded", RunID: runID, Operators: map[string]OperatorCounts{}, Data: map[string]json.RawMessage{}}
}

func publicCounts(c operator.Counts) Counts {
	return Counts{Read: c.Read, Inserted: c.Inserted, Updated: c.Updated, Deleted: c.Deleted, Skipped: c.Skipped, Rejected: c.Rejected}
}

func (r *Result) take(outcomes []graph.Outcome) {
	var total operator.Counts
	for _, outcome := range outcomes {
		c := outcome.Counts
		total.Add(c)
		r.Operators[outcome.Name] = OperatorCounts{c.In, c.Out, c.Read, c.Inserted, c.Updated, c.Deleted, c.Skipped, c.Rejected}
		if outcome.Data != nil {
			r.Data[outcome.Name] = outcome.Data
		}
	}
	r.Counts = publicCounts(total)
}

// add takes in the counts and warnings of a further run.
func (r *Result) add(other Result) {
	r.Counts = Counts{
		r.Read + other.Read, r.Inserted + other.Inserted, r.Updated + other.Updated, r.Deleted + other.Deleted,
		r.Skipped + other.Skipped, r.Rejected + other.Rejected, r.Flagged + other.Flagged,
	}
	for name, b := range other.Operators {
		a := r.Operators[name]
		r.Operators[name] = OperatorCounts{
			a.In + b.In, a.Out + b.Out, a.Read + b.Read, a.Inserted + b.Inserted,
			a.Updated + b.Updated, a.Deleted + b.Deleted, a.Skipped + b.Skipped, a.Rejected + b.Rejected,
		}
	}
	for _, warning := range other.Warnings {
		if !slices.Contains(r.Warnings, warning) {
			r.Warnings = append(r.Warnings, warning)
		}
	}
	r.FollowUp = r.FollowUp || other.FollowUp
}

func (r *Result) fail(err error) {
	r.Status, r.Error = "failed", new(err.Error())
	clear(r.Data)
}

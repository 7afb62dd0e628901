package runtx

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"sync"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
)

// The ledger's tables, which live in the deciding connection's default schema.
var (
	ReceiptsTable = dialect.TableDef{Name: dialect.Name{Table: "millrace_receipts"}, Key: []string{"installation", "project", "job_id"}, Columns: []dialect.ColumnDef{
		NameColumn("installation", 64), NameColumn("project", MaxName), {Name: "job_id", Type: bus.Int},
		{Name: "done", Type: bus.Bool}, {Name: "records", Type: bus.Int}, {Name: "result", Type: bus.String, Exact: true, Nullable: true}, FormatColumn,
	}}
	StateTable = dialect.TableDef{Name: dialect.Name{Table: "millrace_state"}, Key: []string{"project", "scope"}, Columns: []dialect.ColumnDef{
		NameColumn("project", MaxName), NameColumn("scope", digestLength),
		{Name: "name", Type: bus.String, Exact: true}, {Name: "value", Type: bus.String, Exact: true}, FormatColumn,
	}}
)

const digestLength = 32

// Digest is a short stand-in for a text of any length, for use in a key.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:digestLength/2])
}

// Receipt is what committed attempts left of one job.
type Receipt struct {
	Done bool
	// Records counts the payload's records that commits before the last have written.
	Records int64
	// Result is the run's result, stored with the last of its jobs.
	Result string
	stored bool
}

type stateChange struct {
	name, value string
	final       bool
}

// ledger is what commits together with the data on the deciding connection.
type ledger struct {
	run                    *Run
	target                 *Target
	receipts, state, debts *Owned
	// An input sets state from its own goroutine.
	mutex   sync.Mutex
	changes []stateChange
}

func jobKeys(installation, project string, jobs []int64) []*bus.Vector {
	ids := bus.NewVector(len(jobs))
	for _, id := range jobs {
		ids.Append(bus.IntValue(id))
	}
	return []*bus.Vector{Texts(installation, len(jobs)), Texts(project, len(jobs)), ids}
}

func (l *ledger) readReceipts(ctx context.Context) (err error) {
	r := l.run
	if len(r.Jobs) == 0 {
		return nil
	}
	if l.receipts, err = l.target.Own(ctx, ReceiptsTable, !r.DryRun); l.receipts == nil {
		return err
	}
	found, err := l.receipts.Find(ctx, l.target.Session, jobKeys(r.Installation, r.Project, r.Jobs)...)
	if err != nil {
		return err
	}
	for row, job := range found.Keys {
		r.Receipts[job] = Receipt{Done: found.Values[0].At(row).Bool(), Records: found.Values[1].At(row).Int(), Result: found.Values[2].At(row).Text(), stored: true}
	}
	return nil
}

// writeReceipts gives every job that is not done yet the same receipt.
func (l *ledger) writeReceipts(sets *Sets, receipt Receipt) {
	if l.receipts == nil {
		return
	}
	r := l.run
	var jobs, stale []int64
	for i, job := range r.Jobs {
		if r.Receipts[i].Done {
			continue
		}
		if jobs = append(jobs, job); r.Receipts[i].stored {
			stale = append(stale, job)
		}
		r.Receipts[i].stored = true
	}
	results := bus.Repeat(bus.Null, len(jobs)-1)
	results.Append(bus.StringValue(receipt.Result))
	sets.Add(l.receipts.Delete(jobKeys(r.Installation, r.Project, stale)...))
	sets.Add(l.receipts.Insert(append(jobKeys(r.Installation, r.Project, jobs),
		bus.Repeat(bus.BoolValue(receipt.Done), len(jobs)), bus.Repeat(bus.IntValue(receipt.Records), len(jobs)), results)...))
}

// ForgetReceipts removes the receipts of jobs that no longer exist.
func (t *Target) ForgetReceipts(ctx context.Context, installation, project string, jobs []int64) error {
	receipts, err := t.Own(ctx, ReceiptsTable, false)
	if receipts == nil || len(jobs) == 0 {
		return err
	}
	set, err := receipts.Delete(jobKeys(installation, project, jobs)...)
	if err != nil {
		return err
	}
	return t.apply(ctx, set)
}

// State reads a value that the project keeps between runs. Call it first from Prepare: it may create a table.
func (r *Run) State(ctx context.Context, name string) (value string, found bool, err error) {
	l := &r.ledger
	if l.state, err = l.target.Own(ctx, StateTable, !r.DryRun); l.state == nil {
		return "", false, err
	}
	rows, err := l.state.Find(ctx, l.target.Session, Texts(r.Project, 1), Texts(Digest(name), 1))
	if err != nil || len(rows.Keys) == 0 {
		return "", false, err
	}
	return rows.Values[1].At(0).Text(), true, nil
}

// SetState stores a value that State was asked for: with the next deciding
// commit or, if final, only with the last.
func (r *Run) SetState(name, value string, final bool) {
	r.ledger.mutex.Lock()
	defer r.ledger.mutex.Unlock()
	r.ledger.changes = append(r.ledger.changes, stateChange{name, value, final})
}

func (l *ledger) writeState(sets *Sets, final bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.changes = slices.DeleteFunc(l.changes, func(change stateChange) bool {
		if change.final && !final {
			return false
		}
		project, scope := Texts(l.run.Project, 1), Texts(Digest(change.name), 1)
		sets.Add(l.state.Delete(project, scope))
		sets.Add(l.state.Insert(project, scope, Texts(change.name, 1), Texts(change.value, 1)))
		return true
	})
}

// ForgetState removes the kept values whose name doomed accepts, with the next commit, and returns those names.
func (r *Run) ForgetState(ctx context.Context, doomed func(name string) bool) ([]string, error) {
	if r.ledger.target == nil {
		return nil, nil
	}
	state, err := r.ledger.target.Own(ctx, StateTable, false)
	if state == nil {
		return nil, err
	}
	found, err := state.Find(ctx, r.ledger.target.Session, Texts(r.Project, 1))
	if err != nil {
		return nil, err
	}
	var sets Sets
	var names []string
	for row := range found.Keys {
		if name := found.Values[1].At(row).Text(); doomed(name) {
			names = append(names, name)
			sets.Add(state.Delete(Texts(r.Project, 1), found.Values[0].Slice(row, row+1)))
		}
	}
	return names, sets.Apply(ctx, r.ledger.target)
}

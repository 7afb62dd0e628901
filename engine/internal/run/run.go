// Package run is one attempt at a run: it takes the locks, hands out the sessions, and alone decides what commits when.
package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/millrace/millrace/engine/internal/conn"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/run/snapshot"
	"github.com/millrace/millrace/engine/internal/store/debts"
	"github.com/millrace/millrace/engine/internal/store/receipts"
	"github.com/millrace/millrace/engine/internal/store/state"
)

// Run is one attempt at a run. Its sessions are never replaced: when one is
// lost, so are its locks, and the attempt is over.
type Run struct {
	Plan
	Started time.Time
	// Receipts holds what earlier attempts left of each of Plan.Jobs.
	Receipts []receipts.Receipt
	// Decided is true once the last deciding commit is through.
	Decided bool
	// Flagged counts the source rows flagged as done.
	Flagged int64
	// FollowUp is true when a delivered row stayed unflagged, so that another run is due.
	FollowUp bool
	// Warnings are for the user, and do not fail the run.
	Warnings []string

	targets conn.Targets
	readers snapshot.Readers
	// decider is the target on Plan.Decider, or nil. It holds the three stores.
	decider   *conn.Target
	receipts  *receipts.Store
	state     *state.Store
	debts     *debts.Ledger
	onSuccess []func(context.Context)
	onClose   []func()
	warning   sync.Mutex
	onEnd     []ending
}

// Start takes the locks and reads the receipts. The run must be closed, whatever the error.
func Start(ctx context.Context, plan Plan) (*Run, error) {
	r := &Run{
		Plan:    plan,
		Started: time.Now().UTC().Truncate(time.Microsecond),
		targets: conn.Targets{Pools: plan.Pools, Isolations: plan.Isolations, DryRun: plan.DryRun},
		readers: snapshot.Readers{Pools: plan.Pools, Borrowed: plan.Borrowed},
	}
	return r, fault.Catch(func() error { return r.start(ctx) })
}

func (r *Run) start(ctx context.Context) (err error) {
	if err := r.lock(ctx); err != nil {
		return err
	}
	if r.Decider != "" {
		r.decider, err = r.Target(ctx, r.Decider)
		if err != nil {
			return err
		}
	}
	r.state = state.New(r.decider, r.Project)
	r.debts = debts.NewLedger(r.decider, r.Project, r.Branch)
	r.receipts, err = receipts.Read(ctx, r.decider, r.ServedJobs())
	r.Receipts = r.receipts.Found
	return err
}

func (r *Run) lock(ctx context.Context) error {
	if r.LockOn == "" {
		return nil
	}
	target, err := r.Target(ctx, r.LockOn)
	if err != nil {
		return err
	}
	for _, name := range r.Locks {
		if err := target.Lock(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// Target returns the run's one writing session on a connection.
func (r *Run) Target(ctx context.Context, connection string) (*conn.Target, error) {
	return r.targets.On(ctx, connection)
}

// Reader returns the snapshot that all inputs on a connection share.
func (r *Run) Reader(connection string) *snapshot.Reader { return r.readers.On(connection) }

// State reads a value that the project keeps between runs. Call it first from Prepare: it may create a table.
func (r *Run) State(ctx context.Context, name string) (value string, found bool, err error) {
	return r.state.Get(ctx, name)
}

// SetState stores a value that State was asked for: with the next deciding commit or, if final, only with the last.
func (r *Run) SetState(name, value string, final bool) { r.state.Set(name, value, final) }

// UnsetState removes a value with the last commit.
func (r *Run) UnsetState(name string) { r.state.Unset(name) }

// SaveState commits values at once, after State was asked for any: before the run's first write, or after its last commit.
func (r *Run) SaveState(ctx context.Context, entries ...state.Entry) error {
	return r.state.Save(ctx, entries...)
}

// ClaimState is SaveState for a name without a value, and reports that no other run had stored it.
func (r *Run) ClaimState(ctx context.Context, name string) (bool, error) {
	return r.state.Claim(ctx, name)
}

// ConfirmReads fails if DDL has falsified any row that was read so far.
func (r *Run) ConfirmReads(ctx context.Context) error { return r.readers.Confirm(ctx) }

// EndOfReads says that the inputs have ended, so that ConfirmReads can be prepared beside the last writes.
func (r *Run) EndOfReads(ctx context.Context) { r.readers.ConfirmAhead(ctx) }

// States lists all that the project keeps between runs. SetState may follow for any name, if there is one.
func (r *Run) States(ctx context.Context) ([]state.Entry, error) { return r.state.All(ctx) }

// ForgetState removes the kept values whose name doomed accepts, with the next commit, and returns those names.
func (r *Run) ForgetState(ctx context.Context, doomed func(name string) bool) ([]string, error) {
	return r.state.Forget(ctx, doomed)
}

// Warn adds a warning, once. An operator's goroutines may call it.
func (r *Run) Warn(format string, args ...any) {
	r.warning.Lock()
	defer r.warning.Unlock()
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.Warnings, text) {
		r.Warnings = append(r.Warnings, text)
	}
}

// OnSuccess keeps work for when the run has committed and set its flags. It still holds its locks then.
func (r *Run) OnSuccess(work func(context.Context)) { r.onSuccess = append(r.onSuccess, work) }

// OnClose keeps work for when the run is closed, however it has ended.
func (r *Run) OnClose(work func()) { r.onClose = append(r.onClose, work) }

// ending is work on a target that follows the run's transaction.
type ending struct {
	target *conn.Target
	work   func(context.Context) error
}

// OnEnd keeps work for when the run has committed, or has failed and can still reach the target. The next run must see to what it leaves undone.
func (r *Run) OnEnd(target *conn.Target, work func(context.Context) error) {
	r.onEnd = append(r.onEnd, ending{target, work})
}

// End undoes what was not committed, and does the work that OnEnd has kept.
func (r *Run) End(ctx context.Context) {
	for _, end := range r.onEnd {
		if err := cmp.Or(end.target.Rollback(ctx), end.work(ctx)); err != nil {
			r.FollowUp = true
			r.Warn("the next run must finish this: %v", err)
		}
	}
	r.onEnd = nil
}

// Succeed does the work that OnSuccess has kept.
func (r *Run) Succeed(ctx context.Context) {
	r.End(ctx)
	for _, work := range r.onSuccess {
		work(ctx)
	}
}

// Close undoes what was not committed and gives up the locks. After any
// failure but that of the data, the sessions are not trusted again.
func (r *Run) Close(ctx context.Context, failure error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), conn.CleanupTimeout)
	defer cancel()
	r.readers.Close(ctx, conn.Trusted(failure))
	r.targets.Close(ctx, conn.Trusted(failure))
	for _, flags := range r.Flags {
		flags.Close()
	}
	for _, work := range r.onClose {
		work()
	}
}

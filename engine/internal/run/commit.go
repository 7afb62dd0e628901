package run

import (
	"context"
	"sync"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/conn"
	"github.com/millrace/millrace/engine/internal/store"
	"github.com/millrace/millrace/engine/internal/store/receipts"
	"github.com/millrace/millrace/internal/base/faultpoint"
)

// Checkpoint commits a target before the run's end. records is how many of the
// payload's records are then written. In a Resumable run, the rows so far are
// settled for good; in any other, a crash delivers them again.
func (r *Run) Checkpoint(ctx context.Context, target *conn.Target, records int64) error {
	if r.DryRun {
		return nil
	}
	if err := r.readers.Confirm(ctx); err != nil {
		return err
	}
	if r.Resumable {
		return r.commit(ctx, receipts.Receipt{Records: records})
	}
	return target.Commit(ctx)
}

// Commit ends a run that succeeded. result is kept for an attempt that finds the run already done.
func (r *Run) Commit(ctx context.Context, result string) error {
	if !r.DryRun {
		return r.commit(ctx, receipts.Receipt{Done: true, Result: result})
	}
	payer := r.payer()
	defer r.collect(payer)
	return payer.Pretend()
}

// commit keeps this order because a crash may fall between any two steps:
//
//  1. Every other connection commits. If the run dies now, it is repeated, so
//     those connections get their rows at least once.
//  2. The deciding connection commits the data together with the receipts, the
//     cursor and the flags that are owed. From here on the run is never repeated.
//  3. The flags are set in the source. A row is thus flagged only when all of it is
//     committed, and if the run dies now, the next one pays before it reads.
//  4. Each debt is cleared.
func (r *Run) commit(ctx context.Context, receipt receipts.Receipt) error {
	if err := r.targets.CommitExcept(ctx, r.decider); err != nil {
		return err
	}
	faultpoint.Reach(faultpoint.OthersCommitted)
	payer := r.payer()
	defer r.collect(payer)
	var due bus.Spool
	defer due.Close()
	var sets store.Sets
	if err := payer.Bill(ctx, &sets, &due); err != nil {
		return err
	}
	if err := r.decide(ctx, &sets, receipt); err != nil {
		return err
	}
	r.Decided = receipt.Done
	faultpoint.Reach(faultpoint.DecidingCommitted)
	return payer.PayDue(ctx, &due)
}

// decide commits the deciding connection with the receipts and the state. After a run's last rows, it ends the snapshots meanwhile.
func (r *Run) decide(ctx context.Context, sets *store.Sets, receipt receipts.Receipt) error {
	var closing sync.WaitGroup
	defer closing.Wait()
	if receipt.Done {
		closing.Go(func() { r.readers.Close(ctx, true) })
	}
	if r.decider == nil {
		return nil
	}
	r.receipts.Write(sets, receipt)
	r.state.Write(sets, receipt.Done)
	return sets.Commit(ctx, r.decider, func() {
		faultpoint.Reach(faultpoint.BeforeDecidingCommit)
	})
}

package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/conn"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/tally"
	"github.com/millrace/millrace/engine/internal/writer/model"
	"github.com/millrace/millrace/engine/internal/writer/plan"
	"github.com/millrace/millrace/engine/internal/writer/records"
)

// Writer writes the chunks of one output, in the target's open transaction.
type Writer struct {
	model   *model.Model
	session session
	counts  *tally.Counts
	// place is the output's among those that share references.
	place      int
	references *References
	finder     *Finder
	history    *History
	storer     storer
	search     *search
	postponed  postponed
	collisions collisions
	former     formerKeys
	// pruner is nil where the root is not pruned.
	pruner    *Pruner
	mayStream bool
	watch     func(*plan.Attempt)
}

// Parts are what a Writer shares with the rest of its output, and with other outputs.
type Parts struct {
	Target  *conn.Target
	Counts  *tally.Counts
	History *History
	Deleter *Deleter
	// Pruner is told of each root that must stay. It is nil where the root is not pruned.
	Pruner     *Pruner
	References *References
	// Bare is shared by the outputs of a target.
	Bare *Bare
	// Place tells the outputs apart that share References.
	Place int
	// Watch, if set, is shown each attempt that stands.
	Watch func(*plan.Attempt)
}

// NewWriter returns a writer that must be closed.
func NewWriter(m *model.Model, parts Parts) *Writer {
	w := &Writer{
		model: m, session: newSession(m, parts.Target), counts: parts.Counts, place: parts.Place, references: parts.References,
		finder: NewFinder(m, parts.Target), history: parts.History, search: newSearch(m.OneByOne()), pruner: parts.Pruner,
		collisions: newCollisions(m), watch: parts.Watch,
	}
	w.finder.bare = parts.Bare
	w.storer = storer{
		session: w.session, finder: w.finder, deleter: parts.Deleter, history: parts.History, counts: parts.Counts,
		references: parts.References, screen: newScreen(m), uniques: newUniques(m, w.session),
	}
	return w
}

// Prepared is a chunk with what can be done for it without the target.
type Prepared struct {
	work *plan.Work
	// whole is an attempt at all its records, or nil.
	whole *plan.Attempt
}

// Chunk returns the chunk.
func (p *Prepared) Chunk() *records.Chunk { return p.work.Chunk }

// Prepare takes a chunk as it is.
func (w *Writer) Prepare(chunk *records.Chunk) *Prepared {
	work := plan.NewWork(w.model, chunk)
	w.references.markDoomed(w.place, work)
	return &Prepared{work: work}
}

// PrepareAhead returns a function that is Prepare, and also gathers and fits the chunk's rows.
// It may run beside a Write, if the model has no conditions.
func (w *Writer) PrepareAhead(chunk *records.Chunk) func() *Prepared {
	inOneAttempt := chunk.Len() <= w.search.window && !w.search.oneByOne
	return func() *Prepared {
		prepared := &Prepared{work: plan.NewWork(w.model, chunk)}
		if inOneAttempt {
			prepared.whole = prepared.work.Attempt(0, chunk.Len())
		}
		return prepared
	}
}

// attempt returns the one that was made ahead, if it fits.
func (p *Prepared) attempt(from, to int) *plan.Attempt {
	if p.whole != nil && p.whole.To == to {
		defer func() { p.whole = nil }()
		return p.whole
	}
	p.dropAhead()
	return p.work.Attempt(from, to)
}

func (p *Prepared) dropAhead() {
	if p.whole != nil {
		p.whole = nil
		clear(p.work.Causes) // smaller attempts must come upon those records themselves
	}
}

// Result is what became of some records.
type Result struct {
	Chunk *records.Chunk
	// Causes says what is wrong with each bad record.
	Causes []error
	// Filled holds, for each column of Model.Leaving that the output fills, its values in the rows of the good records.
	Filled []*bus.Vector
}

// Write stores each record of a chunk, or finds it bad, or keeps it for WritePostponed. The result lacks the last kind.
// Unless the output rejects, a bad record is the error.
func (w *Writer) Write(ctx context.Context, prepared *Prepared) (Result, error) {
	result, err := w.write(ctx, prepared, func(t *trial) error { return w.note(ctx, t) })
	if err != nil {
		return Result{}, err
	}
	result = w.postponed.takeFrom(result)
	return result, w.noteRejected(ctx, result)
}

// write passes each attempt that stands to written.
func (w *Writer) write(ctx context.Context, prepared *Prepared, written func(*trial) error) (Result, error) {
	work := prepared.work
	result := Result{Chunk: work.Chunk, Causes: work.Causes, Filled: make([]*bus.Vector, len(w.model.Leaving))}
	w.storer.screen.start()
	retried := none
	for w.search.start(work.Chunk.Len()); !w.search.done(); {
		from, to := w.search.next()
		w.postponed.holdBackLaterVersions(prepared, from, to)
		t := w.newTrial(prepared.attempt(from, to))
		filled, err := w.tryWithTwins(ctx, t)
		if failure := w.failure(work, from, to); failure != nil {
			return result, failure // however the attempt ended: the next one would pass over that record
		}
		if t.learned {
			w.search.foresees()
		}
		switch {
		case err == nil:
			result.Filled = appendVectors(result.Filled, filled)
			w.search.written(to)
			err = written(t)
		case w.finder.bare.IsOn() && (errors.Is(err, errNeedsIndexes) || errors.Is(err, plan.ErrCut) || fault.Is(err, fault.BadData) && !errors.Is(err, plan.ErrMarked)):
			err = w.finder.bare.Restore(ctx)
		case errors.Is(err, plan.ErrCut):
			w.search.cut(t.attempt.CutAt)
			err = nil
		case errors.Is(err, plan.ErrMarked):
			if err = nil; t.screened {
				w.search.widen(to)
			}
		case !fault.Is(err, fault.BadData):
		case w.finder.guessed:
			w.finder.guessedWrong, err = true, nil
		case to-from > 1:
			err = w.narrow(ctx, t, err)
		case errors.Is(err, dialect.ErrDuplicate) && retried != from && w.model.AnyTable(looksUp):
			retried, err = from, nil // another run may have stored the row since the look-up
		default:
			err = w.setAside(ctx, t, err)
		}
		if err != nil {
			return result, err
		}
	}
	return result, nil
}

func looksUp(t *model.Table) bool { return t.LooksUp }

// failure is the error for the first bad record among some, if the output does not reject.
func (w *Writer) failure(work *plan.Work, from, to int) error {
	for record := from; record < to && !w.model.Spec.Rejects(); record++ {
		if cause := work.Causes[record]; cause != nil && !isPostponed(cause) {
			return fmt.Errorf("%w (%s)", cause, records.Label(w.model, work.Chunk, record))
		}
	}
	return nil
}

// narrow follows the refusal of an attempt of several records.
func (w *Writer) narrow(ctx context.Context, t *trial, refusal error) error {
	contested, err := w.mayPostpone(ctx, refusal)
	if contested && !w.postponed.probes {
		w.postponed.probes = true // the same attempt again, which now asks who holds its values
		return nil
	}
	w.search.refused(t.attempt.To, t.blamed)
	return err
}

// setAside follows the refusal of an attempt of one record.
func (w *Writer) setAside(ctx context.Context, t *trial, refusal error) error {
	a := t.attempt
	contested, err := w.mayPostpone(ctx, refusal)
	if err != nil {
		return err
	}
	if contested {
		a.Work.Causes[a.From] = errPostponed
	} else {
		a.Work.Causes[a.From] = w.withCollisionMend(w.pinpoint(ctx, t, refusal))
	}
	if cause := a.Work.Causes[a.From]; !fault.Is(cause, fault.BadData) {
		return cause
	}
	w.postponed.noteKeys(a.Work, a.From, a.To)
	w.search.found()
	return w.failure(a.Work, a.From, a.To)
}

// withCollisionMend says what to write where a duplicate is most likely another source's row.
func (w *Writer) withCollisionMend(refusal error) error {
	if root := w.model.Root.Spec; !root.Shared || len(root.MatchOn) > 0 || !errors.Is(refusal, dialect.ErrDuplicate) {
		return refusal
	}
	return fmt.Errorf("%w; if another source has the same row, name the columns that say so in match_on, and the two become one", refusal)
}

// mayPostpone reports a refusal that a later record of the run may remove, by giving up a unique value.
func (w *Writer) mayPostpone(ctx context.Context, refusal error) (bool, error) {
	if !errors.Is(refusal, dialect.ErrDuplicate) || !w.postponed.hasRoom() {
		return false, nil
	}
	return w.storer.uniques.any(ctx)
}

// note tells those who must know of an attempt that stands.
func (w *Writer) note(ctx context.Context, t *trial) error {
	if t.attempt.Tables[0].Kept == nil {
		return nil // all its records were bad
	}
	if w.watch != nil {
		w.watch(t.attempt)
	}
	if err := w.references.note(ctx, w, t); err != nil {
		return err
	}
	if err := w.collisions.note(t.attempt); err != nil {
		return err
	}
	if err := w.former.note(w.model, t.entries[0]); err != nil {
		return err
	}
	if w.pruner != nil {
		if err := w.pruner.spareWritten(ctx, t.attempt.Root()); err != nil {
			return err
		}
	}
	return w.history.flush(ctx)
}

// noteRejected keeps the stored rows of bad records from being pruned.
func (w *Writer) noteRejected(ctx context.Context, result Result) error {
	if cmp.Or(result.Causes...) == nil {
		return nil
	}
	bad := slices.DeleteFunc(bus.Sequence(len(result.Causes)), func(record int) bool { return result.Causes[record] == nil })
	chunk := result.Chunk.Take(bad)
	w.references.noteRejected(w.model, chunk)
	return w.Spare(ctx, chunk)
}

// Spare keeps the stored rows of some records, which are not written, from being pruned.
func (w *Writer) Spare(ctx context.Context, chunk *records.Chunk) error {
	if w.pruner == nil {
		return nil
	}
	return w.pruner.spareUnwritten(ctx, chunk)
}

// CheckRecentKeys fails if two source rows since the last commit have become one stored row. It must precede every commit but the last.
func (w *Writer) CheckRecentKeys() error { return w.collisions.checkRecent() }

// CheckAllKeys is CheckRecentKeys for all the rows of the run, once they are written.
func (w *Writer) CheckAllKeys() error { return w.collisions.checkAll() }

// Close frees the memory and the disk.
func (w *Writer) Close() {
	w.collisions.close()
	w.former.keys.Close()
}

func appendVectors(to, more []*bus.Vector) []*bus.Vector {
	for column, values := range more {
		if to[column] == nil {
			to[column] = values
			continue
		}
		for i := range values.Len() {
			to[column].AppendCell(values.Cell(i))
		}
	}
	return to
}

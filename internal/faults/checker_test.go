//go:build linux

package faults

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The kinds of violation.
var (
	errLost        = errors.New("lost")
	errDoubled     = errors.New("doubled")
	errReordered   = errors.New("reordered")
	errUndelivered = errors.New("flagged but not delivered")
	errDiffers     = errors.New("the target differs from the source")
	errTorn        = errors.New("the target shows a part of a transaction")
	errStuck       = errors.New("stuck")
)

// check waits for the workers to finish, and returns every broken promise. The faults and the workload must have ended.
func (r *rig) check() error {
	r.t.Helper()
	r.awaitListening()
	stuck := eventually(r.checkFinished)
	flags, err := r.checkFlags(math.MaxInt32)
	return errors.Join(stuck, flags, err, r.history.violationsSoFar(),
		r.checkNoFailures(), r.checkCopies(), r.checkParcels(), r.checkNotes())
}

func (r *rig) checkFinished() error {
	for _, left := range []struct {
		in          *database
		what, query string
	}{
		{r.source, "unflagged orders", `SELECT id FROM orders WHERE NOT synced`},
		{r.source, "unflagged events", `SELECT n FROM events WHERE NOT sent`},
		{r.control, "jobs", `SELECT id, project, status, coalesce(error, '') FROM millrace.jobs WHERE status IN ('waiting', 'running')`},
		{r.control, "runs", `SELECT id FROM millrace.runs WHERE finished_at IS NULL`},
		{r.target, "owed flags", `SELECT flags FROM millrace_debts`},
	} {
		if rows := left.in.rows(left.query + " LIMIT 5"); len(rows) > 0 {
			return fmt.Errorf("%w: %s %q", errStuck, left.what, rows)
		}
	}
	return nil
}

func (r *rig) checkNoFailures() error {
	if failed := r.control.rows(`SELECT id, project, error FROM millrace.jobs WHERE status = 'failed' LIMIT 5`); len(failed) > 0 {
		return fmt.Errorf("%w: failed jobs %q", errStuck, failed)
	}
	return nil
}

// checkFlags tests that the target has the newest flagged rows, as the source has them.
// It holds at every moment, so it may run beside the workload.
func (r *rig) checkFlags(newest int) (violation, err error) {
	const flagged = `SELECT o.id, o.xmin::text, o.cancelled, o.customer, coalesce(l.id, 0), coalesce(l.qty, 0)
		FROM (SELECT xmin, * FROM orders WHERE synced ORDER BY id DESC LIMIT $1) o LEFT JOIN order_lines l ON l.order_id = o.id ORDER BY l.id`
	read := func(d *database, query string, args ...any) (byID map[string][]string) {
		rows, failure := d.query(query, args...)
		err, byID = errors.Join(err, failure), map[string][]string{}
		for _, row := range rows {
			id, rest, _ := strings.Cut(row, "|")
			byID[id] = append(byID[id], rest)
		}
		return byID
	}
	before, sent := read(r.source, flagged, newest), read(r.source, `SELECT n FROM events WHERE sent ORDER BY n DESC LIMIT $1`, newest)
	sales := read(r.target, `SELECT s.order_id, s.customer, coalesce(l.line_id, 0), coalesce(l.qty, 0)
		FROM sales s LEFT JOIN sale_lines l ON l.sale_id = s.id WHERE s.order_id >= `+least(before)+` ORDER BY l.line_id`)
	events := read(r.target, `SELECT n FROM events WHERE n >= `+least(sent))
	after := read(r.source, flagged, newest)
	if err != nil {
		return nil, err
	}
	for id, rows := range before {
		var want []string
		for _, row := range rows {
			if fields := strings.SplitN(row, "|", 3); fields[1] == "false" {
				want = append(want, fields[2])
			}
		}
		if slices.Equal(rows, after[id]) && !slices.Equal(want, sales[id]) { // unless it was edited meanwhile
			return fmt.Errorf("%w: order %s is %q, and the target has %q", errUndelivered, id, want, sales[id]), nil
		}
	}
	for n := range sent {
		if events[n] == nil {
			return fmt.Errorf("%w: event %s", errUndelivered, n), nil
		}
	}
	return nil, nil
}

func least(byID map[string][]string) string {
	lowest := math.MaxInt32
	for id := range byID {
		n, _ := strconv.Atoi(id)
		lowest = min(lowest, n)
	}
	return strconv.Itoa(lowest)
}

// checkCopies tests that the target has nothing beyond the source.
func (r *rig) checkCopies() error {
	var violations []error
	for _, pair := range []struct{ what, source, target string }{
		{"events", `SELECT count(*) FROM events`, `SELECT count(*) FROM events`},
		{"orders", `SELECT count(*) FROM orders WHERE NOT cancelled`, `SELECT count(*) FROM sales`},
		{"lines", `SELECT count(*) FROM order_lines l JOIN orders o ON o.id = l.order_id WHERE NOT cancelled`, `SELECT count(*) FROM sale_lines`},
	} {
		if want, got := r.source.numbers(pair.source)[0], r.target.numbers(pair.target)[0]; got > want {
			violations = append(violations, fmt.Errorf("%w: the source has %d %s, and the target %d", errDoubled, want, pair.what, got))
		}
	}
	return errors.Join(violations...)
}

func (d *database) numbers(query string) (numbers []int) {
	for _, row := range d.rows(query) {
		n, _ := strconv.Atoi(row)
		numbers = append(numbers, n)
	}
	return numbers
}

func (r *rig) checkParcels() error {
	return checkSequence("item", r.target.numbers(`SELECT n FROM parcels ORDER BY arrival`), r.history.items, func(int) bool { return false })
}

// checkNotes lets a notification go missing only if the fault could reach every listener, and the gap was reported.
func (r *rig) checkNotes() error {
	began := r.control.numbers(`SELECT (extract(epoch FROM began_at) * 1e6)::bigint FROM millrace.gaps WHERE 'notes' = ANY (projects) ORDER BY began_at, ended_at`)
	ended := r.control.numbers(`SELECT (extract(epoch FROM ended_at) * 1e6)::bigint FROM millrace.gaps WHERE 'notes' = ANY (projects) ORDER BY began_at, ended_at`)
	var missing note
	err := checkSequence("note", r.target.numbers(`SELECT n FROM notes ORDER BY arrival`), len(r.history.notes), func(n int) bool {
		note := r.history.notes[n]
		missing = note
		for gap := range began {
			if note.exposed && note.answered.After(time.UnixMicro(int64(began[gap]))) && note.sent.Before(time.UnixMicro(int64(ended[gap]))) {
				return true
			}
		}
		return note.doubtful
	})
	if errors.Is(err, errLost) {
		return fmt.Errorf("%w, sent at %s and answered at %s, exposed: %t; the gaps: %q", err, missing.sent, missing.answered, missing.exposed,
			r.control.rows(`SELECT began_at::text, ended_at::text, coalesce(cause, '') FROM millrace.gaps ORDER BY began_at`))
	}
	return err
}

// checkSequence tests that the numbers below sent arrived once each, and in order. It names the first of each violation.
func checkSequence(what string, arrived []int, sent int, excused func(int) bool) error {
	var doubled, reordered error
	seen, highest := make([]bool, sent), -1
	for _, n := range arrived {
		switch {
		case seen[n] && doubled == nil:
			doubled = fmt.Errorf("%w: %s %d", errDoubled, what, n)
		case !seen[n] && n < highest && reordered == nil:
			reordered = fmt.Errorf("%w: %s %d came after %d", errReordered, what, n, highest)
		}
		seen[n], highest = true, max(highest, n)
	}
	for n := range seen {
		if !seen[n] && !excused(n) {
			return errors.Join(doubled, reordered, fmt.Errorf("%w: %s %d", errLost, what, n))
		}
	}
	return errors.Join(doubled, reordered)
}

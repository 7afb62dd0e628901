package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/jackc/pgx/v5"
)

type scene struct {
	title, sql string
	// notifies is false where nothing in the shop changes, and then no row may be read.
	notifies bool
}

var scenes = []scene{
	{"The shop takes two orders.", `INSERT INTO orders (customer) VALUES ('North Cafe'), ('Corner Bakery');
INSERT INTO order_lines (order_id, sku, qty, price)
  VALUES (1, 'TEA', 2, 4.50), (1, 'MUG', 6, 7.00), (2, 'FLOUR', 10, 1.25);`, true},
	{"One order is edited.", `UPDATE order_lines SET qty = 3 WHERE sku = 'TEA';
DELETE FROM order_lines WHERE sku = 'MUG';`, true},
	{"A job row starts the project by hand. Every order is flagged, so it reads nothing.", `INSERT INTO millrace.jobs (project) VALUES ('orders');`, false},
}

const (
	patience   = 2 * time.Minute
	soldLines  = `SELECT s.id AS sale, s.customer, l.id AS line, l.sku, l.qty, l.price FROM sales s JOIN sale_lines l ON l.sale_id = s.id ORDER BY l.id`
	orderLines = `SELECT o.id AS order, o.customer, l.id AS line, l.sku, l.qty, l.price FROM orders o JOIN order_lines l ON l.order_id = o.id ORDER BY l.id`
)

// Play changes the shop while a worker serves the workspace, and tells out what follows.
// It fails unless the warehouse ends up equal to the shop after every change.
func (s *Stage) Play(ctx context.Context, out io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := runScript(ctx, s.shop, "triggers.sql"); err != nil {
		return err
	}
	if _, err := s.shop.Exec(ctx, "LISTEN orders_changed"); err != nil {
		return err
	}
	last, err := s.awaitJob(ctx, 0) // a worker sweeps when it connects
	if err != nil {
		return err
	}
	for i, scene := range scenes {
		var text strings.Builder
		fmt.Fprintf(&text, "\n%d. %s\n\n%s\n\n", i+1, scene.title, indent(scene.sql))
		if last, err = s.play(ctx, scene, last.id, &text); err != nil {
			return fmt.Errorf("step %d of the demo: %w", i+1, err)
		}
		if _, err := io.WriteString(out, text.String()); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stage) play(ctx context.Context, scene scene, after int64, text *strings.Builder) (done job, err error) {
	if _, err := s.shop.Exec(ctx, scene.sql); err != nil {
		return done, err
	}
	if scene.notifies {
		heard, err := s.shop.WaitForNotification(ctx)
		if err != nil {
			return done, err
		}
		fmt.Fprintf(text, "   A trigger notified %s.\n", heard.Channel)
	}
	if done, err = s.awaitJob(ctx, after); err != nil {
		return done, err
	}
	fmt.Fprintf(text, "   Job %d succeeded: %s.\n", done.id, done.counts)
	if !scene.notifies {
		if done.read > 0 {
			err = fmt.Errorf("an idle run read %d rows", done.read)
		}
		return done, err
	}
	return done, s.compare(ctx, text)
}

// compare shows both sides, and fails unless they differ in their keys alone and every order is flagged.
func (s *Stage) compare(ctx context.Context, text *strings.Builder) error {
	sold, soldErr := table(ctx, s.warehouse, soldLines)
	ordered, orderedErr := table(ctx, s.shop, orderLines)
	flags, flagsErr := table(ctx, s.shop, "SELECT id AS order, synced::text FROM orders ORDER BY id")
	if err := errors.Join(soldErr, orderedErr, flagsErr); err != nil {
		return err
	}
	fmt.Fprintf(text, "\n   The warehouse, under its own keys:\n%s\n\n   The shop's flags:\n%s\n", aligned(sold), aligned(flags))
	if !slices.EqualFunc(sold, ordered, func(a, b []string) bool { return a[1] == b[1] && slices.Equal(a[3:], b[3:]) }) {
		return fmt.Errorf("the warehouse has\n%s\nbut the shop has\n%s", aligned(sold), aligned(ordered))
	}
	if slices.ContainsFunc(flags[1:], func(row []string) bool { return row[1] != "true" }) {
		return fmt.Errorf("an order is not flagged:\n%s", aligned(flags))
	}
	return nil
}

type job struct {
	id, read int64
	counts   string
}

// awaitJob waits for the next job after that id to succeed.
func (s *Stage) awaitJob(ctx context.Context, after int64) (j job, err error) {
	for {
		var failure *string
		err := s.shop.QueryRow(ctx, `
			SELECT j.id, coalesce(r.read, 0), CASE WHEN j.status <> 'succeeded' THEN coalesce(j.error, j.status::text) END,
			  format('read %s, inserted %s, updated %s, deleted %s, flagged %s', r.read, r.inserted, r.updated, r.deleted, r.flagged)
			FROM millrace.jobs j LEFT JOIN millrace.runs r ON r.id = j.run_id
			WHERE j.id > $1 AND j.finished_at IS NOT NULL ORDER BY j.id LIMIT 1`, after).Scan(&j.id, &j.read, &failure, &j.counts)
		if failure != nil {
			return j, fmt.Errorf("job %d failed: %s", j.id, *failure)
		}
		if !errors.Is(err, pgx.ErrNoRows) {
			return j, err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// table returns a query's column names, then its rows as text.
func table(ctx context.Context, conn *pgx.Conn, query string) ([][]string, error) {
	result := conn.PgConn().ExecParams(ctx, query, nil, nil, nil, nil).Read()
	rows := make([][]string, 1+len(result.Rows))
	for column, field := range result.FieldDescriptions {
		rows[0] = append(rows[0], field.Name)
		for i, row := range result.Rows {
			rows[i+1] = append(rows[i+1], string(row[column]))
		}
	}
	return rows, result.Err
}

func aligned(rows [][]string) string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	_ = columns.Flush() // a Builder takes any write
	return indent(strings.TrimSuffix(text.String(), "\n"))
}

func indent(text string) string { return "     " + strings.ReplaceAll(text, "\n", "\n     ") }

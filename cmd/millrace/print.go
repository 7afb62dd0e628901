package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/millrace/millrace/internal/web/overview"
)

func printJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printChanges tells what a command has done, also where it went on to fail. It returns that failure.
func printChanges[T any](out io.Writer, asJSON bool, result T, done, nothing string, failure error) (err error) {
	switch {
	case failure != nil && done == "":
	case asJSON:
		err = printJSON(out, result)
	default:
		_, err = fmt.Fprint(out, cmp.Or(done, nothing))
	}
	return errors.Join(failure, err)
}

// printTable aligns rows under a header. Control characters in data never reach the terminal.
func printTable(out io.Writer, header []string, rows [][]string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.Map(func(r rune) rune {
				if unicode.IsControl(r) {
					return ' '
				}
				return r
			}, cell)
		}
		if _, err := fmt.Fprintln(table, strings.Join(cells, "\t")); err != nil {
			return err
		}
	}
	return table.Flush()
}

// printSection prints a further table, unless it is empty.
func printSection(app *App, header []string, rows [][]string) error {
	if len(rows) == 0 {
		return nil
	}
	if _, err := fmt.Fprintln(app.Stdout); err != nil {
		return err
	}
	return printTable(app.Stdout, header, rows)
}

// printCount says how many things a command has done something to.
func printCount(app *App, done string, count int64, asJSON bool) error {
	format := "%s: %d\n"
	if asJSON {
		format = "{%q:%d}\n"
	}
	_, err := fmt.Fprintf(app.Stdout, format, done, count)
	return err
}

// printFields prints the names and values of one thing, leaving out empty values.
func printFields(out io.Writer, fields [][]string) error {
	var rows [][]string
	for _, field := range fields {
		if field[1] != "" {
			rows = append(rows, field)
		}
	}
	return printTable(out, rows[0], rows[1:])
}

func idText(id int64) string {
	if id == 0 {
		return ""
	}
	return strconv.FormatInt(id, 10)
}

func timeText(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

// abridged fits a value into a table's cell.
func abridged(text string) string { return overview.Cut(text, 100) }

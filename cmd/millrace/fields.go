package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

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

// abridged fits a message into a table's cell.
func abridged(text string) string {
	if short := fmt.Sprintf("%.100s", text); len(short) < len(text) {
		return strings.TrimSpace(short) + "…"
	}
	return text
}

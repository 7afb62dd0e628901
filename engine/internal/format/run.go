// Package format holds what the readers and writers below it share.
package format

import (
	"time"

	"github.com/millrace/millrace/engine/internal/bus"
)

// Run is what a path, a template or a file may know of the run that it is part of.
type Run struct {
	ID        int64
	Project   string
	Started   time.Time
	Arguments bus.Arguments
	// CountFormula is told of each value that was changed to keep a spreadsheet from running it.
	CountFormula func()
}

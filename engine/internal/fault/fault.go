// Package fault sorts errors by what the caller should do about them.
package fault

import (
	"errors"
	"fmt"
)

// Class says what an error means for the work that met it.
type Class uint8

const (
	// Failed is every error that nobody has classified. It is never retried
	// and never taken for a bad record.
	Failed Class = iota
	// BadData means that a value or row was refused; other rows may still pass.
	BadData
	// BadPayload means that a job's parameters cannot be used.
	BadPayload
	// Setup means that the project and its databases do not fit together.
	Setup
	// TryAgain is a deadlock, a lock timeout or the like: nothing was committed.
	TryAgain
	// Unavailable means that a server is down or a connection was lost before any commit was sent.
	Unavailable
	// OutcomeUnknown means that a commit was sent and its answer was lost.
	OutcomeUnknown
)

type classified struct {
	class Class
	err   error
}

func (c *classified) Error() string { return c.err.Error() }
func (c *classified) Unwrap() error { return c.err }

// New is fmt.Errorf with a class.
func New(class Class, format string, args ...any) error {
	return &classified{class, fmt.Errorf(format, args...)}
}

// Wrap gives err a class, overriding any that it had. Nil stays nil.
func Wrap(class Class, err error) error {
	if err == nil {
		return nil
	}
	return &classified{class, err}
}

// ClassOf returns the outermost class in err's chain.
func ClassOf(err error) Class {
	if c, ok := errors.AsType[*classified](err); ok {
		return c.class
	}
	return Failed
}

// Is reports whether err is an error of that class.
func Is(err error, class Class) bool { return err != nil && ClassOf(err) == class }

package engine

import (
	"errors"

	"github.com/millrace/millrace/engine/internal/fault"
)

// Failure says what an error means for the job that met it.
type Failure string

// The classes of failure.
const (
	// Failed is any error that is none of the others.
	Failed Failure = "failed"
	// BadData is a row that the target refused.
	BadData Failure = "bad_data"
	// BadPayload is a job whose parameters cannot be used.
	BadPayload Failure = "bad_payload"
	// BadSetup is a workspace that is invalid, or that does not fit its databases.
	BadSetup Failure = "bad_setup"
	// TryAgain is a deadlock, a lock timeout or the like.
	TryAgain Failure = "try_again"
	// Unavailable is a server that is down, or a lost connection.
	Unavailable Failure = "unavailable"
	// OutcomeUnknown is a commit whose answer was lost. Running the same jobs again finds out.
	OutcomeUnknown Failure = "outcome_unknown"
)

var failures = map[fault.Class]Failure{
	fault.Failed: Failed, fault.BadData: BadData, fault.BadPayload: BadPayload, fault.Setup: BadSetup,
	fault.TryAgain: TryAgain, fault.Unavailable: Unavailable, fault.OutcomeUnknown: OutcomeUnknown,
}

// Classify sorts an error of this package.
func Classify(err error) Failure {
	if _, invalid := errors.AsType[Problems](err); invalid {
		return BadSetup
	}
	return failures[fault.ClassOf(err)]
}

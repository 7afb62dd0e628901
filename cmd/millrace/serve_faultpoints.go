//go:build faultpoints

package main

import (
	"os"
	"time"

	"github.com/millrace/millrace/jobs"
	"github.com/millrace/millrace/listener"
)

// The fault harness shortens the timers, to fit more faults into its time.
func init() {
	if os.Getenv("MILLRACE_SHORT_TIMERS") == "" {
		return
	}
	const ms = time.Millisecond
	workerTimers = jobs.Timers{Heartbeat: 150 * ms, DeadAfter: 1500 * ms, Poll: 200 * ms, Rest: 200 * ms,
		Backoff: 50 * ms, StopGrace: 300 * ms, Cleanup: time.Second}
	listenerTimers = listener.Options{Heartbeat: 300 * ms, Timeout: 5 * time.Second, Patience: 3 * time.Second}
}

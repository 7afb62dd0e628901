package main

import (
	"os"
	"runtime"
)

// leastProcessors leaves one of Go's processors free while a run reads, fits and encodes rows. With
// none free, a database's answer goes unseen for up to 10 ms, and the target waits that long for more.
const leastProcessors = 4

// withTunedRuntime runs work with 20 MB more between garbage collections. Rows stream through a live heap so small
// that Go would collect after every few batches. The ballast counts as live, but is never touched, so it is not resident.
func withTunedRuntime(work func() exitCode) exitCode {
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) < leastProcessors {
		runtime.GOMAXPROCS(leastProcessors)
	}
	ballast := make([]byte, 20<<20)
	defer runtime.KeepAlive(ballast)
	return work()
}

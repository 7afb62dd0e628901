package main

import "runtime"

// withRoomyHeap runs work with 20 MB more between garbage collections. Rows stream through a live heap so small
// that Go would collect after every few batches. The ballast counts as live, but is never touched, so it is not resident.
func withRoomyHeap(work func() exitCode) exitCode {
	ballast := make([]byte, 20<<20)
	defer runtime.KeepAlive(ballast)
	return work()
}

package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// postponeFirstCollection lets the heap reach 32 MB, and not Go's 4 MB, before it is first
// collected. A short run then needs no collection; a long one goes on at Go's default pace.
func postponeFirstCollection() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(800)
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

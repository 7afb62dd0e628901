package jobs

// growStack gives a new goroutine the stack that a run needs, while there is little on it to move.
// Left to itself, the runtime moves it three times, which takes a twentieth of a small run.
//
//go:noinline
func growStack(at int) byte {
	var frame [40 << 10]byte
	return frame[at]
}

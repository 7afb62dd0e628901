//go:build linux

package faults

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestARollingRestartLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	const total, perCommit = 20_000, 20
	r := newRig(t, setup{workers: 2}).start()
	// Each worker stops and starts twice, and the notifications are spread over those steps.
	for step := range 8 {
		sent := make(chan struct{})
		go func() {
			defer close(sent)
			for range total / 8 / perCommit {
				r.sendNotes(perCommit, 0)
				time.Sleep(2 * time.Millisecond)
			}
		}()
		if w := r.workers[step/2%2]; w.running() {
			w.end(syscall.SIGTERM)
			require.Zero(t, w.process.ProcessState.ExitCode())
		} else {
			w.start()
		}
		<-sent
	}
	require.NoError(t, r.check())
	require.Equal(t, []int{total}, r.target.numbers(`SELECT count(*) FROM notes`))
	require.Empty(t, r.control.rows(`SELECT connection FROM millrace.gaps`))
}

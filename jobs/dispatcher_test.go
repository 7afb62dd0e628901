package jobs

import (
	"testing"

	"github.com/riverqueue/river"
	"github.com/stretchr/testify/require"
)

// Listeners dispatch their own jobs, and tell only River. A poll would find such a run too, but late.
func TestARunThatAnotherDispatchedEndsARestAtOnce(t *testing.T) {
	w := NewWorker(Options{})
	w.current.Store(&version{fetcher: fetcher{config: &river.Config{}}})
	d := newDispatcher(w)
	d.hear(channelRuns, `{"queue": "default"}`)
	require.Len(t, d.woken, 1)
	require.Nil(t, d.take())
}

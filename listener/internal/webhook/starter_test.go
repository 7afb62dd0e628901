package webhook

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestEachCommitIsFollowedByADispatchThatOthersMayShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dispatched := make(chan []string, 10)
		s := &starter{dispatch: func(_ context.Context, projects []string) { dispatched <- projects }}
		for range 2 {
			began := time.Now()
			s.owe("a")
			require.Equal(t, []string{"a"}, <-dispatched)
			require.Zero(t, time.Since(began), "after a lull nothing waits")
			s.owe("b")
			s.owe("a")
			s.owe("b")
			require.Equal(t, []string{"b", "a"}, <-dispatched)
			require.Equal(t, startPause, time.Since(began))
			time.Sleep(time.Minute)
			require.Empty(t, dispatched)
		}
	})
}

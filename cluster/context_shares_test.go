package cluster

import (
	"context"
	"testing"
	"testing/synctest"
)

func TestContextsAreShared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newContextShares()
		var releases []func()
		expect := func(what string, ctx context.Context, shards int, admitted bool) {
			t.Helper()
			release, err := s.open(ctx, "logs", func() (int, error) { return shards, nil })
			if (err == nil) != admitted {
				t.Fatalf("%s: %v", what, err)
			}
			releases = append(releases, release)
		}
		as := func(caller string, export bool) context.Context { return WithContextShare(t.Context(), caller, export) }

		expect("a wide export", as("ann", true), 400, true)
		expect("her second export", as("ann", true), 400, false)
		expect("her query", as("ann", false), 5, true)
		expect("another's scan", as("bob", false), 5, true)
		join := as("bob", false)
		expect("his join", join, 100, true)
		expect("the join's other side", join, 100, true)
		expect("a caller beyond all room", as("cy", false), 1, false)
		releases[len(releases)-2]()
		expect("his next query", as("bob", false), 1, false)
		expect("a third caller", as("cy", false), 1, true)
		for _, release := range releases {
			release()
		}
		if len(s.byHolder)+len(s.byQuery) > 0 {
			t.Errorf("%v is still counted", s.byHolder)
		}
	})
}

func TestHandlesThatOpenTogetherStayInTheShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, reply, opened := newContextShares(), make(chan struct{}), make(chan func(), 4)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		for range cap(opened) {
			go func() {
				send := func() (int, error) { <-reply; return 100, nil }
				if release, err := s.open(WithContextShare(ctx, "ann", true), "logs", send); err == nil {
					opened <- release
				}
			}()
		}
		synctest.Wait()
		close(reply)
		for round := range 2 {
			if synctest.Wait(); len(opened) != 1 {
				t.Fatalf("%d handles opened in round %d", len(opened), round)
			}
			(<-opened)()
		}
	})
}

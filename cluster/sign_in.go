package cluster

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
	"github.com/tidwall/gjson"
)

// A wrong password must cost one failed sign-in for each query, and no more: the security
// plugin locks out a user, or the proxy's address, after a few.

// newSignedIn returns the set of callers whose credentials have lately worked.
func newSignedIn() *expirable.LRU[string, bool] {
	const callers, trustedFor = 4096, 5 * time.Minute
	return expirable.NewLRU[string, bool](callers, nil, trustedFor)
}

// trial is the first request to one cluster for one incoming request.
type trial struct {
	// turn is full while that request waits for its status.
	turn    chan struct{}
	refusal error
}

// signIn sends a request once. Credentials that have not lately worked are tried with one request alone.
func (c *Cluster) signIn(ctx context.Context, request Request) (string, error) {
	caller := CallerOf(ctx)
	if caller.trials == nil || !c.ForwardsCredentials() || !caller.HasCredentials() {
		return c.exchange(ctx, request, func() {})
	}
	key := caller.Key()
	stored, _ := caller.trials.LoadOrStore(c, &trial{turn: make(chan struct{}, 1)})
	t := stored.(*trial)
	select {
	case t.turn <- struct{}{}:
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	endTurn := sync.OnceFunc(func() { <-t.turn })
	defer endTurn()
	if t.refusal != nil {
		return "", t.refusal
	}
	worked, _ := c.signedIn.Get(key)
	if worked {
		endTurn()
	}
	reply, err := c.exchange(ctx, request, func() {
		c.signedIn.Add(key, true)
		endTurn()
	})
	if isFailedSignIn(err) {
		c.signedIn.Remove(key)
		if !worked {
			t.refusal = err
		}
	}
	return reply, err
}

// isFailedSignIn leaves out the 401 with which AWS hides a route.
func isFailedSignIn(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Status == http.StatusUnauthorized && !gjson.Get(failure.Body, "Message").Exists()
}

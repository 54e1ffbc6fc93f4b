package cluster

import (
	"context"
	"sync"
	"time"
)

// renewalTime is how long a request whose credentials have expired waits for newer ones.
const renewalTime = 30 * time.Second

// renewal lets work that outlasts its request go on with the credentials of a later one.
type renewal struct {
	mu sync.Mutex
	// newer is nil until there are any.
	newer *Caller
	// arrived is closed when there are, and is nil while none are expected.
	arrived chan struct{}
	// isOverdue is set once a request has waited in vain.
	isOverdue bool
}

// ExpectRenewals makes the caller's requests wait for Renew when a cluster no longer takes their credentials, until stop is called.
func (c Caller) ExpectRenewals() (stop func()) {
	r := c.renewal
	if r == nil {
		return func() {}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.arrived = make(chan struct{})
	return sync.OnceFunc(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		close(r.arrived)
		r.arrived = nil
	})
}

// Renew has the caller's further requests sent with other credentials, which must have been shown to be the same user's.
func (c Caller) Renew(newer Caller) {
	r := c.renewal
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.arrived == nil || newer.Key() == r.or(c).Key() {
		return
	}
	r.newer = &newer
	r.isOverdue = false
	close(r.arrived)
	r.arrived = make(chan struct{})
}

// or needs mu held.
func (r *renewal) or(first Caller) Caller {
	if r.newer != nil {
		return *r.newer
	}
	return first
}

// current returns the credentials to send, and what tells of newer ones, or nil.
func (r *renewal) current(first Caller) (Caller, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.isOverdue {
		return r.or(first), nil
	}
	return r.or(first), r.arrived
}

func (r *renewal) await(ctx context.Context, arrived <-chan struct{}) bool {
	select {
	case <-arrived:
		return true
	case <-ctx.Done():
	case <-time.After(renewalTime):
		r.mu.Lock()
		defer r.mu.Unlock()
		r.isOverdue = true
	}
	return false
}

// attempt sends a request once, and once more if its credentials had expired and were renewed.
func (c *Cluster) attempt(ctx context.Context, request Request) (string, error) {
	first := CallerOf(ctx)
	if first.renewal == nil {
		return c.signIn(ctx, request)
	}
	caller, arrived := first.renewal.current(first)
	reply, err := c.signIn(WithCaller(ctx, caller), request)
	if arrived == nil || !c.ForwardsCredentials() || !isFailedSignIn(err) || !first.renewal.await(ctx, arrived) {
		return reply, err
	}
	if newer, _ := first.renewal.current(first); newer.Key() != caller.Key() {
		return c.signIn(WithCaller(ctx, newer), request)
	}
	return reply, err
}

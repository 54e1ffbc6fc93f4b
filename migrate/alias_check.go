package migrate

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"
)

// aliasCheck finds out whether the aliases that a request was routed by still held when it began. An alias that
// the routes do not know yet would lead the request to a stale copy.
type aliasCheck struct {
	router   *Router
	began    time.Time
	routedBy *aliases

	mutex sync.Mutex
	// listings are, by cluster, closed when its aliases have been read.
	listings map[string]chan struct{}
}

// checkAliases must come before the routes are taken.
func (r *Router) checkAliases() *aliasCheck {
	return &aliasCheck{router: r, began: time.Now(), routedBy: r.aliases.Load(), listings: map[string]chan struct{}{}}
}

// relyOn starts a listing of each cluster whose aliases decided a share. Other clusters delay nothing.
func (c *aliasCheck) relyOn(ctx context.Context, shares []*share) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, s := range shares {
		if c.listings[s.cluster] != nil || !s.reliesOnAliases() {
			continue
		}
		listed := make(chan struct{})
		c.listings[s.cluster] = listed
		go func() {
			defer close(listed)
			c.router.readAliases(ctx, s.cluster, c.began)
		}()
	}
}

// holds waits for the listings. If it fails, the aliases of all clusters have been read again.
func (c *aliasCheck) holds(ctx context.Context) bool {
	c.mutex.Lock()
	listings := slices.Collect(maps.Values(c.listings))
	c.mutex.Unlock()
	for _, listed := range listings {
		<-listed
	}
	if len(listings) == 0 || c.router.aliases.Load() == c.routedBy {
		return true
	}
	c.router.ReadAliases(ctx, c.began)
	return false
}

func (s *share) reliesOnAliases() bool {
	return len(s.routes) == 0 || slices.ContainsFunc(s.routes, (*Route).reliesOnAliases)
}

// reliesOnAliases is false for a route that holds whatever its names stand for.
func (route *Route) reliesOnAliases() bool { return route == toUpstream || route.isOfAlias }

// awaitAliases is for a request that cannot be sent twice, so that the check has to come first.
func (x *exchange) awaitAliases(expression string) {
	if x.isAllUpstream() {
		return
	}
	check := x.checkAliases()
	x.routeBy(x.view)
	if shares, err := x.sharesOf(expression); err == nil {
		check.relyOn(x.r.Context(), shares)
		check.holds(x.r.Context())
	}
}

// readByAliases sends a read and its check together, and sends the read again if the check fails.
func (x *exchange) readByAliases() error {
	if x.isAllUpstream() || !x.Repeatable() {
		return x.routeRead()
	}
	body, err := x.wholeBody()
	if err != nil {
		return err
	}
	check := x.checkAliases()
	holds := sync.OnceValue(func() bool { return check.holds(x.r.Context()) })
	first := *x
	first.routeBy(x.view)
	first.aliasCheck = check
	first.r = x.r.Clone(x.r.Context())
	first.w = &checkedReply{client: x.w, header: x.w.Header().Clone(), holds: holds}
	if err := first.routeRead(); holds() {
		return err
	}
	x.routeBy(x.view)
	if len(body) > 0 {
		x.setBody(bytes.Clone(body))
	}
	return x.routeRead()
}

// checkedReply streams a reply to the client if a check holds, and drops it otherwise.
type checkedReply struct {
	client http.ResponseWriter
	header http.Header
	holds  func() bool
	isOpen bool
}

func (c *checkedReply) open() bool {
	if !c.isOpen && c.holds() {
		c.isOpen = true
		maps.Copy(c.client.Header(), c.header)
	}
	return c.isOpen
}

func (c *checkedReply) Header() http.Header {
	if c.isOpen {
		return c.client.Header()
	}
	return c.header
}

func (c *checkedReply) WriteHeader(status int) {
	if c.open() {
		c.client.WriteHeader(status)
	}
}

func (c *checkedReply) Write(data []byte) (int, error) {
	if !c.open() {
		return len(data), nil
	}
	return c.client.Write(data)
}

func (c *checkedReply) FlushError() error {
	if !c.open() {
		return nil
	}
	return http.NewResponseController(c.client).Flush()
}

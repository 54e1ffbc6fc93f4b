// Package migrate puts several clusters behind one endpoint. Routes say which
// cluster an index is on, for PPL and for ordinary requests, and may send a sample
// of reads to a second cluster to compare.
//
// A request sees one set of routes from start to end, so they can change at any
// time. Start reading at routes.go, then resolve.go; tables.go is the way of a PPL
// query, handler.go that of any other request, and write.go that of a write.
package migrate

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"pplproxy/cluster"
	"pplproxy/internal/spool"
	"pplproxy/migrate/capture"
	"pplproxy/migrate/move"
)

// Upstream is what routes and prefixes call the default cluster.
const Upstream = "upstream"

const (
	// heldInMemory is the budget of all writes together.
	heldInMemory = 32 << 20
	// rememberedNames bounds what is kept of indices and of pipelines.
	rememberedNames = 10_000
)

// Options are a router's surroundings.
type Options struct {
	Clusters cluster.Set
	// Passthrough streams a request to the cluster of that name.
	Passthrough map[string]http.Handler
	// WriteError answers with an error.
	WriteError func(http.ResponseWriter, error)
	// Capture, if not nil, stores shadowed reads.
	Capture *capture.Writer
	// Shadowed is told the outcome of each shadowed read.
	Shadowed func(route, outcome string)
	// Moves has the routes that go before those of the file.
	Moves *move.Manager
	// TempDir takes what writes hold beyond heldInMemory.
	TempDir string
	// ShadowWorkers is the most shadowed reads under way at once.
	ShadowWorkers int
}

// Router sends each request where the routes in force say.
type Router struct {
	Options
	routes  atomic.Pointer[routes]
	refusal atomic.Pointer[string]
	inForce atomic.Pointer[inForce]

	aliases        atomic.Pointer[aliases]
	storingAliases sync.Mutex
	// aliasTurns let one listing of a cluster run at a time, so that those who wait can share the next.
	// The turn that is passed on is when the stored listing was asked for.
	aliasTurns map[string]chan time.Time

	// existing has names that were found on the upstream, and so are no new aliases of moved indices.
	existing *lru.Cache[string, bool]
	// rerouting remembers, by cluster and name, whether an ingest pipeline may set _index.
	rerouting *lru.Cache[[2]string, rerouting]

	// spool holds the writes that may have to be sent again, and the replies to bulks.
	spool *spool.Budget

	shadows *shadows
}

// NewRouter returns a router with no routes, which shadows until ctx ends.
func NewRouter(ctx context.Context, options Options) *Router {
	r := &Router{Options: options, shadows: startShadows(ctx, options.ShadowWorkers, options.Capture, options.Shadowed)}
	r.spool = &spool.Budget{Memory: heldInMemory, Dir: options.TempDir}
	r.routes.Store(&routes{toUpstream})
	r.aliases.Store(&aliases{})
	r.aliasTurns = map[string]chan time.Time{}
	for _, name := range r.names() {
		r.aliasTurns[name] = make(chan time.Time, 1)
		r.aliasTurns[name] <- time.Time{}
	}
	r.existing, _ = lru.New[string, bool](rememberedNames) // the size is positive
	r.rerouting, _ = lru.New[[2]string, rerouting](rememberedNames)
	return r
}

// engineName is a cluster's key in the engine.
func engineName(name string) string {
	if name == Upstream {
		return ""
	}
	return name
}

func (r *Router) cluster(name string) *cluster.Cluster { return r.Clusters[engineName(name)] }

func (r *Router) knows(name string) bool {
	return name != "" && r.cluster(name) != nil
}

// Package migrate puts several clusters behind one endpoint. Routes say which
// cluster an index is on, for PPL and for ordinary requests, and may send a sample
// of reads to a second cluster to compare.
//
// A request sees one set of routes from start to end, so they can change at any
// time. Start reading at routes.go, then resolve.go; tables.go is the way of a PPL
// query and handler.go that of any other request.
package migrate

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"

	"pplproxy/engine"
	"pplproxy/migrate/capture"
	"pplproxy/migrate/move"
)

// Upstream is what routes and prefixes call the default cluster.
const Upstream = "upstream"

// Options are a router's surroundings.
type Options struct {
	Engine *engine.Engine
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
	readingAliases sync.Mutex

	shadows *shadows
}

// NewRouter returns a router with no routes, which shadows until ctx ends.
func NewRouter(ctx context.Context, options Options) *Router {
	r := &Router{Options: options, shadows: startShadows(ctx, options.ShadowWorkers, options.Capture, options.Shadowed)}
	r.routes.Store(&routes{toUpstream})
	r.aliases.Store(&aliases{})
	return r
}

// engineName is a cluster's key in the engine.
func engineName(name string) string {
	if name == Upstream {
		return ""
	}
	return name
}

func (r *Router) knows(name string) bool {
	return name != "" && r.Engine.Clusters[engineName(name)] != nil
}

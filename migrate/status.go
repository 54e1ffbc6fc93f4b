package migrate

import (
	"context"
	"sync"
	"time"

	"pplproxy/cluster"
)

// Status is what is in force.
type Status struct {
	Clusters []ClusterStatus `json:"clusters"`
	Routes   []RouteStatus   `json:"routes"`
	// ReloadError is why the routes are not those of the config file.
	ReloadError *string `json:"reload_error,omitempty"`
}

// ClusterStatus is what a cluster says of itself, or else Error.
type ClusterStatus struct {
	Name string `json:"name"`
	cluster.Product
	Error string `json:"error,omitempty"`
}

// RouteStatus is a route with the number of shadowed reads, by outcome.
type RouteStatus struct {
	*Route
	Shadowed map[string]int `json:"shadowed,omitempty"`
	// Error is why requests for an alias are refused.
	Error string `json:"error,omitempty"`
}

const statusTimeout = 5 * time.Second

// Status asks the clusters as the caller, and fails for one whom the upstream refuses.
func (r *Router) Status(ctx context.Context) (Status, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	names := r.names()
	status := Status{Clusters: make([]ClusterStatus, len(names)), Routes: []RouteStatus{}}
	failures := make([]error, len(names))
	var asking sync.WaitGroup
	for i, name := range names {
		asking.Go(func() {
			c := &status.Clusters[i]
			c.Name = name
			if c.Product, failures[i] = r.cluster(name).Product(ctx); failures[i] != nil {
				c.Error = failures[i].Error()
			}
		})
	}
	asking.Wait()
	if cluster.IsDenied(failures[0]) {
		return Status{}, failures[0]
	}
	inForce := r.current()
	for _, route := range inForce[:len(inForce)-1] {
		each := RouteStatus{Route: route, Shadowed: r.shadows.countsOf(route)}
		if route.refusal != nil {
			each.Error = route.refusal.Error()
		}
		status.Routes = append(status.Routes, each)
	}
	status.ReloadError = r.refusal.Load()
	return status, nil
}

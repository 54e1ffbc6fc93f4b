package secondary

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"pplproxy/cluster"
)

// Status describes one index to a caller.
type Status struct {
	Name string `json:"name"`
	Spec
	Auto  bool   `json:"auto"`
	State string `json:"state"` // building, ready or failed
	// Figures is nil unless the caller may read the statistics of the whole source.
	*Figures
}

// Figures tell of all documents, whichever of them the caller may read.
type Figures struct {
	Reason string `json:"reason,omitempty"`
	// Lag counts the inserts, updates and deletes beyond the checkpoints.
	Lag      int64   `json:"lag"`
	Progress float64 `json:"progress"`
	Size     int64   `json:"size_in_bytes"`
}

// Get describes one index.
func (m *Manager) Get(ctx context.Context, name string) (Status, error) {
	statuses, err := m.statuses(ctx, func(other string) bool { return other == name })
	if err != nil {
		return Status{}, err
	}
	if len(statuses) == 0 {
		return Status{}, notFound(name)
	}
	return statuses[0], nil
}

// List describes the indices that the caller may know of.
func (m *Manager) List(ctx context.Context) ([]Status, error) {
	return m.statuses(ctx, func(string) bool { return true })
}

func (m *Manager) statuses(ctx context.Context, wanted func(name string) bool) ([]Status, error) {
	_, err := m.cluster.Do(ctx, cluster.Request{Method: http.MethodGet, Path: m.stored().Path()})
	readsCatalog := err == nil || cluster.HasStatus(err, http.StatusNotFound)
	if !readsCatalog && !cluster.HasStatus(err, http.StatusForbidden) {
		return nil, err
	}
	service := m.asService(ctx)
	c, err := m.load(service)
	if err != nil {
		return nil, err
	}
	sizes, err := m.storeSizes(service)
	if err != nil {
		return nil, err
	}
	statuses := []Status{}
	for _, name := range slices.Sorted(maps.Keys(c.Definitions)) {
		if d := c.Definitions[name]; wanted(name) && ((readsCatalog && m.maySearch(ctx, d.Spec)) || m.showsPath(ctx, d.Spec)) {
			statuses = append(statuses, m.status(ctx, c, name, sizes))
		}
	}
	return statuses, nil
}

func (m *Manager) status(ctx context.Context, c *registry, name string, sizes map[string]int64) Status {
	d := c.Definitions[name]
	size, stored := sizes[d.Store]
	status, figures := Status{Name: name, Spec: d.Spec, Auto: d.Auto, State: "ready"}, &Figures{Reason: d.Failure, Size: size, Progress: 1}
	states, err := m.sourceStates(m.asService(ctx), d.Source)
	if err != nil {
		figures.Reason = err.Error()
	}
	var operations int64
	for index, state := range states {
		var f *feed
		if src := c.Sources[index]; src != nil && src.History == state.History && stored {
			f = src.Entries[d.Store]
		}
		if f == nil || !f.Ready {
			status.State = "building"
		}
		for shard, head := range state.Heads {
			operations, figures.Lag = operations+head+1, figures.Lag+head+1
			if f != nil {
				figures.Lag -= min(f.Checkpoints[shard], head) + 1
			}
		}
	}
	if operations > 0 {
		figures.Progress = float64(operations-figures.Lag) / float64(operations)
	}
	if figures.Reason != "" {
		status.State = "failed"
	}
	if own, err := m.sourceStates(ctx, d.Source); err == nil && len(own) >= len(states) {
		status.Figures = figures
	}
	return status
}

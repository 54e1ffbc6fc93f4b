package read

import (
	"context"
	"errors"
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// source is a search with the cluster that answers it. It is no plan node; its search is.
type source struct {
	*pushdown.Search
	cluster *cluster.Cluster
	catalog *catalog.Catalog
	shared  *Clusters
	// budget is pushdown.Options.SourceBudget.
	budget int64
}

func (p *planner) source(s *pushdown.Search) source {
	return source{Search: s, cluster: p.catalog.Clusters[s.Table.Cluster], catalog: p.catalog, shared: p.shared, budget: p.SourceBudget}
}

// statsKey identifies something that the caller asked of the search's indices.
func (s source) statsKey(ctx context.Context, about ...any) catalog.Key {
	return catalog.CallerKey(ctx, s.Table.String(), about)
}

// openSnapshot finds a feature unusable for a caller who cannot have one.
func (s source) openSnapshot(ctx context.Context, neededBy ...pushdown.Feature) (*cluster.Snapshot, error) {
	snapshot, err := s.cluster.OpenSnapshot(ctx, s.Table)
	if _, refused := errors.AsType[*cluster.Error](err); refused {
		return nil, unusable("the cluster refused a point in time", neededBy...)
	}
	return snapshot, err
}

// aggregate sends a search for buckets, in a snapshot if there is one. A refusal
// that smaller or no buckets would avoid makes the features unusable that ask for these.
func (s source) aggregate(ctx context.Context, in *cluster.Snapshot, body dsl.Object, askedBy ...pushdown.Feature) (gjson.Result, error) {
	reply, err := s.cluster.Search(ctx, cluster.Search{Of: s.Table, In: in, Body: body})
	return gjson.Parse(reply), unusableIfTooLarge(err, askedBy...)
}

func unusableIfTooLarge(err error, features ...pushdown.Feature) error {
	if cluster.Classify(err).Has(cluster.TooManyBuckets | cluster.TooManyHits | cluster.TooManyClauses) {
		return unusable("the request asks for more than the cluster allows", features...)
	}
	return err
}

// storedPaths names the stored columns, for explain.
func (s source) storedPaths() []string {
	paths := []string{}
	for _, column := range s.Stored {
		if path := s.Cells[column].Label(); !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// newDecoder reads the stored columns from hits.
func (s source) newDecoder() *schema.Decoder {
	cells := make([]schema.Cell, len(s.Stored))
	for i, column := range s.Stored {
		cells[i] = s.Cells[column]
	}
	return s.Table.NewCellDecoder(cells)
}

// owningSnapshot closes a snapshot with the rows that open reads from it.
func owningSnapshot(ctx context.Context, snapshot *cluster.Snapshot, open func() (plan.Rows, error)) (plan.Rows, error) {
	rows, err := open()
	if err != nil {
		snapshot.Close(ctx)
		return nil, err
	}
	return plan.OnClose(rows, func() { snapshot.Close(ctx) }), nil
}

// window is the search's time range. Its path is empty if there is none.
func (s source) window() (w catalog.Window) {
	plan.Walk(s.Logical, nil, func(n plan.Node) {
		if w.Path == "" {
			found, _ := plan.ScanRangeOf(n)
			w = catalog.Window{Path: found.Path, From: found.From, To: found.To}
		}
	})
	return w
}

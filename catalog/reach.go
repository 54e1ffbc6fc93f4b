package catalog

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/indexname"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
)

// errNoWindow says that a source's time field cannot choose among its indices.
var errNoWindow = errors.New("the window cannot be used")

// refreshReached is refresh for a source with a window. That reaches the indices with a document
// in it, and those in which a search of the time field may miss one.
func (c *Catalog) refreshReached(ctx context.Context, s Source, earlier known, fields []string) (known, error) {
	now, err := c.reach(ctx, s, earlier, fields)
	// A field that is a number in some index, for one, refuses the range.
	if errors.Is(err, errNoWindow) || cluster.HasStatus(err, http.StatusBadRequest) || cluster.HasStatus(err, http.StatusForbidden) {
		whole, _ := tables.Recall(c, s.whole().key(ctx))
		return c.refreshWhole(ctx, s, whole, fields)
	}
	return now, err
}

func (c *Catalog) reach(ctx context.Context, s Source, earlier known, fields []string) (known, error) {
	inRange := sync.OnceValues(func() ([]string, error) { return c.inRange(ctx, s) })
	if c.hasSeveralIndices(ctx, s) {
		Beside(inRange)
	}
	if !earlier.isWindowed {
		earlier = known{}
	}
	// Most often the same indices are reached as before, so they are checked at once.
	before := Beside(func() (map[string]schema.Index, error) { return c.currentOf(ctx, s.Cluster, earlier.indices, fields) })
	nameable := func(names []string) bool { return c.mayName(ctx, s, names) }
	wasNameable := Beside(func() (bool, error) {
		return earlier.table != nil && earlier.table.Extent != schema.Whole && nameable(earlier.table.Indices), nil
	})
	listed, lenient, err := c.listIndices(ctx, s)
	if err != nil || len(listed) < 2 {
		return known{}, cmp.Or(err, errNoWindow)
	}
	Beside(inRange)
	dating, err := c.datingOf(ctx, s, listed, lenient)
	if err != nil {
		return known{}, err
	}
	now := known{isWindowed: true}
	if now.inRange, err = inRange(); err != nil {
		return known{}, err
	}
	wanted := slices.Concat(now.inRange, dating.unproven())
	standIn := ""
	if len(now.inRange) == 0 { // a search needs some index, and a result some columns
		standIn = dating.last()
		wanted = append(wanted, standIn)
	}
	checked, _ := before() // an index may have gone, and what is missing is read below
	if now.indices, err = c.complete(ctx, s, wanted, checked); err != nil {
		return known{}, err
	}
	if dating, err = c.judge(ctx, s, dating, now.indices); err != nil {
		return known{}, err
	}
	reached := now.reached(dating, s.Window.Path)
	isStandIn := len(reached) == 0
	if isStandIn {
		reached = []string{standIn}
	}

	table := c.merge(s, earlier.table, reached, now.indices)
	if !canBeWindowed(table.Field(s.Window.Path)) {
		return known{}, errNoWindow
	}
	extent := schema.Whole
	if len(reached) < len(dating) {
		mayName, _ := wasNameable()
		if table != earlier.table || table.Extent == schema.Whole {
			mayName = nameable(reached)
		}
		extent = schema.Filtered
		if mayName && table.Everywhere(func(index schema.Index) bool { return !index.HasSearchPipeline }) {
			extent = schema.Named
		}
	}
	now.table = table.As(extent, isStandIn)
	return now, nil
}

// hasSeveralIndices is a guess, by which requests are sent early.
func (c *Catalog) hasSeveralIndices(ctx context.Context, s Source) bool {
	_, isDated := datings.Recall(c, s.datingKey(ctx))
	_, isShared := sharedDatings.Recall(c, s.sharedDatingKey())
	return isDated || isShared || strings.ContainsAny(s.Pattern, "*,")
}

// currentOf is current for some indices that were read before.
func (c *Catalog) currentOf(ctx context.Context, clusterName string, earlier map[string]schema.Index, fields []string) (map[string]schema.Index, error) {
	const namesAtOnce = 60 // which leaves room in a URL for the fields
	indices := map[string]schema.Index{}
	for names := range slices.Chunk(slices.Sorted(maps.Keys(earlier)), namesAtOnce) {
		for _, list := range indexname.Lists(names) {
			some, err := c.current(ctx, clusterName, list, earlier, fields)
			if err != nil {
				return indices, err
			}
			maps.Copy(indices, some)
		}
	}
	return indices, nil
}

// complete returns the wanted indices, of which it reads those that were not checked.
func (c *Catalog) complete(ctx context.Context, s Source, wanted []string, checked map[string]schema.Index) (map[string]schema.Index, error) {
	wanted = slices.Compact(slices.Sorted(slices.Values(wanted)))
	missing := slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return checked[name].Layout != nil })
	fresh, err := c.readNamed(ctx, s.Cluster, s.Pattern, missing)
	indices := map[string]schema.Index{}
	for _, name := range wanted {
		if index := cmp.Or(checked[name], fresh[name]); index.Layout != nil {
			indices[name] = index
		}
	}
	return indices, err
}

// reached lists, sorted, the indices that the window reaches.
func (k known) reached(d dating, path string) (names []string) {
	for name, index := range k.indices {
		_, inRange := slices.BinarySearch(k.inRange, name)
		if inRange || d[name].mayHideTimes(index, path) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// canBeWindowed is false for a field that is compared otherwise than its index orders it. Where one index
// takes malformed times, others may too.
func canBeWindowed(f *schema.Field) bool {
	return f != nil && (f.Type == value.Timestamp || f.Type == value.Dynamic) && f.NestedIn == "" &&
		!slices.ContainsFunc(f.Mappings, func(m schema.Mapping) bool { return m.IsDate() && !m.IsIndexedTime() })
}

// inRange lists the indices that have a document in a source's window. It asks once for each query.
func (c *Catalog) inRange(ctx context.Context, s Source) ([]string, error) {
	return once(ctx, c, s, func(ctx context.Context) ([]string, error) { return c.indicesWith(ctx, s, s.Window.Query()) })
}

// indicesWith lists, sorted, the indices in which a query matches. Shards whose times rule it out are skipped.
func (c *Catalog) indicesWith(ctx context.Context, s Source, query dsl.Object) ([]string, error) {
	const mostIndices = 50_000
	reply, err := c.Clusters[s.Cluster].Search(ctx, cluster.Search{
		Indices: s.Pattern, Query: url.Values{"pre_filter_shard_size": {"1"}, "request_cache": {"false"}},
		PrefersPrimaries: true,
		Body: dsl.Object{
			"size": 0, "terminate_after": 1, "track_total_hits": false, "query": query,
			"aggs": dsl.Object{"indices": dsl.Object{"terms": dsl.Object{"field": "_index", "size": mostIndices}}},
		},
	})
	var names []string
	for _, name := range gjson.Get(reply, "aggregations.indices.buckets.#.key").Array() {
		names = append(names, strings.Clone(name.Str))
	}
	slices.Sort(names)
	return names, err
}

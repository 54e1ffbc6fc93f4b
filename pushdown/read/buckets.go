package read

import (
	"context"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// The strategies of an aggregation, beside a scan.
var (
	metricsStrategy   = pushdown.NewFeature("metrics", pushdown.Strategy)   // no keys
	termsStrategy     = pushdown.NewFeature("terms", pushdown.Strategy)     // nested buckets, all in one reply
	topTermsStrategy  = pushdown.NewFeature("topTerms", pushdown.Strategy)  // only the largest or smallest groups
	compositeStrategy = pushdown.NewFeature("composite", pushdown.Strategy) // pages of groups
	scanStrategy      = pushdown.NewFeature("scan", pushdown.Strategy)
)

// inexact says that the cluster's buckets cannot give the answer for this data.
func inexact(why string) error { return unusable(why, pushdown.AggregateRule) }

// bucketReader reads the groups of an aggregation.
type bucketReader struct {
	planner *planner
	search  source
	*pushdown.Aggregation
	// hasWeights is set for each run.
	hasWeights func() (bool, error)
}

// group is one bucket at the last level of keys.
type group struct {
	pushdown.Bucket
	keys []gjson.Result
	row  value.Row
}

func (r *bucketReader) grouping(ctx context.Context) catalog.Key {
	return groupingOf(ctx, r.search, r.search.Query(), r.Keys)
}

// pageSize leaves room for one more group than a page, which tells whether there are more.
func (r *bucketReader) pageSize() int {
	if r.Metrics.Heavy {
		return min(r.planner.PageSize, heavyPageSize) + 1
	}
	return r.planner.PageSize + 1
}

// choose picks the strategy to start with. Until a grouping's size is known, that
// is composite, which alone bounds the buckets that the cluster holds.
func (r *bucketReader) choose(size estimate, known bool) (strategy pushdown.Feature, why string) {
	about := fmt.Sprintf("about %d groups in %d documents", size.groups, size.docs)
	nests := len(r.Keys) <= mostNestedKeys && r.planner.Allows(termsStrategy)
	tops := r.ByCount != "" && r.Wanted <= r.pageSize() && r.planner.Allows(topTermsStrategy)
	takesTwoSearches := slices.ContainsFunc(r.Keys, pushdown.BucketKey.MayBeMissing) // as terms
	switch force := r.planner.Force; {
	case size.isSampled && len(r.Metrics.Digests) > 0 && size.docs <= function.ExactPercentileValues:
		return scanStrategy, "percentiles of so few values are computed from the rows"
	case len(r.Keys) == 0:
		return metricsStrategy, ""
	case slices.ContainsFunc(r.Keys, pushdown.BucketKey.IsFilters):
		return termsStrategy, "a key is a set of conditions"
	case force == compositeStrategy || force == scanStrategy || (force == termsStrategy && nests) || (force == topTermsStrategy && tops):
		return force, "it was asked for"
	case !known:
		return compositeStrategy, "the number of groups is not known yet"
	case size.groups < int64(r.pageSize()) && isSpreadThin(size, r.search.Table.Shards()):
		return compositeStrategy, about + " are spread over many shards, which one search then visits once"
	case size.groups < int64(r.pageSize()) && r.RunsScripts() && (size.isSampled || takesTwoSearches):
		return compositeStrategy, about + " fit one reply, for which the scripts run once"
	case tops && size.groups < r.mostShardTerms(size):
		return topTermsStrategy, about + ", of which few are wanted"
	case nests && size.groups < int64(r.pageSize()):
		return termsStrategy, about + " fit one reply"
	case r.needsPages() && r.RunsScripts() && size.groups >= int64(r.pageSize()):
		return scanStrategy, about + " would take several pages, and each would run the scripts again"
	case !r.needsPages() || r.compositeCost(size) <= scanCost(size, r.planner.PageSize):
		return compositeStrategy, about
	}
	return scanStrategy, about + " would take too many pages"
}

// isSpreadThin reports whether visiting the shards costs more than grouping their documents. Terms would
// then lose, since the documents that lack a key take a second search.
func isSpreadThin(size estimate, shards int) bool {
	const manyShards, documentsPerVisit = 16, 4000
	return shards > manyShards && size.docs < documentsPerVisit*int64(shards)
}

// needsPages reports whether more groups may be wanted than the first page holds.
func (r *bucketReader) needsPages() bool {
	return r.Wanted == 0 || r.ByCount != "" || r.Wanted > r.pageSize()
}

// Explain implements plan.Reader.
func (r *bucketReader) Explain(ctx context.Context) (reading plan.Reading, err error) {
	size, known := estimates.Recall(r.search.catalog, r.grouping(ctx))
	reading = plan.Reading{Source: r.search.Table.String(), Fields: []string{}, Requests: []any{}}
	for _, column := range r.Columns() {
		reading.Fields = append(reading.Fields, column.Name)
	}
	strategy, why := r.choose(size, known)
	reading.Strategy, reading.Why = string(strategy), why
	switch strategy {
	case scanStrategy:
		reading.Then, err = r.planner.Replan(ctx, r.search.Under(r.Step), r.Columns(), pushdown.AggregateRule)
		return reading, err
	case compositeStrategy:
		reading.Requests = append(reading.Requests, r.firstPageBody(r.triesPlainCounts(ctx, size)))
	default:
		for _, body := range r.nestedBodies(strategy, size) {
			reading.Requests = append(reading.Requests, body)
		}
	}
	reading.Requests = append(reading.Requests, r.search.guardRequests(r.Guards)...)
	return reading, nil
}

// Open implements plan.Reader.
func (r *bucketReader) Open(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	return r.search.guarded(ctx, r.Guards, func(ctx context.Context) (plan.Rows, error) {
		running := *r
		running.hasWeights = r.askWeights(ctx)
		return running.read(ctx, run)
	})
}

// read starts from what is remembered. Where that calls for much work, it measures
// the grouping and chooses again.
func (r *bucketReader) read(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	grouping := r.grouping(ctx)
	size, known := estimates.Recall(r.search.catalog, grouping)
	size, known, err := r.withSample(ctx, size, known)
	if err != nil {
		return nil, err
	}
	if strategy, _ := r.choose(size, known); strategy == scanStrategy && size.isSampled {
		return r.scan(ctx, run)
	} else if strategy != compositeStrategy && strategy != scanStrategy {
		return r.readNested(ctx, run, strategy, size)
	}
	var rows plan.Rows
	if known && size.groups >= int64(r.pageSize()) && r.needsPages() && !r.RunsScripts() {
		size, err = r.planner.probe(ctx, r.search, r.search.Query(), r.Keys, pushdown.AggregateRule)
	} else if r.planner.Force != scanStrategy {
		noteStrategy(ctx, compositeStrategy)
		rows, size, err = r.readOnePage(ctx, run, r.triesPlainCounts(ctx, size))
	}
	if size.shards > 0 {
		estimates.Remember(r.search.catalog, grouping, size)
	}
	if rows != nil || err != nil {
		return rows, err
	}
	switch strategy, _ := r.choose(size, true); strategy {
	case scanStrategy:
		return r.scan(ctx, run)
	case topTermsStrategy:
		return r.readNested(ctx, run, strategy, size)
	}
	return r.readPages(ctx, run)
}

// withSample replaces what is remembered by a sample, where a request with scripts might turn out to be of no use.
func (r *bucketReader) withSample(ctx context.Context, remembered estimate, known bool) (estimate, bool, error) {
	mayOverflow := r.needsPages() && (!known || remembered.groups >= int64(r.pageSize())) &&
		slices.ContainsFunc(r.Keys, func(key pushdown.BucketKey) bool { return key.Kind == "terms" })
	if !r.RunsScripts() || !r.planner.samples() || (!mayOverflow && len(r.Metrics.Digests) == 0) {
		return remembered, known, nil
	}
	size, err := r.planner.sample(ctx, r.search.Table, r.search.Query(), r.Keys, r.planner.PageSize)
	if !size.isSampled {
		return remembered, known, err
	}
	if known && 2*size.docs >= remembered.docs { // a sample misses rare keys
		size.groups = max(size.groups, remembered.groups)
	}
	return size, true, unusableIfTooLarge(err, pushdown.AggregateRule)
}

func (r *bucketReader) scan(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	return r.planner.start(ctx, run, r.search.Under(r.Step), r.Columns(), pushdown.AggregateRule)
}

// rows decodes groups, of a search that matched some documents in all.
func (r *bucketReader) rows(ctx context.Context, run plan.Runner, groups []group, docs int64) ([]value.Row, error) {
	if err := r.checkCounts(ctx, groups, docs); err != nil {
		return nil, err
	}
	width := len(r.Keys) + len(r.Metrics.Read)
	rows, cells := make([]value.Row, len(groups)), make(value.Row, len(groups)*width)
	for i := range groups {
		g, exact := &groups[i], true
		g.row = cells[i*width : (i+1)*width : (i+1)*width]
		for k := 0; k < width && exact; k++ {
			if k >= len(r.Keys) {
				g.row[k], exact = r.Metrics.Read[k-len(r.Keys)](g.Bucket)
			} else if g.keys[k].Type != gjson.Null {
				g.row[k], exact = r.Keys[k].Decode(g.keys[k])
			}
		}
		rows[i] = g.row
		if !exact {
			return nil, inexact("the cluster rounded or merged some values")
		}
	}
	if err := r.sharpen(ctx, run, groups, docs); err != nil {
		return nil, err
	}
	return rows, r.breakTies(ctx, run, groups)
}

func (r *bucketReader) compareKeys(a, b value.Row) int {
	return slices.CompareFunc(a[:len(r.Keys)], b[:len(r.Keys)], value.Compare)
}

package pushdown

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/internal/cluster"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

// The strategies of an aggregation, beside a scan.
const (
	metricsStrategy   = "metrics"   // no keys
	termsStrategy     = "terms"     // nested buckets, all in one reply
	topTermsStrategy  = "topTerms"  // only the largest or smallest groups
	compositeStrategy = "composite" // pages of groups
	scanStrategy      = "scan"
)

// bucketReader reads the groups of an aggregation.
type bucketReader struct {
	planner *planner
	*aggregation
}

// group is one bucket at the last level of keys.
type group struct {
	bucket
	keys []gjson.Result
	row  value.Row
}

func (r *bucketReader) grouping(ctx context.Context) topic {
	return groupingOf(ctx, r.search, r.search.query(), r.keys)
}

// pageSize leaves room for one more group than a page, which tells whether there are more.
func (r *bucketReader) pageSize() int {
	if r.metrics.heavy {
		return min(r.planner.PageSize, heavyPageSize) + 1
	}
	return r.planner.PageSize + 1
}

// choose picks the strategy to start with. Until a grouping's size is known, that
// is composite, which alone bounds the buckets that the cluster holds.
func (r *bucketReader) choose(size estimate, known bool) (strategy, why string) {
	about := fmt.Sprintf("about %d groups in %d documents", size.groups, size.docs)
	nests := len(r.keys) <= mostNestedKeys && r.planner.allows(termsStrategy)
	tops := r.byCount != "" && r.wanted <= r.pageSize() && r.planner.allows(topTermsStrategy)
	switch force := r.planner.Force; {
	case len(r.keys) == 0:
		return metricsStrategy, ""
	case slices.ContainsFunc(r.keys, bucketKey.isFilters):
		return termsStrategy, "a key is a set of conditions"
	case force == compositeStrategy || force == scanStrategy || (force == termsStrategy && nests) || (force == topTermsStrategy && tops):
		return force, "it was asked for"
	case !known:
		return compositeStrategy, "the number of groups is not known yet"
	case tops && size.groups < r.mostShardTerms(size):
		return topTermsStrategy, about + ", of which few are wanted"
	case nests && size.groups < int64(r.pageSize()):
		return termsStrategy, about + " fit one reply"
	case !r.needsPages() || r.compositeCost(size) <= scanCost(size, r.planner.PageSize):
		return compositeStrategy, about
	}
	return scanStrategy, about + " would take too many pages"
}

// needsPages reports whether more groups may be wanted than the first page holds.
func (r *bucketReader) needsPages() bool {
	return r.wanted == 0 || r.byCount != "" || r.wanted > r.pageSize()
}

// Explain implements plan.Reader.
func (r *bucketReader) Explain(ctx context.Context) (reading plan.Reading, err error) {
	size, known := estimates.recall(r.grouping(ctx))
	reading = plan.Reading{Source: r.search.table.String(), Fields: []string{}, Requests: []any{}}
	for _, column := range r.Columns() {
		reading.Fields = append(reading.Fields, column.Name)
	}
	switch reading.Strategy, reading.Why = r.choose(size, known); reading.Strategy {
	case scanStrategy:
		reading.Then, err = r.replan(ctx, aggregateRule)
		return reading, err
	case compositeStrategy:
		reading.Requests = append(reading.Requests, r.compositeBody())
	default:
		for _, body := range r.nestedBodies(reading.Strategy, size) {
			reading.Requests = append(reading.Requests, body)
		}
	}
	reading.Requests = append(reading.Requests, r.search.guardRequests(r.guards)...)
	return reading, nil
}

// Open implements plan.Reader.
func (r *bucketReader) Open(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	return r.planner.guarded(ctx, run, r.search, r.guards, r.search.under(r.step), r.Columns(), func(ctx context.Context) (plan.Rows, error) {
		rows, err := r.read(ctx, run)
		if errors.Is(err, errInexact) {
			return r.fallBack(ctx, run, aggregateRule)
		}
		return rows, err
	})
}

func (r *bucketReader) replan(ctx context.Context, without string) (plan.Node, error) {
	return r.planner.replan(ctx, r.search.under(r.step), r.Columns(), without)
}

func (r *bucketReader) fallBack(ctx context.Context, run plan.Runner, without string) (plan.Rows, error) {
	replanned, err := r.replan(ctx, without)
	if err != nil {
		return nil, err
	}
	return run(ctx, replanned)
}

// read starts from what is remembered. Where that proves wrong or calls for much
// work, it measures the grouping and chooses again.
func (r *bucketReader) read(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	grouping := r.grouping(ctx)
	size, known := estimates.recall(grouping)
	strategy, _ := r.choose(size, known)
	if strategy != compositeStrategy && strategy != scanStrategy {
		if rows, err := r.readNested(ctx, run, strategy, size); !errors.Is(err, errOverflow) {
			return rows, err
		}
		if strategy == metricsStrategy {
			return nil, errInexact
		}
		if slices.ContainsFunc(r.keys, bucketKey.isFilters) {
			return r.fallBack(ctx, run, filterKeysShape)
		}
	}
	var err error
	if known && size.groups >= int64(r.pageSize()) && r.needsPages() && !slices.ContainsFunc(r.keys, bucketKey.isScript) {
		size, err = probe(ctx, r.search, r.search.query(), r.keys)
	} else if r.planner.Force != scanStrategy {
		cluster.NoteStrategy(ctx, compositeStrategy)
		var rows plan.Rows
		if rows, size, err = r.readOnePage(ctx, run); size.shards > 0 {
			estimates.remember(grouping, size)
		}
		if rows != nil {
			return rows, nil
		}
	}
	if err != nil {
		return nil, err
	}
	estimates.remember(grouping, size)
	switch next, _ := r.choose(size, true); {
	case next == scanStrategy:
		return nil, errInexact
	case next == topTermsStrategy && strategy != next:
		if rows, err := r.readNested(ctx, run, next, size); !errors.Is(err, errOverflow) {
			return rows, err
		}
	}
	return r.readPages(ctx, run)
}

// rows decodes groups, of a search that matched some documents in all.
func (r *bucketReader) rows(ctx context.Context, run plan.Runner, groups []group, docs int64) ([]value.Row, error) {
	if err := r.checkCounts(ctx, groups, docs); err != nil {
		return nil, err
	}
	width := len(r.keys) + len(r.metrics.read)
	rows, cells := make([]value.Row, len(groups)), make(value.Row, len(groups)*width)
	for i := range groups {
		g, exact := &groups[i], true
		g.row = cells[i*width : (i+1)*width : (i+1)*width]
		for k := 0; k < width && exact; k++ {
			if k >= len(r.keys) {
				g.row[k], exact = r.metrics.read[k-len(r.keys)](g.bucket)
			} else if g.keys[k].Type != gjson.Null {
				g.row[k], exact = r.keys[k].decode(g.keys[k])
			}
		}
		if rows[i] = g.row; !exact {
			return nil, errInexact
		}
	}
	if err := r.sharpen(ctx, run, groups, docs); err != nil {
		return nil, err
	}
	return rows, r.settleTies(ctx, run, groups)
}

func (r *bucketReader) compareKeys(a, b value.Row) int {
	return slices.CompareFunc(a[:len(r.keys)], b[:len(r.keys)], value.Compare)
}

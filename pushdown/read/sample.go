package read

import (
	"context"
	"math"
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/pushdown"
)

const (
	// A sample is a few strips of _seq_no, since a node unpacks neighbouring documents together.
	sampleStrips = 8
	// It has the least share of the candidates, or more if that makes too few documents.
	leastSampleShare, mostSampleShare, fewestSampled = 0.02, 0.1, 1000
)

// Samples names the running of a search's scripts on a few documents first, to choose its strategy.
var Samples = pushdown.NewFeature("samples", pushdown.Rule)

// samples reports whether a sample can be taken, and could change the strategy.
func (p *planner) samples() bool {
	return p.Force == "" && !p.Without[pushdown.SequenceNumbers] && !p.Without[Samples]
}

// sample estimates a search with scripts, and its groups, from a small part of its candidates. If
// those are at most few, it runs no script, and returns their number with isSampled unset.
func (p *planner) sample(ctx context.Context, table *schema.Table, query dsl.Object, keys []pushdown.BucketKey, few int) (estimate, error) {
	query = dsl.ForPages(query)
	numbers, err := p.measureNumbers(ctx, table, dsl.WithoutScripts(query))
	if err != nil || numbers.docs <= int64(few) {
		return estimate{docs: numbers.docs, shards: numbers.shards}, err
	}
	share := min(max(leastSampleShare, fewestSampled/float64(numbers.docs)), mostSampleShare)
	width := int64(math.Ceil(share * float64(numbers.span()) / sampleStrips))
	share = min(float64(width*sampleStrips)/float64(numbers.span()), 1)
	strips := make([]dsl.Object, sampleStrips)
	for i := range strips {
		from := numbers.points[0].number + (2*int64(i)+1)*numbers.span()/(2*sampleStrips)
		strips[i] = numbersIn(from, from+width)
	}
	body := aggregationBody(dsl.All(query, dsl.Any(strips...)), nil)
	// Strips say nothing of how many spans of time there are.
	keys = slices.DeleteFunc(slices.Clone(keys), func(key pushdown.BucketKey) bool { return key.Kind != "terms" })
	if len(keys) > 0 {
		body = compositeBody(body["query"].(dsl.Object), keys, probedGroups, dsl.Object{"numbers": catalog.Numbers})
	}
	reply, err := p.Facts.Measure(ctx, table, body)
	seen := estimateFrom(reply, probedGroups)
	groups := groupsBeyond(reply, seen.groups, width, share)
	return estimate{docs: int64(float64(seen.docs) / share), groups: groups, shards: numbers.shards, isSampled: true}, err
}

// groupsBeyond estimates the groups in all from those of a sample. The more of them are
// small and in one strip alone, the more it has missed (Chao's estimator).
func groupsBeyond(reply gjson.Result, seen, stripWidth int64, share float64) int64 {
	const smallGroup = 8
	var rare, common float64
	for _, bucket := range reply.Get("aggregations.groups.buckets").ForEach {
		inOneStrip := bucket.Get("numbers.max").Num-bucket.Get("numbers.min").Num < float64(stripWidth)
		if inOneStrip && bucket.Get("doc_count").Int() <= smallGroup {
			rare++
		} else {
			common++
		}
	}
	if rare == 0 {
		return seen
	}
	missed := min(rare*rare/(2*(common+1)), rare*(1/share-1))
	return int64(float64(seen) * (1 + missed/(rare+common)))
}

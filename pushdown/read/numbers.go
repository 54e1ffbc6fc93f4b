package read

import (
	"context"
	"math"
	"sort"

	"pplproxy/catalog"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
)

// numbering says how some documents are spread over the values of _seq_no. It only sizes ranges:
// between two of its points the documents are taken to be even.
type numbering struct {
	// points ascend, from the lowest number to one past the highest.
	points []numberPoint
	docs   int64
	shards int64
}

// numberPoint has the documents whose numbers are below one.
type numberPoint struct {
	number int64
	below  float64
}

// measureNumbers finds the two ends.
func (p *planner) measureNumbers(ctx context.Context, table *schema.Table, query dsl.Object) (numbering, error) {
	reply, err := p.Facts.Measure(ctx, table, aggregationBody(query, dsl.Object{"numbers": catalog.Numbers}))
	size, ends := searched(reply), reply.Get("aggregations.numbers")
	points := []numberPoint{{int64(ends.Get("min").Num), 0}, {int64(ends.Get("max").Num) + 1, float64(size.docs)}}
	return numbering{points: points, docs: size.docs, shards: size.shards}, err
}

// refineNumbers finds the points between them. Each shard has numbers of its own, so there may be wide gaps.
func (p *planner) refineNumbers(ctx context.Context, table *schema.Table, query dsl.Object, ends numbering) (numbering, error) {
	const mostBuckets = 256
	width := ends.span()/mostBuckets + 1
	histogram := dsl.Object{"field": "_seq_no", "interval": width, "min_doc_count": 1}
	reply, err := p.Facts.Measure(ctx, table, aggregationBody(query, dsl.Object{"numbers": dsl.Object{"histogram": histogram}}))
	refined := numbering{shards: ends.shards}
	for _, bucket := range reply.Get("aggregations.numbers.buckets").ForEach {
		start := int64(bucket.Get("key").Num)
		refined.points = append(refined.points, numberPoint{start, float64(refined.docs)})
		refined.docs += bucket.Get("doc_count").Int()
		refined.points = append(refined.points, numberPoint{start + width, float64(refined.docs)})
	}
	if refined.docs == 0 {
		return ends, err
	}
	return refined, err
}

func (n numbering) span() int64 { return n.points[len(n.points)-1].number - n.points[0].number }

// docsBelow is about how many documents have a lower number.
func (n numbering) docsBelow(number int64) float64 {
	i := sort.Search(len(n.points), func(i int) bool { return n.points[i].number > number })
	switch i {
	case 0:
		return 0
	case len(n.points):
		return float64(n.docs)
	}
	low, high := n.points[i-1], n.points[i]
	return low.below + (high.below-low.below)*float64(number-low.number)/float64(high.number-low.number)
}

// numberAfter is the reverse. After all documents it is the highest that there can be, since more may have come.
func (n numbering) numberAfter(docs float64) int64 {
	i := sort.Search(len(n.points), func(i int) bool { return n.points[i].below > docs })
	if i == len(n.points) {
		return math.MaxInt64
	}
	low, high := n.points[i-1], n.points[i]
	return low.number + int64(float64(high.number-low.number)*(docs-low.below)/(high.below-low.below))
}

// numbersIn matches the documents from one number up to, but not with, another.
func numbersIn(from, to int64) dsl.Object {
	return dsl.Range("_seq_no", dsl.Object{"gte": from, "lt": to})
}

package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// timeline says how the documents of a read lie in time. It decides which are read first, and never whether one is.
type timeline struct {
	cluster *cluster.Cluster
	table   *schema.Table
	path    string
	filter  dsl.Object

	documents float64
	// first and last are in epoch milliseconds, and stretches ascend between them.
	first, last int64
	stretches   []stretch
	// until, unless it is 0, is a time that no strip reaches.
	until int64
}

// stretch is some time in which documents are taken to come evenly. before counts those of earlier ones.
type stretch struct {
	start, length     int64
	before, documents float64
}

var errNoTimes = errors.New("the documents have no times to tell them apart")

func (t *timeline) search(ctx context.Context, filter, aggs dsl.Object) (gjson.Result, error) {
	body := dsl.Object{"size": 0, "track_total_hits": true, "query": dsl.All(t.filter, filter)}
	if aggs != nil {
		body["aggs"] = aggs
	}
	reply, err := t.cluster.Search(ctx, cluster.Search{Of: t.table.Live(), Body: body})
	return gjson.Parse(reply), err
}

// measure counts the documents, and finds the first and the last.
func (t *timeline) measure(ctx context.Context) error {
	field := dsl.Object{"field": t.path}
	reply, err := t.search(ctx, dsl.MatchAll(), dsl.Object{"first": dsl.Object{"min": field}, "last": dsl.Object{"max": field}})
	t.documents = reply.Get("hits.total.value").Num
	t.first = reply.Get("aggregations.first.value").Int()
	t.last = reply.Get("aggregations.last.value").Int()
	return err
}

// chart finds the stretches. Where a stray time far away leaves most documents in one, it looks at that one alone.
func (t *timeline) chart(ctx context.Context) error {
	const stretchCount, mostLooks = 512, 3
	from, to := t.first, t.last+1
	for range mostLooks {
		length := (to-from)/stretchCount + 1
		reply, err := t.search(ctx, t.between(from, to), dsl.Object{"times": dsl.Object{"date_histogram": dsl.Object{
			"field": t.path, "fixed_interval": fmt.Sprint(length, "ms"), "min_doc_count": 1, "format": "epoch_millis",
		}}})
		if err != nil {
			return err
		}
		t.stretches = nil
		var all float64
		for _, bucket := range reply.Get("aggregations.times.buckets").Array() {
			t.stretches = append(t.stretches, stretch{bucket.Get("key").Int(), length, all, bucket.Get("doc_count").Num})
			all += bucket.Get("doc_count").Num
		}
		if all == 0 {
			return errNoTimes
		}
		at := slices.IndexFunc(t.stretches, func(s stretch) bool { return s.documents > 0.9*all })
		if at < 0 || length == 1 {
			break
		}
		from, to = t.stretches[at].start, t.stretches[at].start+length
	}
	return nil
}

func (t *timeline) between(from, to int64) dsl.Object {
	return dsl.Range(t.path, dsl.Object{"format": "epoch_millis", "gte": from, "lt": to})
}

// at returns the time before which a share of the documents lies.
func (t *timeline) at(share float64) int64 {
	last := t.stretches[len(t.stretches)-1]
	wanted := share * (last.before + last.documents)
	s := t.stretches[max(sort.Search(len(t.stretches), func(i int) bool { return t.stretches[i].before > wanted })-1, 0)]
	return s.start + int64(float64(s.length)*(wanted-s.before)/s.documents)
}

// times are ranges of epoch milliseconds, each without its end.
type times [][2]int64

const endless = math.MaxInt64

// stripCount is above 100, so that some strip falls into any burst that holds 1% of the documents.
const stripCount = 112

// strips cuts the documents into equal parts by time, and returns of each the times between two shares of it.
func (t *timeline) strips(from, to float64) (strips times) {
	for part := range stripCount {
		start, end := t.at((float64(part)+from)/stripCount), t.at((float64(part)+to)/stripCount)
		if end = min(end, cmp.Or(t.until, end)); start < end {
			strips = append(strips, [2]int64{start, end})
		}
	}
	return strips
}

// since returns the times of a share of the documents, from the newest back, and all later times.
func (t *timeline) since(share float64) times { return times{{t.at(1 - share), endless}} }

// shareOf counts the documents at some times, or else returns a guess.
func (t *timeline) shareOf(ctx context.Context, some times, guess float64) float64 {
	var ranges []dsl.Object
	for _, one := range some {
		ranges = append(ranges, t.between(one[0], one[1]))
	}
	reply, err := t.search(ctx, dsl.Any(ranges...), nil)
	if err != nil {
		return guess
	}
	return min(reply.Get("hits.total.value").Num/t.documents, 1)
}

func instant(milliseconds int64) value.Value {
	return value.OfTimestamp(time.UnixMilli(milliseconds).UTC())
}

// hold is true where a column has one of the times.
func (ts times) hold(column *plan.Column) plan.Expr {
	switch len(ts) {
	case 0:
		return plan.Constant(value.OfBool(false))
	case 1:
		start := plan.Bound{Column: column, Limit: instant(ts[0][0]), Inclusive: true}
		if ts[0][1] == endless {
			return start.Condition()
		}
		return plan.Within(start, plan.Bound{Column: column, Limit: instant(ts[0][1]), Upper: true})
	}
	return plan.Predicate("or", ts[:len(ts)/2].hold(column), ts[len(ts)/2:].hold(column))
}

package pushdown

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/cluster"
	"pplproxy/internal/dsl"
)

// errInexact says that a reply cannot give the exact answer, so that another
// strategy must. It never reaches a user.
var errInexact = errors.New("the cluster's aggregation is not exact for this data")

func aggregationBody(query, aggs dsl.Object) dsl.Object {
	body := dsl.Object{"size": 0, "track_total_hits": true, "query": query}
	if len(aggs) > 0 {
		body["aggs"] = aggs
	}
	return body
}

// holding returns an aggregation with aggs in each of its buckets.
func holding(aggregation, aggs dsl.Object) dsl.Object {
	if len(aggs) > 0 {
		aggregation["aggs"] = aggs
	}
	return aggregation
}

func sourceName(i int) string { return "k" + strconv.Itoa(i) }

// compositeBody asks for the first page of groups, in ascending key order with null first.
func compositeBody(query dsl.Object, keys []bucketKey, size int, aggs dsl.Object) dsl.Object {
	sources := make([]dsl.Object, len(keys))
	for i, key := range keys {
		sources[i] = dsl.Object{sourceName(i): key.aggregation(dsl.Object{"missing_bucket": true})}
	}
	return aggregationBody(query, dsl.Object{"groups": holding(dsl.Object{"composite": dsl.Object{"size": size, "sources": sources}}, aggs)})
}

// turnPage makes a composite body ask for the page after a reply.
func turnPage(body dsl.Object, reply gjson.Result) {
	composite := body["aggs"].(dsl.Object)["groups"].(dsl.Object)["composite"].(dsl.Object)
	composite["after"] = json.RawMessage(reply.Get("aggregations.groups.after_key").Raw)
	body["track_total_hits"] = false
}

// openSnapshot is errInexact for a caller who cannot have one; a scan does without.
func (s *search) openSnapshot(ctx context.Context) (*cluster.Snapshot, error) {
	snapshot, err := s.cluster.OpenSnapshot(ctx, s.table.Pattern)
	if _, refused := errors.AsType[*cluster.Error](err); refused {
		return nil, errInexact
	}
	return snapshot, err
}

// aggregate sends a search for buckets, in a snapshot if there is one. A refusal
// that smaller or no buckets would avoid is errInexact.
func (s *search) aggregate(ctx context.Context, in *cluster.Snapshot, body dsl.Object) (gjson.Result, error) {
	reply, err := s.cluster.Search(ctx, cluster.Search{Indices: s.table.Pattern, In: cmp.Or(in, s.snapshot), Body: body})
	return gjson.Parse(reply), inexactIfTooLarge(err)
}

func inexactIfTooLarge(err error) error {
	if failure, ok := errors.AsType[*cluster.Error](err); ok {
		for _, limit := range []string{"too_many_buckets_exception", "max_inner_result_window", "max_result_window", "too_many_clauses", "too_many_nested_clauses"} {
			if strings.Contains(failure.Body, limit) {
				return errInexact
			}
		}
	}
	return err
}

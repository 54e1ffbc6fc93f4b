package read

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

func (r *dedupReader) collapses() bool {
	if len(r.Keys) != 1 || !r.Keys[0].IsField() || r.Step.Count > 1 || r.Step.KeepEmpty || r.Step.KeepNullKeys {
		return false
	}
	field := r.search.Field(r.search.Inline(r.Step.Keys[0]))
	return field.Everywhere && field.AliasOf == "" && (field.Type == value.String || field.Type.IsInteger())
}

func (r *dedupReader) collapseSize() int {
	if r.Wanted > 0 {
		return min(r.Wanted, r.planner.PageSize)
	}
	return r.planner.PageSize
}

// collapseBody counts the key's values beside the documents, to notice arrays.
func (r *dedupReader) collapseBody(decoder *schema.Decoder) dsl.Object {
	key := dsl.Object{"field": r.Keys[0].Path}
	body := aggregationBody(r.keyedQuery(), dsl.Object{"values": dsl.Object{"value_count": key}})
	body["size"], body["collapse"] = r.collapseSize(), key
	body["sort"], _, _ = r.planner.SortClauses(r.search.Search, r.search.Order)
	maps.Copy(body, decoder.Request())
	return body
}

// collapse reads the winners in order. A collapsed search cannot be paged, so a
// second request leaves out the keys of the first; more than that is too slow.
// Without a snapshot it returns nil unless one request is enough.
func (r *dedupReader) collapse(ctx context.Context, snapshot *cluster.Snapshot) (plan.Node, error) {
	decoder := r.search.newDecoder()
	body, winners := r.collapseBody(decoder), &plan.Values{Output: r.search.Stored}
	var keys []json.RawMessage
	for range 2 {
		reply, err := r.search.aggregate(ctx, snapshot, body, collapseStrategy)
		if err != nil {
			return nil, collapseFailure(err)
		}
		if reply.Get("aggregations.values.value").Int() > reply.Get("hits.total.value").Int() {
			return nil, noShortcut("a key holds arrays")
		}
		before, keyPath := len(keys), "fields."+gjson.Escape(r.Keys[0].Path)+".0"
		for _, hit := range reply.Get("hits.hits").ForEach {
			row, exact := decoder.ExactHit(hit)
			if !exact {
				return nil, unusable(respelled, collapseStrategy)
			}
			winners.Rows = append(winners.Rows, row)
			keys = append(keys, json.RawMessage(hit.Get(keyPath).Raw))
		}
		if len(keys)-before < r.collapseSize() || (r.Wanted > 0 && len(keys) >= r.Wanted) {
			return &plan.Extend{Input: winners, Computed: r.search.Computed}, nil
		}
		if snapshot == nil {
			return nil, nil
		}
		body["query"] = dsl.All(r.keyedQuery(), dsl.Not(dsl.Object{"terms": dsl.Object{r.Keys[0].Path: keys}}))
		body["track_total_hits"] = false
		delete(body, "aggs")
	}
	return nil, unusable("the keys take more than two requests", collapseStrategy)
}

// collapsesMarked reports whether to collapse the documents that _seq_no marks. Each
// number is in every shard, and those in the wrong one are then not fetched.
func (r *dedupReader) collapsesMarked(size estimate) bool {
	return r.collapses() && r.planner.Allows(collapseStrategy) && len(r.search.Order) == 0 && len(r.unkeyed()) == 0 &&
		size.shards > 1 && size.groups > int64(r.planner.PageSize)/10 && size.groups <= int64(r.planner.PageSize)
}

func (r *dedupReader) collapseMarked(ctx context.Context, snapshot *cluster.Snapshot, marks []int64, keys int64) (plan.Node, error) {
	h := (&hitReader{planner: r.planner, search: r.search}).newScan()
	page, _, err := h.fetch(ctx, snapshot, h.bodyWith(dsl.Object{
		"query": dsl.All(r.keyedQuery(), markedBy("_seq_no", marks)), "size": keys, "collapse": dsl.Object{"field": r.Keys[0].Path},
	}))
	if err != nil {
		return nil, collapseFailure(unusableIfTooLarge(err, collapseStrategy))
	}
	return &plan.Extend{Input: &plan.Values{Output: r.search.Stored, Rows: page.Rows}, Computed: r.search.Computed}, nil
}

// collapseFailure recognises the refusal of a key that holds arrays.
func collapseFailure(err error) error {
	if cluster.Classify(err).Has(cluster.CannotCollapse) {
		return noShortcut("a key holds arrays")
	}
	return err
}

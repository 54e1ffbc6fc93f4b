package pushdown

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

func (r *dedupReader) collapses() bool {
	if len(r.keys) != 1 || !r.keys[0].isField() || r.step.Count > 1 || r.step.KeepEmpty || r.step.KeepNullKeys {
		return false
	}
	field := r.search.field(r.search.inline(r.step.Keys[0]))
	return field.Everywhere && field.AliasOf == "" && (field.Type == value.String || field.Type.IsInteger())
}

func (r *dedupReader) collapseSize() int {
	if r.wanted > 0 {
		return min(r.wanted, r.planner.PageSize)
	}
	return r.planner.PageSize
}

// collapseBody counts the key's values beside the documents, to notice arrays.
func (r *dedupReader) collapseBody(decoder *schema.Decoder) dsl.Object {
	key := dsl.Object{"field": r.keys[0].path}
	body := aggregationBody(r.keyedQuery(), dsl.Object{"values": dsl.Object{"value_count": key}})
	body["size"], body["collapse"] = r.collapseSize(), key
	body["sort"], _, _ = r.planner.sortClauses(r.search, r.search.order)
	maps.Copy(body, decoder.Request())
	return body
}

// collapse reads the winners in order. A collapsed search cannot be paged, so a
// second request leaves out the keys of the first; more than that is too slow.
func (r *dedupReader) collapse(ctx context.Context, snapshot *cluster.Snapshot) (plan.Node, error) {
	decoder := r.search.newDecoder()
	body, winners := r.collapseBody(decoder), &plan.Values{Output: r.search.stored}
	var keys []json.RawMessage
	for range 2 {
		reply, err := r.search.aggregate(ctx, snapshot, body)
		if err != nil {
			return nil, collapseFailure(err)
		}
		if reply.Get("aggregations.values.value").Int() > reply.Get("hits.total.value").Int() {
			return nil, errNoShortcut
		}
		before, keyPath := len(keys), "fields."+gjson.Escape(r.keys[0].path)+".0"
		for _, hit := range reply.Get("hits.hits").ForEach {
			winners.Rows, keys = append(winners.Rows, decoder.Hit(hit)), append(keys, json.RawMessage(hit.Get(keyPath).Raw))
		}
		if len(keys)-before < r.collapseSize() || (r.wanted > 0 && len(keys) >= r.wanted) {
			return &plan.Extend{Input: winners, Computed: r.search.computed}, nil
		}
		body["query"] = dsl.All(r.keyedQuery(), dsl.Not(dsl.Object{"terms": dsl.Object{r.keys[0].path: keys}}))
		body["track_total_hits"] = false
		delete(body, "aggs")
	}
	return nil, errInexact
}

// collapsesMarked reports whether to collapse the documents that _seq_no marks. Each
// number is in every shard, and those in the wrong one are then not fetched.
func (r *dedupReader) collapsesMarked(size estimate) bool {
	return r.collapses() && r.planner.allows(collapseStrategy) && len(r.search.order) == 0 && len(r.unkeyed()) == 0 &&
		size.shards > 1 && size.groups > int64(r.planner.PageSize)/10 && size.groups <= int64(r.planner.PageSize)
}

func (r *dedupReader) collapseMarked(ctx context.Context, snapshot *cluster.Snapshot, marks []int64, keys int64) (plan.Node, error) {
	h := (&hitReader{planner: r.planner, search: r.search}).newScan()
	page, _, err := h.fetch(ctx, snapshot, h.bodyWith(dsl.Object{
		"query": dsl.All(r.keyedQuery(), markedBy("_seq_no", marks)), "size": keys, "collapse": dsl.Object{"field": r.keys[0].path},
	}))
	if err != nil {
		return nil, collapseFailure(inexactIfTooLarge(err))
	}
	return &plan.Extend{Input: &plan.Values{Output: r.search.stored, Rows: page.Rows}, Computed: r.search.computed}, nil
}

// collapseFailure recognises the refusal of a key that holds arrays.
func collapseFailure(err error) error {
	if failure, ok := errors.AsType[*cluster.Error](err); ok && strings.Contains(failure.Body, "failed to collapse") {
		return errNoShortcut
	}
	return err
}

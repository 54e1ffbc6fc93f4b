package catalog

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
)

// IndexState is where the shards of one index stand.
type IndexState struct {
	// History is empty while some primary does not answer, or is starting. A recreated,
	// shrunk or split index has a new uuid; one restored in place, new history uuids.
	// A crash leaves it as it is: PrimaryTerms tells of that.
	History string
	// Heads are the highest numbers given out. Committed are those up to which every copy
	// has all operations on disk, whatever the translog's durability. A crash may undo the
	// operations between the two, and hand their numbers out again, but never an earlier one.
	Heads, Committed []int64
	Documents        int64
}

// States reads the open indices that match a pattern.
func States(ctx context.Context, c *cluster.Cluster, pattern string) (map[string]IndexState, error) {
	return statesOf(ctx, c, pattern, "open")
}

// StatesWithHidden is States for a pattern that also matches hidden indices.
func StatesWithHidden(ctx context.Context, c *cluster.Cluster, pattern string) (map[string]IndexState, error) {
	return statesOf(ctx, c, pattern, "open,hidden")
}

func statesOf(ctx context.Context, c *cluster.Cluster, pattern, wildcards string) (map[string]IndexState, error) {
	const shard = ",indices.*.shards.*."
	reply, err := c.Do(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path(pattern, "_stats", "docs"), Query: url.Values{
		"level": {"shards"}, "ignore_unavailable": {"true"}, "expand_wildcards": {wildcards},
		"filter_path": {"_shards,indices.*.uuid" + shard + "seq_no" + shard + "routing.primary" + shard + "routing.state" +
			shard + "docs.count" + shard + "commit.user_data.history_uuid"},
	}})
	if cluster.HasStatus(err, http.StatusNotFound) {
		return map[string]IndexState{}, nil
	} else if err != nil {
		return nil, err
	}
	if err := cluster.CheckShards(reply, "read the statistics of "+pattern); err != nil {
		return nil, err
	}
	states := map[string]IndexState{}
	for name, index := range gjson.Get(reply, "indices").ForEach {
		states[name.Str] = parseState(index)
	}
	if shards := gjson.Get(reply, "_shards"); shards.Get("successful").Int() < shards.Get("total").Int() {
		err = blankIncomplete(ctx, c, pattern, states)
	}
	return states, err
}

// PrimaryTerms returns the term of each shard of an index. If two readings agree, the shard lost
// no operation between them. If they differ and the History does not, it is the same index, but
// what was not committed may be gone, and its numbers may now belong to other operations.
//
// The cluster renders the whole mapping to answer, so this is not part of States.
func PrimaryTerms(ctx context.Context, c *cluster.Cluster, index string) ([]int64, error) {
	reply, err := c.Do(ctx, cluster.Request{
		Method: http.MethodGet, Path: cluster.Path("_cluster", "state", "metadata", index),
		Query: url.Values{"filter_path": {"metadata.indices.*.primary_terms"}},
	})
	if err != nil {
		return nil, fmt.Errorf("read the primary terms of [%s]: %w", index, err)
	}
	byShard := gjson.Get(reply, "metadata.indices."+gjson.Escape(index)+".primary_terms").Map()
	if len(byShard) == 0 {
		return nil, fmt.Errorf("the cluster tells no primary terms of [%s]", index)
	}
	terms := make([]int64, len(byShard))
	for shard := range terms {
		terms[shard] = byShard[strconv.Itoa(shard)].Int()
	}
	return terms, nil
}

// blankIncomplete empties the states that lack a shard. The statistics leave out an unassigned
// one without a failure, so an index would pass for one with fewer shards, or for none.
func blankIncomplete(ctx context.Context, c *cluster.Cluster, pattern string, states map[string]IndexState) error {
	reply, err := c.Do(ctx, cluster.Request{
		Method: http.MethodGet, Path: cluster.Path(pattern, "_settings", "index.number_of_shards,index.verified_before_close"),
		Query: url.Values{"ignore_unavailable": {"true"}},
	})
	if cluster.IsDenied(err) { // the right to the statistics is enough to go on
		return nil
	}
	for name, index := range gjson.Parse(reply).ForEach {
		settings := index.Get("settings.index")
		if !settings.Get("verified_before_close").Bool() && settings.Get("number_of_shards").Int() > int64(len(states[name.Str].Heads)) {
			states[name.Str] = IndexState{}
		}
	}
	return err
}

func parseState(index gjson.Result) (state IndexState) {
	history, shards := index.Get("uuid").Str, index.Get("shards").Map()
	for shard := range len(shards) {
		primary := shards[strconv.Itoa(shard)].Get("#(routing.primary==true)")
		// One that replays its translog tells how far it has come with that.
		if !primary.Get("seq_no").Exists() || primary.Get("routing.state").Str == "INITIALIZING" {
			return IndexState{}
		}
		history += primary.Get("commit.user_data.history_uuid").Str
		state.Heads = append(state.Heads, primary.Get("seq_no.max_seq_no").Int())
		state.Committed = append(state.Committed, primary.Get("seq_no.global_checkpoint").Int())
		state.Documents += primary.Get("docs.count").Int()
	}
	if len(shards) > 0 {
		sum := sha256.Sum256([]byte(history))
		state.History = hex.EncodeToString(sum[:16])
	}
	return state
}

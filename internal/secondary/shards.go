package secondary

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/tidwall/gjson"

	"pplproxy/internal/cluster"
)

// indexState is where the shards of one index stand.
type indexState struct {
	// history is empty while some primary does not answer. A recreated, shrunk or
	// split index has a new uuid; one restored in place, new history uuids.
	history string
	// heads are the highest numbers given out, and committed those up to which
	// every copy has all operations.
	heads, committed []int64
	documents        int64
}

// states reads the open indices that match a pattern.
func (m *Manager) states(ctx context.Context, pattern string) (map[string]indexState, error) {
	const shard = ",indices.*.shards.*."
	reply, err := m.cluster.Do(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path(pattern, "_stats", "docs"), Query: url.Values{
		"level": {"shards"}, "ignore_unavailable": {"true"},
		"filter_path": {"_shards.failed,indices.*.uuid" + shard + "seq_no" + shard + "routing.primary" + shard + "docs.count" + shard + "commit.user_data.history_uuid"},
	}})
	if cluster.HasStatus(err, http.StatusNotFound) {
		return map[string]indexState{}, nil
	} else if err != nil {
		return nil, err
	}
	if err := checkShards(reply, "read the statistics of "+pattern); err != nil {
		return nil, err
	}
	states := map[string]indexState{}
	for name, index := range gjson.Get(reply, "indices").ForEach {
		states[name.Str] = parseState(index)
	}
	return states, nil
}

func parseState(index gjson.Result) (state indexState) {
	history, shards := index.Get("uuid").Str, index.Get("shards").Map()
	for shard := range len(shards) {
		primary := shards[strconv.Itoa(shard)].Get("#(routing.primary==true)")
		if !primary.Get("seq_no").Exists() {
			return indexState{}
		}
		history += primary.Get("commit.user_data.history_uuid").Str
		state.heads = append(state.heads, primary.Get("seq_no.max_seq_no").Int())
		state.committed = append(state.committed, primary.Get("seq_no.global_checkpoint").Int())
		state.documents += primary.Get("docs.count").Int()
	}
	if len(shards) > 0 {
		state.history = digest(history)
	}
	return state
}

func checkShards(reply, action string) error {
	if failed := gjson.Get(reply, "_shards.failed").Int(); failed > 0 {
		return fmt.Errorf("%d shards failed to %s", failed, action)
	}
	return nil
}

// refresh makes all that an index has taken searchable on every copy.
func (m *Manager) refresh(ctx context.Context, index string) error {
	reply, err := m.cluster.Do(ctx, cluster.Request{Method: http.MethodPost, Path: cluster.Path(index, "_refresh")})
	if err != nil {
		return err
	}
	return checkShards(reply, "refresh "+index)
}

// checkFollowable refuses an index whose replicas a refresh does not bring up to date.
func (m *Manager) checkFollowable(ctx context.Context, index string, shards int) error {
	reply, err := m.cluster.Do(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path(index, "_settings")})
	settings := gjson.Get(reply, "*.settings.index")
	switch {
	case err != nil:
		return err
	case settings.Get("replication.type").Str == "SEGMENT":
		return fmt.Errorf("%s uses segment replication, whose replicas may be behind the entries", index)
	case settings.Get("number_of_shards").Int() != int64(shards):
		return fmt.Errorf("some shards of %s are not available", index)
	}
	return nil
}

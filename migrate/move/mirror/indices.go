package mirror

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/indexname"
	"pplproxy/migrate/move/shape"
)

// index is how one cluster defines an index.
type index struct {
	// name is what its cluster calls it. A move knows it by a name that is the same on both sides.
	name         string
	uuid, stream string
	// settings are those that a copy takes, and own the others.
	settings, own     shape.Settings
	mappings, aliases gjson.Result
	// layout is equal where ids fall into the same shards.
	layout [2]int64
	// terms are the primary terms of the shards.
	terms  []int64
	blocks blocks
	closed bool
	// gates are the aliases that a move has added for itself. They are not among aliases.
	gates []string
}

const finalPipeline = "index.final_pipeline"

func get(ctx context.Context, c *cluster.Cluster, path string, params ...string) (gjson.Result, error) {
	query := url.Values{}
	for pair := range slices.Chunk(params, 2) {
		query.Set(pair[0], pair[1])
	}
	reply, err := c.Do(ctx, cluster.Request{Method: http.MethodGet, Path: path, Query: query})
	if cluster.HasStatus(err, http.StatusNotFound) {
		err = nil
	}
	return gjson.Parse(reply), err
}

func send(ctx context.Context, c *cluster.Cluster, method string, body any, path ...string) error {
	_, err := c.Do(ctx, cluster.Request{Method: method, Path: cluster.Path(path...), Body: body})
	return err
}

func readIndices(ctx context.Context, c *cluster.Cluster, pattern string) (map[string]*index, error) {
	lenient := []string{"ignore_unavailable", "true", "expand_wildcards", "all", "flat_settings", "true"}
	defined, err := get(ctx, c, cluster.Path(pattern), lenient...)
	if err != nil {
		return nil, err
	}
	state, err := get(ctx, c, cluster.Path("_cluster", "state", "metadata", pattern),
		append(lenient, "filter_path", "metadata.indices.*.routing_num_shards,metadata.indices.*.state,metadata.indices.*.primary_terms")...)
	if err != nil {
		return nil, err
	}
	indices, states := map[string]*index{}, state.Get("metadata.indices").Map()
	for name, body := range defined.ForEach {
		all := shape.Flatten(body.Get("settings"))
		maps.DeleteFunc(all, func(_, setting string) bool { return setting == shape.Null })
		x := &index{
			name: name.Str, uuid: all.Text("index.uuid"), stream: body.Get("data_stream").Str, mappings: body.Get("mappings"),
			settings: all.Portable(), own: all.Only(func(key string) bool { return !shape.IsCopied(key) }),
			layout: [2]int64{gjson.Parse(all[shape.Shards]).Int(), states[name.Str].Get("routing_num_shards").Int()},
			blocks: blocksOf(all), closed: states[name.Str].Get("state").Str == "close",
		}
		x.aliases, x.gates = withoutGates(body.Get("aliases"))
		for shard := range int(x.layout[0]) {
			x.terms = append(x.terms, states[name.Str].Get("primary_terms."+strconv.Itoa(shard)).Int())
		}
		if indexname.IsDateMath(all.Text("index.provided_name")) && x.stream == "" {
			x.settings[indexname.CreatedAs] = all["index.provided_name"]
		}
		known, _ := indexname.Generation(x.stream, x.name)
		indices[known] = x
	}
	return indices, nil
}

func (x *index) isTable() bool { return x.engine() != "" }

func (x *index) isAsync() bool {
	return strings.EqualFold(x.settings["index.translog.durability"], `"async"`)
}

func (x *index) isAppendOnly() bool { return x.settings["index.append_only.enabled"] == `"true"` }

func (x *index) isHidden() bool { return x.settings[shape.Hidden] == `"true"` }

// namesIn returns what their cluster calls some indices.
func namesIn(indices []*index) (names []string) {
	for _, x := range indices {
		names = append(names, x.name)
	}
	return names
}

// realNames is namesIn for the indices that a move knows by some names.
func realNames(indices map[string]*index, known []string) (names []string) {
	for _, name := range known {
		names = append(names, indices[name].name)
	}
	return names
}

func aliasesOf(indices map[string]*index) (aliases []string) {
	for _, x := range indices {
		aliases = slices.AppendSeq(aliases, maps.Keys(x.aliases.Map()))
	}
	slices.Sort(aliases)
	return slices.Compact(aliases)
}

func conflict(format string, args ...any) error { return diag.New(diag.Conflict, format, args...) }

// pair is an index and its copy, which is nil while a data stream has not rolled over that far.
type pair struct {
	name               string
	original, copied   *index
	state, stateOfCopy catalog.IndexState
}

// history changes when either side may have lost operations, or given their numbers to others. It is the same in both directions.
func (p *pair) history() string {
	if p.copied == nil {
		return ""
	}
	sides := []string{fmt.Sprint(p.state.History, p.original.terms), fmt.Sprint(p.stateOfCopy.History, p.copied.terms)}
	return slices.Min(sides) + slices.Max(sides)
}

// lineage changes only when either side is another index.
func (p *pair) lineage() string {
	return min(p.state.History, p.stateOfCopy.History) + max(p.state.History, p.stateOfCopy.History)
}

func (p *pair) isReady() bool {
	return p.copied != nil && p.state.History != "" && p.stateOfCopy.History != ""
}

// isSplit reports whether each shard is copied by itself.
func (p *pair) isSplit() bool {
	return p.original.stream == "" && p.copied != nil && p.original.layout == p.copied.layout
}

// unitOf names the unit of a shard. Only one unit writes to a shard of the copy, so it knows which writes are its own.
func (p *pair) unitOf(shard int) string {
	switch {
	case p.original.stream != "":
		return p.original.stream
	case p.isSplit():
		return p.name + "#" + strconv.Itoa(shard)
	}
	return p.name
}

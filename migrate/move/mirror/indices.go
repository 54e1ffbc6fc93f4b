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
	"pplproxy/internal/primarykey"
	"pplproxy/migrate/move/route"
)

// index is how one cluster defines an index.
type index struct {
	uuid, stream string
	// settings are those that a copy takes, as JSON.
	settings          map[string]string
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

// ownSettings start the names of what each cluster sets for itself.
var ownSettings = []string{
	"uuid", "creation_date", "provided_name", "version.", "history.", "resize.", "shrink.", "routing.allocation.", "blocks.",
	"verified_", "replication.type", "remote_store.", "number_of_shards", "number_of_routing_shards",
}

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
		all := body.Get("settings").Map()
		x := &index{
			uuid: all["index.uuid"].Str, stream: body.Get("data_stream").Str, settings: map[string]string{},
			mappings: body.Get("mappings"),
			layout:   [2]int64{all["index.number_of_shards"].Int(), states[name.Str].Get("routing_num_shards").Int()},
			blocks:   blocksOf(all), closed: states[name.Str].Get("state").Str == "close",
		}
		x.aliases, x.gates = withoutGates(body.Get("aliases"))
		for shard := range int(x.layout[0]) {
			x.terms = append(x.terms, states[name.Str].Get("primary_terms."+strconv.Itoa(shard)).Int())
		}
		for key, setting := range all {
			if !slices.ContainsFunc(ownSettings, func(own string) bool { return strings.HasPrefix(key, "index."+own) }) {
				x.settings[key] = setting.Raw
			}
		}
		for _, key := range []string{indexname.CreatedAs, "index.provided_name"} {
			if indexname.IsDateMath(all[key].Str) && x.stream == "" {
				x.settings[indexname.CreatedAs] = all[key].Raw
			}
		}
		indices[name.Str] = x
	}
	return indices, nil
}

func (x *index) isTable() bool { return x.engine() != "" }

func (x *index) isAsync() bool {
	return strings.EqualFold(x.settings["index.translog.durability"], `"async"`)
}

func (x *index) isAppendOnly() bool { return x.settings["index.append_only.enabled"] == `"true"` }

// obstacle says why an index cannot be copied, or is "".
func (x *index) obstacle(name string, spec route.Spec) string {
	source := x.mappings.Get("_source")
	excluded := slices.DeleteFunc(source.Get("excludes").Array(), func(field gjson.Result) bool {
		return x.isTable() && field.Str == primarykey.Marker
	})
	_, generation, _ := strings.Cut(name, ".ds-"+x.stream+"-")
	_, notNumber := strconv.Atoi(generation)
	switch {
	case x.closed:
		return "it is closed"
	case source.Get("enabled").Type == gjson.False:
		return "it keeps no _source"
	case len(excluded) > 0:
		return fmt.Sprintf("%v is excluded from _source", excluded)
	case len(source.Get("includes").Array()) > 0:
		return "_source includes only " + source.Get("includes").Raw
	case x.stream != "" && notNumber != nil:
		return "the other cluster cannot give a backing index this name"
	case x.stream == "" && !spec.Covers(name):
		return "it is matched only through an alias; name the index itself"
	case x.stream == "" && x.settings["index.hidden"] == `"true"` && !slices.Contains(spec.Patterns(), name):
		return "it is hidden; add its whole name to the move's index"
	case x.stream == "" && name[0] == '.' && spec.Index[0] == '*':
		return "it is a cluster's own; start the pattern with a name"
	}
	return ""
}

func aliasesOf(indices map[string]*index) (aliases []string) {
	for _, x := range indices {
		aliases = slices.AppendSeq(aliases, maps.Keys(x.aliases.Map()))
	}
	slices.Sort(aliases)
	return slices.Compact(aliases)
}

// checkAliases refuses an alias that would be left with indices on two clusters.
func checkAliases(ctx context.Context, c *cluster.Cluster, indices map[string]*index) error {
	for _, names := range indexname.Lists(aliasesOf(indices)) {
		members, err := get(ctx, c, cluster.Path("_alias", names))
		if err != nil {
			return err
		}
		for name, body := range members.ForEach {
			if indices[name.Str] == nil {
				return conflict("the alias %s also stands for [%s], which is not in the move; add it to the move's index",
					body.Get("aliases.@keys").Raw, name.Str)
			}
		}
	}
	return nil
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

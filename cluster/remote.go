package cluster

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/rest"
	"pplproxy/internal/schema"
)

// unknownLimit stands for the ignore_above of a remote keyword, so that no value is taken to be in its index.
const unknownLimit = 1

// IsRemote reports whether cross-cluster search is among indices. Date math has colons too.
func IsRemote(indices string) bool {
	for name := range strings.SplitSeq(indices, ",") {
		if before, _, _ := strings.Cut(name, "<"); strings.Contains(before, ":") {
			return true
		}
	}
	return false
}

// countShards fails unless every cluster answers.
func (c *Cluster) countShards(ctx context.Context, indices string) (int, error) {
	reply, err := c.Search(ctx, Search{Indices: indices, Body: dsl.Object{"size": 0, "query": dsl.MatchNone()}})
	return int(gjson.Get(reply, "_shards.total").Int()), err
}

// openRemoteSnapshot checks for a skipped cluster, of which a point in time says nothing.
func (c *Cluster) openRemoteSnapshot(ctx context.Context, t *schema.Table) (*Snapshot, error) {
	indices := t.Pattern
	snapshot, err := c.openSnapshot(ctx, t)
	if err != nil {
		return nil, err
	}
	shards, err := c.countShards(ctx, indices)
	if err == nil && shards > snapshot.Shards {
		err = errSkipped(indices)
	}
	if err != nil {
		snapshot.Close(ctx)
		return nil, err
	}
	return snapshot, nil
}

// remoteMappings writes the reply of _field_caps as that of _mapping, with each field
// marked as inferred.
func (c *Cluster) remoteMappings(ctx context.Context, indices string) (string, error) {
	reply, err := c.Do(ctx, Request{
		Method: http.MethodGet, Path: Path(indices, "_field_caps"),
		Query: url.Values{"fields": {"*"}, "include_unmapped": {"true"}},
	})
	if err != nil {
		return "", err
	}
	// That reply leaves out a cluster that fails, and its fields would be taken for typos.
	if _, err := c.countShards(ctx, indices); err != nil {
		return "", err
	}
	all, fields := gjson.Get(reply, "indices").Array(), gjson.Get(reply, "fields").Map()
	paths := slices.Sorted(maps.Keys(fields)) // parents first
	mappings := map[string]dsl.Object{}
	for _, index := range all {
		mappings[index.Str] = dsl.Object{"mappings": dsl.Object{"dynamic": "unknown"}}
	}
	for _, path := range paths {
		for kind, capabilities := range fields[path].ForEach {
			if kind.Str == "unmapped" || strings.HasPrefix(kind.Str, "_") || capabilities.Get("metadata_field").Bool() {
				continue
			}
			in := all
			if listed := capabilities.Get("indices"); listed.IsArray() {
				in = listed.Array()
			}
			for _, index := range in {
				if root, ok := mappings[index.Str]["mappings"].(dsl.Object); ok {
					addDefinition(root, path, kind.Str, capabilities)
				}
			}
		}
	}
	text, err := json.Marshal(mappings)
	return string(text), err
}

func addDefinition(root dsl.Object, path, kind string, capabilities gjson.Result) {
	definition := root
	for name := range strings.SplitSeq(path, ".") {
		section := "fields"
		if parent := definition["type"]; parent == nil || parent == "object" || parent == "nested" {
			section = "properties"
		}
		definition = rest.Child(definition, section, name)
	}
	definition["type"], definition["inferred"] = kind, true
	definition["index"], definition["doc_values"] = capabilities.Get("searchable").Bool(), capabilities.Get("aggregatable").Bool()
	switch kind {
	case "keyword":
		definition["ignore_above"] = unknownLimit
	case "date", "date_nanos":
		definition["format"] = "strict_date_optional_time||yyyy-MM-dd HH:mm:ss[.SSSSSSSSS]||yyyy/MM/dd[ HH:mm:ss]||epoch_millis"
	}
}

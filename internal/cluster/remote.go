package cluster

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
)

// assumedIgnoreAbove stands for the unknown limit of a remote keyword sub-field.
// It is so low that every query on one carries a guard.
const assumedIgnoreAbove = 1

// remoteMappings writes the reply of _field_caps as that of _mapping.
func (c *Cluster) remoteMappings(ctx context.Context, indices string) (string, error) {
	reply, err := c.Do(ctx, Request{
		Method: http.MethodGet, Path: Path(indices, "_field_caps"),
		Query: url.Values{"fields": {"*"}, "include_unmapped": {"true"}},
	})
	if err != nil {
		return "", err
	}
	if !gjson.Valid(reply) {
		return "", c.unreachable(ctx, errCutReply)
	}
	all, fields := gjson.Get(reply, "indices").Array(), gjson.Get(reply, "fields").Map()
	var paths []string
	for path := range fields {
		paths = append(paths, path)
	}
	slices.Sort(paths) // parents first
	mappings := map[string]dsl.Object{}
	for _, index := range all {
		mappings[index.Str] = dsl.Object{"mappings": dsl.Object{}}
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
	definition, section := root, ""
	for name := range strings.SplitSeq(path, ".") {
		section = "fields"
		if parent := definition["type"]; parent == nil || parent == "object" || parent == "nested" {
			section = "properties"
		}
		definition = memberOf(memberOf(definition, section), name)
	}
	definition["type"] = kind
	definition["index"], definition["doc_values"] = capabilities.Get("searchable").Bool(), capabilities.Get("aggregatable").Bool()
	switch {
	case kind == "keyword" && section == "fields":
		definition["ignore_above"] = assumedIgnoreAbove
	case kind == "date" || kind == "date_nanos":
		definition["format"] = "strict_date_optional_time||yyyy-MM-dd HH:mm:ss[.SSSSSSSSS]||yyyy/MM/dd[ HH:mm:ss]||epoch_millis"
	}
}

func memberOf(object dsl.Object, name string) dsl.Object {
	member, ok := object[name].(dsl.Object)
	if !ok {
		member = dsl.Object{}
		object[name] = member
	}
	return member
}

package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/rest"
)

// EachIndex calls each with every member of the reply of GET /indices/api, one in memory at
// a time. If the request is repeated, so are the calls.
func (c *Cluster) EachIndex(
	ctx context.Context, indices string, api []string, query url.Values, each func(name string, body gjson.Result),
) error {
	if strings.HasPrefix(indices, "_") && indices != "_all" {
		// In a path, a name such as _nodes would choose another API.
		return errReservedName(indices)
	}
	_, err := c.Do(ctx, Request{Method: http.MethodGet, Path: Path(append([]string{indices}, api...)...), Query: query, Consume: func(reply io.Reader) error {
		decoder := json.NewDecoder(reply)
		_, err := decoder.Token()
		for err == nil && decoder.More() {
			var name json.Token
			var body json.RawMessage
			if name, err = decoder.Token(); err == nil {
				err = decoder.Decode(&body)
			}
			if text, ok := name.(string); ok && err == nil {
				each(text, gjson.ParseBytes(body))
			}
		}
		if err == nil {
			_, err = decoder.Token()
		}
		return err
	}})
	return err
}

// EachMapping calls each with the mappings object of every index. For a remote cluster,
// and for a caller who may only read, it is pieced together from what they do tell.
// onlyReads is set for such a caller. If it was set already, the plain request is tried last.
func (c *Cluster) EachMapping(ctx context.Context, indices string, onlyReads *bool, each func(name string, mappings gjson.Result)) error {
	inner := func(name string, body gjson.Result) { each(name, body.Get("mappings")) }
	if IsRemote(indices) {
		reply, err := c.remoteMappings(ctx, indices)
		for name, body := range gjson.Parse(reply).ForEach {
			inner(name.Str, body)
		}
		return err
	}
	if *onlyReads && c.eachByFields(ctx, indices, each) == nil {
		return nil
	}
	err := c.EachIndex(ctx, indices, []string{"_mapping"}, nil, inner)
	if *onlyReads = HasStatus(err, http.StatusForbidden) && c.eachByFields(ctx, indices, each) == nil; *onlyReads {
		return nil
	}
	return err
}

// Mappings returns the reply of GET /indices/_mapping, by way of EachMapping.
func (c *Cluster) Mappings(ctx context.Context, indices string) (string, error) {
	all := map[string]map[string]json.RawMessage{}
	err := c.EachMapping(ctx, indices, new(bool), func(name string, mappings gjson.Result) {
		all[name] = map[string]json.RawMessage{"mappings": json.RawMessage(cmp.Or(mappings.Raw, "{}"))}
	})
	if err != nil {
		return "", err
	}
	reply, err := json.Marshal(all)
	return string(reply), err
}

// eachByFields needs only the stock read right. It cannot learn which objects take unmapped fields.
func (c *Cluster) eachByFields(ctx context.Context, indices string, each func(string, gjson.Result)) error {
	capabilities := sync.OnceValues(func() (map[string]gjson.Result, error) {
		reply, err := c.Do(ctx, Request{
			Method: http.MethodGet, Path: Path(indices, "_field_caps"),
			Query: url.Values{"fields": {"*"}, "include_unmapped": {"true"}, "filter_path": {"fields.*.nested"}},
		})
		return gjson.Get(reply, "fields").Map(), err
	})
	go func() { _, _ = capabilities() }() // beside the other request
	err := c.EachIndex(ctx, indices, []string{"_mapping", "field", "*"}, nil, func(index string, body gjson.Result) {
		nested, _ := capabilities()
		root, fields := dsl.Object{"dynamic": "unknown"}, body.Get("mappings").Map()
		for path, field := range fields {
			definition := json.RawMessage(field.Get("mapping.*").Raw)
			parent := path[:max(strings.LastIndexByte(path, '.'), 0)]
			switch {
			case len(definition) == 0 || fields[parent].Exists(): // metadata, or a sub-field
			case path == "_source":
				root[path] = definition
			case gjson.GetBytes(definition, "type").Exists():
				object, names := root, strings.Split(path, ".")
				for i, name := range names[:len(names)-1] {
					object = rest.Child(object, "properties", name)
					kind := nested[strings.Join(names[:i+1], ".")].Get("nested")
					if in := kind.Get("indices"); kind.Exists() && (!in.IsArray() || slices.ContainsFunc(in.Array(), func(r gjson.Result) bool { return r.Str == index })) {
						object["type"] = "nested"
					}
				}
				rest.Child(object, "properties")[names[len(names)-1]] = definition
			}
		}
		text, _ := json.Marshal(root) // its parts were JSON
		each(index, gjson.ParseBytes(text))
	})
	_, failure := capabilities()
	return cmp.Or(err, failure)
}

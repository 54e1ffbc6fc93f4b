// Package grouping tests how stats, top, rare and dedup are pushed down.
package grouping

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"pplproxy/compat-tests/harness"
)

// field is a mapping with a few values, so that groups and ties are common.
type field struct {
	mapping string
	values  []any
}

var fields = map[string]field{
	"word":   {`{"type": "keyword"}`, []any{"a", "b", "B", "", "é", "😀", "～", "10", "9"}},
	"tags":   {`{"type": "keyword"}`, []any{"x", "y", []any{"x"}, []any{"y", "x"}, []any{"x", "x"}, []any{}, []any{nil, "z"}}},
	"note":   {`{"type": "text", "fields": {"keyword": {"type": "keyword", "ignore_above": 8}}}`, []any{"up", "down", "far too long", "also too long"}},
	"prose":  {`{"type": "text"}`, []any{"one two", "One two", "three"}},
	"folded": {`{"type": "keyword", "normalizer": "lowercase"}`, []any{"Up", "up", "down"}},
	"filled": {`{"type": "keyword", "null_value": "none"}`, []any{"none", "some", nil}},
	"n":      {`{"type": "integer"}`, []any{-11, -10, -1, 0, 1, 7, 10, 25, "7", 12.7}},
	"ns":     {`{"type": "integer"}`, []any{1, 2, []any{1, 1}, []any{3, 1}, []any{2, 30}}},
	"big":    {`{"type": "long"}`, []any{int64(1)<<53 + 1, int64(1) << 53, -int64(1)<<53 - 1, 5}},
	"d":      {`{"type": "double"}`, []any{0.1, 0.3, -2.5, 0, 1e9 + 0.25, 1e9 + 0.5}},
	"zero":   {`{"type": "double"}`, []any{json.Number("-0.0"), 0, 1}},
	"f":      {`{"type": "float"}`, []any{0.1, 6.2, -3, 0.3}},
	"scaled": {`{"type": "scaled_float", "scaling_factor": 10}`, []any{1.26, 1.31, 2}},
	"ok":     {`{"type": "boolean"}`, []any{true, false, "true"}},
	"addr":   {`{"type": "ip"}`, []any{"10.0.0.9", "10.0.0.10", "::1", "2001:db8::1"}},
	"day":    {`{"type": "date", "format": "yyyy-MM-dd"}`, []any{"1969-12-28", "2024-02-29", "2024-03-03", "2024-03-04"}},
	"nanos":  {`{"type": "date_nanos"}`, []any{"2024-03-01T00:00:00.000000001Z", "2024-03-01T00:00:00.000000002Z", "2024-05-02T10:00:00Z"}},
	"times":  {`{"type": "date"}`, []any{"2024-01-05T00:00:00Z", []any{"2024-02-01T00:00:00Z", "2024-01-01T00:00:00Z"}, "2024-06-01T00:00:00Z"}},
	"@timestamp": {`{"type": "date"}`, []any{
		"1969-12-31T23:59:59.999Z", "2024-02-29T23:59:59.999Z", "2024-03-01T00:00:00Z", "2024-03-03T23:30:00-02:00", "2024-04-01T01:00:00Z",
	}},
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// load fills an index with documents that lack a fifth of their fields.
func load(t *testing.T, node harness.Endpoint, r *rand.Rand, index string, shards, count int, unmapped ...string) {
	properties := map[string]json.RawMessage{"id": []byte(`{"type": "integer"}`)}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(fields)), func(name string) bool { return slices.Contains(unmapped, name) })
	for _, name := range names {
		properties[name] = []byte(fields[name].mapping)
	}
	documents := make([]string, count)
	for i := range documents {
		document := map[string]any{"id": 1000*shards + i}
		for _, name := range names {
			if r.IntN(5) > 0 {
				document[name] = pick(r, fields[name].values...)
			}
		}
		documents[i] = marshal(t, document)
	}
	node.Load(t, index, shards, marshal(t, map[string]any{"properties": properties}), documents)
}

func marshal(t *testing.T, v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

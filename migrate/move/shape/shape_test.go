package shape

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func overlayOf(t *testing.T, settings, mappings string) Overlay {
	t.Helper()
	o, err := Parse(json.RawMessage(settings), json.RawMessage(mappings))
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestMappingsThereAndBack(t *testing.T) {
	for _, c := range []struct{ name, old, over, want, back string }{
		{"another type keeps the sub-fields alone",
			`{"a":{"type":"text","analyzer":"x","fields":{"k":{"type":"keyword"}}},"b":{"type":"ip"}}`, `{"a":{"type":"long"}}`,
			`{"a":{"fields":{"k":{"type":"keyword"}},"type":"long"},"b":{"type":"ip"}}`, `{"b":{"type":"ip"}}`},
		{"parameters are merged, and null takes one away",
			`{"a":{"type":"text","analyzer":"x","norms":false}}`, `{"a":{"analyzer":"y","norms":null}}`,
			`{"a":{"analyzer":"y","type":"text"}}`, `{}`},
		{"a dotted name",
			`{"o":{"properties":{"a":{"type":"ip"},"b":{"type":"ip"}}}}`, `{"o.a":{"type":"keyword"}}`,
			`{"o":{"properties":{"a":{"type":"keyword"},"b":{"type":"ip"}}}}`, `{"o":{"properties":{"b":{"type":"ip"}}}}`},
		{"an object becomes nested",
			`{"o":{"properties":{"a":{"type":"ip"}}}}`, `{"o":{"type":"nested"}}`,
			`{"o":{"properties":{"a":{"type":"ip"}},"type":"nested"}}`, `{"o":{"properties":{"a":{"type":"ip"}}}}`},
		{"an object becomes flat",
			`{"o":{"properties":{"a":{"type":"ip"}}}}`, `{"o":{"type":"flat_object"}}`, `{"o":{"type":"flat_object"}}`, `{}`},
		{"a field that is named type",
			`{"type":{"type":"ip"}}`, `{"type":{"type":"keyword"},"new":{"type":"long"}}`,
			`{"new":{"type":"long"},"type":{"type":"keyword"}}`, `{}`},
	} {
		wrap := func(fields string) string { return `{"properties":` + fields + "}" }
		o := overlayOf(t, "", wrap(c.over))
		if got := o.OverMappings(wrap(c.old)); got != wrap(c.want) {
			t.Errorf("%s: got %s", c.name, got)
		}
		if got := o.MappingsBack(wrap(c.want), wrap(c.old)); got != wrap(c.back) {
			t.Errorf("%s: the way back is %s", c.name, got)
		}
	}
}

func TestChangesMapping(t *testing.T) {
	o := overlayOf(t, "", `{"dynamic":"strict","properties":{"o.a":{"type":"long"},"gone":null}}`)
	for path, want := range map[string]bool{
		"dynamic": true, "_meta": false, "properties.o.properties.a.type": true, "properties.o.properties.b.type": false,
		"properties.o.type": false, "properties.gone": true, "properties.other.type": false,
	} {
		if o.ChangesMapping(path) != want {
			t.Errorf("%s: want %t", path, want)
		}
	}
}

func TestSettingsThereAndBack(t *testing.T) {
	old := Flatten(gjson.Parse(`{"index.codec":"default","index.analysis.analyzer.a.type":"english","index.refresh_interval":"1s"}`))
	o := overlayOf(t, `{"index":{"codec":"zstd"},"number_of_replicas":0,"analysis":{"analyzer":{"a":null,"b":{"filter":["x"]}}}}`, "")
	newer := o.OverSettings(old)
	const want = `{"index.analysis.analyzer.b.filter":["x"],"index.codec":"zstd","index.number_of_replicas":"0","index.refresh_interval":"1s"}`
	if got := encode(newer.Body()); got != want {
		t.Errorf("got %s", got)
	}
	newer["index.refresh_interval"] = `"9s"`
	old["index.refresh_interval"] = `"1s"`
	const back = `{"index.analysis.analyzer.a.type":"english","index.codec":"default","index.refresh_interval":"9s"}`
	if got := encode(o.SettingsBack(newer, old).Body()); got != back {
		t.Errorf("the way back is %s", got)
	}
}

func TestRefusedOverlays(t *testing.T) {
	for _, c := range [][3]string{
		{`[]`, "", "settings must be an object"},
		{`{"blocks.write":true}`, "", "[index.blocks.write]"},
		{`{"hidden":true}`, "", "[index.hidden]"},
		{`{"lifecycle.name":"p"}`, "", "[index.lifecycle.name]"},
		{"", `{"_source":{"enabled":false}}`, "_source"},
		{"", `{"_meta":null}`, "_meta"},
		{"", `{"properties":{"a":"keyword"}}`, "the mapping of [a]"},
	} {
		if _, err := Parse(json.RawMessage(c[0]), json.RawMessage(c[1])); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %s: %v", c[0], c[1], err)
		}
	}
}

// The template is as Elasticsearch 8 shows one for a data stream, and the other as OpenSearch shows the same.
func TestDefinitionIsAlikeOnBothProducts(t *testing.T) {
	const want = `{"data_stream":{},"index_patterns":["a"],"template":{"settings":{"index.codec":"best_compression"}}}`
	for _, shown := range []string{
		`{"index_patterns":["a"],"data_stream":{"hidden":false,"allow_custom_routing":false},"allow_auto_create":true,
			"created_date_millis":1,"template":{"lifecycle":{"enabled":true},"settings":{"index":{"codec":"best_compression","mode":"standard",
			"lifecycle":{"name":"logs"},"routing":{"allocation":{"include":{"_tier_preference":"data_hot"}}}}}}}`,
		`{"index_patterns":["a"],"data_stream":{"timestamp_field":{"name":"@timestamp"}},
			"template":{"settings":{"index":{"codec":"best_compression"}}}}`,
	} {
		if got := encode(Definition(shown)); got != want {
			t.Errorf("got %s", got)
		}
	}
}

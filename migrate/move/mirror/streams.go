package mirror

import (
	"context"
	"errors"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/indexname"
	"pplproxy/migrate/move/shape"
)

// A data stream makes its indices from a template, and today's may not fit an earlier generation. The copy then gets a
// template of that generation for a moment. It is composed of a gate, an empty component template that a switch
// deletes, so it cannot be put once the copy serves.

// withTemplateOf has create make a backing index like an original.
func (m *Mirror) withTemplateOf(ctx context.Context, name string, create func() error) error {
	original := m.originals[name]
	// One that a dead proxy has left would shape this generation too.
	if err := m.dropTemplatesOf(ctx, original.stream); err != nil {
		return err
	}
	template, err := m.templateOnCopy(ctx, original.stream)
	if err != nil {
		return err
	}
	if m.overlay.IsEmpty() && original.fits(template) {
		return create()
	}
	gate := strings.ToLower(newGateName(m.record))
	if err := change(ctx, m.to, http.MethodPut, dsl.Object{"template": dsl.Object{}}, "_component_template", gate); err != nil {
		return err
	}
	if err = m.confirmUnlessFirst(ctx); err == nil {
		err = m.putTemplate(ctx, gate, name)
	}
	if err == nil {
		err = create()
	}
	return errors.Join(err, m.dropTemplateGate(ctx, gate))
}

// templateOnCopy returns what the copy's cluster would make the next index of a data stream from.
func (m *Mirror) templateOnCopy(ctx context.Context, stream string) (gjson.Result, error) {
	existing, err := get(ctx, m.to, cluster.Path("_data_stream", stream))
	if err != nil {
		return gjson.Result{}, err
	}
	path := cluster.Path("_index_template", "_simulate_index", stream) // which fails once the name is taken
	if name := existing.Get("data_streams.0.template").Str; name != "" {
		path = cluster.Path("_index_template", "_simulate", name)
	}
	simulated, err := m.to.Do(ctx, cluster.Request{Method: http.MethodPost, Path: path})
	return gjson.Get(simulated, "template"), err
}

func (m *Mirror) confirmUnlessFirst(ctx context.Context) error {
	if m.isFirst {
		return nil
	}
	return m.confirm(ctx)
}

func (m *Mirror) putTemplate(ctx context.Context, gate, name string) error {
	original := m.originals[name]
	stream, err := get(ctx, m.from, cluster.Path("_data_stream", original.stream))
	if err != nil {
		return err
	}
	options := dsl.Object{}
	if field := stream.Get("data_streams.0.timestamp_field.name").Str; field != "@timestamp" {
		options["timestamp_field"] = dsl.Object{"name": field}
	}
	wanted := m.definitionFor(name)
	delete(wanted.settings, shape.Hidden)
	body := dsl.Object{
		"index_patterns": []string{original.stream}, "data_stream": options, "priority": int64(math.MaxInt64),
		"composed_of": []string{gate},
	}
	for {
		body["template"] = wanted.body()
		err := change(ctx, m.to, http.MethodPut, body, "_index_template", gate)
		if !cluster.HasStatus(err, http.StatusBadRequest) || m.record.Turn == 0 || !dropNamed(wanted.settings, err) {
			return err
		}
	}
}

// fits reports whether an index made from a template can be changed into this one.
func (x *index) fits(template gjson.Result) bool {
	static := append([]string{"index.sort.*", "index.knn", "index.append_only.*"}, textSettings...)
	given := shape.Flatten(template.Get("settings"))
	for _, settings := range []shape.Settings{given, x.settings} {
		for key := range settings {
			if indexname.MatchesAny(static, key) && given[key] != x.settings[key] {
				return false
			}
		}
	}
	return isWithin(template.Get("mappings"), x.mappings, false)
}

// isWithin reports whether a mapping has all of another, and nothing more of its fields than further fields.
func isWithin(part, whole gjson.Result, isField bool) bool {
	if !part.IsObject() {
		return !part.Exists() || part.String() == whole.String()
	}
	parts, wholes := part.Map(), whole.Map()
	for key := range wholes {
		if isField && key != "properties" && !parts[key].Exists() {
			return false
		}
	}
	for key, inner := range parts {
		if key != "properties" {
			if !isWithin(inner, wholes[key], isField) {
				return false
			}
			continue
		}
		fields := wholes[key].Map()
		for name, field := range inner.Map() {
			if !fields[name].Exists() || !isWithin(field, fields[name], true) {
				return false
			}
		}
	}
	return true
}

// dropTemplatesOf removes the move's own templates for one data stream.
func (m *Mirror) dropTemplatesOf(ctx context.Context, stream string) error {
	templates, err := get(ctx, m.to, cluster.Path("_index_template", strings.ToLower(gatePrefix(m.record))+"*"))
	for _, found := range templates.Get("index_templates").Array() {
		if found.Get("index_template.index_patterns.0").Str == stream {
			err = errors.Join(err, m.dropTemplateGate(ctx, found.Get("name").Str))
		}
	}
	return err
}

func (m *Mirror) dropTemplateGates(ctx context.Context) error {
	isStream := func(x *index) bool { return x.stream != "" }
	if !slices.ContainsFunc(slices.Collect(maps.Values(m.originals)), isStream) {
		return nil
	}
	gates, err := get(ctx, m.to, cluster.Path("_component_template", strings.ToLower(gatePrefix(m.record))+"*"))
	for _, found := range gates.Get("component_templates").Array() {
		err = errors.Join(err, m.dropTemplateGate(ctx, found.Get("name").Str))
	}
	return err
}

func (m *Mirror) dropTemplateGate(ctx context.Context, gate string) error {
	err := change(ctx, m.to, http.MethodDelete, nil, "_index_template", gate)
	if cluster.HasStatus(err, http.StatusBadRequest) { // some versions keep any template that matches a data stream
		unused := dsl.Object{"index_patterns": []string{gate}, "composed_of": []string{gate}, "priority": int64(math.MaxInt64)}
		if err = change(ctx, m.to, http.MethodPut, unused, "_index_template", gate); err == nil {
			err = change(ctx, m.to, http.MethodDelete, nil, "_index_template", gate)
		}
	}
	if err != nil {
		return err
	}
	return change(ctx, m.to, http.MethodDelete, nil, "_component_template", gate)
}

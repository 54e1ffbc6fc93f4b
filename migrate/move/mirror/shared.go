package mirror

import (
	"context"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/rest"
	"pplproxy/internal/value"
)

// kind is a sort of definition that indices share.
type kind struct {
	noun, api string
	// body is the gjson path from a reply to what can be put back.
	body string
}

var (
	script         = kind{"stored script", "_scripts", "{script}"}
	pipeline       = kind{"pipeline", "_ingest/pipeline", "@values.0"}
	searchPipeline = kind{"search pipeline", "_search/pipeline", "@values.0"}
	component      = kind{"component template", "_component_template", "component_templates.0.component_template"}
	template       = kind{"index template", "_index_template", "index_templates.0.index_template"}
	legacyTemplate = kind{"template", "_template", "@values.0"}
)

// syncShared copies the templates that match the move, and the pipelines and scripts that they or its indices use.
func (m *Mirror) syncShared(ctx context.Context) error {
	s := &sharing{Mirror: m, seen: map[string]bool{}}
	for _, x := range m.originals {
		for key, setting := range x.settings {
			s.follow(ctx, key, gjson.Parse(setting))
		}
	}
	templates, err := get(ctx, m.from, "/_index_template")
	if err != nil {
		return err
	}
	for _, found := range templates.Get("index_templates").ForEach {
		if m.matches(found.Get("index_template.index_patterns")) {
			s.copy(ctx, template, found.Get("name").Str)
		}
	}
	if templates, err = get(ctx, m.from, "/_template", "filter_path", "*.index_patterns"); err != nil {
		return err
	}
	for name, found := range templates.ForEach {
		if m.matches(found.Get("index_patterns")) {
			s.copy(ctx, legacyTemplate, name.Str)
		}
	}
	return s.err
}

func (m *Mirror) matches(patterns gjson.Result) bool {
	return slices.ContainsFunc(patterns.Array(), func(pattern gjson.Result) bool {
		for name, x := range m.originals {
			if (x.stream == "" && value.MatchesPattern(pattern.Str, name)) || (x.stream != "" && value.MatchesPattern(pattern.Str, x.stream)) {
				return true
			}
		}
		return m.record.Covers(pattern.Str)
	})
}

// sharing is one walk over definitions. It stops at the first error.
type sharing struct {
	*Mirror
	seen map[string]bool
	err  error
}

// follow copies whatever the member at a path names.
func (s *sharing) follow(ctx context.Context, path string, member gjson.Result) {
	endsIn := func(ends ...string) bool {
		return slices.ContainsFunc(ends, func(end string) bool { return strings.HasSuffix("."+path, "."+end) })
	}
	switch {
	case member.IsArray():
		for _, item := range member.ForEach {
			s.follow(ctx, path, item)
		}
	case member.IsObject():
		for key, inner := range member.ForEach {
			if key.Str != "mappings" && key.Str != "_meta" {
				s.follow(ctx, path+"."+key.Str, inner)
			}
		}
	case member.Str == "" || member.Str == "_none":
	case endsIn("search.default_pipeline"):
		s.copy(ctx, searchPipeline, member.Str)
	case endsIn("pipeline.name") && strings.Contains(member.Str, "{{"): // a name that each document chooses
		all, err := get(ctx, s.from, cluster.Path("_ingest", "pipeline", member.Str[:strings.Index(member.Str, "{{")]+"*"))
		for name := range all.ForEach {
			s.copy(ctx, pipeline, name.Str)
		}
		if s.err == nil {
			s.err = err
		}
	case endsIn("default_pipeline", "final_pipeline", "pipeline.name"):
		s.copy(ctx, pipeline, member.Str)
	case endsIn("script.id", "if.id"):
		s.copy(ctx, script, member.Str)
	case endsIn("composed_of"):
		s.copy(ctx, component, member.Str)
	}
}

func (s *sharing) copy(ctx context.Context, k kind, name string) {
	path := append(strings.Split(k.api, "/"), name)
	key := cluster.Path(path...)
	if s.err != nil || s.seen[key] {
		return
	}
	s.seen[key] = true
	var ours, theirs gjson.Result
	if ours, s.err = get(ctx, s.from, key); !ours.Exists() {
		return
	}
	ours = ours.Get(k.body)
	s.follow(ctx, "", ours)
	if s.err != nil || s.shared[key] == ours.Raw {
		return
	}
	if theirs, s.err = get(ctx, s.to, key); s.err != nil {
		return
	}
	switch {
	case reflect.DeepEqual(rest.DecodeObject([]byte(ours.Raw)), rest.DecodeObject([]byte(theirs.Get(k.body).Raw))):
	case theirs.Exists() && s.isFirst:
		s.err = conflict("%s has another %s named [%s]; make the two alike, or delete that one", s.record.Copying(), k.noun, name)
	case theirs.Exists() && s.shared[key] == "": // only what changes from now on is overwritten
	default:
		if s.err = s.refused("the "+k.noun+" ["+name+"]", send(ctx, s.to, http.MethodPut, []byte(ours.Raw), path...)); s.err == nil {
			s.undo = append(s.undo, path)
		}
	}
	if s.err == nil {
		s.shared[key] = ours.Raw
	}
}

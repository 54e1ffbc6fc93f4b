package mirror

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/indexname"
)

// A pipeline runs on the cluster that takes the write, and can name another index only there.

// checkPipelines refuses a switch that would part an index from one that its default pipeline writes to.
func (m *Mirror) checkPipelines(ctx context.Context) error {
	pipelines, err := pipeline.readAll(ctx, m.from)
	if err != nil {
		return err
	}
	all := &redirects{Mirror: m, pipelines: pipelines, seen: map[string]bool{}}
	if err := all.inPipelines(ctx, "*"); err != nil || len(all.found) == 0 {
		return err
	}
	defaults, err := m.defaultPipelines(ctx)
	if err != nil {
		return err
	}
	names := append(m.record.Patterns(), aliasesOf(m.originals)...)
	for _, use := range defaults {
		walk := &redirects{Mirror: m, pipelines: pipelines, seen: map[string]bool{}}
		if err := walk.inPipelines(ctx, use.pipeline); err != nil {
			return err
		}
		overlaps := func(pattern string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return indexname.Overlap(name, pattern) })
		}
		for _, found := range walk.found {

			target := strings.Replace(found.target, ownIndex, use.indices, 1)
			leaves := use.isMoved && !indexname.MatchesAny(names, target)
			enters := !indexname.MatchesAny(names, use.indices) && overlaps(target)
			if leaves || enters {
				return conflict("the pipeline [%s] may send documents from [%s] to [%s], and only one of them is in the move; "+
					"move them together, or pass ignore=%[1]s if it never does", found.pipeline, use.indices, target)
			}
		}
	}
	return nil
}

// defaultPipeline is that of an index, or of the indices that a template is for.
type defaultPipeline struct {
	indices, pipeline string
	isMoved           bool
}

func (m *Mirror) defaultPipelines(ctx context.Context) (all []defaultPipeline, err error) {
	const setting = "settings.index.default_pipeline"
	replies := map[string]gjson.Result{}
	for path, kept := range map[string]string{
		"/_cluster/state/metadata": "metadata.indices.*." + setting, // which takes no rights on other indices
		"/_template":               "*.index_patterns,*." + setting,
		"/_component_template":     "*.name,*.*.template." + setting,
		"/_index_template":         "*.*.index_patterns,*.*.composed_of,*.*.template." + setting,
	} {
		if replies[path], err = get(ctx, m.from, path, "filter_path", kept); err != nil {
			return nil, err
		}
	}
	add := func(indices, name string) {
		if name != "" {
			all = append(all, defaultPipeline{indices, name, m.record.Covers(indices)})
		}
	}
	for _, x := range m.originals {
		add(indexname.StreamOf(x.name), gjson.Parse(x.settings["index.default_pipeline"]).Str)
	}
	for name, index := range replies["/_cluster/state/metadata"].Get("metadata.indices").Map() {
		if stream := indexname.StreamOf(name); m.originals[name] == nil && !m.hasStream(m.originals, stream) {
			add(indexname.StreamOf(name), index.Get(setting).Str)
		}
	}
	for _, legacy := range replies["/_template"].Map() {
		for _, pattern := range legacy.Get("index_patterns").Array() {
			add(pattern.Str, legacy.Get(setting).Str)
		}
	}
	components := map[string]string{}
	for _, found := range replies["/_component_template"].Get("component_templates").Array() {
		components[found.Get("name").Str] = found.Get("component_template.template." + setting).Str
	}
	for _, found := range replies["/_index_template"].Get("index_templates.#.index_template").Array() {
		for _, pattern := range found.Get("index_patterns").Array() {
			add(pattern.Str, found.Get("template."+setting).Str)
			for _, name := range found.Get("composed_of").Array() {
				add(pattern.Str, components[name.Str])
			}
		}
	}
	slices.SortFunc(all, func(a, b defaultPipeline) int { return strings.Compare(a.indices, b.indices) })
	return all, nil
}

// redirects finds the indices that a pipeline, or one that it calls, may send a document to.
type redirects struct {
	*Mirror
	pipelines map[string]gjson.Result
	seen      map[string]bool
	found     []redirect
}

// redirect has a pattern as its target, which may start with ownIndex.
type redirect struct{ pipeline, target string }

const ownIndex = "{{_index}}"

// patternOf returns a pattern for all that a text with placeholders may become.
func patternOf(text string) string {
	if fixed, _, hasPlaceholder := strings.Cut(text, "{{"); hasPlaceholder {
		return fixed + "*"
	}
	return text
}

func targetOf(text string) string {
	text = strings.Replace(text, "{{{_index}}}", ownIndex, 1)
	if rest, isBeside := strings.CutPrefix(text, ownIndex); isBeside {
		return ownIndex + patternOf(rest)
	}
	return indexname.AsPattern(patternOf(text))
}

func (r *redirects) inPipelines(ctx context.Context, pattern string) error {
	for _, name := range slices.Sorted(maps.Keys(r.pipelines)) {
		if !indexname.Matches(pattern, name) || r.seen[name] || indexname.MatchesAny(r.Ignored, name) {
			continue
		}
		r.seen[name] = true
		definition := r.pipelines[name]
		processors := slices.Concat(definition.Get("processors").Array(), definition.Get("on_failure").Array())
		if err := r.inProcessors(ctx, name, processors); err != nil {
			return err
		}
	}
	return nil
}

func (r *redirects) inProcessors(ctx context.Context, name string, processors []gjson.Result) error {
	for _, processor := range processors {
		for sort, options := range processor.Map() {
			if err := r.inProcessor(ctx, name, sort, options); err != nil {
				return err
			}
			inner := slices.Concat(options.Get("on_failure").Array(), options.Get("processor").Array())
			if err := r.inProcessors(ctx, name, inner); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *redirects) inProcessor(ctx context.Context, name, sort string, options gjson.Result) error {
	add := func(target string) { r.found = append(r.found, redirect{name, target}) }
	switch sort {
	case "pipeline":
		return r.inPipelines(ctx, patternOf(options.Get("name").Str))
	case "date_index_name":
		add(targetOf(options.Get("index_name_prefix").Str + "{{date}}"))
	case "reroute":
		add(targetOf(cmp.Or(options.Get("destination").Str, "*")))
	case "set":
		if options.Get("field").Str == "_index" {
			add(targetOf(cmp.Or(options.Get("value").Str, "*")))
		}
	case "script":
		source := cmp.Or(options.Get("source").Str, options.Get("inline").Str, options.Str)
		if id := options.Get("id").Str; id != "" {
			stored, err := script.read(ctx, r.from, id)
			if err != nil {
				return err
			}
			source = stored.Get("script.source").Str
		}
		if indexField.MatchString(source) {
			add("*")
		}
	default:
		// Any other processor that names the field may write it, unless it has another target.
		written := cmp.Or(options.Get("target_field").Str, options.Get("field").Str)
		if written == "_index" || indexField.MatchString(options.Get("[pattern,patterns]").Raw) {
			add("*")
		}
	}
	return nil
}

var indexField = regexp.MustCompile(`\b_index\b`)

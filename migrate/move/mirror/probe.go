package mirror

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/indexname"
	"pplproxy/internal/rest"
	"pplproxy/migrate/move/shape"
)

// A plan has the copy's cluster check definitions by simulating a template, which stores nothing. Hundreds of indices
// have few different pieces between them, so it sends each piece once, and finds those that are refused by halving.

// piece is a setting, a group of settings such as an analyser, a field's definition, or another member of a mapping.
type piece struct {
	// what and remedy are for a person.
	what, remedy string
	settings     shape.Settings
	// member is the name in the mapping, or "" for a field. definition is JSON.
	member, definition string
	indices            []string
}

// pieces are those of the indices that have the same keys of settings, and the same analysers.
type pieces struct {
	list []*piece
	// known is by what tells one from another.
	known map[string]*piece
}

func (p *pieces) add(identity, index string, made func() piece) {
	if p.known[identity] == nil {
		p.known[identity] = new(made())
		p.list = append(p.list, p.known[identity])
	}
	if found := p.known[identity]; len(found.indices) == 0 || found.indices[len(found.indices)-1] != index {
		found.indices = append(found.indices, index)
	}
}

// unprobed are the settings that name fields, which a probe does not have, or that would limit it.
var unprobed = []string{
	"index.sort.*", "index.mapping.*.limit", "index.routing_partition_size", "index.time_series.*", "index.routing_path",
}

// groupOf returns the analyser, filter or similarity that a setting belongs to, or else its key.
func groupOf(key string) string {
	steps := strings.Split(key, ".")
	switch {
	case steps[1] == "analysis" && len(steps) > 4:
		return strings.Join(steps[:4], ".")
	case steps[1] == "similarity" && len(steps) > 3:
		return strings.Join(steps[:3], ".")
	}
	return key
}

// rankOf puts settings after those that they may need.
func rankOf(group string) int {
	switch {
	case strings.HasPrefix(group, "index.analysis.analyzer.") || strings.HasPrefix(group, "index.analysis.normalizer."):
		return 2
	case strings.HasPrefix(group, "index.analysis.") || group == shape.RoutingShards:
		return 1
	}
	return 0
}

func (p *pieces) addSettings(index string, settings shape.Settings) {
	groups := map[string]bool{}
	for key := range settings {
		groups[groupOf(key)] = !indexname.MatchesAny(unprobed, key)
	}
	names := slices.Sorted(maps.Keys(groups))
	slices.SortStableFunc(names, func(a, b string) int { return rankOf(a) - rankOf(b) })
	for _, group := range slices.DeleteFunc(names, func(group string) bool { return !groups[group] }) {
		p.add(group, index, func() piece {
			remedy := fmt.Sprintf(`install the plugin or file that it needs, or change it in settings, where "%s": null leaves it out`, group)
			members := settings.Only(func(key string) bool { return groupOf(key) == group })
			return piece{what: "the setting [" + group + "]", remedy: remedy, settings: members}
		})
	}
}

func (p *pieces) addMappings(index string, mappings gjson.Result) {
	for name, member := range mappings.ForEach {
		// These name fields, or are free.
		if !slices.Contains([]string{"properties", "_meta", "_data_stream_timestamp", "derived", "composite"}, name.Str) {
			p.add("member "+name.Str, index, func() piece {
				remedy := fmt.Sprintf(`change it in mappings, where "%s": null leaves it out`, name.Str)
				return piece{what: "[" + name.Str + "] in the mapping", remedy: remedy, member: name.Str, definition: member.Raw}
			})
		}
	}
	fields := fieldsOf(mappings)
	for _, path := range slices.Sorted(maps.Keys(fields)) {
		kind, definition := typeOf(fields[path]), alone(fields[path])
		if kind == "alias" || kind == "join" {
			continue
		}
		p.add("field "+definition, index, func() piece {
			remedy := "give it, and any field like it, another definition in mappings"
			if nearest := shape.NearestType(kind); nearest != "" {
				remedy += "; the nearest type is " + nearest + ", which does not answer exactly alike"
			}
			return piece{what: fmt.Sprintf("the field [%s] as %s", path, definition), remedy: remedy, definition: definition}
		})
	}
}

// alone returns a field's definition without what refers to other fields.
func alone(field gjson.Result) string {
	members := []string{`"type":` + strconv.Quote(typeOf(field))}
	for name, member := range field.ForEach {
		if name.Str != "properties" && name.Str != "copy_to" && name.Str != "type" {
			members = append(members, name.Raw+":"+member.Raw)
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

// probeDefinitions finds all that the copy's cluster would refuse of the indices' settings and mappings.
func (p *planner) probeDefinitions(ctx context.Context) error {
	sorts := map[string]*pieces{}
	for _, name := range p.names {
		wanted := p.wanted[name]
		ofText := wanted.settings.Only(func(key string) bool { return indexname.MatchesAny(textSettings, key) })
		alike := fmt.Sprint(slices.Sorted(maps.Keys(wanted.settings)), ofText)
		if sorts[alike] == nil {
			sorts[alike] = &pieces{known: map[string]*piece{}}
		}
		sorts[alike].addSettings(p.originals[name].name, wanted.settings)
		sorts[alike].addMappings(p.originals[name].name, gjson.Parse(wanted.mappings))
	}
	for _, alike := range slices.Sorted(maps.Keys(sorts)) {
		if err := p.probePieces(ctx, sorts[alike].list); err != nil {
			return err
		}
	}
	return nil
}

// probePieces takes out the first piece that is refused, until the rest is accepted.
func (p *planner) probePieces(ctx context.Context, list []*piece) error {
	for accepted := 0; ; {
		refusal := p.simulate(ctx, templateOf(list))
		if cluster.IsRefused(refusal) {
			p.leave(fmt.Sprintf("%s did not let the plan simulate a template: %v", p.record.To, refusal),
				"ask for that right, or the start may meet settings and mappings that are refused")
			return nil
		} else if !isRefusedDefinition(refusal) || accepted == len(list) {
			return refusal
		}
		accepted += sort.Search(len(list)-accepted-1, func(more int) bool {
			err := p.simulate(ctx, templateOf(list[:accepted+more+1]))
			if err != nil {
				refusal = err
			}
			return err != nil
		})
		if !isRefusedDefinition(refusal) {
			return refusal
		}
		found := list[accepted]
		reason := strings.ReplaceAll(reasonOf(refusal), " ["+probedField+strconv.Itoa(accepted)+"]", "")
		p.plan.Obstacles.Add(fmt.Sprintf("%s does not accept %s of %s: %s", p.record.To, found.what, some(found.indices), reason), found.remedy)
		list = slices.Delete(list, accepted, accepted+1)
	}
}

func isRefusedDefinition(err error) bool {
	return cluster.HasStatus(err, http.StatusBadRequest) || cluster.HasStatus(err, http.StatusInternalServerError)
}

const probedField = "field"

func templateOf(list []*piece) dsl.Object {
	settings, fields := shape.Settings{"index.mapping.total_fields.limit": `"1000000"`}, dsl.Object{}
	mappings := dsl.Object{"properties": fields}
	for i, each := range list {
		maps.Copy(settings, each.settings)
		if each.member != "" {
			mappings[each.member] = json.RawMessage(each.definition)
		} else if each.definition != "" {
			fields[probedField+strconv.Itoa(i)] = json.RawMessage(each.definition)
		}
	}
	return dsl.Object{"settings": settings.Body(), "mappings": mappings}
}

func (m *Mirror) simulate(ctx context.Context, template any) error {
	body := dsl.Object{"index_patterns": []string{trialPrefix + "probe"}, "priority": int64(math.MaxInt64 - 1), "template": template}
	return send(ctx, m.to, http.MethodPost, body, "_index_template", "_simulate")
}

// probeTemplate checks what a template comes to with its components, which the other cluster may not have yet.
func (s *sharing) probeTemplate(ctx context.Context, k kind, name string, ours gjson.Result) error {
	if k == template {
		composed, err := s.from.Do(ctx, cluster.Request{Method: http.MethodPost, Path: cluster.Path("_index_template", "_simulate", name)})
		if err != nil {
			return err
		}
		ours = gjson.Get(composed, "template")
	}
	body := shape.Definition(ours.Get("{settings,mappings}").Raw)
	if mappings, isObject := body["mappings"].(rest.Object); isObject {
		delete(mappings, "_data_stream_timestamp")
	}
	return s.simulate(ctx, body)
}

// probePipeline has a pipeline built and run on an empty document, which may fail.
func (s *sharing) probePipeline(ctx context.Context, definition rest.Object) error {
	body := dsl.Object{"pipeline": definition, "docs": []any{dsl.Object{"_source": dsl.Object{}}}}
	err := send(ctx, s.to, http.MethodPost, body, "_ingest", "pipeline", "_simulate")
	for path := range s.seen { // a stored script that it names would be there by then
		if name, isScript := strings.CutPrefix(path, "/"+script.api+"/"); isScript && err != nil && cluster.Mentions(err, "["+name+"]") {
			return nil
		}
	}
	return err
}

package simulation

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/indexname"
)

// object joins a member for each of some indices, but those for which there is none.
func object(indices []*index, member func(*index) string) string {
	var members []string
	for _, x := range indices {
		if text := member(x); text != "" {
			members = append(members, `"`+x.name+`":`+text)
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

// rawObject takes members that are JSON already.
func rawObject(members map[string]string) string {
	var texts []string
	for _, name := range slices.Sorted(maps.Keys(members)) {
		texts = append(texts, `"`+name+`":`+members[name])
	}
	return "{" + strings.Join(texts, ",") + "}"
}

func (m *model) serveIndices(r request, name, api, rest string) reply {
	indices := m.resolveFor(r, name)
	if api == "" && r.method == http.MethodPut {
		return m.putIndex(r, name)
	} else if len(indices) == 0 && !strings.Contains(name, "*") {
		return failure(404, "index_not_found_exception", "no such index").reply()
	}
	if r.method == http.MethodGet {
		return m.describe(r, indices, api, rest)
	}
	if api == "_block" {
		return m.block(indices)
	} else if api == "_clone" {
		return m.clone(r, name, rest)
	} else if api == "" && m.indices[name] == nil && m.named(name) != nil {
		return isAnAlias
	} else if api == "_rollover" {
		m.rollOver(indices[0].stream)
		return acknowledged
	}
	for _, x := range indices {
		if answer := m.alter(r, x, api, rest); answer != acknowledged {
			return answer
		}
	}
	return acknowledged
}

func (m *model) putIndex(r request, name string) reply {
	if m.named(name) != nil {
		return failure(400, "resource_already_exists_exception", "exists").reply()
	}
	settings := map[string]string{}
	for key, setting := range gjson.Get(r.body, "settings").ForEach {
		settings[key.Str] = setting.String()
	}
	m.create(name, settings)
	return acknowledged
}

func (m *model) describe(r request, indices []*index, api, rest string) reply {
	switch api {
	case "":
		return reply{200, object(indices, func(x *index) string {
			settings, _ := json.Marshal(x.settings)
			return fmt.Sprintf(`{"aliases":%s,"mappings":{},"settings":%s,"data_stream":%q}`, rawObject(x.aliases), settings, x.stream)
		})}
	case "_settings":
		return reply{200, object(indices, func(x *index) string {
			wanted := maps.Clone(x.settings)
			maps.DeleteFunc(wanted, func(key, _ string) bool { return rest != "" && !indexname.MatchesAny(strings.Split(rest, ","), key) })
			settings, _ := json.Marshal(wanted)
			return `{"settings":` + string(settings) + "}"
		})}
	case "_stats":
		return reply{200, `{"_shards":{"total":1,"successful":1,"failed":0},"indices":` + object(indices, (*index).statistics) + "}"}
	}
	return m.lacks(r)
}

func (x *index) statistics() string {
	if x.isClosed {
		return ""
	}
	x.syncIfDue()
	var shards []string
	for number, s := range x.shards {
		shards = append(shards, `"`+strconv.Itoa(number)+`":[{"routing":{"primary":true},"docs":{"count":`+strconv.Itoa(len(s.visible))+
			`},"seq_no":{"max_seq_no":`+itoa(s.head)+`,"global_checkpoint":`+itoa(s.committed)+"}}]")
	}
	return `{"uuid":"` + x.uuid + `","shards":{` + strings.Join(shards, ",") + "}}"
}

func (x *index) metadata() string {
	terms := map[string]string{}
	for number, s := range x.shards {
		terms[strconv.Itoa(number)] = itoa(s.term)
	}
	state := "open"
	if x.isClosed {
		state = "close"
	}
	return `{"state":"` + state + `","routing_num_shards":` + strconv.Itoa(len(x.shards)) + `,"primary_terms":` + rawObject(terms) + "}"
}

func (m *model) alter(r request, x *index, api, rest string) reply {
	switch api {
	case "_refresh":
		for _, s := range x.shards {
			s.visible = maps.Clone(s.live)
		}
		return acknowledged
	case "_flush":
		x.flush()
		return acknowledged
	case "_settings":
		return m.putSettings(r, x)
	case "_close":
		x.flush()
		x.isClosed = true
	case "_open":
		if x.isClosed {
			x.restart()
		}
		x.isClosed = false
	case "_alias":
		maps.DeleteFunc(x.aliases, func(alias, _ string) bool { return indexname.Matches(rest, alias) })
	case "":
		delete(m.indices, x.name)
	default:
		return m.lacks(r)
	}
	m.version++
	return acknowledged
}

func (x *index) flush() {
	for _, s := range x.shards {
		s.sync()
	}
}

func (m *model) putSettings(r request, x *index) reply {
	changes := gjson.Parse(r.body).Map()
	if _, isLifted := changes["index.blocks.read_only"]; x.settings["index.blocks.read_only"] == "true" && (!isLifted || len(changes) > 1) {
		return failure(403, "cluster_block_exception", "read-only").reply()
	}
	before := maps.Clone(x.settings)
	for key, setting := range changes {
		if x.settings[key] = setting.String(); setting.Type == gjson.Null {
			delete(x.settings, key)
		}
	}
	if !maps.Equal(before, x.settings) {
		m.version++
	}
	return acknowledged
}

func (m *model) serveCluster(r request, api, rest string) reply {
	switch {
	case rest == "state/version":
		return reply{200, `{"version":` + strconv.Itoa(m.version) + "}"}
	case strings.HasPrefix(rest, "state/metadata/"):
		indices := m.resolveFor(r, strings.TrimPrefix(rest, "state/metadata/"))
		return reply{200, `{"metadata":{"indices":` + object(indices, (*index).metadata) + "}}"}
	case api == "_tasks":
		var tasks []string
		for id, description := range m.tasks {
			if m.world.flaw != hidesTasks {
				tasks = append(tasks, fmt.Sprintf(`{"node":"node","id":%d,"description":%q}`, id, description))
			}
		}
		return reply{200, `{"tasks":[` + strings.Join(tasks, ",") + "]}"}
	case api == "_ingest":
		return m.servePipelines(r, strings.TrimPrefix(strings.TrimPrefix(rest, "pipeline"), "/"))
	case api == "_data_stream":
		return m.serveStream(r, rest)
	case api == "_aliases":
		return m.putAliases(r)
	case api == "_alias":
		return reply{200, object(m.resolve(rest), func(x *index) string { return `{"aliases":` + rawObject(x.aliases) + "}" })}
	case api == "_cat" && rest == "aliases":
		var rows []string
		for _, x := range m.resolveWith("*", true) {
			for alias := range x.aliases {
				rows = append(rows, `{"alias":"`+alias+`","index":"`+x.name+`"}`)
			}
		}
		return reply{200, "[" + strings.Join(rows, ",") + "]"}
	case api == "_index_template" && r.method == http.MethodDelete:
		return notFound
	case (r.method == http.MethodGet || strings.HasPrefix(rest, "_simulate")) && slices.Contains(emptyAPIs, api):
		return reply{200, "{}"}
	}
	return m.lacks(r)
}

// emptyAPIs list definitions, of which the model has none.
var emptyAPIs = []string{"_index_template", "_component_template", "_template", "_search", "_scripts", "_cluster", "_settings", "_all"}

func (m *model) servePipelines(r request, name string) reply {
	matching := maps.Clone(m.pipelines)
	maps.DeleteFunc(matching, func(id, _ string) bool { return name != "" && !indexname.Matches(name, id) })
	switch {
	case r.method == http.MethodPut:
		m.pipelines[name] = r.body
	case len(matching) == 0:
		return notFound
	case r.method == http.MethodGet:
		return reply{200, rawObject(matching)}
	case m.world.flaw != keepsGates:
		maps.DeleteFunc(m.pipelines, func(id, _ string) bool { return matching[id] != "" })
	}
	m.version++
	return acknowledged
}

func (m *model) serveStream(r request, name string) reply {
	backing := m.resolve(name)
	switch {
	case r.method == http.MethodPut && len(backing) > 0:
		return failure(400, "resource_already_exists_exception", "exists").reply()
	case r.method == http.MethodPut:
		m.rollOver(name)
	case len(backing) == 0:
		return notFound
	case r.method == http.MethodDelete:
		maps.DeleteFunc(m.indices, func(_ string, x *index) bool { return x.stream == name })
		m.version++
	default:
		var indices []string
		for _, x := range backing {
			indices = append(indices, `{"index_name":"`+x.name+`"}`)
		}
		return reply{200, `{"data_streams":[{"name":"` + name + `","indices":[` + strings.Join(indices, ",") + "]}]}"}
	}
	return acknowledged
}

// putAliases does all of its actions or none.
func (m *model) putAliases(r request) reply {
	actions := gjson.Get(r.body, "actions")
	for _, name := range actions.Get(`#.*.[index,indices]|@flatten:{"deep":true}`).Array() {
		if m.indices[name.Str] == nil {
			return notFound
		}
	}
	for _, action := range actions.ForEach {
		options := action.Get("*")
		for _, name := range slices.Concat(options.Get("index").Array(), options.Get("indices").Array()) {
			x := m.indices[name.Str]
			if action.Get("remove_index").Exists() {
				delete(m.indices, name.Str)
			} else if x.aliases[options.Get("alias").Str] = "{}"; action.Get("remove").Exists() {
				delete(x.aliases, options.Get("alias").Str)
			}
		}
	}
	m.version++
	return acknowledged
}

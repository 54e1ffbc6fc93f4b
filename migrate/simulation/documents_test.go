package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/migrate/move/route"
)

// request is what reaches a model.
type request struct {
	method, path, body string
	query              url.Values
	// isClients is set for what a proxy passes on.
	isClients bool
	// wasAdmitted has the indices that took writes when this one began.
	wasAdmitted map[string]*index
}

type reply struct {
	status int
	body   string
}

var acknowledged = reply{200, `{"acknowledged":true,"_shards":{"total":1,"successful":1,"failed":0}}`}

func (o outcome) reply() reply { return reply{o.status, "{" + o.members + "}"} }

var notFound = failure(404, "resource_not_found_exception", "missing").reply()

// serve answers a request.
func (m *model) serve(r request) reply {
	name, rest, _ := strings.Cut(r.path[1:], "/")
	api, id, _ := strings.Cut(rest, "/")
	switch {
	case name == "_bulk" || api == "_bulk":
		return m.bulk(r)
	case strings.HasPrefix(name, ".pplproxy-") && !strings.HasPrefix(name, route.GatePrefix):
		return m.serveOwn(r, api)
	case strings.HasPrefix(name, "_"):
		return m.serveCluster(r, name, rest)
	case r.method == http.MethodHead && len(m.resolve(name)) == 0:
		return notFound
	case r.method == http.MethodHead:
		return acknowledged
	case api == "_doc" && r.method == http.MethodGet:
		found, answer := m.get(name, id)
		if !found {
			return reply{404, answer}
		}
		return reply{200, answer}
	case api == "_doc" || api == "_update":
		return m.writeOne(r, name, api, id)
	case api == "_mget":
		var answers []string
		for _, wanted := range gjson.Get(r.body, "docs").ForEach {
			_, answer := m.get(name, wanted.Get("_id").Str)
			answers = append(answers, answer)
		}
		return reply{200, `{"docs":[` + strings.Join(answers, ",") + "]}"}
	case api == "_search":
		return m.search(r, name)
	case api == "_update_by_query":
		return m.startTask(name, gjson.Get(r.body, "script.params.token").Str)
	}
	return m.serveIndices(r, name, api, id)
}

// lacks fails the test: a move that sends a new kind of request needs it modelled.
func (m *model) lacks(r request) reply {
	m.world.fail("the model lacks %s %s?%s %s", r.method, r.path, r.query.Encode(), r.body)
	return failure(400, "illegal_argument_exception", "not modelled").reply()
}

// serveOwn keeps the proxies' own documents, which every crash spares.
func (m *model) serveOwn(r request, api string) reply {
	old, exists := m.stored[r.path]
	switch {
	case api == "_stats":
		return notFound
	case api != "_doc":
		return acknowledged
	case r.method == http.MethodPut:
		if (r.query.Has("op_type") && exists) || (r.query.Has("if_seq_no") && (!exists || r.query.Get("if_seq_no") != itoa(old.number))) {
			return conflict.reply()
		}
		m.serial++
		m.stored[r.path] = document{source: r.body, number: int64(m.serial)}
		if r.path == recordsPath {
			m.world.noteRecords(r.body)
		}
		return acknowledged
	case !exists:
		return notFound
	case r.method == http.MethodDelete:
		delete(m.stored, r.path)
		return acknowledged
	}
	return reply{200, `{"_seq_no":` + itoa(old.number) + `,"_primary_term":1,"_source":` + old.source + "}"}
}

func (m *model) writeOne(r request, name, api, id string) reply {
	op := operation{verb: "index", index: name, id: id, source: r.body, isClients: true, wasAdmitted: r.wasAdmitted}
	op.number, _ = strconv.ParseInt(r.query.Get("if_seq_no"), 10, 64)
	op.term, _ = strconv.ParseInt(r.query.Get("if_primary_term"), 10, 64)
	switch {
	case api == "_update":
		op.verb = "update"
		op.source = gjson.Get(r.body, "script.params.token").Str
	case r.method == http.MethodDelete:
		op.verb = "delete"
	case id == "":
		op.verb = "create"
	}
	return m.apply(op).reply()
}

func (m *model) bulk(r request) reply {
	var items []string
	hasErrors := false
	for lines := strings.Split(strings.TrimSuffix(r.body, "\n"), "\n"); len(lines) > 0; lines = lines[1:] {
		op := operation{pipeline: r.query.Get("pipeline"), isClients: r.isClients, wasAdmitted: r.wasAdmitted}
		for verb, options := range gjson.Parse(lines[0]).ForEach {
			op.verb = verb.Str
			op.index = options.Get("_index").Str
			op.id = options.Get("_id").Str
			op.number = options.Get("if_seq_no").Int()
			op.term = options.Get("if_primary_term").Int()
			op.version = options.Get("version").Int()
		}
		if op.verb != "delete" {
			lines = lines[1:]
			op.source = lines[0]
		}
		if op.verb == "update" {
			op.source = gjson.Get(op.source, "script.params.token").Str
		}
		result := outcome{201, `"_id":"aside"`}
		if !strings.HasPrefix(op.index, ".pplproxy-") {
			result = m.apply(op)
		} else if kept := gjson.Parse(op.source); kept.Get("reason").Exists() {
			m.world.aside[kept.Get("source").Raw] = true
		}
		if strings.HasPrefix(result.members, `"error"`) {
			hasErrors = true
			result.members += `,"_index":"` + op.index + `"`
		}
		items = append(items, `{"`+op.verb+`":{`+result.members+`,"status":`+strconv.Itoa(result.status)+"}}")
	}
	return reply{200, `{"took":1,"errors":` + strconv.FormatBool(hasErrors) + `,"items":[` + strings.Join(items, ",") + "]}"}
}

// startTask appends a token to every document, with a long sleep between, as a throttled update by query does.
func (m *model) startTask(name, token string) reply {
	m.serial++
	task := m.serial
	m.tasks[task] = "update-by-query [" + name + "]"
	w := m.world
	w.running.Go(func() {
		isWhole := true
		for i, id := range taskDocuments {
			w.sleep(time.Duration(i) * w.between(0, longestFault))
			w.mutex.Lock()
			isWhole = isWhole && m.apply(operation{verb: "update", index: name, id: id, source: token}).status == 200
			w.mutex.Unlock()
		}
		w.mutex.Lock()
		defer w.mutex.Unlock()
		delete(m.tasks, task)
		w.ledger.finishedTasks[token] = isWhole
	})
	return reply{200, fmt.Sprintf(`{"task":"node:%d"}`, task)}
}

type hit struct {
	index, id string
	document
}

func (m *model) search(r request, name string) reply {
	indices := m.resolve(name)
	if len(indices) == 0 && !strings.Contains(name, "*") {
		return failure(404, "index_not_found_exception", "no such index").reply()
	}
	body := gjson.Parse(r.body)
	matches := m.matcher(r, body.Get("query"))
	only, _, _ := strings.Cut(strings.TrimPrefix(r.query.Get("preference"), "_shards:"), "|")
	var hits []hit
	for _, x := range indices {
		if x.isClosed && x.name == name {
			return failure(400, "index_closed_exception", "closed").reply()
		}
		for number, s := range x.shards {
			if only != "" && only != strconv.Itoa(number) {
				continue
			}
			for id, d := range s.visible {
				if found := (hit{x.name, id, d}); matches(found) {
					hits = append(hits, found)
				}
			}
		}
	}
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Compare(a.number, b.number) })
	hasSource := body.Get("_source").Type != gjson.False && !body.Get("script_fields").Exists()
	var texts []string
	for _, found := range hits[:min(len(hits), int(body.Get("size").Int()))] {
		text := "{" + found.describe(found.index, found.id) + `,"sort":[` + itoa(found.number) + `],"fields":{"size":[30]}`
		if hasSource {
			text += `,"_source":` + found.source
		}
		texts = append(texts, text+"}")
	}
	return reply{200, `{"_shards":{"total":1,"successful":1,"failed":0},"hits":{"total":{"value":` + strconv.Itoa(len(hits)) + `},"hits":[` +
		strings.Join(texts, ",") + `]},"aggregations":{` + aggregate(body.Get("aggs"), hits) + "}}"}
}

// matcher knows the queries on ids and sequence numbers.
func (m *model) matcher(r request, query gjson.Result) func(hit) bool {
	clauses := func(list gjson.Result) (all []func(hit) bool) {
		for _, clause := range list.Array() {
			all = append(all, m.matcher(r, clause))
		}
		return all
	}
	for kind, options := range query.ForEach {
		switch kind.Str {
		case "bool":
			required := slices.Concat(clauses(options.Get("filter")), clauses(options.Get("must")))
			optional := clauses(options.Get("should"))
			return func(h hit) bool {
				if len(required) > 0 {
					return !slices.ContainsFunc(required, func(matches func(hit) bool) bool { return !matches(h) })
				}
				return slices.ContainsFunc(optional, func(matches func(hit) bool) bool { return matches(h) })
			}
		case "range":
			bounds := options.Get("_seq_no")
			first, last := bounds.Get("gte").Int(), bounds.Get("lte").Int()
			if after := bounds.Get("gt"); after.Exists() {
				first = after.Int() + 1
			}
			return func(h hit) bool { return h.number >= first && h.number <= last }
		case "ids", "terms":
			values := options.Get("*").Array()
			return func(h hit) bool {
				return slices.ContainsFunc(values, func(v gjson.Result) bool { return v.Str == h.id || v.Raw == itoa(h.number) })
			}
		case "match_all", "function_score":
		default:
			m.lacks(r)
		}
	}
	return func(hit) bool { return true }
}

// aggregate counts hits by sequence number, or by ranges of it.
func aggregate(aggregations gjson.Result, hits []hit) string {
	for name, aggregation := range aggregations.ForEach {
		counts := map[string]int{}
		ranges := aggregation.Get("range.ranges").Array()
		for _, each := range ranges {
			from, to := each.Get("from").Int(), each.Get("to").Int()
			isOutside := func(h hit) bool { return h.number < from || h.number >= to }
			counts[each.Get("key").Raw] = len(slices.DeleteFunc(slices.Clone(hits), isOutside))
		}
		for _, h := range hits {
			if len(ranges) == 0 {
				counts[itoa(h.number)]++
			}
		}
		var buckets []string
		for _, key := range slices.Sorted(maps.Keys(counts)) {
			buckets = append(buckets, `{"key":`+key+`,"doc_count":`+strconv.Itoa(counts[key])+"}")
		}
		return name.Raw + `:{"buckets":[` + strings.Join(buckets, ",") + "]}"
	}
	return ""
}

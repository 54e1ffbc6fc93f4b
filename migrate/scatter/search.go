// Package scatter answers one search from several clusters, exactly or not at all.
// Start reading at search.go, then hits.go and aggregations.go.
package scatter

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/diag"
	"pplproxy/internal/jsondoc"
)

// Ask sends a request for an API such as _search to each cluster's indices, and returns their replies.
type Ask func(api string, params url.Values, body string) ([]gjson.Result, error)

// mergeableOptions are the members and parameters of a search that mean the same for each cluster as for one.
var mergeableOptions = strings.Fields(`query post_filter aggs aggregations sort from size search_after min_score indices_boost
	_source _source_includes _source_excludes fields docvalue_fields stored_fields script_fields highlight explain version
	seq_no_primary_term include_named_queries_score track_total_hits track_scores timeout terminate_after stats
	q df default_operator analyzer analyze_wildcard lenient routing preference search_type request_cache typed_keys
	rest_total_hits_as_int allow_no_indices ignore_unavailable ignore_throttled expand_wildcards allow_partial_search_results
	batched_reduce_size max_concurrent_shard_requests pre_filter_shard_size ccs_minimize_roundtrips cancel_after_time_interval
	human error_trace`)

func refuse(what string) error {
	return diag.New(diag.Unsupported, "this search spans clusters, and %s cannot be merged exactly", what).
		Hint("name the indices of one cluster, or use PPL, which reads both")
}

// search is one request, and what merging its replies takes.
type search struct {
	params       url.Values
	request      object
	from, size   int
	sort         []sortKey
	aggregations aggregations
}

// Search returns the JSON that one cluster with all the indices would.
func Search(params url.Values, body []byte, ask Ask) (string, error) {
	s, err := parse(maps.Clone(params), body)
	if err != nil {
		return "", err
	}
	if err := s.learnTypes(ask); err != nil {
		return "", err
	}
	var replies []gjson.Result
	for again := true; again; again = s.aggregations.widen(membersOf(replies, "aggregations")) {
		if replies, err = ask("_search", s.params, s.aggregations.putIn(s.request).String()); err != nil {
			return "", err
		}
	}
	return s.merge(replies)
}

func parse(params url.Values, body []byte) (s *search, err error) {
	text := cmp.Or(strings.TrimSpace(jsondoc.WithoutComments(string(body))), "{}")
	if text[0] != '{' || !jsondoc.Valid(text) {
		return nil, diag.New(diag.Syntax, "the body of a search must be a JSON object")
	}
	s = &search{params: params, request: objectOf(gjson.Parse(text))}
	options := slices.Sorted(maps.Keys(params))
	for _, m := range s.request {
		options = append(options, m.name)
	}
	for _, name := range options {
		isOff := name == "search_pipeline" && s.option(name) == "_none"
		if !slices.Contains(mergeableOptions, name) && !isOff {
			return nil, refuse(name)
		}
	}
	if kind := params.Get("search_type"); kind != "" && kind != "query_then_fetch" {
		return nil, refuse(kind)
	}
	s.from = s.takeCount("from", 0)
	s.size = s.takeCount("size", 10)
	if s.from < 0 || s.size < 0 || (s.from > 0 && s.request.get("search_after").Exists()) {
		return nil, diag.New(diag.Syntax, "from and size must be whole numbers from 0 on, and search_after takes no from")
	}
	s.request.set("size", s.from+s.size)
	s.sort = sortOf(s.request.get("sort"), params.Get("sort"))
	s.aggregations, err = parseAggregations(&s.request, s.isSet("typed_keys"), false)
	return s, err
}

func (s *search) isSet(param string) bool {
	return s.params.Has(param) && s.params.Get(param) != "false"
}

// option returns a parameter, or else the body's member of that name.
func (s *search) option(name string) string {
	return cmp.Or(s.params.Get(name), s.request.get(name).String())
}

// takeCount removes a number from the request. It is -1 if it is none.
func (s *search) takeCount(name string, fallback int) int {
	count, err := strconv.ParseInt(cmp.Or(s.option(name), strconv.Itoa(fallback)), 10, 32)
	s.params.Del(name)
	s.request.remove(name)
	if err != nil {
		return -1
	}
	return int(count)
}

// learnTypes asks the clusters about the fields whose values the merge must put in order.
func (s *search) learnTypes(ask Ask) error {
	fields := s.aggregations.termFields()
	for _, key := range s.sort {
		if key.isField() {
			fields = append(fields, key.field)
		}
	}
	types := fieldTypes{}
	if len(fields) > 0 {
		params := url.Values{"fields": {strings.Join(fields, ",")}}
		for _, name := range []string{"allow_no_indices", "ignore_unavailable", "expand_wildcards"} {
			if s.params.Has(name) {
				params[name] = s.params[name]
			}
		}
		replies, err := ask("_field_caps", params, "")
		if err != nil {
			return err
		}
		types = typesIn(replies)
	}
	for i := range s.sort {
		if err := s.sort[i].learn(types); err != nil {
			return err
		}
	}
	return s.aggregations.learn(types)
}

func typesIn(replies []gjson.Result) fieldTypes {
	types := fieldTypes{}
	for _, fields := range membersOf(replies, "fields") {
		for field, capabilities := range fields.ForEach {
			for name := range capabilities.ForEach {
				if !slices.Contains(types[field.Str], name.Str) {
					types[field.Str] = append(types[field.Str], name.Str)
				}
			}
		}
	}
	return types
}

func (s *search) merge(replies []gjson.Result) (string, error) {
	var merged object
	var took int64
	for _, each := range membersOf(replies, "took") {
		took = max(took, each.Int())
	}
	merged.set("took", took)
	for _, flag := range []string{"timed_out", "terminated_early"} {
		if flags := membersOf(replies, flag); len(flags) > 0 {
			merged.set(flag, slices.ContainsFunc(flags, gjson.Result.Bool))
		}
	}
	merged.setJSON("_shards", mergeShards(membersOf(replies, "_shards")).String())
	merged.setJSON("hits", s.mergeHits(membersOf(replies, "hits")).String())
	if results := membersOf(replies, "aggregations"); len(results) > 0 {
		var all object
		if err := s.aggregations.merge(results, &all); err != nil {
			return "", err
		}
		merged.setJSON("aggregations", all.String())
	}
	return merged.String(), nil
}

func mergeShards(parts []gjson.Result) (merged object) {
	for _, name := range []string{"total", "successful", "skipped", "failed"} {
		merged.set(name, sumOf(parts, name))
	}
	var failures []string
	for _, list := range membersOf(parts, "failures") {
		for _, failure := range list.ForEach {
			failures = append(failures, failure.Raw)
		}
	}
	if len(failures) > 0 {
		merged.setJSON("failures", listOf(failures))
	}
	return merged
}

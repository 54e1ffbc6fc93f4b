package rest

import (
	"cmp"
	"slices"
	"strings"
)

// effect is what an API does with a method other than GET or HEAD.
type effect int

const (
	changes effect = iota
	reads
	writesDocuments
	// advances is a read that moves a cursor on.
	advances
)

// endpoints are the APIs that the proxy knows. The first match counts.
//
// In a path, {index} is an index expression and [index] one that may be left out. Any other {name} is one
// segment, and a last ** is any number of them. A {type} or {document} does not start with an underscore.
// What follows a = is the API's name, if the path is an old spelling.
var endpoints = slices.Concat(
	listed(OfCluster, reads, `/ _render/template/** _ingest/pipeline/_simulate _ingest/pipeline/{id}/_simulate
		_index_template/_simulate/** _index_template/_simulate_index/** _analyze`),
	listed(OfBody, reads, `_scripts/painless/_execute`),
	listed(OfHandle, advances, `_search/scroll/** _plugins/_sql/close`),
	listed(OfHandle, reads, `_search/point_in_time/** _pit`),
	listed(OfHandle, changes, `_tasks/{id}/** _reindex/{id}/_rethrottle _update_by_query/{id}/_rethrottle
		_delete_by_query/{id}/_rethrottle`),
	listed(OfDefinition, changes, `_index_template/** _component_template/** _template/** _ingest/pipeline/** _search/pipeline/**
		_scripts/**`),

	listed(OfBody, writesDocuments, `[index]/_bulk [index]/_bulk/stream {index}/{type}/_bulk=_bulk`),
	listed(OfPath, writesDocuments, `{index}/_doc/{id}/_update=_update {index}/_doc/{id}/_create=_create
		{index}/_doc {index}/_doc/{id} {index}/_create/{id} {index}/_update/{id}`),
	listed(OfBody, reads, `[index]/_msearch [index]/_msearch/template [index]/_mget [index]/_mtermvectors`),
	listed(OfPath, reads, `[index]/_search [index]/_search/template [index]/_count [index]/_field_caps [index]/_validate/query
		[index]/_search_shards [index]/_rank_eval {index}/_search/point_in_time {index}/_pit {index}/_explain/{id} {index}/_source/{id}
		{index}/_termvectors/** {index}/_analyze [index]/_refresh [index]/_flush [index]/_flush/synced [index]/_cache/clear
		[index]/_stats/** [index]/_segments [index]/_recovery [index]/_shard_stores _resolve/index/{index}
		_cat/indices/[index] _cat/count/[index] _cat/shards/[index] _cat/segments/[index] _cat/recovery/[index]
		_cat/segment_replication/[index] _list/indices/[index] _list/shards/[index] _data_stream/[index]/_stats
		_cluster/health/{index} _cluster/state/{metric}/{index} _plugins/_ism/explain/[index]`),
	listed(OfBody, changes, `_reindex _aliases _snapshot/{id}/{snapshot}/_restore`),
	listed(OfPath, changes, `{index} [index]/_mapping/field/{id} [index]/_mapping/** [index]/_mappings=_mapping [index]/_settings/**
		[index]/_alias/** [index]/_aliases/**=_alias [index]/_forcemerge [index]/_upgrade {index}/_open {index}/_close {index}/_block/{id}
		{index}/_rollover/** {index}/_shrink/{id} {index}/_split/{id} {index}/_clone/{id} {index}/_update_by_query {index}/_delete_by_query
		_data_stream/[index] _plugins/_ism/add/{index} _plugins/_ism/remove/{index} _plugins/_ism/change_policy/{index}
		_plugins/_ism/retry/{index}`),
	// Elasticsearch 7 still takes a type in the path.
	listed(OfPath, reads, `{index}/{type}/_search {index}/{type}/_count`),
	listed(OfBody, reads, `{index}/{type}/_msearch {index}/{type}/_mget`),
	listed(OfPath, writesDocuments, `{index}/{type}=_doc {index}/{type}/{document}=_doc
		{index}/{type}/{id}/_update {index}/{type}/{id}/_create`),

	// Only its body tells whether a request in SQL reads, moves a cursor on or deletes.
	listed(OfBody, advances, `_plugins/_sql`),
	listed(OfBody, reads, `_cat/aliases/** _plugins/_sql/_explain _plugins/_ppl _plugins/_ppl/_explain
		_plugins/_asynchronous_search`),
	listed(OfCluster, reads, `_plugins/_asynchronous_search/stats _plugins/_sql/stats _plugins/_ppl/stats`),
	listed(OfHandle, reads, `_plugins/_asynchronous_search/{id}`),
	listed(OfCluster, changes, `_snapshot _snapshot/_status _snapshot/{id} _snapshot/{id}/_verify _snapshot/{id}/_cleanup
		_snapshot/{id}/{snapshot}/_status`),
	listed(OfBody, changes, `_snapshot/{id}/{snapshot}`),
	listed(OfCluster, changes, `_cluster/health _cluster/state/** _cluster/stats/** _cluster/settings _cluster/pending_tasks _nodes/**
		_tasks _cat _cat/health _cat/nodes _cat/nodeattrs _cat/master _cat/cluster_manager _cat/allocation/** _cat/plugins _cat/tasks
		_cat/pending_tasks _cat/thread_pool/** _cat/templates/** _cat/repositories _cat/snapshots/** _cat/fielddata/** _remote/info
		_ingest/processor/** _script_context _script_language _plugins/_security/** _security/** _plugins/_query/settings
		_plugins/_ism/policies`),
)

type endpoint struct {
	api    string
	steps  []string
	scope  Scope
	effect effect
	// indexAt is where the index expression is or could be, or -1.
	indexAt int
}

func listed(scope Scope, does effect, paths string) (all []endpoint) {
	for path := range strings.FieldsSeq(paths) {
		path, api, _ := strings.Cut(path, "=")
		steps := strings.FieldsFunc(strings.Replace(path, "[index]", "{index}", 1), func(r rune) bool { return r == '/' })
		fixed := slices.DeleteFunc(slices.Clone(steps), isName)
		e := endpoint{api: cmp.Or(api, strings.Join(fixed, "/")), steps: steps, scope: scope, effect: does}
		e.indexAt = slices.Index(steps, "{index}")
		all = append(all, e)
		if strings.Contains(path, "[index]") {
			e.steps = slices.Delete(slices.Clone(steps), e.indexAt, e.indexAt+1)
			all = append(all, e)
		}
	}
	return all
}

func isName(step string) bool { return step[0] == '{' || step == "**" }

func (e endpoint) matches(segments []string) bool {
	for i, step := range e.steps {
		switch {
		case step == "**":
			return true
		case i == len(segments):
			return false
		case step == "{index}" || step == "{document}":
			if !isIndex(segments[i]) {
				return false
			}
		case step == "{type}":
			if segments[i] != "_doc" && segments[i][0] == '_' {
				return false
			}
		case step[0] != '{' && step != segments[i] && (step != "_plugins" || segments[i] != "_opendistro"):
			return false
		}
	}
	return len(segments) == len(e.steps)
}

func (e endpoint) describe(t *Target) {
	t.API = e.api
	t.Scope = e.scope
	t.effect = e.effect
	t.indexAt = e.indexAt
	for i, step := range e.steps[:min(len(e.steps), len(t.segments))] {
		if step == "{index}" {
			t.Index = unescape(t.segments[i])
		} else if step == "{id}" || step == "{document}" || (step == "**" && t.ID == "") {
			t.ID = unescape(t.segments[i])
		}
	}
}

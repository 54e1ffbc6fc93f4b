package mergetable

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/rest"
)

// The parameters of a delete by query that go to its search, and those that go to its bulks.
var (
	searchParams = []string{"q", "df", "analyzer", "analyze_wildcard", "default_operator", "lenient", "preference"}
	bulkParams   = []string{"timeout", "wait_for_active_shards"}
)

// deleteByQuery deletes the matches in a version table by key, since the cluster does not tell which rows it deletes.
func (x *exchange) deleteByQuery() error {
	tables, all, err := x.mappings(x.Index)
	if err != nil {
		return err
	}
	for index, mappings := range tables {
		t, err := openTable(index, mappings)
		switch {
		case err != nil:
			return err
		case t.Engine != byVersion:
		case all > 1:
			return refusal(index, errors.New("delete from it in a request of its own, so that it can remember the deleted keys"))
		default:
			return x.deleteMatches(t)
		}
	}
	return x.pass()
}

// deletion is one delete by query.
type deletion struct {
	x     *exchange
	table *table
	// most is how many rows may be deleted, or negative.
	most                               int
	proceeds                           bool
	total, deleted, conflicts, batches int
	status                             int
	failures                           []dsl.Object
}

func (x *exchange) deleteMatches(t *table) error {
	began, params := time.Now(), x.r.URL.Query()
	if params.Get("wait_for_completion") == "false" || !slices.Contains([]string{"", "-1"}, params.Get("requests_per_second")) {
		return refusal(t.index, errors.New("the proxy runs a delete by query itself, so that the table can remember the deleted keys; "+
			"leave out wait_for_completion and requests_per_second"))
	}
	search, err := x.bodyObject()
	if err != nil {
		return err
	}
	if search["query"] == nil && !params.Has("q") {
		return errors.New("a delete by query needs a query, in JSON")
	}
	given := gjson.Parse(encode(search))
	d := &deletion{x: x, table: t, status: http.StatusOK, failures: []dsl.Object{}}
	d.proceeds = cmp.Or(params.Get("conflicts"), given.Get("conflicts").Str) == "proceed"
	if d.most, err = strconv.Atoi(cmp.Or(params.Get("max_docs"), given.Get("max_docs").String(), "-1")); err != nil {
		return fmt.Errorf("max_docs is not a number: %w", err)
	}
	body := dsl.Object{"sort": "_doc", "_source": false, "seq_no_primary_term": true}
	maps.Copy(body, search)
	delete(body, "conflicts")
	delete(body, "max_docs")
	if err := d.run(body, params); err != nil {
		return err
	}
	if params.Has("refresh") && params.Get("refresh") != "false" {
		if reply := x.sendAsProxy(http.MethodPost, cluster.Path(t.index, "_refresh"), nil, ""); reply.Status != http.StatusOK {
			return reply
		}
	}
	x.reply(rest.JSONReply(d.status, encode(dsl.Object{
		"took": time.Since(began).Milliseconds(), "timed_out": false, "total": d.total, "deleted": d.deleted, "batches": d.batches,
		"version_conflicts": d.conflicts, "noops": 0, "retries": dsl.Object{"bulk": 0, "search": 0}, "throttled_millis": 0,
		"requests_per_second": -1, "throttled_until_millis": 0, "failures": d.failures,
	})))
	return nil
}

func only(params url.Values, names []string) url.Values {
	kept := maps.Clone(params)
	maps.DeleteFunc(kept, func(name string, _ []string) bool { return !slices.Contains(names, name) })
	return kept
}

func (d *deletion) run(search dsl.Object, params url.Values) error {
	const keepAlive = "5m"
	query := only(params, searchParams)
	query.Set("scroll", keepAlive)
	query.Set("size", cmp.Or(params.Get("scroll_size"), "1000"))
	query.Set("allow_partial_search_results", "false")
	page := d.x.send(http.MethodPost, cluster.Path(d.x.Index, "_search"), query, strings.NewReader(encode(search)))
	scroll := dsl.Object{"scroll_id": page.Get("_scroll_id").Str}
	if page.Status == http.StatusOK {
		defer func() {
			// If this fails, the scroll expires.
			_ = d.x.detached().send(http.MethodDelete, "/_search/scroll", nil, strings.NewReader(encode(scroll)))
		}()
	}
	for page.Status == http.StatusOK {
		if page.Get("_shards.failed").Int() > 0 {
			return rest.ErrorReply(http.StatusServiceUnavailable, page.Get("_shards.failures.0.reason").Raw)
		}
		hits := page.Get("hits.hits").Array()
		if d.most >= 0 {
			hits = hits[:min(len(hits), d.most-d.deleted)]
		}
		if len(hits) == 0 {
			return nil
		}
		if d.remove(hits, only(params, bulkParams)); len(d.failures) > 0 {
			return nil
		}
		scroll["scroll_id"] = page.Get("_scroll_id").Str
		page = d.x.send(http.MethodPost, "/_search/scroll", url.Values{"scroll": {keepAlive}}, strings.NewReader(encode(scroll)))
	}
	return page
}

// remove deletes the rows that have not changed since they were found.
func (d *deletion) remove(hits []gjson.Result, params url.Values) {
	b := d.x.newBatch()
	b.params = params
	writes := b.versionWritesOf(d.table)
	for _, hit := range hits {
		it := &item{action: "delete", name: d.table.index, table: d.table, id: hit.Get("_id").Str, deletes: true}
		it.found = new(it.head("delete"))
		it.found.IfSeqNo, it.found.IfPrimaryTerm = hit.Get("_seq_no").Int(), hit.Get("_primary_term").Int()
		it.found.Routing = hit.Get("_routing").Str // of a row that was written past the proxy
		b.items = append(b.items, it)
		writes.write(it)
	}
	b.finish()
	d.batches++
	d.total += len(hits)
	for _, it := range b.items {
		switch {
		case it.failed():
			d.noteFailure(it, it.status, gjson.Get(it.result, "error").Value())
		case it.dropped == "":
			d.deleted++
		default:
			if d.conflicts++; !d.proceeds {
				d.noteFailure(it, http.StatusConflict, dsl.Object{"type": "version_conflict_engine_exception", "reason": "the row has changed"})
			}
		}
	}
}

func (d *deletion) noteFailure(it *item, status int, cause any) {
	d.status = max(d.status, status)
	d.failures = append(d.failures, dsl.Object{"index": it.name, "id": it.id, "status": status, "cause": cause})
}

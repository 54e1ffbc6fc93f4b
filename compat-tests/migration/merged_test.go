package migration

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const awkwardMapping = `{"properties":{"u":{"type":"long"},"k":{"type":"keyword"},"ip":{"type":"ip"},"n":{"type":"long"},
	"i":{"type":"integer"},"d":{"type":"double"},"t":{"type":"date"},"b":{"type":"boolean"},"rare":{"type":"long"}}}`

// awkwardValues are by field. Their sums are exact in any order.
var awkwardValues = map[string][]string{
	"k": {`""`, `"0"`, `"1"`, `"10.0.0.2"`, `"10.0.0.10"`, `"9.0.0.1"`, `"::1"`, `"Infinity"`, `"-Infinity"`,
		`"A"`, `"é"`, `"<&>"`, `["a","z"]`},
	"ip": {`"10.0.0.2"`, `"10.0.0.10"`, `"9.0.0.1"`, `"::1"`, `"2001:db8::1"`},
	"n":  {"-3", "0", "9007199254740992", "9007199254740993"},
	"i":  {"-7", "0", "1", "2", "35", "[3,60]"},
	"d":  {"-1.5", "0.25", "2", "40.5"},
	"t":  {`"2024-01-31T23:30:00Z"`, `"2024-02-03"`, `"2024-03-31T01:30:00Z"`, `"2024-04-10"`},
	"b":  {"true", "false"},
}

type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// documents have a unique u. Each side lacks some of the values, and only one has the field rare.
func (g generator) documents(side int) (documents []string) {
	for n := range 40 {
		members := []string{fmt.Sprintf(`"u":%d`, 2*n+side)}
		for _, field := range []string{"k", "ip", "n", "i", "d", "t", "b"} {
			if values := awkwardValues[field]; g.IntN(5) > 0 {
				members = append(members, fmt.Sprintf("%q:%s", field, values[side+g.IntN(len(values)-1)]))
			}
		}
		if side == 1 && n%9 == 0 {
			members = append(members, fmt.Sprintf(`"rare":%d`, n))
		}
		documents = append(documents, "{"+strings.Join(members, ",")+"}")
	}
	return documents
}

func (g generator) sort() string {
	var keys []string
	fields := []string{"k", "ip", "n", "i", "d", "t", "b", "rare"}
	for _, at := range g.Perm(len(fields))[:g.IntN(4)] {
		options := g.pick(`"asc"`, `"desc"`, `{"order":"desc","missing":"_first"}`, `{"missing":"_first"}`)
		keys = append(keys, fmt.Sprintf("%q:%s", fields[at], options))
	}
	keys = append(keys, `"u":`+g.pick(`"asc"`, `"desc"`))
	if g.IntN(2) == 0 {
		return "{" + strings.Join(keys, ",") + "}"
	}
	return "[{" + strings.Join(keys, "},{") + "}]"
}

func (g generator) aggregation(depth int) string {
	number := g.pick("i", "d", "rare")
	if depth == 0 || g.IntN(5) == 0 {
		return fmt.Sprintf(`{%q:{"field":%q}}`, g.pick("sum", "min", "max", "avg", "stats", "value_count"), number)
	}
	direction := g.pick("asc", "desc")
	order := g.pick("", fmt.Sprintf(`,"order":{%q:%q}`, g.pick("_key", "_count", "m"), direction),
		`,"order":[{"m":"desc"},{"_key":"desc"}]`)
	terms := fmt.Sprintf(`"terms":{"field":%q,"shard_size":100,"size":%d,"min_doc_count":%d%s}`,
		g.pick("k", "k", "ip", "n", "d", "t", "b", "rare"), 1+g.IntN(12), 1+g.IntN(3), order)
	return fmt.Sprintf(`{%s,"aggs":{"m":{%q:{"field":%q}},"inner":%s}}`, g.pick(terms, terms, terms,
		`"histogram":{"field":"`+number+`","interval":`+g.pick("10", "12.5")+g.pick("", `,"offset":3`, `,"min_doc_count":3`,
			`,"keyed":true`, `,"extended_bounds":{"min":10,"max":20}`)+order+`}`,
		`"date_histogram":{"field":"t","calendar_interval":"`+g.pick("month", "week")+`"`+g.pick("", `,"time_zone":"Europe/Berlin"`,
			`,"offset":"-6h"`, `,"format":"yyyy-MM"`)+`}`,
		`"range":{"field":"`+number+`","keyed":`+g.pick("true", "false")+`,"ranges":[{"key":"z","to":2},{"key":"","from":1},{"from":30}]}`,
		`"filters":{"filters":[{"term":{"b":true}},{"exists":{"field":"rare"}}],"other_bucket":true}`,
		`"filter":{"range":{"u":{"lt":9}}}`, `"missing":{"field":"k"}`,
	), g.pick("min", "max", "avg", "sum"), number, g.aggregation(depth-1))
}

func (g generator) search() string {
	return fmt.Sprintf(`{"query":%s,"sort":%s,"from":%d,"size":%d,%s"aggs":{"a":%s}}`,
		g.pick(`{"match_all":{}}`, `{"term":{"b":true}}`, `{"exists":{"field":"rare"}}`, `{"range":{"u":{"gte":30}}}`),
		g.sort(), g.IntN(8), g.IntN(60), g.pick("", `"track_total_hits":true,`, `"track_total_hits":50,`), g.aggregation(2))
}

// alike compares JSON, with a tolerance for averages only.
func alike(a, b gjson.Result) bool {
	if a.Type == gjson.Number && b.Type == gjson.Number && strings.ContainsAny(a.Raw+b.Raw, ".eE") {
		return math.Abs(a.Num-b.Num) <= 1e-12*math.Abs(b.Num)
	} else if a.Type != gjson.JSON || b.Type != gjson.JSON {
		return a.Type == b.Type && a.String() == b.String()
	}
	if a.IsArray() {
		return b.IsArray() && slices.EqualFunc(a.Array(), b.Array(), alike)
	}
	return b.IsObject() && maps.EqualFunc(a.Map(), b.Map(), alike) &&
		reflect.DeepEqual(a.Get("buckets.@keys").Value(), b.Get("buckets.@keys").Value())
}

// mergedSearches compares generated searches of two clusters with those of one that has both indices.
func (c clusters) mergedSearches(t *testing.T) {
	s := c.scene(t, "routes: [{index: '~b', cluster: new}]")
	seed, _ := strconv.ParseUint(os.Getenv("PROPERTY_SEED"), 10, 64)
	g := generator{rand.New(rand.NewPCG(seed, 29))}
	a, b := g.documents(0), g.documents(1)
	c.old.Load(t, s.expand("~a"), 1, awkwardMapping, a)
	c.new.Load(t, s.expand("~a"), 1, awkwardMapping, a)
	c.new.Load(t, s.expand("~b"), 1, awkwardMapping, b)
	s.load(c.old, "~b", `{"n":-1}`)
	const shown = `{"total":hits.total,"hits":hits.hits.#._source,aggregations}`
	for range 150 {
		request, body := "POST /~*/_search"+g.pick("", "?typed_keys"), g.search()
		if got, want := s.must(s.proxy.Endpoint, request, body).Get(shown), s.must(c.new, request, body).Get(shown); !alike(got, want) {
			t.Fatalf("%s %s:\n got %s\nwant %s", request, body, got.Raw, want.Raw)
		}
	}
	const drifted = `{"properties":{"other":{"type":"long"},"half":{"type":"long","doc_values":false}}}`
	s.must(c.old, "PUT /~a/_mapping", drifted)
	s.must(c.new, "PUT /~a/_mapping", drifted)
	s.must(c.new, "PUT /~b/_mapping", `{"properties":{"other":{"type":"keyword"},"half":{"type":"long"}}}`)
	for _, fields := range []string{"*", "k,other&include_unmapped"} {
		const known = "[indices,fields.k,fields.other,fields.half]"
		request := "GET /~*/_field_caps?fields=" + fields
		if got, want := s.must(s.proxy.Endpoint, request, "").Get(known), s.must(c.new, request, "").Get(known); !alike(got, want) {
			t.Errorf("%s:\n got %s\nwant %s", request, got.Raw, want.Raw)
		}
	}
	s.refused("POST /~*/_search", `{"sort":"other"}`, "[other] (")
	s.refused("POST /~*/_search", `{"aggs":{"a":{"terms":{"field":"other"}}}}`, "[other] (")
	s.refused("POST /~*/_search", `{"ext":{}}`, "ext cannot be merged")
	s.refused("POST /~*/_search?search_type=dfs_query_then_fetch", "", "dfs_query_then_fetch")
	s.forget("/_search/pipeline/~few")
	s.must(s.proxy.Endpoint, "PUT /_search/pipeline/~few", `{"response_processors":[{"truncate_hits":{"target_size":1}}]}`)
	s.must(s.proxy.Endpoint, "PUT /~b/_settings", `{"index.search.default_pipeline":"~few"}`)
	s.refused("POST /~*/_search", "", "default search pipeline")
	s.expect(s.proxy.Endpoint, "POST /~*/_search?search_pipeline=_none", "", "hits.hits.#", "10")
}

// manyTerms has one cluster at the limit, and then over it.
func (c clusters) manyTerms(t *testing.T) {
	s := c.scene(t, "routes: [{index: '~b', cluster: new}]")
	terms := make([]string, 10_000)
	for i := range terms {
		terms[i] = fmt.Sprintf(`"t%05d"`, i)
	}
	s.load(c.old, "~a", `{"k":"t09999"}`)
	s.load(c.new, "~b", `{"k":[`+strings.Join(terms, ",")+`]}`)
	s.expect(s.proxy.Endpoint, "POST /~*/_search", `{"size":0,"aggs":{"a":{"terms":{"field":"k","size":1}}}}`,
		"aggregations.a.[buckets,sum_other_doc_count]", `[[{"key":"t09999","doc_count":2}],9999]`)
	s.must(c.new, "PUT /~b/_doc/2?refresh", `{"k":"z"}`)
	for _, options := range []string{`"size":1`, `"order":{"_key":"desc"}`, `"order":{"_key":"asc"}`, `"min_doc_count":0`} {
		s.refused("POST /~*/_search", `{"size":0,"aggs":{"a":{"terms":{"field":"k",`+options+`}}}}`, "over 10000 buckets")
	}
}

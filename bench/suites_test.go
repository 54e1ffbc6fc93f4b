package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/internal/sample"
)

// shape is a query with the best hand-written search for the same exact answer.
type shape struct {
	name, steps, search string
	rows                func(reply gjson.Result) []string
}

// shapes are the queries of a public benchmark, and an index for them.
type shapes struct {
	name  string
	index sample.Index
	all   []shape
}

func (w shapes) load(s *Suite) {
	w.index.Settings, w.index.Count = Settings(2), s.Docs
	s.Ensure(w.index)
}

func (w shapes) workload(c shape) workload {
	return workload{w.name + ": " + c.name, "source=" + w.index.Name + " " + c.steps}
}

func (w shapes) compare(s *Suite) {
	w.load(s)
	for _, c := range w.all {
		floor := s.Request("floor", w.index.Name, "{"+c.search+"}", c.rows)
		s.Compare(w.workload(c).name, 30, s.PPL(w.workload(c).query), floor).AtMost("floor", overFloor, floorSlack)
	}
}

func BenchmarkBig5(b *testing.B)       { big5().compare(Setup(b)) }
func BenchmarkClickBench(b *testing.B) { clickBench().compare(Setup(b)) }

// hitFields reads some fields of each hit.
func hitFields(fields ...string) func(gjson.Result) []string {
	return func(reply gjson.Result) (rows []string) {
		for _, hit := range reply.Get("hits.hits").ForEach {
			var cells []any
			for _, field := range fields {
				cells = append(cells, hit.Get("_source."+field))
			}
			rows = append(rows, Row(cells...))
		}
		return rows
	}
}

// groups reads nested bucket aggregations, each called g: first the cells at the
// given paths of the innermost bucket, then the keys.
func groups(cells ...string) func(gjson.Result) []string {
	var walk func(level gjson.Result, keys []any) []string
	walk = func(level gjson.Result, keys []any) (rows []string) {
		if !level.Get("g").Exists() {
			var row []any
			for _, path := range cells {
				row = append(row, level.Get(path))
			}
			return []string{Row(append(row, keys...)...)}
		}
		for _, bucket := range level.Get("g.buckets").ForEach {
			var key any = bucket.Get("key")
			if bucket.Get("key_as_string").Exists() {
				key = bucketTime(bucket)
			}
			rows = append(rows, walk(bucket, append(slices.Clip(keys), key))...)
		}
		return rows
	}
	return func(reply gjson.Result) []string { return walk(reply.Get("aggregations"), nil) }
}

func totalHits(reply gjson.Result) []string {
	return []string{Row(reply.Get("hits.total.value"))}
}

func aggregating(query, aggs string) string {
	return `"size": 0, "track_total_hits": false, "query": ` + query + `, "aggs": ` + aggs
}

const everything = `{"match_all": {}}`

func byTime(field, interval, inner string) string {
	return fmt.Sprintf(`{"g": {"date_histogram": {"field": %q, "fixed_interval": %q, "min_doc_count": 1}, "aggs": %s}}`, field, interval, inner)
}

func firstTen(query, sort string, fields ...string) string {
	return fmt.Sprintf(`"size": 10, "track_total_hits": false, "query": %s, "sort": [%s, "_seq_no"], "_source": ["%s"]`, query, sort, strings.Join(fields, `", "`))
}

func seeded(i int) *rand.Rand { return rand.New(rand.NewPCG(12, uint64(i)*0x9e3779b97f4a7c15)) }

// skewed returns a number below n, small ones most often.
func skewed(r *rand.Rand, n int) int {
	return int(float64(n) * r.Float64() * r.Float64() * r.Float64())
}

// big5 has the query shapes of OpenSearch Benchmark's Big5 workload, on
// generated documents with the fields that they read.
func big5() shapes {
	processes := []string{"kernel", "sshd", "systemd", "cron", "journal", "udev"}
	words := strings.Fields("amber birch cedar delta ember fjord grove harbor island juniper kelp lagoon meadow north orchard pine quarry river summit tundra")
	index := sample.Index{
		Name: "bench-big5",
		Mapping: `{"properties": {"@timestamp": {"type": "date"}, "message": {"type": "text"}, "event": {"properties": {"id": {"type": "keyword"}}},
			"process": {"properties": {"name": {"type": "keyword"}}}, "cloud": {"properties": {"region": {"type": "keyword"}}},
			"aws": {"properties": {"cloudwatch": {"properties": {"log_stream": {"type": "keyword"}}}}},
			"metrics": {"properties": {"size": {"type": "long"}, "tmin": {"type": "long"}}}}}`,
		Append: func(out []byte, i int) []byte {
			r := seeded(i)
			word := func() string { return words[skewed(r, len(words))] }
			return fmt.Appendf(out, `{"@timestamp":%q,"event":{"id":"e%07d"},"process":{"name":%q},"cloud":{"region":"region-%d"},`+
				`"aws":{"cloudwatch":{"log_stream":"stream-%d"}},"metrics":{"size":%d,"tmin":%d},"message":"%s %s %s %s %s"}`,
				Start.Add(time.Duration(i)*time.Second).Format(time.RFC3339), i, processes[r.IntN(len(processes))], r.IntN(25),
				skewed(r, 2000), 100+r.IntN(3000), r.IntN(4), word(), word(), word(), word(), word())
		},
	}
	const (
		day      = "| where @timestamp >= '2025-03-02 00:00:00' and @timestamp < '2025-03-03 00:00:00' "
		dayQuery = `{"range": {"@timestamp": {"gte": "2025-03-02", "lt": "2025-03-03"}}}`
		newest   = `{"@timestamp": "desc"}`
		id       = "| head 10 | fields event.id"
	)
	ids, counts := hitFields("event.id"), groups("doc_count")
	return shapes{"Big5", index, []shape{
		{"sort by time, descending", "| sort - @timestamp " + id, firstTen(everything, newest, "event.id"), ids},
		{"sort by time, ascending", "| sort @timestamp " + id, firstTen(everything, `"@timestamp"`, "event.id"), ids},
		{"term, sorted", "| where process.name = 'kernel' | sort - @timestamp " + id, firstTen(`{"term": {"process.name": "kernel"}}`, newest, "event.id"), ids},
		{"sort by keyword", "| sort - event.id " + id, firstTen(everything, `{"event.id": "desc"}`, "event.id"), ids},
		{"time range, sorted", day + "| sort - @timestamp " + id, firstTen(dayQuery, newest, "event.id"), ids},
		{"numeric range, sorted", "| where metrics.size between 200 and 220 | sort - @timestamp " + id,
			firstTen(`{"range": {"metrics.size": {"gte": 200, "lte": 220}}}`, newest, "event.id"), ids},
		{"query string, sorted", "| where query_string(['message'], 'kelp AND fjord') | sort - @timestamp " + id,
			firstTen(`{"query_string": {"fields": ["message"], "query": "kelp AND fjord"}}`, newest, "event.id"), ids},
		{"hourly histogram", "| stats count() by span(@timestamp, 1h)", aggregating(everything, byTime("@timestamp", "1h", "{}")), counts},
		{"minute histogram in a range", day + "| stats count() by span(@timestamp, 1m)", aggregating(dayQuery, byTime("@timestamp", "1m", "{}")), counts},
		{"terms", "| stats count() by aws.cloudwatch.log_stream", aggregating(everything, withNulls("aws.cloudwatch.log_stream", "{}")), counts},
		{"two terms in a range", day + "| stats count() by process.name, cloud.region",
			aggregating(dayQuery, withNulls("process.name", withNulls("cloud.region", "{}"))), counts},
		{"histogram with metrics", "| stats min(metrics.tmin), avg(metrics.size), max(metrics.size) by span(@timestamp, 1d)",
			aggregating(everything, byTime("@timestamp", "1d", `{"t": {"min": {"field": "metrics.tmin"}}, "s": {"stats": {"field": "metrics.size"}}}`)),
			groups("t.value", "s.avg", "s.max")},
		{"distinct count", "| stats dc(cloud.region)", aggregating(everything, `{"n": {"cardinality": {"field": "cloud.region"}}}`), groups("n.value")},
	}}
}

// clickBench has query shapes of ClickBench, on generated page views with
// the columns that they read.
func clickBench() shapes {
	index := sample.Index{
		Name: "bench-hits",
		Mapping: `{"properties": {"EventTime": {"type": "date"}, "WatchID": {"type": "long"}, "UserID": {"type": "long"}, "CounterID": {"type": "integer"},
			"RegionID": {"type": "integer"}, "AdvEngineID": {"type": "short"}, "ResolutionWidth": {"type": "short"}, "IsRefresh": {"type": "short"},
			"SearchPhrase": {"type": "keyword"}, "URL": {"type": "keyword"}}}`,
		Append: func(out []byte, i int) []byte {
			r, phrase := seeded(i), ""
			if r.IntN(8) == 0 {
				phrase = fmt.Sprint("phrase ", skewed(r, 5000))
			}
			return fmt.Appendf(out, `{"EventTime":%q,"WatchID":%d,"UserID":%d,"CounterID":%d,"RegionID":%d,"AdvEngineID":%d,"ResolutionWidth":%d,`+
				`"IsRefresh":%d,"SearchPhrase":%q,"URL":"https://site%d.example/page/%d"}`,
				Start.Add(time.Duration(i)*time.Second).Format(time.RFC3339), i, 1_000_000+skewed(r, 100_000), skewed(r, 100), skewed(r, 200),
				max(0, r.IntN(200)-180), 800+r.IntN(1200), r.IntN(10)/9, phrase, skewed(r, 50), skewed(r, 400))
		},
	}
	const (
		advertised = `{"bool": {"filter": {"exists": {"field": "AdvEngineID"}}, "must_not": {"term": {"AdvEngineID": 0}}}}`
		searched   = `{"bool": {"filter": {"exists": {"field": "SearchPhrase"}}, "must_not": {"term": {"SearchPhrase": ""}}}}`
	)
	count := func(query string) string { return `"size": 0, "track_total_hits": true, "query": ` + query }
	// Every term of each shard is needed for an exact top ten.
	top := func(field, inner string) string {
		return fmt.Sprintf(`{"g": {"terms": {"field": %[1]q, "size": 10, "shard_size": 200000}, "aggs": %[2]s}, "nulls": {"missing": {"field": %[1]q}}}`, field, inner)
	}
	counts := groups("doc_count")
	return shapes{"ClickBench", index, []shape{
		{"count", "| stats count()", count(everything), totalHits},
		{"filtered count", "| where AdvEngineID != 0 | stats count()", count(advertised), totalHits},
		{"like", "| where like(URL, '%site12.%') | stats count()", count(`{"wildcard": {"URL": {"value": "*site12.*", "case_insensitive": true}}}`), totalHits},
		{"sum and average", "| stats sum(AdvEngineID), avg(ResolutionWidth)",
			aggregating(everything, `{"s": {"sum": {"field": "AdvEngineID"}}, "a": {"avg": {"field": "ResolutionWidth"}}}`), groups("s.value", "a.value")},
		{"group by, filtered", "| where AdvEngineID != 0 | stats count() by AdvEngineID | sort - `count()`", aggregating(advertised, withNulls("AdvEngineID", "{}")), counts},
		{"top regions with metrics", "| stats count() as c, sum(AdvEngineID), avg(ResolutionWidth) by RegionID | sort - c | head 10",
			aggregating(everything, top("RegionID", `{"s": {"sum": {"field": "AdvEngineID"}}, "a": {"avg": {"field": "ResolutionWidth"}}}`)),
			groups("doc_count", "s.value", "a.value")},
		{"top phrases", "| where SearchPhrase != '' | stats count() as c by SearchPhrase | sort - c | head 10", aggregating(searched, top("SearchPhrase", "{}")), counts},
		{"top users", "| stats count() as c by UserID | sort - c | head 10", aggregating(everything, top("UserID", "{}")), counts},
		{"top URLs of a counter", "| where CounterID = 2 and IsRefresh = 0 | stats count() as c by URL | sort - c | head 10",
			aggregating(`{"bool": {"filter": [{"term": {"CounterID": 2}}, {"term": {"IsRefresh": 0}}]}}`, top("URL", "{}")), counts},
		{"point look-up", "| where WatchID = 4242 | fields UserID", `"query": {"term": {"WatchID": 4242}}, "_source": ["UserID"]`, hitFields("UserID")},
		{"first phrases by time", "| where SearchPhrase != '' | sort EventTime | head 10 | fields SearchPhrase",
			firstTen(searched, `"EventTime"`, "SearchPhrase"), hitFields("SearchPhrase")},
		{"views per hour of a counter", "| where CounterID = 2 | stats count() by span(EventTime, 1h)",
			aggregating(`{"term": {"CounterID": 2}}`, byTime("EventTime", "1h", "{}")), counts},
	}}
}

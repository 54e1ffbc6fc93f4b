package bench

type workload struct{ name, query string }

// workloads lists the queries of all groups that the official plugin can answer
// too, and loads their indices.
func workloads(s *Suite) []workload {
	const join = "join host [source=" + Hosts + " | where rack = 'rack-07']"
	var all []workload
	for _, w := range []workload{
		{"filter + head", "where level = 'error' and status >= 500 | head 10 | fields id, host"},
		{"filter + sort + head", "where level = 'error' and status >= 500 | sort - @timestamp | head 10 | fields id, host"},
		{"count by 100 keys", "stats count() by service"},
		{"count by 10,000 keys", "stats count() by host"},
		{"mean by 100 keys", "stats avg(took) by service"},
		{"filtered mean by 100 keys", "where status >= 400 | stats avg(took) by service"},
		{"mean by 10,000 keys", "stats avg(took) by host"},
		{"count by hour", "stats count() by span(@timestamp, 1h)"},
		{"count by very many keys, then max", "stats count() as n by session | stats max(n)"},
		{"top 10 of very many keys", "top 10 session"},
		{"timechart", "timechart span=1h count()"},
		{"timechart by", "timechart span=1h count() by level"},
		{"bin, then stats", "bin status span=100 | stats bucket_nullable=false count() by status"},
		{"eventstats, then head", "eventstats max(bytes) as most by service | sort id | head 100 | fields id, most"},
		{"dedup, 100 keys", "dedup service | fields service, id, status"},
		{"dedup 3, 100 keys", "dedup 3 service | fields service, id, status"},
		{"dedup, 10,000 keys", "dedup host | fields host, id, status"},
		{"dedup, 10,000 keys, sorted", "sort - @timestamp | dedup host | fields host, id, status"},
		{"dedup, 10,000 keys, sorted by a number", "sort - took | dedup host | fields host, id, status"},
		{"dedup over very many keys, then stats", "dedup session | stats count() by level"},
		{"sort, dedup, head 10", "sort - @timestamp | dedup host | head 10 | fields host, id, status"},
		{"rex + dedup, 100 keys", `rex field=host "host-(?<rack>\d\d)" | dedup rack | fields rack`},
		{"join to 100 filtered rows", join + " | fields id, host, cores"},
		{"join to 100 filtered rows, then stats", join + " | stats count(), sum(bytes) by cores"},
		{"simple patterns, aggregated", "patterns message method=simple_pattern mode=aggregation"},
		{"Brain patterns, aggregated", "patterns message method=brain mode=aggregation"},
		{"spath equality matching 0.02%", "spath input=body output=user path=user.id | where user = 'u1234' | stats count()"},
		{"group by an spath path", "spath input=body output=user path=user.id | stats count() by user"},
	} {
		all = append(all, workload{w.name, fromLogs(w.query)})
	}
	for _, suite := range []shapes{big5(), clickBench()} {
		suite.load(s)
		for _, c := range suite.all {
			all = append(all, suite.workload(c))
		}
	}
	return all
}

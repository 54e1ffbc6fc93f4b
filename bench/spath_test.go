package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// pulled is the side "pull" with the answer worked out from each value of one field.
func pulled(s *Suite, field string, keyOf func(gjson.Result) (string, bool), bytes *int64) Side {
	return Side{Name: "pull", Slow: true, Run: func() Answer {
		counts := map[string]int{}
		*bytes = s.Scan(Logs, []string{field}, func(source gjson.Result) {
			if key, ok := keyOf(source.Get(field)); ok {
				counts[key]++
			}
		})
		return func() (rows []string) {
			for key, count := range counts {
				rows = append(rows, Row(count, key))
			}
			return rows
		}
	}}
}

func BenchmarkSpath(b *testing.B) {
	s := Setup(b)
	var pullBytes int64
	oneUser := func(body gjson.Result) (string, bool) {
		return gjson.Get(body.Str, "user.plan").Str, gjson.Get(body.Str, "user.id").Str == "u1234"
	}
	s.Compare("spath equality matching 0.02%", 30,
		s.PPL("source=bench-logs | spath input=body | where user.id = 'u1234' | stats count() by user.plan"),
		pulled(s, "body", oneUser, &pullBytes),
	).Faster("pull", 100)

	for _, row := range []struct {
		name, query, field string
		keyOf              func(gjson.Result) (string, bool)
	}{
		{
			"group by an spath path", "source=bench-logs | spath input=body | stats count() by user.id", "body",
			func(body gjson.Result) (string, bool) { return gjson.Get(body.Str, "user.id").Str, true },
		},
		{
			"group by an unmapped field", "source=bench-logs | stats count() by extra.tenant", "extra.tenant",
			func(tenant gjson.Result) (string, bool) { return tenant.Str, true },
		},
	} {
		s.Compare(row.name, 5, s.PPL(row.query), pulled(s, row.field, row.keyOf, &pullBytes)).Faster("pull", 1.8)
		share := 100 * float64(s.BytesMoved(row.query)) / float64(pullBytes)
		s.Figure(row.name, fmt.Sprintf("moves %.2f%% of pull's bytes", share), "under 1%", share < 1)
	}

	// Any ten matches are right, so the answer shows only what they have in common.
	s.Compare("unmapped filter with head 10", 30,
		s.PPL("source=bench-logs | where extra.zone = 'zone-7' | head 10 | fields extra.zone"),
		s.Pull(Logs, "extra.zone"),
	).Faster("pull", 100)
}

func BenchmarkRexDedup(b *testing.B) {
	s := Setup(b)
	const query = `source=bench-logs | rex field=host "host-(?<rack>\d\d)" | dedup rack | fields rack`
	const floor = `{"size": 0, "aggs": {"racks": {
		"composite": {"size": 10000, "sources": [{"rack": {"terms": {"script":
			"Matcher m = /host-(\\d\\d)/.matcher(doc['host'].value); return m.find() ? m.group(1) : null"}}}]},
		"aggs": {"first": {"top_hits": {"size": 1, "sort": ["_seq_no"], "_source": ["host"]}}}}}}`
	racks := func(reply gjson.Result) (rows []string) {
		for _, rack := range reply.Get("aggregations.racks.buckets.#.key.rack").ForEach {
			rows = append(rows, rack.Str)
		}
		return rows
	}
	s.Compare("rex + dedup, 100 keys", 10, s.PPL(query), s.Floor(floor, racks), s.Pull(Logs, "host")).
		AtMost("floor", 1.5, 2*time.Millisecond).Faster("pull", 5)
}

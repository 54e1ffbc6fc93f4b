package pushdown

import (
	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
)

// summary is the one aggregation for the count, sum, mean and extremes of some
// numbers. It is the plain one while only one of those is wanted, and then stats,
// which reads the values once for all.
type summary struct {
	path, kind string
	body       dsl.Object
}

// summarise makes the summary of source cover an aggregation of that kind.
func (c *metricCall) summarise(kind string, source dsl.Object) *summary {
	body := dsl.Object{"stats": source}
	path := c.addBody(body)
	s := c.summaries[path]
	if s == nil {
		s = &summary{path: path, kind: kind, body: body}
		c.summaries[path] = s
	} else if s.kind != kind {
		s.kind = "stats"
	}
	clear(s.body)
	s.body[s.kind] = source
	return s
}

// statistic returns what reads a value_count, sum, avg, min or max of numbers.
func (c *metricCall) statistic(kind string, source dsl.Object) func(Bucket) gjson.Result {
	s, member := c.summarise(kind, source), kind
	if kind == "value_count" {
		member = "count"
	}
	alone, shared := s.path+".value", s.path+"."+member
	return func(b Bucket) gjson.Result {
		if s.kind == "stats" {
			return b.Get(shared)
		}
		return b.Get(alone)
	}
}

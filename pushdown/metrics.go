package pushdown

import (
	"encoding/json"
	"maps"
	"strconv"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

// bucket is the part of a reply that describes one group.
type bucket struct {
	gjson.Result
	docs int64
}

// metric reads one measure from a bucket, unless the reply cannot give it exactly.
type metric func(b bucket) (value.Value, bool)

// metricShapes build the metric of each aggregate function, or return nil.
var metricShapes = map[string]func(*metricCall) metric{}

func registerMetric(build func(*metricCall) metric, functions ...string) {
	for _, name := range functions {
		metricShapes[name] = build
	}
}

// metricSet holds the aggregations that go into every bucket. Measures that need
// the same one share it.
type metricSet struct {
	planner *planner
	search  *search
	aggs    dsl.Object
	guards  []guard
	read    []metric // one per measure
	// heavy is set if a bucket holds a sketch, terms or hits, and so pages must be small.
	heavy   bool
	digests map[string]*digest
	picks   []pick

	grouped   bool
	names     map[string]string   // of each aggregation, by its parent and body
	summaries map[string]*summary // by their paths
}

func newMetricSet(p *planner, s *search, grouped bool) *metricSet {
	return &metricSet{
		planner: p, search: s, grouped: grouped,
		aggs: dsl.Object{}, names: map[string]string{}, digests: map[string]*digest{}, summaries: map[string]*summary{},
	}
}

// metricCall is one measure on its way to a metric. Its arguments are inlined.
type metricCall struct {
	*metricSet
	measure plan.Measure
	args    []plan.Expr
	filters []dsl.Object // match the rows that count
}

func (m *metricSet) include(measure plan.Measure) bool {
	call := &metricCall{metricSet: m, measure: measure}
	for _, arg := range measure.Args {
		call.args = append(call.args, m.search.inline(arg))
	}
	if measure.Where != nil {
		call = call.where(m.search.inline(measure.Where))
	}
	build := metricShapes[measure.Fn.Name]
	if call == nil || build == nil {
		return false
	}
	read := build(call)
	m.read = append(m.read, read)
	return read != nil
}

// where returns the call over the rows for which condition is true, or nil.
func (c *metricCall) where(condition plan.Expr) *metricCall {
	m, ok := c.planner.match(c.search, condition)
	if !ok || !m.exact {
		return nil
	}
	c.guards = append(c.guards, m.guards...)
	return c.within(m.query)
}

func (c *metricCall) within(query dsl.Object) *metricCall {
	narrowed := *c
	narrowed.filters = append([]dsl.Object{query}, c.filters...)
	return &narrowed
}

// name returns the name of an aggregation among aggs, adding it if it is new.
func (m *metricSet) name(aggs dsl.Object, parent string, body dsl.Object) string {
	text, _ := json.Marshal(body) // an error here is also one of the request
	identity := parent + string(text)
	if m.names[identity] == "" {
		m.names[identity] = "m" + strconv.Itoa(len(m.names))
		aggs[m.names[identity]] = body
	}
	return m.names[identity]
}

// add asks for an aggregation over the call's rows, and returns its path in a bucket.
func (c *metricCall) add(kind string, options ...dsl.Object) string {
	merged := dsl.Object{}
	for _, some := range options {
		maps.Copy(merged, some)
	}
	return c.addBody(dsl.Object{kind: merged})
}

func (c *metricCall) addBody(body dsl.Object) string {
	if len(c.filters) == 0 {
		return c.name(c.aggs, "", body)
	}
	parent := c.filter()
	filter := c.aggs[parent].(dsl.Object)
	if filter["aggs"] == nil {
		filter["aggs"] = dsl.Object{}
	}
	return parent + "." + c.name(filter["aggs"].(dsl.Object), parent, body)
}

func (c *metricCall) filter() string {
	return c.name(c.aggs, "", dsl.Object{"filter": dsl.All(c.filters...)})
}

// rows returns what reads the number of the call's rows.
func (c *metricCall) rows() func(bucket) int64 {
	if len(c.filters) == 0 {
		return func(b bucket) int64 { return b.docs }
	}
	path := c.filter() + ".doc_count"
	return func(b bucket) int64 { return b.Get(path).Int() }
}

// field returns the options that make an aggregation read a field's doc values.
func (c *metricCall) field(e plan.Expr) (dsl.Object, bool) {
	key, ok := c.planner.fieldKey(c.search, e)
	c.guards = append(c.guards, key.guards...)
	return dsl.Object{"field": key.path}, ok
}

// numbers is field for any expression whose values are numbers.
func (c *metricCall) numbers(e plan.Expr) (dsl.Object, bool) {
	if !e.Type().IsNumeric() {
		return nil, false
	}
	if source, ok := c.field(e); ok {
		return source, true
	}
	script, ok := c.planner.script(c.search, e)
	if !ok {
		return nil, false
	}
	c.guards = append(c.guards, script.guards...)
	return dsl.Object{"script": script.numbers()}, true
}

// terms returns the distinct values of an expression as a key.
func (c *metricCall) terms(e plan.Expr) (bucketKey, bool) {
	key, ok := c.planner.fieldKey(c.search, e)
	if !ok {
		key, ok = c.planner.scriptedKey(c.search, e)
	}
	c.guards = append(c.guards, key.guards...)
	return key, ok
}

package pushdown

import (
	"encoding/json"
	"maps"
	"strconv"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// Bucket is the part of a reply that describes one group.
type Bucket struct {
	gjson.Result
	Docs int64
}

// metric reads one measure from a bucket, unless the reply cannot give it exactly.
type metric func(b Bucket) (value.Value, bool)

// metricBuilders build the metric of each aggregate function, or return nil.
var metricBuilders = map[string]func(*metricCall) metric{}

func registerMetric(build func(*metricCall) metric, functions ...string) {
	for _, name := range functions {
		metricBuilders[name] = build
	}
}

// metricSet holds the aggregations that go into every bucket. Measures that need
// the same one share it.
type metricSet struct {
	planner *Planner
	search  *Search
	Aggs    dsl.Object
	guards  []Guard
	Read    []metric // one per measure
	// Heavy is set if a bucket holds a sketch, terms or hits, and so pages must be small.
	Heavy   bool
	Digests map[string]*digest
	Picks   []pick

	grouped   bool
	names     map[string]string   // of each aggregation, by its parent and body
	summaries map[string]*summary // by their paths
}

func newMetricSet(p *Planner, s *Search, grouped bool) *metricSet {
	return &metricSet{
		planner: p, search: s, grouped: grouped,
		Aggs: dsl.Object{}, names: map[string]string{}, Digests: map[string]*digest{}, summaries: map[string]*summary{},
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
		call.args = append(call.args, m.search.Inline(arg))
	}
	if measure.Where != nil {
		call = call.where(m.search.Inline(measure.Where))
	}
	build := metricBuilders[measure.Fn.Name]
	if call == nil || build == nil {
		return false
	}
	read := build(call)
	m.Read = append(m.Read, read)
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
		return c.name(c.Aggs, "", body)
	}
	parent := c.filter()
	filter := c.Aggs[parent].(dsl.Object)
	if filter["aggs"] == nil {
		filter["aggs"] = dsl.Object{}
	}
	return parent + "." + c.name(filter["aggs"].(dsl.Object), parent, body)
}

func (c *metricCall) filter() string {
	return c.name(c.Aggs, "", dsl.Object{"filter": dsl.All(c.filters...)})
}

// rows returns what reads the number of the call's rows.
func (c *metricCall) rows() func(Bucket) int64 {
	if len(c.filters) == 0 {
		return func(b Bucket) int64 { return b.Docs }
	}
	path := c.filter() + ".doc_count"
	return func(b Bucket) int64 { return b.Get(path).Int() }
}

// field returns the options that make an aggregation read a field's doc values.
func (c *metricCall) field(e plan.Expr) (dsl.Object, bool) {
	key, ok := c.planner.FieldKey(c.search, e)
	c.guards = append(c.guards, key.Guards...)
	return dsl.Object{"field": key.Path}, ok
}

// numbers is field for any expression whose values are numbers.
func (c *metricCall) numbers(e plan.Expr) (dsl.Object, bool) {
	if !e.Type().IsNumeric() {
		return nil, false
	}
	if source, ok := c.field(e); ok {
		return source, true
	}
	if name := c.measure.Fn.Name; name != "min" && name != "max" { // which show one value's digits
		e = inDoubles(e)
	}
	script, ok := c.planner.script(c.search, e)
	if !ok {
		return nil, false
	}
	c.guards = append(c.guards, script.guards...)
	return dsl.Object{"script": script.numbers()}, true
}

// inDoubles rewrites products and quotients of decimals, which a script lacks. They differ
// only in the last digit, as a float sum may.
func inDoubles(e plan.Expr) plan.Expr {
	switch typed := e.(type) {
	case *plan.Literal:
		if typed.Of == value.Decimal {
			return plan.Constant(value.OfDouble(typed.Value.Double()))
		}
	case *plan.Call:
		if name := typed.Fn.Name; typed.Of == value.Decimal && (name == "*" || name == "/") {
			return &plan.Call{Fn: typed.Fn, Args: []plan.Expr{inDoubles(typed.Args[0]), inDoubles(typed.Args[1])}, Of: value.Double}
		}
	}
	return e
}

// terms returns the distinct values of an expression as a key.
func (c *metricCall) terms(e plan.Expr) (BucketKey, bool) {
	key, ok := c.planner.FieldKey(c.search, e)
	if !ok {
		key, ok = c.planner.scriptedKey(c.search, e)
	}
	c.guards = append(c.guards, key.Guards...)
	return key, ok
}

func (m *metricSet) HasFilters() bool {
	for _, aggregation := range m.Aggs {
		if aggregation.(dsl.Object)["filter"] != nil {
			return true
		}
	}
	return false
}

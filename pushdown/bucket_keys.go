package pushdown

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

const (
	// filterKeysShape groups by conditions, which a composite aggregation cannot.
	filterKeysShape = "filterKeys"
	// exactDoubles bounds the whole numbers that the cluster's doubles hold exactly.
	exactDoubles = 1 << 53
)

// bucketKey is one group key as a bucket aggregation.
type bucketKey struct {
	kind     string     // terms, histogram, date_histogram or filters
	options  dsl.Object // of that aggregation
	path     string     // empty for a script or filters
	nullable bool
	// repeats is set for doc values that keep a document's equal values apart.
	repeats bool
	guards  []guard
	// decode reads a key that is not null, unless the cluster may have split or
	// merged groups on the way to it.
	decode func(key gjson.Result) (value.Value, bool)
	// empty matches the documents whose key is null. A script has it only for dedup.
	empty dsl.Object
	// members, unless the key is a script, matches the documents under a key.
	members func(key gjson.Result) dsl.Object
}

func (k bucketKey) isField() bool   { return k.kind == "terms" && k.path != "" }
func (k bucketKey) isScript() bool  { return k.kind == "terms" && k.path == "" }
func (k bucketKey) isFilters() bool { return k.kind == "filters" }

// mayBeMissing reports whether the key's buckets can leave documents out.
func (k bucketKey) mayBeMissing() bool { return k.nullable && k.path != "" }

// aggregation returns the key's aggregation with more options.
func (k bucketKey) aggregation(more dsl.Object) dsl.Object {
	maps.Copy(more, k.options)
	return dsl.Object{k.kind: more}
}

func (p *planner) bucketKey(s *search, e plan.Expr) (bucketKey, bool) {
	for _, shape := range []func(*search, plan.Expr) (bucketKey, bool){p.fieldKey, p.spanKey, p.filtersKey} {
		if key, ok := shape(s, e); ok {
			return key, true
		}
	}
	return p.scriptedKey(s, e)
}

func (p *planner) scriptedKey(s *search, e plan.Expr) (bucketKey, bool) {
	script, ok := p.script(s, e)
	if !ok {
		return bucketKey{}, false
	}
	key := scriptKey(script.keys(), script.guards)
	key.decode = func(key gjson.Result) (value.Value, bool) { return script.decode(key.Str), true }
	return key, true
}

func scriptKey(script dsl.Object, guards []guard) bucketKey {
	return bucketKey{kind: "terms", options: dsl.Object{"script": script, "value_type": "string"}, nullable: true, guards: guards}
}

// valueTypes name the types that can be keys, for indices that lack the field.
var valueTypes = map[value.Type]string{
	value.Boolean: "boolean", value.TinyInt: "long", value.SmallInt: "long", value.Int: "long", value.Long: "long",
	value.Float: "double", value.Double: "double", value.String: "string", value.IP: "ip",
	value.Date: "date", value.Time: "date", value.Timestamp: "date",
}

// storedKey is the terms aggregation of a field, and the field's type in the cluster.
func (p *planner) storedKey(s *search, e plan.Expr) (key bucketKey, mapped string, ok bool) {
	stored, ok := p.docValues(s, e)
	if !ok || valueTypes[e.Type()] == "" || stored.mapping.Type == "unsigned_long" {
		return bucketKey{}, "", false
	}
	key = bucketKey{kind: "terms", options: dsl.Object{"field": stored.path}, path: stored.path, guards: stored.guards}
	key.empty, key.repeats = dsl.Not(dsl.Exists(key.path)), e.Type() != value.String && e.Type() != value.IP
	if key.nullable = !s.excludesNull(e); !stored.everywhere {
		key.options["value_type"] = valueTypes[e.Type()]
	}
	return key, stored.mapping.Type, true
}

func (p *planner) fieldKey(s *search, e plan.Expr) (bucketKey, bool) {
	key, mapped, ok := p.storedKey(s, e)
	if !ok || mapped == "date_nanos" {
		return bucketKey{}, false
	}
	key.decode = func(raw gjson.Result) (value.Value, bool) { return storedValue(raw, e.Type()) }
	key.members = func(raw gjson.Result) dsl.Object {
		v, _ := key.decode(raw)
		if e.Type().IsTemporal() {
			return timeRange(key.path, v.Time(), v.Time().Add(time.Millisecond))
		}
		return dsl.Object{"term": dsl.Object{key.path: v.Text()}}
	}
	return key, true
}

// storedValue reads a doc value, unless another one could mean the same.
func storedValue(raw gjson.Result, t value.Type) (value.Value, bool) {
	switch {
	case t.IsInteger():
		return value.OfInteger(t, raw.Int()), true
	case t.IsNumeric():
		return value.CoerceEach(value.OfDouble(raw.Num), t), raw.Type == gjson.Number && (raw.Num != 0 || !math.Signbit(raw.Num))
	case t.IsTemporal():
		instant := time.UnixMilli(raw.Int())
		v, ok := value.Coerce(value.OfTimestamp(instant), t)
		return v, ok && v.Time().Equal(instant)
	case t == value.Boolean:
		return value.OfBool(raw.Bool()), true
	}
	return value.Coerce(value.OfString(raw.Str), t)
}

func timeRange(path string, from, to time.Time) dsl.Object {
	return dsl.Object{"range": dsl.Object{path: dsl.Object{"gte": from.UnixMilli(), "lt": to.UnixMilli(), "format": "epoch_millis"}}}
}

// excludesNull reports whether a filter of the search is isnotnull(column).
func (s *search) excludesNull(column plan.Expr) (found bool) {
	plan.Walk(s.logical, nil, func(n plan.Node) {
		if filter, ok := n.(*plan.Filter); ok {
			found = found || slices.ContainsFunc(plan.Conjuncts(filter.Condition), func(condition plan.Expr) bool {
				args, ok := plan.AsCall(condition, "isnotnull")
				return ok && s.inline(args[0]) == column
			})
		}
	})
	return found
}

func (p *planner) spanKey(s *search, e plan.Expr) (bucketKey, bool) {
	args, ok := plan.AsCall(e, function.SpanName)
	if !ok {
		return bucketKey{}, false
	}
	width, constant := args[1].(*plan.Literal)
	key, _, ok := p.storedKey(s, args[0])
	switch {
	case !ok || !constant:
		return bucketKey{}, false
	case width.Of == value.Interval && args[0].Type().IsTemporal():
		return timeSpanKey(key, width.Value, e.Type())
	case width.Of.IsNumeric() && args[0].Type().IsNumeric():
		return numberSpanKey(key, width.Value.Double(), e.Type()), true
	}
	return bucketKey{}, false
}

func numberSpanKey(key bucketKey, width float64, t value.Type) bucketKey {
	key.kind, key.options["interval"] = "histogram", width
	key.decode = func(raw gjson.Result) (value.Value, bool) {
		if t.IsInteger() {
			return value.OfInteger(t, int64(raw.Num)), math.Abs(raw.Num)+width < exactDoubles/2
		}
		return storedValue(raw, value.Double)
	}
	key.members = func(raw gjson.Result) dsl.Object { // with a margin for rounding
		return dsl.Object{"range": dsl.Object{key.path: dsl.Object{"gte": raw.Num - width/1e6, "lte": raw.Num + width + width/1e6}}}
	}
	return key
}

var calendarIntervals = map[int64]string{1: "1M", 3: "1q", 12: "1y"}

func timeSpanKey(key bucketKey, width value.Value, t value.Type) (bucketKey, bool) {
	months, micros := function.SpanLength(width)
	switch _, unit := width.Interval(); {
	case calendarIntervals[months] != "":
		key.options["calendar_interval"] = calendarIntervals[months]
	case micros <= 0 || micros%1000 != 0:
		return bucketKey{}, false
	default:
		if key.options["fixed_interval"] = strconv.FormatInt(micros/1000, 10) + "ms"; unit == value.Week {
			key.options["offset"] = "-3d" // weeks start on a Monday, the epoch on a Thursday
		}
	}
	key.kind = "date_histogram"
	key.decode = func(raw gjson.Result) (value.Value, bool) { return storedValue(raw, t) }
	key.members = func(raw gjson.Result) dsl.Object {
		start := time.UnixMilli(raw.Int()).UTC()
		return timeRange(key.path, start, time.UnixMicro(start.AddDate(0, int(months), 0).UnixMicro()+micros))
	}
	return key, true
}

// filtersKey groups by a condition, or by a case whose results are constants, with
// one filter for each distinct result.
func (p *planner) filtersKey(s *search, e plan.Expr) (bucketKey, bool) {
	choice, ok := asChoice(e)
	if !ok || !p.allows(filterKeysShape) {
		return bucketKey{}, false
	}
	key := bucketKey{kind: "filters"}
	var labels []value.Value
	var filters, earlier []dsl.Object
	add := func(result plan.Expr, query dsl.Object) bool {
		label, ok := result.(*plan.Literal)
		if !ok || label.Value.Kind() == value.Array {
			return false
		}
		if i := slices.IndexFunc(labels, func(v value.Value) bool { return value.Equal(v, label.Value) }); i >= 0 {
			filters[i] = dsl.Any(filters[i], query)
		} else {
			labels, filters = append(labels, label.Value), append(filters, query)
		}
		return true
	}
	for _, branch := range choice.Branches {
		when, ok := p.match(s, branch.When)
		if !ok || !when.exact || !add(branch.Then, dsl.All(append(slices.Clip(earlier), when.query)...)) {
			return bucketKey{}, false
		}
		earlier, key.guards = append(earlier, dsl.Not(when.query)), append(key.guards, when.guards...)
	}
	if !add(choice.Else, dsl.All(earlier...)) {
		return bucketKey{}, false
	}
	key.options = dsl.Object{"filters": filters}
	key.decode = func(position gjson.Result) (value.Value, bool) { return labels[position.Int()], true }
	key.members = func(position gjson.Result) dsl.Object { return filters[position.Int()] }
	return key, true
}

// mostBranches keeps the filters of a case, which repeat all earlier conditions,
// under the cluster's limit on clauses.
const mostBranches = 24

func asChoice(e plan.Expr) (*plan.Case, bool) {
	if _, ok := e.(*plan.Call); ok && e.Type() == value.Boolean {
		return &plan.Case{Else: &plan.Literal{}, Branches: []plan.Branch{
			{When: e, Then: plan.Constant(value.OfBool(true))},
			{When: plan.Predicate("not", e), Then: plan.Constant(value.OfBool(false))},
		}}, true
	}
	if _, ok := e.(*plan.Literal); ok {
		return &plan.Case{Else: e}, true
	}
	choice, ok := e.(*plan.Case)
	return choice, ok && len(choice.Branches) <= mostBranches
}

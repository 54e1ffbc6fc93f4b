package pushdown

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// FilterKeys groups by conditions, which a composite aggregation cannot.
var FilterKeys = NewFeature("filterKeys", Rule)

// exactDoubles bounds the whole numbers that the cluster's doubles hold exactly.
const exactDoubles = 1 << 53

// BucketKey is one group key as a bucket aggregation.
type BucketKey struct {
	Kind     string     // terms, histogram, date_histogram or filters
	Options  dsl.Object // of that aggregation
	Path     string     // empty for a script or filters
	nullable bool
	// Repeats is set for doc values that keep a document's equal values apart.
	Repeats bool
	Guards  []Guard
	// Decode reads a key that is not null, unless the cluster may have split or
	// merged groups on the way to it.
	Decode func(key gjson.Result) (value.Value, bool)
	// Empty matches the documents whose key is null. A script has it only for dedup.
	Empty dsl.Object
	// Members, unless the key is a script, matches the documents under a key.
	Members func(key gjson.Result) dsl.Object
}

func (k BucketKey) IsField() bool   { return k.Kind == "terms" && k.Path != "" }
func (k BucketKey) IsScript() bool  { return k.Kind == "terms" && k.Path == "" }
func (k BucketKey) IsFilters() bool { return k.Kind == "filters" }

// MayBeMissing reports whether the key's buckets can leave documents out.
func (k BucketKey) MayBeMissing() bool { return k.nullable && k.Path != "" }

// Aggregation returns the key's aggregation with more options.
func (k BucketKey) Aggregation(more dsl.Object) dsl.Object {
	maps.Copy(more, k.Options)
	return dsl.Object{k.Kind: more}
}

func (p *Planner) bucketKey(s *Search, e plan.Expr) (BucketKey, bool) {
	for _, shape := range []func(*Search, plan.Expr) (BucketKey, bool){p.FieldKey, p.spanKey, p.filtersKey} {
		if key, ok := shape(s, e); ok {
			return key, true
		}
	}
	return p.scriptedKey(s, e)
}

func (p *Planner) scriptedKey(s *Search, e plan.Expr) (BucketKey, bool) {
	script, ok := p.script(s, e)
	if !ok {
		return BucketKey{}, false
	}
	key := scriptKey(script.keys(), script.guards)
	key.Decode = func(key gjson.Result) (value.Value, bool) { return script.decode(key.Str), true }
	return key, true
}

func scriptKey(script dsl.Object, guards []Guard) BucketKey {
	return BucketKey{Kind: "terms", Options: dsl.Object{"script": script, "value_type": "string"}, nullable: true, Guards: guards}
}

// valueTypes name the types that can be keys, for indices that lack the field.
var valueTypes = map[value.Type]string{
	value.Boolean: "boolean", value.TinyInt: "long", value.SmallInt: "long", value.Int: "long", value.Long: "long",
	value.Float: "double", value.Double: "double", value.String: "string", value.IP: "ip",
	value.Date: "date", value.Time: "date", value.Timestamp: "date",
}

// storedKey is the terms aggregation of a field, and the field's type in the cluster.
func (p *Planner) storedKey(s *Search, e plan.Expr) (key BucketKey, mapped string, ok bool) {
	stored, ok := p.DocValues(s, e)
	if !ok || valueTypes[e.Type()] == "" || stored.Mapping.Type == "unsigned_long" {
		return BucketKey{}, "", false
	}
	key = BucketKey{Kind: "terms", Options: dsl.Object{"field": stored.Path}, Path: stored.Path, Guards: stored.guards}
	key.Empty, key.Repeats = dsl.Not(dsl.Exists(key.Path)), e.Type() != value.String && e.Type() != value.IP
	key.nullable = !s.excludesNull(e)
	if !stored.Everywhere {
		key.Options["value_type"] = valueTypes[e.Type()]
	}
	return key, stored.Mapping.Type, true
}

func (p *Planner) FieldKey(s *Search, e plan.Expr) (BucketKey, bool) {
	key, mapped, ok := p.storedKey(s, e)
	if !ok || mapped == "date_nanos" {
		return BucketKey{}, false
	}
	key.Decode = func(raw gjson.Result) (value.Value, bool) { return storedValue(raw, e.Type()) }
	key.Members = func(raw gjson.Result) dsl.Object {
		v, _ := key.Decode(raw)
		if e.Type().IsTemporal() {
			return TimeRange(key.Path, v.Time(), v.Time().Add(time.Millisecond))
		}
		return dsl.Object{"term": dsl.Object{key.Path: v.Text()}}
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

func TimeRange(path string, from, to time.Time) dsl.Object {
	return dsl.Object{"range": dsl.Object{path: dsl.Object{"gte": from.UnixMilli(), "lt": to.UnixMilli(), "format": "epoch_millis"}}}
}

// excludesNull reports whether a filter of the search is isnotnull(column).
func (s *Search) excludesNull(column plan.Expr) (found bool) {
	plan.Walk(s.Logical, nil, func(n plan.Node) {
		if filter, ok := n.(*plan.Filter); ok {
			found = found || slices.ContainsFunc(plan.Conjuncts(filter.Condition), func(condition plan.Expr) bool {
				args, ok := plan.AsCall(condition, "isnotnull")
				return ok && s.Inline(args[0]) == column
			})
		}
	})
	return found
}

func (p *Planner) spanKey(s *Search, e plan.Expr) (BucketKey, bool) {
	args, ok := plan.AsCall(e, function.SpanName)
	if !ok {
		return BucketKey{}, false
	}
	width, constant := args[1].(*plan.Literal)
	key, _, ok := p.storedKey(s, args[0])
	switch {
	case !ok || !constant:
		return BucketKey{}, false
	case width.Of == value.Interval && args[0].Type().IsTemporal():
		return p.timeSpanKey(s, key, args, width.Value)
	case width.Of.IsNumeric() && args[0].Type().IsNumeric():
		return numberSpanKey(key, width.Value.Double(), e.Type()), true
	}
	return BucketKey{}, false
}

func numberSpanKey(key BucketKey, width float64, t value.Type) BucketKey {
	key.Kind, key.Options["interval"] = "histogram", width
	key.Decode = func(raw gjson.Result) (value.Value, bool) {
		if t.IsInteger() {
			return value.OfInteger(t, int64(raw.Num)), math.Abs(raw.Num)+width < exactDoubles/2
		}
		return storedValue(raw, value.Double)
	}
	key.Members = func(raw gjson.Result) dsl.Object { // with a margin for rounding
		return dsl.Object{"range": dsl.Object{key.Path: dsl.Object{"gte": raw.Num - width/1e6, "lte": raw.Num + width + width/1e6}}}
	}
	return key
}

// filtersKey groups by a condition, or by a case whose results are constants, with
// one filter for each distinct result.
func (p *Planner) filtersKey(s *Search, e plan.Expr) (BucketKey, bool) {
	choice, ok := asChoice(e)
	if !ok || !p.Allows(FilterKeys) {
		return BucketKey{}, false
	}
	key := BucketKey{Kind: "filters"}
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
		// Each later filter repeats the condition. As one script, the key reads a document once.
		isRepeatable := !isCostly(when.query) || dsl.WithoutScripts(when.query)["match_all"] == nil
		if !ok || !when.exact || !isRepeatable || !add(branch.Then, dsl.All(append(slices.Clip(earlier), when.query)...)) {
			return BucketKey{}, false
		}
		earlier, key.Guards = append(earlier, dsl.Not(when.query)), append(key.Guards, when.guards...)
	}
	if !add(choice.Else, dsl.All(earlier...)) {
		return BucketKey{}, false
	}
	key.Options = dsl.Object{"filters": filters}
	key.Decode = func(position gjson.Result) (value.Value, bool) { return labels[position.Int()], true }
	key.Members = func(position gjson.Result) dsl.Object { return filters[position.Int()] }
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

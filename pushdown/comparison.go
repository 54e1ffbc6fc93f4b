package pushdown

import (
	"encoding/json"
	"math"
	"slices"
	"time"

	"pplproxy/internal/dsl"
	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
)

func init() {
	tests["="], tests["in"], tests["cidrmatch"] = indexed.oneOf, indexed.oneOf, indexed.inNetwork
	tests[function.WithinName], tests[function.DiffersName] = indexed.between, indexed.differs
	for _, name := range []string{"isnull", "isnotnull"} {
		tests[name] = func(x indexed, _ []value.Value) lookup { return x.present() }
	}
	for name, bound := range map[string]string{"<": "lt", "<=": "lte", ">": "gt", ">=": "gte"} {
		tests[name] = func(x indexed, constants []value.Value) lookup { return x.beyond(bound, constants[0]) }
	}
}

func (x indexed) present() lookup {
	switch {
	case x.field.Meta:
		return exactly(dsl.MatchAll())
	case x.Type == "keyword":
		return x.overKeyword(dsl.Exists(x.Keyword))
	}
	return exactly(dsl.Exists(x.field.Path))
}

// mostAlternatives bounds a list whose every item needs a clause of its own.
const mostAlternatives = 64

func (x indexed) oneOf(constants []value.Value) lookup {
	if x.field.Meta || x.ValueType() == value.String {
		return x.oneOfTexts(constants)
	}
	var terms []any
	var ranges []dsl.Object
	for _, v := range constants {
		term, order, ok := x.nearest(v)
		switch {
		case !ok:
			return unknown()
		case x.Rounded():
			low, high := x.margins(v)
			ranges = append(ranges, x.within(dsl.Object{"gte": low, "lte": high}))
		case order != 0:
		case x.IsDate():
			ranges = append(ranges, x.within(dsl.Object{"gte": term, "lte": term}))
		case isZero(term):
			terms = append(terms, positiveZero, negativeZero)
		default:
			terms = append(terms, term)
		}
	}
	if len(ranges) > mostAlternatives {
		return unknown()
	}
	query := dsl.Any(append(ranges, dsl.Terms(x.field.Path, terms...))...)
	if x.Rounded() {
		return lookup{surely: dsl.MatchNone(), possibly: query}
	}
	return exactly(query)
}

// The index orders -0.0 before 0.0, and PPL has them equal.
const negativeZero, positiveZero = json.Number("-0.0"), json.Number("0.0")

func isZero(term any) bool { return term == float32(0) || term == float64(0) }

// beyond finds the values on one side of v. bound is gt, gte, lt or lte.
func (x indexed) beyond(bound string, v value.Value) lookup {
	if x.ValueType() == value.String {
		if v.Kind() != value.String || x.Keyword == "" || !isSendable(v.Text()) || !x.planner.Allows(ExpensiveQueries) {
			return unknown()
		}
		return x.overKeyword(dsl.Range(x.Keyword, dsl.Object{bound: v.Text()}))
	}
	term, order, ok := x.nearest(v)
	if !ok || v.Kind() == value.Boolean {
		return unknown()
	}
	side, above := bound[:2], bound[0] == 'g'
	if x.Rounded() {
		outer, inner := x.margins(v)
		if !above {
			outer, inner = inner, outer
		}
		return lookup{surely: x.within(dsl.Object{side: inner}), possibly: x.within(dsl.Object{side + "e": outer})}
	}
	if order != 0 {
		bound = side
		if (order > 0) == above {
			bound += "e"
		}
	}
	if isZero(term) {
		term = positiveZero
		if bound == "gte" || bound == "lt" {
			term = negativeZero
		}
	}
	return exactly(x.within(dsl.Object{bound: term}))
}

// between takes the constants of function.WithinName.
func (x indexed) between(constants []value.Value) lookup {
	closed := map[bool]string{true: "e"}
	low, high := x.beyond("gt"+closed[constants[2].IsTrue()], constants[0]), x.beyond("lt"+closed[constants[3].IsTrue()], constants[1])
	both := lookup{surely: dsl.MatchNone(), possibly: dsl.All(low.possibly, high.possibly), guards: low.guards}
	if overlap, ok := dsl.Overlap(low.surely, high.surely); ok {
		both.surely, both.exact = overlap, low.exact && high.exact
	}
	if overlap, ok := dsl.Overlap(low.possibly, high.possibly); ok {
		both.possibly = overlap
	}
	return both
}

// differs finds a value that is none of the constants: one before, between or after them.
func (x indexed) differs(constants []value.Value) lookup {
	if len(constants) > mostAlternatives || slices.ContainsFunc(constants, func(v value.Value) bool { return v.Kind() != constants[0].Kind() }) {
		return unknown()
	}
	constants = slices.SortedFunc(slices.Values(constants), value.Compare)
	gaps, open := []lookup{x.beyond("lt", constants[0]), x.beyond("gt", constants[len(constants)-1])}, value.OfBool(false)
	for i := 1; i < len(constants); i++ {
		gaps = append(gaps, x.between([]value.Value{constants[i-1], constants[i], open, open}))
	}
	all := exactly(dsl.MatchNone())
	for _, gap := range gaps {
		all = lookup{dsl.Any(all.surely, gap.surely), dsl.Any(all.possibly, gap.possibly), all.exact && gap.exact, gap.guards}
	}
	return all
}

func (x indexed) within(bounds dsl.Object) dsl.Object {
	if x.IsDate() {
		bounds["format"] = "strict_date_optional_time_nanos"
	}
	return dsl.Range(x.field.Path, bounds)
}

// nearest returns a value that the field can hold, with none other between it and
// v, and how it compares with v.
func (x indexed) nearest(v value.Value) (term any, order int, ok bool) {
	own, kind := x.ValueType(), v.Kind()
	switch {
	case own.IsNumeric() && kind.IsNumeric() && !math.IsNaN(v.Double()):
		return x.nearestNumber(v)
	case x.IsDate() && (kind == value.Date || kind == value.Timestamp):
		return x.nearestTime(v)
	case own == value.Boolean && kind == own:
		return v.IsTrue(), 0, true
	case own == value.IP && kind == own:
		return v.IP().String(), 0, true
	}
	return nil, 0, false
}

// The times that a date_nanos field can hold, or be asked for.
var firstNanos, lastNanos = time.Unix(0, 0).UTC(), time.Unix(0, math.MaxInt64-1).UTC()

func (x indexed) nearestTime(v value.Value) (term any, order int, ok bool) {
	zone := x.planner.Env.Zone
	instant := zone.Instant(v)
	held := instant.Truncate(time.Millisecond)
	if x.Type == "date_nanos" {
		held = instant
	}
	order = held.Compare(instant)
	if x.ValueType() == value.Date && x.field.Type != value.Timestamp { // the index has a day as its midnight in UTC
		day := value.OfDate(zone.Wall(v))
		held, order = day.Time(), zone.Instant(day).Compare(instant)
	}
	isNanos := func(m schema.Mapping) bool { return m.Type == "date_nanos" }
	switch fits := !held.Before(firstNanos) && !held.After(lastNanos); {
	case fits || !slices.ContainsFunc(x.field.Mappings, isNanos):
	case !isNanos(x.Mapping): // the other index would refuse this one's range before it is skipped
		return nil, 0, false
	case held.Before(firstNanos):
		held, order = firstNanos, 1
	default:
		held, order = lastNanos, -1
	}
	return held.Format("2006-01-02T15:04:05.000000000Z"), order, held.Year() >= 1 && held.Year() <= 9999
}

var largestIntegers = map[value.Type]int64{
	value.TinyInt: math.MaxInt8, value.SmallInt: math.MaxInt16, value.Int: math.MaxInt32, value.Long: math.MaxInt64,
}

func (x indexed) nearestNumber(v value.Value) (term any, order int, ok bool) {
	const largestHalfFloat, exactDoubles = 65000, 1 << 52
	own, size := x.ValueType(), math.Abs(v.Double())
	switch {
	case x.Rounded():
		return nil, 0, (x.Type == "half_float" && size < largestHalfFloat) || (x.Scale > 0 && size*x.Scale < exactDoubles)
	case own == value.Float:
		f := float32(v.Double())
		return f, value.Compare(value.OfFloat(f), v), size < math.MaxFloat32
	case own == value.Double:
		f := v.Double()
		return f, value.Compare(value.OfDouble(f), v), size < math.MaxFloat64
	}
	n := largestIntegers[own]
	if value.Compare(v, value.OfLong(-n-1)) <= 0 {
		n = -n - 1
	} else if value.Compare(v, value.OfLong(n)) < 0 {
		n = v.Long()
	}
	// Beside a double in another index, a large integer is read rounded.
	return n, value.Compare(value.OfLong(n), v), x.field.Type != value.Double || size < exactDoubles
}

// margins encloses all that the index may have made of v.
func (x indexed) margins(v value.Value) (low, high float64) {
	margin := math.Abs(v.Double())/256 + 1e-6
	if x.Scale > 0 {
		margin = 2 / x.Scale
	}
	return v.Double() - margin, v.Double() + margin
}

func (x indexed) inNetwork(constants []value.Value) lookup {
	network, err := function.ParseCIDR(constants[0].Text())
	if err == nil && x.Keyword != "" && network.Addr().Is4() {
		return x.spelledIn(network)
	}
	// The cluster refuses an IPv4 block written as IPv6.
	if x.Type != "ip" || err != nil || network.Addr().Is4In6() {
		return unknown()
	}
	return exactly(dsl.Terms(x.field.Path, network.String()))
}

package translate

import (
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"pplproxy/internal/dsl"
	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

// timeTerm binds a search term on a field of times as comparisons, so that it gives the query a
// time range like any other. It returns nil if the field holds no times, or only the cluster can read a value.
func (b *binder) timeTerm(f field, term *syntax.SearchTerm) plan.Expr {
	if !b.holdsTimes(f.column) {
		return nil
	}
	var condition plan.Expr
	for _, text := range term.Values {
		named, ok := function.ReadSearchTime(b.Env, text)
		if !ok {
			return nil
		}
		if named.FromNow {
			b.volatility = max(b.volatility, function.PerQuery)
		}
		one := b.meetsBounds(f, term, termBounds(f.column, term.Operator, named))
		if condition != nil {
			one = plan.Predicate("or", condition, one)
		}
		condition = one
	}
	if term.Operator == "!=" {
		return plan.Predicate("and", plan.Predicate("isnotnull", f.column), plan.Predicate("not", condition))
	}
	return condition
}

// termBounds gives one bound, or for an equality the lower and the upper.
func termBounds(column *plan.Column, operator string, named function.SearchTime) []plan.Bound {
	lower := plan.Bound{Column: column, Limit: value.OfTimestamp(named.First), Inclusive: true}
	upper := plan.Bound{Column: column, Limit: value.OfTimestamp(named.Last), Inclusive: true, Upper: true}
	switch operator {
	case ">=":
		return []plan.Bound{lower}
	case "<=":
		return []plan.Bound{upper}
	case ">":
		return []plan.Bound{{Column: column, Limit: upper.Limit}}
	case "<":
		return []plan.Bound{{Column: column, Limit: lower.Limit, Upper: true}}
	}
	return []plan.Bound{lower, upper}
}

// meetsBounds compares a field's values. A search term is about the index, so that is asked
// instead where it holds other values, and as well where a comparison alone could not use it.
func (b *binder) meetsBounds(f field, term *syntax.SearchTerm, bounds []plan.Bound) plan.Expr {
	compared := bounds[0].Condition()
	if len(bounds) == 2 {
		compared = plan.Within(bounds[0], bounds[1])
	}
	mapped := b.mappedField(f.column)
	if mapped == nil || mapped.Type != value.Timestamp {
		return compared
	}
	rewritten := slices.ContainsFunc(mapped.Mappings, func(m schema.Mapping) bool { return m.Rewritten })
	lenient := slices.ContainsFunc(mapped.Mappings, func(m schema.Mapping) bool { return m.Lenient && m.Indexed })
	beyondNanos := slices.ContainsFunc(bounds, func(b plan.Bound) bool { return b.Limit.Time().Year() < 1970 || b.Limit.Time().Year() > 2261 })
	if (!rewritten && !lenient) || beyondNanos || !b.isSearchable(f) {
		return compared
	}
	indexed := b.matches(term, "a search term", []plan.Expr{f.column}, func(_ *schema.Table, paths []string) dsl.Object {
		options := dsl.Object{"format": "strict_date_optional_time_nanos"}
		for _, bound := range bounds {
			options[rangeKeys[bound.Operator()]] = bound.Limit.Time().Format("2006-01-02T15:04:05.000000000Z")
		}
		return dsl.Range(paths[0], options)
	})
	if rewritten {
		return indexed
	}
	return plan.Predicate("and", indexed, compared)
}

// timeBound reads seconds since the epoch, an absolute time or a relative one.
func (b *binder) timeBound(term *syntax.SearchTerm) (operator string, bound plan.Expr) {
	text := term.Values[0]
	operator = ">="
	if term.Operator == "latest" {
		operator = "<="
	}
	if seconds, ok := value.ParseNumber(text); ok {
		instant := time.UnixMicro(int64(math.Round(seconds.Double() * 1e6)))
		return operator, plan.Constant(value.OfTimestamp(instant))
	}
	bound = b.call(term, function.RelativeTimeName, textConstant(text))
	literal, folded := bound.(*plan.Literal)
	isAbsolute := text != "" && unicode.IsDigit(rune(text[0]))
	if folded && b.err == nil && isAbsolute && operator == "<=" && !strings.Contains(text, ".") {
		// An end written in whole seconds includes all of that second.
		return "<", plan.Constant(value.OfTimestamp(literal.Value.Time().Add(time.Second)))
	}
	return operator, bound
}

// clusterZone names the query's zone for text that the cluster reads, and is empty for UTC. Java lacks
// short names such as EST, so one whose clocks no longer change goes by its offset.
func (b *binder) clusterZone() string {
	zone := b.Env.Zone
	if zone == value.UTC {
		return ""
	}
	if _, end := zone.Steady(b.Env.Now); end.IsZero() && !strings.Contains(zone.String(), "/") {
		return value.FixedZone(zone.Offset(b.Env.Now)).String()
	}
	return zone.String()
}

package translate

import (
	"math"
	"strings"
	"time"
	"unicode"

	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

// timeTerm binds a search term on a field of times as comparisons, so that it gives the query a
// time range like any other. It returns nil if the field holds no times, or only the cluster can read a value.
func (b *binder) timeTerm(field *plan.Column, term *syntax.SearchTerm) plan.Expr {
	if !b.holdsTimes(field) {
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
		first, last := value.OfTimestamp(named.First), value.OfTimestamp(named.Last)
		switch term.Operator {
		case ">=", "<":
			return b.compare(term, term.Operator, field, plan.Constant(first))
		case ">", "<=":
			return b.compare(term, term.Operator, field, plan.Constant(last))
		}
		within := plan.Within(plan.Bound{Column: field, Limit: first, Inclusive: true}, plan.Bound{Column: field, Limit: last, Inclusive: true})
		if condition != nil {
			within = plan.Predicate("or", condition, within)
		}
		condition = within
	}
	if term.Operator == "!=" {
		return plan.Predicate("not", condition)
	}
	return condition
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
	if isAbsolute := text != "" && unicode.IsDigit(rune(text[0])); folded && b.err == nil && isAbsolute && operator == "<=" && !strings.Contains(text, ".") {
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

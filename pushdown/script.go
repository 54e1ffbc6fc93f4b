package pushdown

import (
	"pplproxy/internal/dsl"
	"pplproxy/internal/value"
	"pplproxy/painless"
	"pplproxy/plan"
)

// Script names every use of Painless.
var Script = NewFeature("script", Rule)

func init() { registerTranslator(translator{priority: 100, translate: scriptFilter}) }

// script is an expression that the data nodes can compute.
type script struct {
	builder *painless.Builder
	term    painless.Term
	guards  []Guard
	// counted is the same with every repeated value of a field, which the doc values
	// of a keyword have lost.
	counted func() script
}

// script compiles an inlined expression, if that is allowed, possible and worth it.
func (p *Planner) script(s *Search, inlined plan.Expr) (script, bool) {
	if !p.Allows(Script) {
		return script{}, false
	}
	compiled := p.compileScript(s, inlined, anyDocValues)
	if why := compiled.builder.Declined; why != "" {
		p.decline(inlined, "no script for %s", why)
		return script{}, false
	}
	compiled.counted = func() script { return p.compileScript(s, inlined, sourceOnly) }
	return compiled, true
}

// keys is for a terms or composite source of value_type string. Keys sort as their
// values do, and null has none.
func (sc script) keys() dsl.Object { return sc.builder.Keys(sc.term) }

// singleKey is keys for dedup, which compares a whole array. It fails on several values.
func (sc script) singleKey() dsl.Object { return sc.builder.SingleKey(sc.term) }

// decode returns the value that a key stands for.
func (sc script) decode(key string) value.Value { return painless.DecodeKey(key, sc.term.Type) }

// numbers is for a metric: it gives every value that is or reads as a number.
func (sc script) numbers() dsl.Object {
	counted := sc.counted()
	return counted.builder.Numbers(counted.term)
}

// sort is a whole sort clause.
func (sc script) sort(descending bool) dsl.Object { return sc.builder.Sort(sc.term, descending) }

func scriptFilter(p *Planner, s *Search, condition plan.Expr) (match, bool) {
	sc, ok := p.script(s, condition)
	if !ok {
		return match{}, false
	}
	return match{query: sc.builder.Filter(sc.term), exact: true, guards: sc.guards}, true
}

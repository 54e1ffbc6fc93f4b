package secondary

import (
	"encoding/hex"
	"math"

	"pplproxy/internal/dsl"
	"pplproxy/internal/function"
	"pplproxy/internal/jsondoc"
	"pplproxy/internal/value"
)

// Spec says what to index.
type Spec struct {
	Source string `json:"source"`
	// Input is the field whose JSON text has Path in it. Without one, Path names an
	// unmapped field.
	Input string `json:"input,omitempty"`
	Path  string `json:"path"`
}

// field is where the values are in a document.
func (s Spec) field() string {
	if s.Input != "" {
		return s.Input
	}
	return s.Path
}

// fields are what a deriver takes. After spath without a path, a name that the JSON
// lacks is read as an unmapped field, so the entries hold that field's values too.
func (s Spec) fields() []string { return []string{s.field(), s.Path} }

// terms are a document's values in every form in which a comparison may take them.
// Each form keeps the order of values but may merge neighbours, so a look-up with
// inclusive bounds finds a superset.
type terms struct {
	Text   []string  `json:"text,omitempty"`
	Number []float64 `json:"number,omitempty"`
	// Other marks a value with no such form. Its document is always a candidate.
	Other bool `json:"other,omitempty"`
}

func (t *terms) isEmpty() bool { return len(t.Text)+len(t.Number) == 0 && !t.Other }

// textTerm is hexadecimal because the cut may fall inside a character.
func textTerm(text string) string {
	const longest = 128
	return "x" + hex.EncodeToString([]byte(text[:min(len(text), longest)]))
}

func appendNew[T comparable](list []T, item T) []T {
	if len(list) > 0 && list[len(list)-1] == item {
		return list
	}
	return append(list, item)
}

func (t *terms) add(v value.Value) {
	switch kind := v.Kind(); {
	case v.IsNull(), kind == value.Struct: // no comparison with a scalar holds for these
	case kind == value.Array:
		for _, item := range v.Items() {
			t.add(item)
		}
	case kind == value.Boolean:
		t.Text = appendNew(t.Text, textTerm(v.Text()))
	case kind == value.String:
		t.Text = appendNew(t.Text, textTerm(v.Text()))
		number, _ := value.AsNumber(v)
		truth, _ := value.Coerce(v, value.Boolean)
		t.add(number)
		t.add(truth)
	case kind.IsNumeric() && v.Double() == 0:
		t.Number = appendNew(t.Number, 0) // the cluster tells -0 from 0
	case kind.IsNumeric() && math.Abs(v.Double()) <= math.MaxFloat64:
		t.Number = appendNew(t.Number, v.Double())
	default:
		t.Other = true
	}
}

// form is how a store has its terms. Its zero value is in the clear.
type form struct {
	// keys and store are set for sealed entries, which keep no order.
	keys  *sealer
	store string
}

// equalTo matches the entries that may equal one of some constants.
func (f form) equalTo(constants []value.Value) (dsl.Object, bool) {
	var t terms
	for _, v := range constants {
		t.add(v)
	}
	if f.keys != nil {
		var tokens []any
		for part := range spread {
			for _, token := range f.keys.tokens(f.store, part, t) {
				tokens = append(tokens, token)
			}
		}
		return dsl.Terms("text", tokens...), !t.Other
	}
	var queries []dsl.Object
	if len(t.Text) > 0 {
		queries = append(queries, dsl.Object{"terms": dsl.Object{"text": t.Text}})
	}
	if len(t.Number) > 0 {
		queries = append(queries, dsl.Object{"terms": dsl.Object{"number": t.Number}})
	}
	return dsl.Any(queries...), !t.Other
}

// boundedBy matches the entries that may be at least ("gte") or at most ("lte") a constant.
func (f form) boundedBy(bound string, constant value.Value) (dsl.Object, bool) {
	var t terms
	t.add(constant)
	if _, isTruth := value.Coerce(constant, value.Boolean); isTruth || t.Other || f.keys != nil {
		return nil, false
	}
	var queries []dsl.Object
	for _, text := range t.Text {
		queries = append(queries, dsl.Range("text", dsl.Object{bound: text}))
	}
	for _, number := range t.Number {
		queries = append(queries, dsl.Range("number", dsl.Object{bound: number}))
	}
	return dsl.Any(queries...), true
}

// extractions are the functions behind spath with and without a path. One index serves both.
var extractions = []string{function.JSONExtractName, function.JSONMemberName}

// deriver turns the values of a Spec's fields into terms.
type deriver func(fields value.Row) terms

// newDeriver uses the very functions that a query does.
func newDeriver(s Spec) (deriver, error) {
	if s.Input == "" {
		return func(fields value.Row) (t terms) {
			t.add(fields[0])
			return t
		}, nil
	}
	names := extractions
	if _, err := jsondoc.ParsePath(s.Path); err != nil {
		names = []string{function.JSONMemberName} // the other would refuse the query too
	}
	env, path := &function.Env{}, value.OfString(s.Path)
	site := function.Site{Result: value.String, Types: []value.Type{value.Dynamic, value.String}, Constants: []*value.Value{nil, &path}}
	evals := make([]function.Eval, len(names))
	for i, name := range names {
		var err error
		if evals[i], err = function.Named(name).Compile(env, site); err != nil {
			return nil, err
		}
	}
	return func(fields value.Row) (t terms) {
		t.add(fields[1])
		for _, eval := range evals {
			v, err := eval(env, []value.Value{fields[0], path})
			t.add(v)
			t.Other = t.Other || err != nil
		}
		return t
	}, nil
}

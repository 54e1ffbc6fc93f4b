package function

import (
	"slices"
	"strings"

	"pplproxy/internal/value"
)

// Param is what one parameter accepts.
type Param struct {
	Name string
	// exact says which static types pass unconverted.
	exact func(value.Type) bool
	// convertible says which other static types are converted by convert.
	convertible func(value.Type) bool
	// convert turns a value that is not exact into one that is, or into null.
	convert func(env *Env, v value.Value) (value.Value, error)
	// converted is the static type of what convert returns.
	converted value.Type
	// whole passes an array as it is rather than value by value.
	whole bool
}

// Overload is one way to call a function.
type Overload struct {
	Params   []Param
	Required int  // leading parameters that must be given
	Variadic bool // the last parameter repeats
	Returns  string
	result   func(args []value.Type) (value.Type, bool)
}

// Signature lists a function's overloads, the preferred one first.
type Signature []Overload

func takes(params ...Param) Overload { return Overload{Params: params, Required: len(params)} }

func (o Overload) optional(params ...Param) Overload {
	o.Params = slices.Concat(o.Params, params)
	return o
}

// more lets param follow any number of times.
func (o Overload) more(param Param) Overload {
	o = o.optional(param)
	o.Variadic = true
	return o
}

func (o Overload) returns(t value.Type) Signature {
	return o.returnsBy(t.String(), func([]value.Type) (value.Type, bool) { return t, true })
}

func (o Overload) returnsFirst() Signature {
	return o.returnsBy("type of the first argument", func(args []value.Type) (value.Type, bool) { return args[0], true })
}

// returnsBy derives the result from the converted argument types, or refuses them.
func (o Overload) returnsBy(doc string, result func(args []value.Type) (value.Type, bool)) Signature {
	o.Returns, o.result = doc, result
	return Signature{o}
}

func oneOf(signatures ...Signature) Signature { return slices.Concat(signatures...) }

func (o *Overload) param(i int) *Param { return &o.Params[min(i, len(o.Params)-1)] }

// Resolve picks the overload for arguments of these types: the first that needs
// no conversion, or else the first that applies. It returns the result type.
func (s Signature) Resolve(args []value.Type) (*Overload, value.Type, bool) {
	for _, converting := range []bool{false, true} {
		for i := range s {
			if result, ok := s[i].accepts(args, converting); ok {
				return &s[i], result, true
			}
		}
	}
	return nil, value.Undefined, false
}

func (o *Overload) accepts(args []value.Type, converting bool) (value.Type, bool) {
	if len(args) < o.Required || (len(args) > len(o.Params) && !o.Variadic) {
		return value.Undefined, false
	}
	converted := make([]value.Type, len(args))
	for i, t := range args {
		switch p := o.param(i); {
		case t == value.Undefined || p.exact(t):
			converted[i] = t
		case !converting || (t != value.Dynamic && !p.convertible(t)):
			return value.Undefined, false
		case t == value.Dynamic && p.exact(value.Long) && p.exact(value.Double):
			converted[i] = t // whole numbers must stay exact
		default:
			converted[i] = p.converted
		}
	}
	return o.result(converted)
}

// String prints the parameters, as in "(string, integer[, integer])".
func (o Overload) String() string {
	var b strings.Builder
	for i, p := range o.Params {
		name := p.Name
		if i > 0 {
			name = ", " + name
		}
		if o.Variadic && i == len(o.Params)-1 {
			name += "..."
		}
		if i >= o.Required {
			name = "[" + name + "]"
		}
		b.WriteString(name)
	}
	return "(" + b.String() + ")"
}

func (s Signature) String() string { return strings.Join(s.forms(""), " or ") }

func (s Signature) forms(name string) []string {
	forms := make([]string, len(s))
	for i, o := range s {
		forms[i] = name + o.String()
	}
	return forms
}

// Counts reports whether some overload takes so many arguments.
func (s Signature) Counts(args int) bool {
	return slices.ContainsFunc(s, func(o Overload) bool { return args >= o.Required && (o.Variadic || args <= len(o.Params)) })
}

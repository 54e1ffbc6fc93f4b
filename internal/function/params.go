package function

import (
	"slices"

	"pplproxy/internal/value"
)

// The common parameters. A value that does not convert makes the call null.
var (
	aNumber = Param{
		Name: "number", exact: value.Type.IsNumeric, convertible: is(value.String), converted: value.Double,
		convert: func(_ *Env, v value.Value) (value.Value, error) {
			number, _ := value.AsNumber(v)
			return number, nil
		},
	}
	anInteger = paramOf("integer", value.Long, value.Type.IsInteger, is(value.String))
	aString   = paramOf("string", value.String, is(value.String), is())
	aBoolean  = paramOf("boolean", value.Boolean, is(value.Boolean), is(value.String))
	// aScalar takes one value of any type at a time.
	aScalar = paramOf("any", value.Dynamic, func(t value.Type) bool { return t != value.Lambda }, is())
	// anything takes a value as it is, even an array.
	anything = aScalar.takenWhole()
)

func is(types ...value.Type) func(value.Type) bool {
	return func(t value.Type) bool { return slices.Contains(types, t) }
}

// paramOf returns a parameter that converts with value.Zone.Coerce.
func paramOf(name string, to value.Type, exact, convertible func(value.Type) bool) Param {
	return Param{
		Name: name, exact: exact, convertible: convertible, converted: to,
		convert: func(env *Env, v value.Value) (value.Value, error) {
			v, _ = env.Zone.Coerce(v, to)
			return v, nil
		},
	}
}

func (p Param) takenWhole() Param {
	p.whole = true
	return p
}

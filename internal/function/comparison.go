package function

import (
	"time"

	"pplproxy/internal/value"
)

func init() { register("Comparison operators", comparisonFunctions) }

// The comparisons that only the binder writes. Each must hold for one and the same value of an array.
const (
	// WithinName takes a value, two bounds, and for each whether it is inside.
	WithinName = "$within"
	// DiffersName is the opposite of in.
	DiffersName = "$differs"
)

// The binder writes a != b as not(a = b), and between as >= and <=.
var comparisonFunctions = []Function{
	comparison("=", "Equal.", func(order int) bool { return order == 0 }),
	comparison("<", "Less than.", func(order int) bool { return order < 0 }),
	comparison("<=", "At most.", func(order int) bool { return order <= 0 }),
	comparison(">", "Greater than.", func(order int) bool { return order > 0 }),
	comparison(">=", "At least.", func(order int) bool { return order >= 0 }),
	{
		Name: "in", Doc: "True if the value equals one in the list.",
		Sig: takes(aScalar, aScalar).more(aScalar).returnsBy("boolean", allComparable), TakesNulls: true,
		Eval: equalsAny(true),
	},
	{Name: DiffersName, Sig: takes(aScalar, aScalar).more(aScalar).returns(value.Boolean), TakesNulls: true, Eval: equalsAny(false)},
	{
		Name: WithinName, Sig: takes(aScalar, aScalar, aScalar, aBoolean, aBoolean).returns(value.Boolean),
		Eval: func(env *Env, args []value.Value) (value.Value, error) {
			low, lowKnown := compare(env, args[0], args[1])
			high, highKnown := compare(env, args[2], args[0])
			inside := func(order int, closed value.Value) bool { return order > 0 || (order == 0 && closed.IsTrue()) }
			if (lowKnown && !inside(low, args[3])) || (highKnown && !inside(high, args[4])) {
				return value.OfBool(false), nil
			} else if !lowKnown || !highKnown {
				return value.Null, nil
			}
			return value.OfBool(true), nil
		},
	},
}

// equalsAny answers with verdict if the first argument equals one of the others.
func equalsAny(verdict bool) Eval {
	return func(env *Env, args []value.Value) (value.Value, error) {
		result := value.OfBool(!verdict)
		for _, candidate := range args[1:] {
			if order, ok := compare(env, args[0], candidate); !ok {
				result = value.Null
			} else if order == 0 {
				return value.OfBool(verdict), nil
			}
		}
		return result, nil
	}
}

func comparison(name, doc string, holds func(order int) bool) Function {
	return Function{
		Name: name, Doc: doc,
		Sig: takes(aScalar, aScalar).returnsBy("boolean", allComparable),
		Eval: func(env *Env, args []value.Value) (value.Value, error) {
			order, ok := compare(env, args[0], args[1])
			if !ok {
				return value.Null, nil
			}
			return value.OfBool(holds(order)), nil
		},
	}
}

func allComparable(args []value.Type) (value.Type, bool) {
	for _, t := range args[1:] {
		if _, ok := comparedAs(args[0], t); !ok {
			return value.Undefined, false
		}
	}
	return value.Boolean, true
}

// comparedAs returns the type in which values of types a and b are compared.
// Text takes the other side's type.
func comparedAs(a, b value.Type) (value.Type, bool) {
	if common, ok := value.Widen(a, b); ok {
		return common, true
	}
	if b == value.String {
		a, b = b, a
	}
	if a != value.String || b == value.Struct || b == value.GeoPoint || b == value.Interval {
		return value.Undefined, false
	}
	if b.IsNumeric() {
		return value.Double, true
	}
	return b, true
}

// compare orders two scalars of any kinds, and is false if they have no order.
func compare(env *Env, a, b value.Value) (int, bool) {
	if a.Kind() != b.Kind() {
		a, b = alignWith(env, a, b.Kind()), alignWith(env, b, a.Kind())
		if _, ok := value.Widen(a.Kind(), b.Kind()); !ok {
			return 0, false
		}
		a, b = alignWith(env, a, b.Kind()), alignWith(env, b, a.Kind())
	}
	return value.Compare(a, b), !a.IsNull() && !b.IsNull()
}

func alignWith(env *Env, v value.Value, other value.Type) value.Value {
	switch {
	case v.Kind() == value.String && other.IsNumeric():
		v, _ = value.AsNumber(v)
	case v.Kind() == value.String && other.IsTemporal():
		v, _ = env.Zone.Parse(v.Text())
	case v.Kind() == value.String:
		v, _ = value.Coerce(v, other)
	case v.Kind() == value.Time && (other == value.Date || other == value.Timestamp):
		v = value.OfTimestamp(onToday(env, v))
	case v.Kind() == value.Date && other == value.Timestamp:
		v = env.Zone.Comparable(v)
	}
	return v
}

// onToday places a Time on the query's date.
func onToday(env *Env, v value.Value) time.Time {
	return env.Zone.InstantAt(env.today().Add(timeOfDay(env, v)))
}

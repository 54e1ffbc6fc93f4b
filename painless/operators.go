package painless

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"pplproxy/internal/function"
	"pplproxy/internal/value"
)

func init() {
	for name, operator := range map[string]string{"=": "==", "<": "<", "<=": "<=", ">": ">", ">=": ">="} {
		form := Form{
			Takes: []Kind{Scalar, Scalar},
			Body:  "def sign = order(a, b); if (sign == null) { return null; } return (int) sign " + operator + " 0;",
		}
		specialForms[name] = func(b *Builder, args []Term, result value.Type) Term {
			return b.callForm("compare", []Form{form}, b.compared(args), result)
		}
	}
	specialForms[function.WithinName] = callWithin
	specialForms["in"], specialForms["coalesce"] = callIn, callCoalesce

	Register("and", decidedBy(false))
	Register("or", decidedBy(true))
	Register("xor", Form{Takes: []Kind{Boolean, Boolean}, Body: "return a != b;"})
	Register("not", Form{Takes: []Kind{Boolean}, Body: "return !a;"})
	Register("isnull", Form{Takes: []Kind{Whole}, TakesNulls: true, Body: "return !hasValue(a);"})
	Register("isnotnull", Form{Takes: []Kind{Whole}, TakesNulls: true, Body: "return hasValue(a);"})

	specialForms["+"] = callPlus
	Register("-", arithmetic("-", "", "((x ^ y) & (x ^ r)) < 0"))
	Register("*", arithmetic("*", "", "x != 0 && (r / x != y || (x == -1 && y == Long.MIN_VALUE))"))
	Register("/", arithmetic("/", nullForZero, "x == Long.MIN_VALUE && y == -1"))
	Register("%", Form{Takes: []Kind{Number, Number}, Body: nullForZero + `
		if (a instanceof Long && b instanceof Long) { return a % b; }
		double x = (double) a, y = (double) b;
		if (x != Math.rint(x) || y != Math.rint(y)) { inexact('a remainder of fractions'); }
		return fraction(a, b, x % y);`})
}

// compared turns short decimals into doubles, which order the same against any
// number, and declines times that are compared with anything but times.
func (b *Builder) compared(args []Term) []Term {
	const doubleDigits = 15
	args = slices.Clone(args)
	for i, arg := range args {
		if v := arg.constant; v != nil && v.Kind() == value.Decimal && v.Decimal().NumDigits() <= doubleDigits && math.Abs(v.Double()) < 1e15 {
			args[i] = b.Convert(arg, value.Double)
		}
		needsZone := b.Zone != value.UTC && arg.Type.IsTemporal() && arg.Type != args[0].Type
		if needsZone || arg.Type.IsTemporal() != args[0].Type.IsTemporal() {
			b.Decline("a comparison of %s with %s", args[0].Type, arg.Type)
		}
	}
	return args
}

var withinForm = Form{Takes: []Kind{Scalar, Scalar, Scalar, Boolean, Boolean}, Body: `
	def low = order(a, b), high = order(c, a);
	if ((low != null && (int) low < (d ? 0 : 1)) || (high != null && (int) high < (e ? 0 : 1))) { return false; }
	if (low == null || high == null) { return null; }
	return true;`}

func callWithin(b *Builder, args []Term, result value.Type) Term {
	return b.callForm("within", []Form{withinForm}, append(b.compared(args[:3]), args[3:]...), result)
}

var inForm = Form{Takes: []Kind{Scalar, Whole}, Body: `
	def result = false;
	for (def candidate : b) {
		def sign = candidate == null ? null : order(a, plain(candidate));
		if (sign == null) { result = null; } else if (sign == 0) { return true; }
	}
	return result;`}

// callIn sends the list as one parameter, so that its length is no part of the shape.
func callIn(b *Builder, args []Term, result value.Type) Term {
	args = b.compared(args)
	var list []json.RawMessage
	for _, arg := range args[1:] {
		if arg.constant == nil {
			return b.Decline("a list of computed values")
		}
		list = append(list, b.scalar(*arg.constant))
	}
	return Term{code: b.apply("in", &inForm, result, b.code(args[0]), b.param(list)), Type: result}
}

func callCoalesce(b *Builder, args []Term, result value.Type) Term {
	converted := make([]Term, len(args))
	for i, arg := range args {
		converted[i] = b.Convert(arg, result)
	}
	form := Form{Takes: []Kind{Whole, Whole}, TakesNulls: true, Folds: true, Body: "return hasValue(a) ? a : b;"}
	return b.callForm("coalesce", []Form{form}, converted, result)
}

func decidedBy(decisive bool) Form {
	return Form{Takes: []Kind{Whole, Whole}, TakesNulls: true, Body: fmt.Sprintf(`
		if (!(a == null || a instanceof Boolean) || !(b == null || b instanceof Boolean)) { inexact('a condition that is not one Boolean'); }
		if (a == %[1]t || b == %[1]t) { return %[1]t; }
		return a == null ? null : b;`, decisive)}
}

// callPlus adds numbers and joins strings. Dynamic values say for themselves which.
func callPlus(b *Builder, args []Term, result value.Type) Term {
	const overflows = "((x ^ r) & (y ^ r)) < 0"
	overloads := []Form{arithmetic("+", "", overflows), {Takes: []Kind{Text, Text}, Body: "return a.concat(b);"}}
	if result == value.Dynamic {
		overloads = []Form{arithmetic("+", `if (a instanceof String && b instanceof String) { return a.concat(b); }
			a = asNumber(a); b = asNumber(b); if (a == null || b == null) { return null; }`, overflows)}
		overloads[0].Takes = []Kind{Scalar, Scalar}
	}
	return b.callForm("plus", overloads, args, result)
}

const nullForZero = "if (b.doubleValue() == 0) { return null; }"

// arithmetic throws where Painless would wrap around: the coordinator reports it.
func arithmetic(operator, check, overflows string) Form {
	return Form{Takes: []Kind{Number, Number}, Body: fmt.Sprintf(`%[2]s
		if (!(a instanceof Long && b instanceof Long)) { return fraction(a, b, (double) a %[1]s (double) b); }
		long x = (long) a, y = (long) b, r = x %[1]s y;
		if (%[3]s) { inexact('an overflow'); }
		return r;`, operator, check, overflows)}
}

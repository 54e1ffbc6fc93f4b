package function

import (
	"math"

	"github.com/cockroachdb/apd/v3"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

func init() { register("Arithmetic operators", arithmeticFunctions) }

var arithmeticFunctions = []Function{
	{
		Name: "+", Aliases: []string{"add"}, Doc: "Sum of two numbers, or two strings joined.",
		Sig: oneOf(numericOperator, takes(aString, aString).returns(value.String)),
		Eval: func(env *Env, args []value.Value) (value.Value, error) {
			if args[0].Kind() == value.String {
				return value.OfString(args[0].Text() + args[1].Text()), nil
			}
			return addition.eval(env, args)
		},
	},
	{Name: "-", Aliases: []string{"subtract"}, Doc: "Difference.", Sig: numericOperator, Eval: subtraction.eval},
	{Name: "*", Aliases: []string{"multiply"}, Doc: "Product.", Sig: numericOperator, Eval: multiplication.eval},
	{
		Name: "/", Aliases: []string{"divide"}, Doc: "Quotient, truncated for whole numbers; null for a zero divisor.",
		Sig: numericOperator, Eval: division.eval,
	},
	{
		Name: "%", Aliases: []string{"mod", "modulus"}, Doc: "Remainder; null for a zero divisor.",
		Sig: numericOperator, Eval: remainder.eval,
	},
}

var numericOperator = takes(aNumber, aNumber).returnsBy("the wider type", func(args []value.Type) (value.Type, bool) {
	return value.Widen(args[0], args[1])
})

// decimals has the 34 digits of a 128-bit decimal.
var decimals = apd.BaseContext.WithPrecision(34)

type operator struct {
	divides bool
	whole   func(a, b int64) (result int64, fits bool)
	exact   func(result, a, b *apd.Decimal) (apd.Condition, error)
	binary  func(a, b float64) float64
}

var (
	addition = operator{
		whole: func(a, b int64) (int64, bool) { return a + b, (a+b > a) == (b > 0) },
		exact: decimals.Add, binary: func(a, b float64) float64 { return a + b },
	}
	subtraction = operator{
		whole: func(a, b int64) (int64, bool) { return a - b, (a-b < a) == (b > 0) },
		exact: decimals.Sub, binary: func(a, b float64) float64 { return a - b },
	}
	multiplication = operator{
		whole: func(a, b int64) (int64, bool) {
			return a * b, a == 0 || (a*b/a == b && (a != -1 || b != math.MinInt64))
		},
		exact: decimals.Mul, binary: func(a, b float64) float64 { return a * b },
	}
	division = operator{
		divides: true, whole: func(a, b int64) (int64, bool) { return a / b, a != math.MinInt64 || b != -1 },
		exact: decimals.Quo, binary: func(a, b float64) float64 { return a / b },
	}
	remainder = operator{
		divides: true, whole: func(a, b int64) (int64, bool) { return a % b, true },
		exact: decimals.Rem, binary: math.Mod,
	}
)

func (o *operator) eval(_ *Env, args []value.Value) (value.Value, error) {
	a, b := args[0], args[1]
	if o.divides && b.Double() == 0 {
		return value.Null, nil
	}
	switch kind := max(a.Kind(), b.Kind()); kind {
	case value.Double:
		return value.OfDouble(o.binary(a.Double(), b.Double())), nil
	case value.Float:
		return value.OfFloat(float32(o.binary(a.Double(), b.Double()))), nil
	case value.Decimal:
		result := new(apd.Decimal)
		if _, err := o.exact(result, a.Decimal(), b.Decimal()); err != nil {
			return value.Null, diag.New(diag.Evaluation, "arithmetic on %s and %s: %v", a, b, err)
		}
		return value.OfDecimal(result), nil
	default:
		result, fits := o.whole(a.Long(), b.Long())
		if !fits {
			return value.Null, diag.New(diag.Evaluation, "arithmetic on %s and %s overflows bigint", a, b)
		}
		if !value.Fits(kind, result) {
			kind = value.Long
		}
		return value.OfInteger(kind, result), nil
	}
}

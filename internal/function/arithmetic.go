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
		Sig: oneOf(wideningOperator, takes(aString, aString).returns(value.String), numbersOrStrings), Eval: plus,
	},
	{Name: "-", Aliases: []string{"subtract"}, Doc: "Difference.", Sig: wideningOperator, Eval: subtraction.eval},
	{Name: "*", Aliases: []string{"multiply"}, Doc: "Product.", Sig: wideningOperator, Eval: multiplication.eval},
	{
		Name: "/", Aliases: []string{"divide"}, Doc: "Quotient, truncated for whole numbers; null for a zero divisor.",
		Sig: numericOperator, Eval: division.eval,
	},
	{
		Name: "%", Aliases: []string{"mod", "modulus"}, Doc: "Remainder; null for a zero divisor.",
		Sig: numericOperator, Eval: remainder.eval,
	},
}

var numericOperator = takes(aNumber, aNumber).returnsBy("the wider type", widerNumber)

func widerNumber(args []value.Type) (value.Type, bool) {
	if min(args[0], args[1]) == value.Decimal && max(args[0], args[1]) == value.Float {
		return value.Double, true
	}
	return value.Widen(args[0], args[1])
}

var wideningOperator = takes(aNumber, aNumber).returnsBy("the wider type", func(args []value.Type) (value.Type, bool) {
	t, ok := widerNumber(args)
	return roomier(t), ok
})

// roomier returns a type that holds any sum or product of two values of type t.
func roomier(t value.Type) value.Type {
	switch t {
	case value.TinyInt, value.SmallInt:
		return value.Int
	case value.Int:
		return value.Long
	}
	return t
}

// numbersOrStrings is for operands that only the data can tell to be strings.
var numbersOrStrings = takes(aScalar, aScalar).returnsBy("number or string", func(args []value.Type) (value.Type, bool) {
	return value.Dynamic, max(args[0], args[1]) == value.Dynamic && is(value.String, value.Dynamic)(min(args[0], args[1]))
})

func plus(env *Env, args []value.Value) (value.Value, error) {
	if args[0].Kind() == value.String && args[1].Kind() == value.String {
		return joinTexts("+", args, "")
	}
	a, isNumber := value.AsNumber(args[0])
	if b, ok := value.AsNumber(args[1]); ok && isNumber {
		return addition.eval(env, []value.Value{a, b})
	}
	return value.Null, nil
}

// decimals has the 34 digits of a 128-bit decimal.
var decimals = apd.BaseContext.WithPrecision(34)

type operator struct {
	divides bool
	// byDigits reads fractions as they print, so that 3.1d % 2 is 1.1.
	byDigits bool
	whole    func(a, b int64) (result int64, fits bool)
	exact    func(result, a, b *apd.Decimal) (apd.Condition, error)
	binary   func(a, b float64) float64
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
		exact: quotient, binary: func(a, b float64) float64 { return a / b },
	}
	remainder = operator{
		divides: true, whole: func(a, b int64) (int64, bool) { return a % b, true },
		exact: decimals.Rem, binary: math.Mod, byDigits: true,
	}
)

// quotient is decimals.Quo, with a short cut for the likes of n / 1000.0, which end within a few digits.
func quotient(result, a, b *apd.Decimal) (apd.Condition, error) {
	const mostBits, farFromLimits = 60, 1000
	isSmall := func(d *apd.Decimal) bool {
		return d.Form == apd.Finite && !d.IsZero() && d.Coeff.BitLen() <= mostBits && max(d.Exponent, -d.Exponent) < farFromLimits
	}
	if isSmall(a) && isSmall(b) {
		divisor, exponent := b.Coeff.Uint64(), a.Exponent-b.Exponent
		for digits := a.Coeff.Uint64(); digits < 1<<mostBits; digits *= 10 {
			if digits%divisor == 0 {
				result.SetFinite(int64(digits/divisor), exponent)
				result.Negative = a.Negative != b.Negative
				return 0, nil
			}
			exponent--
		}
	}
	return decimals.Quo(result, a, b)
}

func hasFraction(v value.Value) bool { return v.Double() != math.Trunc(v.Double()) }

func (o *operator) eval(_ *Env, args []value.Value) (value.Value, error) {
	a, b := args[0], args[1]
	if o.divides && b.Double() == 0 {
		return value.Null, nil
	}
	switch kind := max(a.Kind(), b.Kind()); kind {
	case value.Double, value.Float:
		if min(a.Kind(), b.Kind()) == value.Decimal {
			kind = value.Double
		}
		if o.byDigits && (hasFraction(a) || hasFraction(b)) {
			var result apd.Decimal
			if _, err := o.exact(&result, printedDecimal(a), printedDecimal(b)); err == nil {
				return floating(kind, value.OfDecimal(&result).Double()), nil
			}
		}
		return floating(kind, o.binary(a.Double(), b.Double())), nil
	case value.Decimal:
		result := new(apd.Decimal)
		if _, err := o.exact(result, a.Decimal(), b.Decimal()); err != nil {
			return value.Null, diag.New(diag.Evaluation, "arithmetic on %s and %s: %v", a, b, err)
		}
		if o.divides {
			result.Reduce(result) // a quotient is padded with zeros to full precision
		}
		return value.OfDecimal(result), nil
	default:
		result, fits := o.whole(a.Long(), b.Long())
		if !fits {
			return value.Null, diag.New(diag.Evaluation, "arithmetic on %s and %s overflows bigint", a, b)
		}
		if !o.divides {
			kind = roomier(kind)
		}
		return wholeNumber(kind, result), nil
	}
}

package function

import (
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/cockroachdb/apd/v3"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

func init() { register("Mathematical", mathFunctions) }

var mathFunctions = []Function{
	{Name: "abs", Doc: "Distance from zero.", Sig: takes(aNumber).returnsFirst(), Eval: abs},
	{
		Name: "sign", Aliases: []string{"signum"}, Doc: "-1, 0 or 1 as the number is negative, zero or positive.",
		Sig: takes(aNumber).returnsFirst(),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			sign, _ := value.Coerce(value.OfInt(value.Compare(args[0], value.OfInt(0))), args[0].Kind())
			return sign, nil
		},
	},
	{
		Name: "ceil", Aliases: []string{"ceiling"}, Doc: "The nearest whole number that is not smaller.",
		Sig: takes(aNumber).returnsFirst(), Eval: rounding(apd.RoundCeiling, math.Ceil),
	},
	{
		Name: "floor", Doc: "The nearest whole number that is not larger.",
		Sig: takes(aNumber).returnsFirst(), Eval: rounding(apd.RoundFloor, math.Floor),
	},
	{
		Name: "round", Doc: "Rounded to some decimal places (default 0, negative for tens and above), halves away from zero.",
		Sig: takes(aNumber).optional(anInteger).returnsFirst(), Eval: rounding(apd.RoundHalfUp, math.Round),
	},
	{
		Name: "truncate", Doc: "Cut off after some decimal places (default 0).",
		Sig: takes(aNumber).optional(anInteger).returnsFirst(), Eval: rounding(apd.RoundDown, math.Trunc),
	},
	ofOneDouble("rint", "The nearest whole number, halves to the even one.", math.RoundToEven),
	ofOneDouble("sqrt", "Square root.", math.Sqrt),
	ofOneDouble("cbrt", "Cube root.", math.Cbrt),
	ofOneDouble("exp", "e to the power of the number.", math.Exp),
	ofOneDouble("expm1", "exp(x) - 1, precise near zero.", math.Expm1),
	ofOneDouble("ln", "Natural logarithm.", math.Log),
	ofOneDouble("log2", "Logarithm to base 2.", math.Log2),
	ofOneDouble("log10", "Logarithm to base 10.", log10),
	ofOneDouble("sin", "Sine of an angle in radians.", math.Sin),
	ofOneDouble("cos", "Cosine of an angle in radians.", math.Cos),
	ofOneDouble("tan", "Tangent of an angle in radians.", math.Tan),
	ofOneDouble("cot", "Cotangent of an angle in radians.", func(x float64) float64 { return 1 / math.Tan(x) }),
	ofOneDouble("asin", "Arc sine, in radians.", math.Asin),
	ofOneDouble("acos", "Arc cosine, in radians.", math.Acos),
	ofOneDouble("sinh", "Hyperbolic sine.", math.Sinh),
	ofOneDouble("cosh", "Hyperbolic cosine.", math.Cosh),
	ofOneDouble("degrees", "Radians as degrees.", func(x float64) float64 { return x * (180 / math.Pi) }),
	ofOneDouble("radians", "Degrees as radians.", func(x float64) float64 { return x * (math.Pi / 180) }),
	{
		Name: "atan", Doc: "Arc tangent, in radians; with two arguments, atan2.",
		Sig: takes(aNumber).optional(aNumber).returns(value.Double), Eval: onDoubles(math.Atan, math.Atan2),
	},
	{
		Name: "atan2", Doc: "The angle of the point (x, y), given y and then x.",
		Sig: takes(aNumber, aNumber).returns(value.Double), Eval: onDoubles(nil, math.Atan2),
	},
	{
		Name: "log", Doc: "Natural logarithm; with two arguments, the logarithm of the second to the base of the first.",
		Sig: takes(aNumber).optional(aNumber).returns(value.Double),
		Eval: onDoubles(math.Log, func(base, x float64) float64 {
			if base <= 0 {
				return math.NaN()
			}
			return math.Log(x) / math.Log(base)
		}),
	},
	{
		Name: "pow", Aliases: []string{"power"}, Doc: "The first number to the power of the second.",
		Sig: takes(aNumber, aNumber).returns(value.Double), Eval: onDoubles(nil, math.Pow),
	},
	mathConstant("e", "The base of natural logarithms.", math.E),
	mathConstant("pi", "The ratio of a circle's circumference to its diameter.", math.Pi),
	{
		Name: "rand", Doc: "A random number from 0 up to 1, new for each row. A seed makes the sequence repeatable.",
		Sig: takes().optional(anInteger).returns(value.Double), Volatility: PerRow, Prepare: prepareRand,
	},
	{
		Name: "conv", Doc: "A whole number rewritten from one base to another, each from 2 to 36.",
		Sig: takes(aPrintable, anInteger, anInteger).returns(value.String), Eval: convertBase,
	},
}

func onDoubles(one func(float64) float64, two func(a, b float64) float64) Eval {
	return func(_ *Env, args []value.Value) (value.Value, error) {
		if len(args) == 1 {
			return finiteDouble(one(args[0].Double())), nil
		}
		return finiteDouble(two(args[0].Double(), args[1].Double())), nil
	}
}

func ofOneDouble(name, doc string, f func(float64) float64) Function {
	return Function{Name: name, Doc: doc, Sig: takes(aNumber).returns(value.Double), Eval: onDoubles(f, nil)}
}

func mathConstant(name, doc string, f float64) Function {
	return Function{
		Name: name, Doc: doc, Sig: takes().returns(value.Double),
		Eval: func(*Env, []value.Value) (value.Value, error) { return value.OfDouble(f), nil },
	}
}

// log10 is exact for powers of ten, where Go's own may fall just short.
func log10(x float64) float64 {
	result := math.Log10(x)
	if whole := math.Round(result); math.Abs(whole) < 309 && math.Pow10(int(whole)) == x {
		return whole
	}
	return result
}

func abs(_ *Env, args []value.Value) (value.Value, error) {
	switch x := args[0]; {
	case x.Kind() == value.Decimal:
		return value.OfDecimal(new(apd.Decimal).Abs(x.Decimal())), nil
	case !x.Kind().IsInteger():
		return floating(x.Kind(), math.Abs(x.Double())), nil
	case x.Long() == math.MinInt64:
		return value.Null, diag.New(diag.Evaluation, "abs(%s) overflows bigint", x)
	default:
		return wholeNumber(x.Kind(), max(x.Long(), -x.Long())), nil
	}
}

// rounding keeps the argument's type. It rounds the digits that a number prints
// with, so that 2.675 goes to 2.68 although the double is a little less.
func rounding(mode apd.Rounder, toWhole func(float64) float64) Eval {
	return func(_ *Env, args []value.Value) (value.Value, error) {
		x, places := args[0], int64(0)
		if len(args) == 2 {
			places = args[1].Long()
		}
		switch {
		case x.Kind().IsInteger() && places >= 0:
			return x, nil
		case x.Kind() >= value.Float && places == 0:
			return floating(x.Kind(), toWhole(x.Double())+0), nil // adding 0 turns -0 into 0
		}
		rounded := value.OfDecimal(roundDecimal(printedDecimal(x), places, mode))
		if x.Kind() == value.Decimal {
			return value.OfDecimal(withScale(rounded.Decimal(), places)), nil
		}
		if !x.Kind().IsInteger() {
			return floating(x.Kind(), rounded.Double()), nil
		}
		n, err := rounded.Decimal().Int64()
		if err != nil {
			return value.Null, diag.New(diag.Evaluation, "rounding %s overflows bigint", x)
		}
		return wholeNumber(x.Kind(), n), nil
	}
}

// prepareRand follows java.util.Random for a seed, to repeat the plugin's sequence.
func prepareRand(*Env, Site) (Eval, error) {
	const multiplier, mask = 0x5DEECE66D, 1<<48 - 1
	state := int64(-1)
	next := func(bits int) int64 {
		state = (state*multiplier + 11) & mask
		return state >> (48 - bits)
	}
	return func(_ *Env, args []value.Value) (value.Value, error) {
		if len(args) == 0 {
			return value.OfDouble(rand.Float64()), nil
		}
		seed := int32(args[0].Long())
		if state < 0 {
			state = (int64(seed^seed<<16) ^ multiplier) & mask
		}
		return value.OfDouble(float64(next(26)<<27+next(27)) / (1 << 53)), nil
	}, nil
}

func convertBase(_ *Env, args []value.Value) (value.Value, error) {
	from, err := numberBase(args[1])
	if err != nil {
		return value.Null, err
	}
	to, err := numberBase(args[2])
	if err != nil {
		return value.Null, err
	}
	n, err := strconv.ParseInt(args[0].Text(), from, 64)
	if err != nil {
		return value.Null, diag.New(diag.Evaluation, "%s is not a bigint in base %d", args[0], from)
	}
	return value.OfString(strconv.FormatInt(n, to)), nil
}

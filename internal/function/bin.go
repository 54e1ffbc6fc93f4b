package function

import (
	"math"
	"strconv"
	"strings"

	"pplproxy/internal/value"
)

// What bin is lowered to for numbers. A width is always a power of ten.

func init() { register("Binning", binFunctions) }

var binFunctions = []Function{
	{
		// $bin_label names the bin with a start and a width.
		Name: "$bin_label", Sig: takes(aNumber, aNumber).returns(value.String),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) { return binLabel(args[0], args[1]), nil },
	},
	{
		Name: "$bin_decimal_label", Sig: takes(aNumber, aNumber).returns(value.String),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			if start, width := args[0].Double(), args[1].Double(); width >= 1 {
				return decimalRange(start, start+width), nil
			}
			return binLabel(args[0], args[1]), nil
		},
	},
	{
		// $bin_log names the bin of a value, given a factor and a base.
		Name: "$bin_log", Sig: takes(aNumber, aNumber, aNumber).returns(value.String),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			x, factor, base := args[0].Double(), args[1].Double(), args[2].Double()
			if x <= 0 {
				return value.OfString("Invalid"), nil
			}
			power := math.Floor(math.Log(x/factor) / math.Log(base))
			// The quotient of logarithms can land on the wrong side of a bound.
			if factor*math.Pow(base, power+1) <= x {
				power++
			} else if factor*math.Pow(base, power) > x {
				power--
			}
			return decimalRange(factor*math.Pow(base, power), factor*math.Pow(base, power+1)), nil
		},
	},
	{
		// $bin_width_above is the magnitude of the range, raised to at least a minimum.
		Name: "$bin_width_above", Sig: takes(aNumber, aNumber, aNumber).returns(value.Double),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			width := powerAtMost(args[1].Double() - args[0].Double())
			if minimum := args[2].Double(); width < minimum {
				width = powerAtLeast(minimum)
			}
			return value.OfDouble(width), nil
		},
	},
	{
		// $bin_width_for is the least width that covers the range with so many bins.
		Name: "$bin_width_for", Sig: takes(aNumber, aNumber, aNumber).returns(value.Double),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			extent, bins := args[1].Double()-args[0].Double(), args[2].Double()
			width := powerAtLeast(extent / bins)
			needed := math.Ceil(extent / width)
			if math.Mod(args[1].Double(), width) == 0 {
				needed++
			}
			if needed > bins {
				width = powerAtLeast(2 * width)
			}
			return value.OfDouble(width), nil
		},
	},
	{
		// $bin_width_within is the greatest width below the range, widened to a start and an end.
		Name: "$bin_width_within", Sig: takes(aNumber, aNumber, aNumber, aNumber).returns(value.Double), TakesNulls: true,
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			low, high := args[0].Double(), args[1].Double()
			if !args[2].IsNull() {
				low = min(low, args[2].Double())
			}
			if !args[3].IsNull() {
				high = max(high, args[3].Double())
			}
			return value.OfDouble(powerAtMost(math.Nextafter(high-low, 0))), nil
		},
	},
}

// powerAtMost rounds down to a power of ten. It is 1 for an empty range.
func powerAtMost(x float64) float64 {
	_, exponent, ok := strings.Cut(strconv.FormatFloat(x, 'e', -1, 64), "e")
	if !ok || x <= 0 {
		return 1
	}
	power, _ := strconv.Atoi(exponent)
	return math.Pow10(power)
}

func powerAtLeast(x float64) float64 {
	if power := powerAtMost(x); power >= x {
		return power
	}
	return powerAtMost(15 * powerAtMost(x))
}

func decimalRange(start, end float64) value.Value {
	return value.OfString(value.OfDouble(start+0).Text() + "-" + value.OfDouble(end).Text())
}

func binLabel(start, width value.Value) value.Value {
	from, w := start.Double()+0, width.Double() // adding 0 turns -0 into 0
	if start.Kind().IsInteger() && width.Kind().IsInteger() && start.Long() <= math.MaxInt64-width.Long() {
		return value.OfString(strconv.FormatInt(start.Long(), 10) + "-" + strconv.FormatInt(start.Long()+width.Long(), 10))
	}
	places := 0
	if w != math.Floor(w) {
		// One more than it takes to tell neighbours apart.
		places = 1 + max(0, -int(math.Round(math.Log10(powerAtMost(w)))))
	}
	return value.OfString(strconv.FormatFloat(from, 'f', places, 64) + "-" + strconv.FormatFloat(from+w, 'f', places, 64))
}

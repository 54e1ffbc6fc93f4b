package function

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"
	"github.com/dustin/go-humanize"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

func init() { register("Conversion", conversionFunctions) }

// CastName returns the name of the internal function that casts to a number,
// a string, a boolean or an ip.
func CastName(to value.Type) string { return "$cast_" + to.String() }

var conversionFunctions = []Function{
	{
		Name: "cast", Usage: "cast(value as type)", Returns: "that type",
		Doc: "The value as an int, long, float, double, string, boolean, date, time, timestamp, ip or json. " +
			"What is not a number or a boolean, or is out of range, becomes null; a malformed date, time or address is an error.",
	},
	castToNumber(value.Int), castToNumber(value.Long), castToNumber(value.Float), castToNumber(value.Double),
	{
		Name: CastName(value.String), Sig: takes(aScalar).returns(value.String),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) { return castToString(args[0]), nil },
	},
	{Name: CastName(value.Boolean), Sig: takes(aCastable).returns(value.Boolean), Eval: castToBoolean},
	{
		Name: CastName(value.IP), Sig: takes(aValidAddress).returns(value.IP),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) { return args[0], nil },
	},
	{
		Name: "tostring",
		Doc: "The value as text. A number may be formatted as `binary`, `hex`, `commas` (two decimals at most), " +
			"`duration` (seconds as HH:MM:SS) or `duration_millis`.",
		Sig: takes(aScalar).optional(aString).returns(value.String), Eval: toString,
	},
	{
		Name: "tonumber", Doc: "The number that a string spells in base 10, or in a base from 2 to 36; null if it spells none.",
		Sig: takes(aPrintable).optional(anInteger).returns(value.Double), Eval: toNumber,
	},
	{
		Name: "typeof", Doc: "The name of the value's type, in upper case.",
		Sig: takes(anything).returns(value.String), TakesNulls: true, Prepare: prepareTypeof,
	},
}

var aCastable = paramOf("number, string or boolean", value.String, func(t value.Type) bool { return t <= value.String }, is())

func castToNumber(to value.Type) Function {
	return Function{
		Name: CastName(to), Sig: takes(aCastable).returns(to), NeverFails: true,
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			v := args[0]
			switch {
			case v.IsTrue():
				v = value.OfInt(1)
			case v.Kind() == value.Boolean:
				v = value.OfInt(0)
			}
			v, _ = value.Coerce(v, to)
			return v, nil
		},
	}
}

func castToString(v value.Value) value.Value {
	if v.Kind() == value.Boolean {
		return value.OfString(strings.ToUpper(v.Text()))
	}
	v, _ = value.Coerce(v, value.String)
	return v
}

func castToBoolean(_ *Env, args []value.Value) (value.Value, error) {
	if args[0].Kind().IsNumeric() {
		return value.OfBool(args[0].Double() != 0), nil
	}
	text := strings.TrimSpace(args[0].Text())
	if text == "1" || text == "0" {
		return value.OfBool(text == "1"), nil
	}
	v, _ := value.Coerce(value.OfString(text), value.Boolean)
	return v, nil
}

func toString(_ *Env, args []value.Value) (value.Value, error) {
	if len(args) == 1 || args[0].Kind() == value.Boolean {
		return castToString(args[0]), nil
	}
	number, ok := value.AsNumber(args[0])
	if !ok || finiteDouble(number.Double()).IsNull() {
		return value.Null, nil
	}
	exact := printedDecimal(number)
	digits, _, _ := strings.Cut(exact.Text('f'), ".")
	whole, _ := new(big.Int).SetString(digits, 10)
	switch args[1].Text() {
	case "binary":
		return value.OfString(whole.Text(2)), nil
	case "hex":
		return value.OfString(whole.Text(16)), nil
	case "duration":
		return durationText(math.Trunc(number.Double())), nil
	case "duration_millis":
		return durationText(math.Trunc(number.Double() / 1000)), nil
	case "commas":
		digits, fraction, _ := strings.Cut(roundDecimal(exact, 2, apd.RoundHalfEven).Text('f'), ".")
		unsigned := strings.TrimPrefix(digits, "-")
		whole.SetString(unsigned, 10)
		text := digits[:len(digits)-len(unsigned)] + humanize.BigComma(whole) + "." + strings.TrimRight(fraction, "0")
		return value.OfString(strings.TrimSuffix(text, ".")), nil
	}
	return castToString(args[0]), nil
}

func durationText(seconds float64) value.Value {
	sign := ""
	if seconds < 0 {
		sign = "-"
	}
	seconds = math.Abs(seconds)
	return value.OfString(fmt.Sprintf("%s%02.0f:%02.0f:%02.0f",
		sign, math.Floor(seconds/3600), math.Floor(math.Mod(seconds, 3600)/60), math.Mod(seconds, 60)))
}

func toNumber(_ *Env, args []value.Value) (value.Value, error) {
	if len(args) == 1 || args[1].Long() == 10 {
		number, _ := value.Coerce(args[0], value.Double)
		return number, nil
	}
	base, err := numberBase(args[1])
	if err != nil {
		return value.Null, err
	}
	if n, err := strconv.ParseInt(args[0].Text(), base, 64); err == nil {
		return value.OfDouble(float64(n)), nil
	}
	// Sixty-four bits with the top one set are a negative number.
	if bits, err := strconv.ParseUint(args[0].Text(), base, 64); err == nil {
		return value.OfDouble(float64(int64(bits))), nil
	}
	return value.Null, nil
}

func prepareTypeof(_ *Env, site Site) (Eval, error) {
	return func(_ *Env, args []value.Value) (value.Value, error) {
		t := site.Types[0]
		if t == value.Dynamic {
			t = args[0].Kind()
		}
		if t == value.Decimal {
			t = value.Double
		}
		return value.OfString(strings.ToUpper(t.String())), nil
	}, nil
}

func malformed(v value.Value, what string) *diag.Error {
	return diag.New(diag.Evaluation, "%.100s is not a valid %s", v, what)
}

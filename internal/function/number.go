package function

import (
	"math"

	"github.com/cockroachdb/apd/v3"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

// finiteDouble returns null for NaN and the infinities.
func finiteDouble(f float64) value.Value {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return value.Null
	}
	return value.OfDouble(f)
}

// floating returns f as a Float or a Double, or null if that cannot hold it.
func floating(kind value.Type, f float64) value.Value {
	if kind != value.Float {
		return finiteDouble(f)
	}
	if finiteDouble(float64(float32(f))).IsNull() {
		return value.Null
	}
	return value.OfFloat(float32(f))
}

// wholeNumber returns n as the given kind, or as a Long if it needs one.
func wholeNumber(kind value.Type, n int64) value.Value {
	if !value.Fits(kind, n) {
		kind = value.Long
	}
	return value.OfInteger(kind, n)
}

// printedDecimal returns exactly the digits that a number prints with.
func printedDecimal(x value.Value) *apd.Decimal {
	if x.Kind() <= value.Decimal {
		return x.Decimal()
	}
	d := new(apd.Decimal)
	if _, _, err := d.SetString(x.Text()); err != nil {
		d.Form = apd.NaN
	}
	return d
}

func roundDecimal(d *apd.Decimal, places int64, mode apd.Rounder) *apd.Decimal {
	const beyondAnyDouble = 400
	if d.Form != apd.Finite || places >= -int64(d.Exponent) {
		return d
	}
	rounded := &apd.Decimal{Exponent: int32(-max(places, -beyondAnyDouble)), Negative: d.Negative}
	var unit, dropped apd.BigInt
	unit.Exp(apd.NewBigInt(10), apd.NewBigInt(int64(rounded.Exponent-d.Exponent)), nil)
	rounded.Coeff.QuoRem(&d.Coeff, &unit, &dropped)
	if dropped.Sign() != 0 && mode.ShouldAddOne(&rounded.Coeff, d.Negative, dropped.Lsh(&dropped, 1).Cmp(&unit)) {
		rounded.Coeff.Add(&rounded.Coeff, apd.NewBigInt(1))
	}
	if rounded.IsZero() {
		rounded.Negative, rounded.Exponent = false, min(rounded.Exponent, 0)
	}
	return rounded
}

func numberBase(v value.Value) (int, error) {
	if v.Long() < 2 || v.Long() > 36 {
		return 0, diag.New(diag.Evaluation, "a base must be from 2 to 36, not %s", v)
	}
	return int(v.Long()), nil
}

// withScale pads a decimal with zeros to some places, as far as its precision goes.
func withScale(d *apd.Decimal, places int64) *apd.Decimal {
	padded := new(apd.Decimal)
	if places <= 0 || places > int64(decimals.Precision) {
		return d
	} else if _, err := decimals.Quantize(padded, d, -int32(places)); err != nil {
		return d
	}
	return padded
}

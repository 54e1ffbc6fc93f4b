package function_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/cockroachdb/apd/v3"

	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
)

var awkwardValues = func() []value.Value {
	values := []value.Value{
		value.Null, value.OfBool(true), value.OfInteger(value.TinyInt, -128), value.OfInt(0), value.OfInt(-1), value.OfInt(2),
		value.OfInt(math.MinInt32), value.OfLong(math.MaxInt64), value.OfLong(math.MinInt64), value.OfFloat(0.1),
		value.OfDouble(1e308), value.OfDouble(-5e-324), value.OfDouble(math.NaN()), value.OfDecimal(apd.New(-25, -1)),
		value.OfDate(time.Unix(-1e10, 0)), value.OfTime(time.Unix(86399, 999)), value.OfTimestamp(time.Unix(2e11, 1)),
		value.OfInterval(math.MinInt64, value.Year), value.OfInterval(3, value.Month), value.OfIP(netip.IPv6Loopback()),
		value.OfStruct(nil), value.OfArray(nil), value.OfArray([]value.Value{value.Null, value.OfInt(1), value.OfString("a")}),
		value.OfFunc(func(args ...value.Value) (value.Value, error) { return args[0], nil }),
	}
	for _, text := range []string{"", "é\xff", "%", "%Y%f%", "(", `\`, "1e999", "7", "2024-02-29", "23:59", "day", "commas", "hex", "+14:00", "@", "'"} {
		values = append(values, value.OfString(text))
	}
	return values
}()

// Whatever the data, a documented function answers in its declared type or fails with a user's error.
func TestAwkwardArguments(t *testing.T) {
	random, env := rand.New(rand.NewPCG(1, 2)), testEnv(t.Context())
	for _, f := range documentedFunctions() {
		for range 4000 {
			args := make([]value.Value, random.IntN(5))
			site := function.Site{Constants: make([]*value.Value, len(args))}
			for i := range args {
				args[i] = awkwardValues[random.IntN(len(awkwardValues))]
				site.Types = append(site.Types, args[i].Kind())
				if args[i].Kind() != value.Lambda && random.IntN(3) == 0 {
					site.Types[i] = value.Dynamic
				}
			}
			var applies bool
			if _, site.Result, applies = f.Sig.Resolve(site.Types); applies && !survives(t, env, f, site, args) {
				break
			}
		}
	}
}

func survives(t *testing.T, env *function.Env, f *function.Function, site function.Site, args []value.Value) bool {
	defer func() {
		if fault := recover(); fault != nil {
			t.Errorf("%s%v of %v panics: %v", f.Name, args, site.Types, fault)
		}
	}()
	var result value.Value
	eval, err := f.Compile(env, site)
	if err == nil {
		result, err = eval(env, append([]value.Value(nil), args...))
	}
	_, explained := errors.AsType[*diag.Error](err)
	kind := result.Kind()
	fits := kind == site.Result || kind == value.Undefined || kind == value.Array || site.Result == value.Dynamic ||
		(kind.IsNumeric() && site.Result.IsNumeric())
	if !explained && (err != nil || !fits) {
		t.Errorf("%s%v of %v: got %s %v, %v; declared %s", f.Name, args, site.Types, kind, result, err, site.Result)
		return false
	}
	return true
}

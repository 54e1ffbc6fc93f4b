package painless

import (
	"math"
	"strconv"
	"strings"
	"time"

	"pplproxy/internal/dsl"
	"pplproxy/internal/value"
)

// Filter returns a query for the documents where condition is true. It is not a
// script query, which cannot see _source and counts as expensive.
func (b *Builder) Filter(condition Term) dsl.Object {
	return dsl.Object{"function_score": dsl.Object{
		"script_score": dsl.Object{"script": b.script("Boolean.TRUE.equals(%s) ? 1 : 0", condition)},
		"boost_mode":   "replace", "min_score": 1,
	}}
}

// Keys returns a script that gives the key of each distinct value: a string whose
// byte order is that of value.Compare, and which DecodeKey reads.
func (b *Builder) Keys(t Term) dsl.Object {
	return b.script("groupKeys(%s, "+strconv.FormatBool(t.Type != value.Dynamic)+")", t)
}

// SingleKey is Keys for a value that is compared whole. It throws on several values.
func (b *Builder) SingleKey(t Term) dsl.Object { return b.script("singleKey(%s)", t) }

// Numbers returns a script that gives each value that is or reads as a number.
func (b *Builder) Numbers(t Term) dsl.Object { return b.script("%s", b.number(t)) }

// Sort returns a sort clause that orders as plan.SortKey says.
func (b *Builder) Sort(t Term, descending bool) dsl.Object {
	order := "asc"
	if descending {
		order = "desc"
	}
	script := b.script("sortKey(%s, "+b.param(descending)+")", t)
	return dsl.Object{"_script": dsl.Object{"type": "string", "order": order, "script": script}}
}

// DecodeKey returns the value of static type t that a key stands for.
func DecodeKey(key string, t value.Type) value.Value {
	const width, signBit = 16, 1 << 63
	switch {
	case strings.HasPrefix(key, "s"):
		return value.OfString(key[1:])
	case strings.HasPrefix(key, "b"):
		return value.OfBool(key == "b1")
	case len(key) <= 1+width:
		return value.Null
	}
	first, _ := strconv.ParseUint(key[1:1+width], 16, 64)
	second, _ := strconv.ParseInt(key[1+width:], 16, 64)
	if key[0] == 't' {
		return value.CoerceEach(value.OfTimestamp(time.Unix(int64(first^signBit), second)), t)
	}
	if first&signBit == 0 {
		first = ^first
	} else {
		first ^= signBit
	}
	return decodeNumber(math.Float64frombits(first), second-2048, t)
}

func decodeNumber(nearest float64, beyond int64, t value.Type) value.Value {
	whole := int64(nearest) + beyond
	if nearest >= math.MaxInt64 {
		whole = math.MaxInt64 + (beyond + 1)
	}
	switch {
	case t == value.Float:
		return value.OfFloat(float32(nearest))
	case t == value.Double || nearest != math.Trunc(nearest):
		return value.OfDouble(nearest)
	case t.IsInteger() && value.Fits(t, whole):
		return value.OfInteger(t, whole)
	}
	return value.OfLong(whole)
}

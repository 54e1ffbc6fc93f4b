package scatter

import (
	"bytes"
	"cmp"
	"fmt"
	"math/big"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// ordering is how a cluster orders the values of a field. A reply does not show it: an address looks like a keyword.
type ordering int

const (
	// byJSON is for a field of no known type: numbers are numbers, and texts are texts.
	byJSON ordering = iota
	byWhole
	byFraction
	byText
	byAddress
	byDate
	byNanos
	byFlag
)

var orderingOfType = map[string]ordering{
	"byte": byWhole, "short": byWhole, "integer": byWhole, "long": byWhole, "unsigned_long": byWhole, "token_count": byWhole,
	"half_float": byFraction, "float": byFraction, "double": byFraction, "scaled_float": byFraction,
	"keyword": byText, "constant_keyword": byText, "wildcard": byText, "text": byText,
	"ip": byAddress, "date": byDate, "date_nanos": byNanos, "boolean": byFlag,
}

// fieldTypes has all the types that each field has on some cluster.
type fieldTypes map[string][]string

func (f fieldTypes) orderingOf(field string) (ordering, error) {
	types := f[field]
	if len(types) == 0 || strings.HasPrefix(types[0], "_") { // such as _id and _index
		return byJSON, nil
	}
	first := orderingOfType[types[0]]
	if first == byJSON || slices.ContainsFunc(types, func(other string) bool { return orderingOfType[other] != first }) {
		return 0, f.refuse(field)
	}
	return first, nil
}

func (f fieldTypes) refuse(field string) error {
	return refuse(fmt.Sprintf("the values of [%s] (%s)", field, strings.Join(f[field], " and ")))
}

// compare orders two values that are not null.
func (o ordering) compare(a, b gjson.Result) int {
	switch {
	case o == byAddress:
		return bytes.Compare(addressOf(a), addressOf(b))
	case o == byText || (o == byJSON && a.Type == gjson.String && b.Type == gjson.String):
		return cmp.Compare(a.Str, b.Str)
	}
	if sign := cmp.Compare(floatOf(a), floatOf(b)); sign != 0 || a.Raw == b.Raw {
		return sign
	}
	// A long has more digits than a float.
	left, isLeftWhole := new(big.Int).SetString(a.Raw, 10)
	if right, isRightWhole := new(big.Int).SetString(b.Raw, 10); isLeftWhole && isRightWhole {
		return left.Cmp(right)
	}
	return 0
}

// addressOf has an IPv4 address inside IPv6, as a cluster stores it.
func addressOf(v gjson.Result) []byte {
	address, _ := netip.ParseAddr(v.Str)
	stored := address.As16()
	return stored[:]
}

// floatOf also reads "Infinity", which is how a reply spells it.
func floatOf(v gjson.Result) float64 {
	if v.Type == gjson.String {
		number, _ := strconv.ParseFloat(v.Str, 64)
		return number
	}
	return v.Num
}

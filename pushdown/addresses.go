package pushdown

import (
	"net/netip"
	"strconv"
	"strings"

	"pplproxy/internal/dsl"
)

// dottedAddresses is the reading of a keyword's IPv4 addresses off their text.
var dottedAddresses = NewFeature("dottedAddresses", Rule)

const anyOctet = "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"

// spelledIn finds the keywords that spell an address of an IPv4 block.
func (x indexed) spelledIn(block netip.Prefix) lookup {
	feature := dottedAddresses.Of(x.Keyword)
	const longestAddress = len("0000:0000:0000:0000:0000:ffff:255.255.255.255")
	if !x.planner.Allows(ExpensiveQueries) || !x.planner.Allows(feature) || x.field.NestedIn != "" || (x.IgnoreAbove > 0 && x.IgnoreAbove < longestAddress) {
		return unknown()
	}
	var octets []string
	for i, first := range block.Masked().Addr().As4() {
		free := min(max(8*(i+1)-block.Bits(), 0), 8)
		var choices []string
		for n := range 1 << free {
			choices = append(choices, strconv.Itoa(int(first)+n))
		}
		octets = append(octets, "("+strings.Join(choices, "|")+")")
		if free == 8 {
			octets[i] = anyOctet
		}
	}
	matching := func(expression string) dsl.Object { return dsl.Object{"regexp": dsl.Object{x.Keyword: expression}} }
	found := exactly(matching(strings.Join(octets, `\.`)))
	// An IPv4 address may also be written inside an IPv6 one.
	found.guards = []Guard{{Feature: feature, Query: matching("[0:]+:[fF]{4}:.*")}}
	return found
}

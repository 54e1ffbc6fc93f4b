package function

import (
	"net/netip"
	"strings"

	"pplproxy/internal/value"
)

func init() { register("IP address", ipFunctions) }

// anAddress makes a call null for text that is no address, and aValidAddress an error.
var (
	anAddress     = paramOf("ip", value.IP, is(value.IP), is(value.String))
	aValidAddress = Param{
		Name: "ip", exact: is(value.IP), convertible: is(value.String), converted: value.IP,
		convert: func(_ *Env, v value.Value) (value.Value, error) {
			address, ok := value.Coerce(v, value.IP)
			if !ok {
				return value.Null, malformed(v, "IP address")
			}
			return address, nil
		},
	}
)

// ParseCIDR reads a block of addresses. A bare address is a block of one. As in
// the cluster, an IPv6 block holds the IPv4 addresses that map into it.
func ParseCIDR(text string) (netip.Prefix, error) {
	text = strings.TrimSpace(text)
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(address, address.BitLen()), nil
	}
	block, err := netip.ParsePrefix(text)
	if err != nil {
		return block, malformed(value.OfString(text), "CIDR block")
	}
	return block.Masked(), nil
}

var ipFunctions = []Function{{
	Name: "cidrmatch", Usage: "cidrmatch(ip, block[, block...])",
	Doc: "True if the address lies in one of the IPv4 or IPv6 blocks, such as `10.0.0.0/8`. Null for a field's value that is no address.",
	Sig: takes(anAddress, aString).returns(value.Boolean),
	Prepare: func(env *Env, site Site) (Eval, error) {
		if written := site.Constants[0]; written != nil && written.Kind() == value.String {
			if _, ok := value.Coerce(*written, value.IP); !ok {
				return nil, malformed(*written, "IP address")
			}
		}
		return withDerived(1, ParseCIDR, inBlock)(env, site)
	},
}}

func inBlock(block netip.Prefix, args []value.Value) (value.Value, error) {
	address := args[0].IP()
	if block.Addr().Is6() {
		address = netip.AddrFrom16(address.As16())
	}
	return value.OfBool(block.Contains(address)), nil
}

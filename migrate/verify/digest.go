package verify

import (
	"hash/maphash"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

var seed = maphash.MakeSeed()

func digestOfText(text string) uint64 { return maphash.String(seed, text) }

func mix(a, b uint64) uint64 { return maphash.Comparable(seed, [2]uint64{a, b}) }

// digestOf sums up valid JSON in one pass. Key order, blanks, escapes and the
// spelling of numbers do not count, since copying may change them.
func digestOf(json string) uint64 { return (&digester{text: json}).value() }

type digester struct {
	text string
	at   int
}

func (d *digester) peek() byte {
	for d.text[d.at] <= ' ' || d.text[d.at] == ',' || d.text[d.at] == ':' {
		d.at++
	}
	return d.text[d.at]
}

func (d *digester) value() (sum uint64) {
	first := d.peek()
	switch first {
	case '"':
		return mix('"', digestOfText(d.quoted()))
	case '{':
		for d.at++; d.peek() != '}'; {
			sum += mix(digestOfText(d.quoted()), d.value())
		}
	case '[':
		for d.at++; d.peek() != ']'; {
			sum = mix(sum, d.value())
		}
	default:
		return digestOfText(d.word())
	}
	d.at++
	return mix(uint64(first), sum)
}

func (d *digester) quoted() string {
	start := d.at
	d.at += 1 + strings.IndexByte(d.text[start+1:], '"')
	if plain := d.text[start+1 : d.at]; strings.IndexByte(plain, '\\') < 0 {
		d.at++
		return plain
	}
	text := gjson.Parse(d.text[start:])
	d.at = start + len(text.Raw)
	return text.Str
}

func (d *digester) word() string {
	start, spelled := d.at, false
	for ; d.at < len(d.text); d.at++ {
		c := d.text[d.at]
		if c <= ' ' || c == ',' || c == '}' || c == ']' {
			break
		}
		spelled = spelled || c == '.' || c|0x20 == 'e'
	}
	if word := d.text[start:d.at]; !spelled || word[0] > '9' {
		return word
	}
	return plainNumber(d.text[start:d.at])
}

// plainNumber gives equal numbers one spelling, without rounding. An integer of
// ordinary size gets its usual one.
func plainNumber(number string) string {
	const mostZeros = 400
	mantissa, power, _ := strings.Cut(strings.ToLower(number), "e")
	mantissa, negative := strings.CutPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	exponent, _ := strconv.Atoi(power)
	digits := strings.TrimRight(whole+fraction, "0")
	exponent += len(whole) - len(digits)
	if digits = strings.TrimLeft(digits, "0"); digits == "" {
		return "0"
	}
	if negative {
		digits = "-" + digits
	}
	if exponent >= 0 && exponent < mostZeros {
		return digits + strings.Repeat("0", exponent)
	}
	return digits + "e" + strconv.Itoa(exponent)
}

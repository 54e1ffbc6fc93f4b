package regex

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// class reads what follows "[".
func (t *translator) class() runeSet {
	t.descend()
	negate := t.accept("^")
	set := t.classUnion(true)
	for t.accept("&&") {
		if !strings.HasPrefix(t.rest, "]") {
			set = set.intersect(t.classUnion(false))
		}
	}
	if !t.accept("]") {
		t.fail("a [ is never closed")
	}
	t.depth--
	if negate {
		return set.negated()
	}
	return set
}

// classUnion reads up to "]" or "&&". A "]" that comes first is a character.
func (t *translator) classUnion(first bool) runeSet {
	var set runeSet
	for t.skipComments(); t.rest != "" && (first || t.rest[0] != ']') && !strings.HasPrefix(t.rest, "&&"); t.skipComments() {
		first = false
		if t.accept("[") {
			set = set.union(t.class())
		} else {
			set = set.union(t.folded(t.classRange()))
		}
	}
	return set
}

func (t *translator) classRange() runeSet {
	low, single := t.classMember()
	if !single || len(t.rest) < 2 || t.rest[0] != '-' || t.rest[1] == ']' || t.rest[1] == '[' {
		return low
	}
	t.next()
	high, single := t.classMember()
	if !single || high[0].low < low[0].low {
		t.fail("a range in a class must run upwards from one character to another")
		return nil
	}
	return span(low[0].low, high[0].low)
}

func (t *translator) classMember() (set runeSet, single bool) {
	if t.accept(`\`) {
		return t.escapedSet()
	}
	r := t.next()
	return span(r, r), true
}

var (
	classEscapes   = map[rune]string{'d': "Digit", 's': "Space", 'w': "Word", 'h': "Horizontal", 'v': "Vertical"}
	controlEscapes = map[rune]rune{'t': '\t', 'n': '\n', 'r': '\r', 'f': '\f', 'a': '\a', 'e': 0x1b}
	octalDigits    = regexp.MustCompile(`^(?:[0-3][0-7]{2}|[0-7]{1,2})`)
)

// escapedSet reads an escape that stands for one character, or for any of a set.
func (t *translator) escapedSet() (set runeSet, single bool) {
	r := t.next()
	name, isClass := classEscapes[unicode.ToLower(r)]
	switch {
	case (r == 'p' || r == 'P') && t.accept("{"):
		name = t.until("}")
	case r == 'p' || r == 'P':
		name = string(t.next())
	case !isClass:
		r = t.escapedRune(r)
		return span(r, r), true
	}
	if unicode.IsUpper(r) {
		return t.folded(t.property(name)).negated(), false
	}
	return t.property(name), false
}

func (t *translator) escapedRune(r rune) rune {
	switch {
	case controlEscapes[r] != 0:
		return controlEscapes[r]
	case r == 'c':
		return t.next() ^ 64
	case r == '0':
		digits := octalDigits.FindString(t.rest)
		t.accept(digits)
		return t.codePoint(digits, 8)
	case r == 'x' && t.accept("{"):
		return t.codePoint(t.until("}"), 16)
	case r == 'x':
		return t.codePoint(string([]rune{t.next(), t.next()}), 16)
	case r == 'u':
		unit := func() rune { return t.codePoint(string([]rune{t.next(), t.next(), t.next(), t.next()}), 16) }
		if r = unit(); utf16.IsSurrogate(r) && t.accept(`\u`) {
			return utf16.DecodeRune(r, unit())
		}
	case r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)):
		t.fail(`\%c is not a known escape here`, r)
	}
	return r
}

func (t *translator) codePoint(digits string, base int) rune {
	n, err := strconv.ParseUint(digits, base, 32)
	if err != nil || n > unicode.MaxRune {
		t.fail("%q is not a character code", digits)
		return 0
	}
	return rune(n)
}

// folded adds the other cases, where they are ignored: of ASCII letters only,
// unless a Unicode flag is set.
func (t *translator) folded(set runeSet) runeSet {
	if !t.has('i') {
		return set
	}
	const lastCased = 0x1e943
	last := rune(unicode.MaxASCII)
	if t.has('u') || t.has('U') {
		last = lastCased
	}
	var others runeSet
	for _, in := range set {
		for r := in.low; r <= min(in.high, last); r++ {
			for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
				if other <= last && (other < in.low || other > in.high) {
					others = append(others, runeRange{other, other})
				}
			}
		}
	}
	return set.union(others)
}

var (
	verticalSpace = setOf(lineEnds + "\v\f")
	asciiClasses  = map[string]runeSet{
		"Lower": spans("az"), "Upper": spans("AZ"), "Alpha": spans("azAZ"), "Digit": spans("09"),
		"Alnum": spans("azAZ09"), "Word": spans("azAZ09__"), "XDigit": spans("09afAF"), "ASCII": spans("\x00\x7f"),
		"Punct": spans("!/:@[`{~"), "Graph": spans("!~"), "Print": spans(" ~"), "Blank": setOf(" \t"),
		"Cntrl": spans("\x00\x1f\x7f\x7f"), "Space": spans("\t\r  "), "Vertical": verticalSpace,
		"Horizontal": setOf(" \t\u00a0\u1680\u180e\u202f\u205f\u3000").union(span(0x2000, 0x200a)),
	}
	alphabetic     = []*unicode.RangeTable{unicode.L, unicode.Nl, unicode.Other_Alphabetic}
	unicodeClasses = map[string][]*unicode.RangeTable{
		"alpha": alphabetic, "alphabetic": alphabetic, "letter": {unicode.L}, "digit": {unicode.Nd},
		"alnum": append([]*unicode.RangeTable{unicode.Nd}, alphabetic...), "letterordigit": {unicode.L, unicode.Nd},
		"word":  append([]*unicode.RangeTable{unicode.Nd, unicode.M, unicode.Pc, unicode.Join_Control}, alphabetic...),
		"lower": {unicode.Ll, unicode.Other_Lowercase}, "lowercase": {unicode.Ll, unicode.Other_Lowercase},
		"upper": {unicode.Lu, unicode.Other_Uppercase}, "uppercase": {unicode.Lu, unicode.Other_Uppercase},
		"space": {unicode.White_Space}, "whitespace": {unicode.White_Space}, "white_space": {unicode.White_Space},
		"punct": {unicode.P}, "punctuation": {unicode.P}, "cntrl": {unicode.Cc}, "control": {unicode.Cc},
		"ideographic": {unicode.Ideographic}, "titlecase": {unicode.Lt}, "hex_digit": {unicode.Hex_Digit},
	}
)

// property resolves the name in \p{name}.
func (t *translator) property(name string) runeSet {
	if set, ok := asciiClasses[name]; ok {
		if tables, ok := unicodeClasses[strings.ToLower(name)]; ok && t.has('U') {
			return setOfTables(tables...)
		}
		return set
	}
	bare := name
	for _, prefix := range []string{"Is", "java", "sc=", "script=", "gc=", "general_category="} {
		bare = strings.TrimPrefix(bare, prefix)
	}
	if table, ok := unicode.Categories[bare]; ok {
		return setOfTables(table)
	}
	if tables, ok := unicodeClasses[strings.ToLower(bare)]; ok && bare != name {
		return setOfTables(tables...)
	}
	for script, table := range unicode.Scripts {
		if bare != name && strings.EqualFold(script, bare) {
			return setOfTables(table)
		}
	}
	t.fail(`\p{%s} is not a supported category, script or property`, name)
	return nil
}

package pushdown

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"pplproxy/internal/regex"
)

// analyser is what is known of a built-in analyser. With any other there is no prefilter.
type analyser struct {
	roles func(text []rune) []role
	// keepsCase is set if terms are not lowered.
	keepsCase bool
	// changesWords is set if it may stem or drop a token, whatever its neighbours are.
	changesWords bool
}

var analysers = map[string]analyser{
	"standard":   {roles: unicodeRoles},
	"english":    {roles: unicodeRoles, changesWords: true},
	"simple":     {roles: eachRole(letterRole)},
	"stop":       {roles: eachRole(letterRole), changesWords: true},
	"whitespace": {roles: eachRole(blankRole), keepsCase: true},
}

// role is what a tokenizer does with a character.
type role uint8

const (
	// unsure may join its neighbours, or part them. So may whatever surrounds a literal.
	unsure role = iota
	// inWord is in one token with its neighbours of this role.
	inWord
	// between is in no token.
	between
	// alone starts a token, which takes in nothing but marks.
	alone
)

// word is text that lies within one token, unless that token is so long that the tokenizer cuts it.
type word struct {
	text string
	// starts and ends are set if the token surely does so with the word. No cut falls in a word that starts a token.
	starts, ends bool
	// anyCase is set if the token may have ASCII letters in another case.
	anyCase bool
}

// longestWord is well below the 255 units of UTF-16 at which a tokenizer cuts, so that at most one cut falls in a word.
const longestWord = 60

// words lists those that every text with the literal has.
func (a analyser) words(literal regex.Literal) (words []word) {
	text := []rune(literal.Text)
	roles := a.roles(text)
	for i, r := range text {
		if a.keepsCase && literal.AnyCase && r >= utf8.RuneSelf {
			roles[i] = unsure
		}
	}
	for start, end := 0, 0; start < len(text); start = end {
		for end = start + 1; roles[start] == inWord && end < len(text) && roles[end] == inWord && end-start < longestWord; {
			end++
		}
		w := word{text: string(text[start:end]), anyCase: a.keepsCase && literal.AnyCase}
		if roles[start] == unsure || roles[start] == between || strings.Trim(w.text, "_") == "" {
			continue
		}
		parts := func(i int) bool {
			return i >= 0 && i < len(text) && roles[i] != unsure && (roles[i] != inWord || roles[start] == alone)
		}
		w.starts = roles[start] == alone || parts(start-1)
		w.ends = parts(end)
		if !a.keepsCase {
			w.text = strings.ToLower(w.text)
		}
		words = append(words, w)
	}
	return words
}

func eachRole(of func(rune) role) func([]rune) []role {
	return func(text []rune) []role {
		roles := make([]role, len(text))
		for i, r := range text {
			roles[i] = of(r)
		}
		return roles
	}
}

// isLetter is true for the letters that every version of Lucene and Java joins and lowers alike:
// those of ASCII, Latin-1, Russian and Korean.
func isLetter(r rune) bool {
	return unicode.IsLetter(r) &&
		(r < utf8.RuneSelf || (r >= 'À' && r <= 'ÿ') || (r >= 'А' && r <= 'я') || r == 'Ё' || r == 'ё' || (r >= '가' && r <= '힣'))
}

func isDigit(r rune) bool { return r >= '0' && r <= '9' }

// isIdeograph is true for the common Chinese characters and hiragana.
func isIdeograph(r rune) bool { return (r >= 0x4e00 && r <= 0x9fa5) || (r >= 0x3041 && r <= 0x3094) }

func isBlank(r rune) bool { return strings.ContainsRune(" \t\n\r", r) }

func isPrintableASCII(r rune) bool { return r > ' ' && r <= '~' }

// letterRole is for the tokenizer that keeps runs of letters.
func letterRole(r rune) role {
	switch {
	case isLetter(r) || isIdeograph(r):
		return inWord
	case isBlank(r) || isPrintableASCII(r):
		return between
	}
	return unsure
}

// blankRole is for the tokenizer that splits at white space.
func blankRole(r rune) role {
	switch {
	case isBlank(r):
		return between
	case isPrintableASCII(r) || isLetter(r) || isIdeograph(r):
		return inWord
	}
	return unsure
}

// These signs join two letters or two digits in Unicode's word boundaries, as in a.b and 1,000.
const joiners, letterJoiners, digitJoiners = ".':,;", ".':", ".',;"

// unicodeRoles is for the standard tokenizer.
func unicodeRoles(text []rune) []role {
	plain := eachRole(func(r rune) role {
		switch {
		case isLetter(r) || isDigit(r) || r == '_':
			return inWord
		case isIdeograph(r):
			return alone
		case isBlank(r) || isPrintableASCII(r):
			return between
		}
		return unsure
	})(text)
	isUnknown := func(i int) bool { return i < 0 || i >= len(text) || plain[i] == unsure }
	roles := slices.Clone(plain)
	for i, r := range text {
		mayJoin := func(joiners string, is func(rune) bool) bool {
			return strings.ContainsRune(joiners, r) && (isUnknown(i-1) || is(text[i-1])) && (isUnknown(i+1) || is(text[i+1]))
		}
		switch {
		case r == '\'' && isUnknown(i-1): // it belongs to a Hebrew letter, whatever follows
			roles[i] = unsure
		case !mayJoin(letterJoiners, isLetter) && !mayJoin(digitJoiners, isDigit):
		case isUnknown(i-1) || isUnknown(i+1) || r == ':': // versions of Unicode's rules differ on the colon
			roles[i] = unsure
		default:
			roles[i] = inWord
		}
	}
	return roles
}

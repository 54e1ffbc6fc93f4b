package regex

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"pplproxy/internal/words"
)

// Need is what a text must hold for a pattern to match it. The zero value is met by every text.
type Need struct {
	// Literals must all occur.
	Literals []Literal
	// Choices each have an alternative that is met.
	Choices [][]Need
}

// Literal is some characters in a row.
type Literal struct {
	Text string
	// AnyCase lets each stand for others of the same lower case. An ASCII one stands only for ASCII ones.
	AnyCase bool
}

// IsEmpty reports whether every text meets the need.
func (n Need) IsEmpty() bool { return len(n.Literals) == 0 && len(n.Choices) == 0 }

// NeedBuilder collects a Need from left to right. The zero value is ready.
type NeedBuilder struct {
	need    Need
	run     []rune
	anyCase bool
}

// OneOf adds a position that holds one of some characters.
func (b *NeedBuilder) OneOf(choices ...rune) {
	differs := func(r rune) bool {
		return unicode.ToLower(r) != unicode.ToLower(choices[0]) || (r < utf8.RuneSelf) != (choices[0] < utf8.RuneSelf)
	}
	// U+FFFD also matches a byte that is not UTF-8.
	if len(choices) == 0 || slices.ContainsFunc(choices, differs) || choices[0] == utf8.RuneError || !utf8.ValidRune(choices[0]) {
		b.Skip()
		return
	}
	b.run = append(b.run, choices[0])
	b.anyCase = b.anyCase || len(choices) > 1
}

// Skip adds any text, or none.
func (b *NeedBuilder) Skip() {
	literal := Literal{Text: string(b.run), AnyCase: b.anyCase}
	if literal.Text != "" && !slices.Contains(b.need.Literals, literal) {
		b.need.Literals = append(b.need.Literals, literal)
	}
	b.run = nil
	b.anyCase = false
}

// Either adds text that meets one of some needs.
func (b *NeedBuilder) Either(alternatives []Need) {
	b.Skip()
	if len(alternatives) > 0 && !slices.ContainsFunc(alternatives, Need.IsEmpty) {
		b.need.Choices = append(b.need.Choices, alternatives)
	}
}

// Need returns what was added.
func (b *NeedBuilder) Need() Need {
	b.Skip()
	return b.need
}

// Strongest keeps the few parts of a need that should rule out most texts, the best first.
func (n Need) Strongest() Need {
	const mostLiterals, mostAlternatives, longEnough = 3, 8, 4
	literals := slices.DeleteFunc(slices.Clone(n.Literals), func(l Literal) bool { return !l.isSearchable() })
	slices.SortStableFunc(literals, func(a, b Literal) int { return cmp.Compare(len(b.Text), len(a.Text)) })
	strongest := Need{Literals: literals[:min(len(literals), mostLiterals)]}
	if len(literals) > 0 && len(literals[0].Text) >= longEnough {
		return strongest
	}
	for _, choice := range n.Choices {
		if len(choice) > mostAlternatives {
			continue
		}
		alternatives := make([]Need, len(choice))
		for i, alternative := range choice {
			alternatives[i] = alternative.Strongest()
		}
		if !slices.ContainsFunc(alternatives, Need.IsEmpty) {
			strongest.Choices = [][]Need{alternatives}
			break
		}
	}
	return strongest
}

// RulesOut reports whether text surely fails the need.
func (n Need) RulesOut(text string) bool {
	for _, literal := range n.Literals {
		if literal.isMissingFrom(text) {
			return true
		}
	}
	for _, choice := range n.Choices {
		if !slices.ContainsFunc(choice, func(alternative Need) bool { return !alternative.RulesOut(text) }) {
			return true
		}
	}
	return false
}

// isSearchable reports whether the literal can be found byte by byte.
func (l Literal) isSearchable() bool {
	return !l.AnyCase || !strings.ContainsFunc(l.Text, func(r rune) bool { return r >= utf8.RuneSelf })
}

func (l Literal) isMissingFrom(text string) bool {
	if !l.AnyCase {
		return !strings.Contains(text, l.Text)
	}
	return !mayHoldInAnyCase(text, l.Text) && l.isSearchable()
}

// caseBit, when set, makes the two cases of a letter equal. That it pairs some signs too only lets more texts pass.
const caseBit = 0x20

// mayHoldInAnyCase looks for the first and the last byte of wanted, at eight places at once.
func mayHoldInAnyCase(text, wanted string) bool {
	places, lastAt := len(text)-len(wanted)+1, len(wanted)-1
	if places < words.Size {
		for at := range places {
			if startsInAnyCase(text[at:], wanted) {
				return true
			}
		}
		return false
	}
	first, last, bits := words.Of(wanted[0]|caseBit), words.Of(wanted[lastAt]|caseBit), words.Of(caseBit)
	for from := 0; from < places; from += words.Size {
		at := min(from, places-words.Size)
		differences := ((words.At(text, at) | bits) ^ first) | ((words.At(text, at+lastAt) | bits) ^ last)
		for marks := words.Equal(differences, 0); marks != 0; marks &= marks - 1 {
			if startsInAnyCase(text[at+words.First(marks):], wanted) {
				return true
			}
		}
	}
	return false
}

func startsInAnyCase(text, wanted string) bool {
	for i := range len(wanted) {
		if text[i]|caseBit != wanted[i]|caseBit {
			return false
		}
	}
	return true
}

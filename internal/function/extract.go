package function

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"pplproxy/internal/regex"
	"pplproxy/internal/value"
)

// What rex, parse, grok and replace are lowered to. The second argument of each is
// a constant pattern, and groups are given by number.

func init() { register("Extraction", extractFunctions) }

var extractFunctions = []Function{
	{
		// $rex is a group of the first match, or null.
		Name: "$rex", Sig: takes(aString, aString, anInteger).returns(value.String), NeverFails: true,
		Prepare: extracting(false, func(m *regex.Match, args []value.Value) value.Value {
			if text, ok := groupOf(m, args[2]); ok {
				return value.OfString(text)
			}
			return value.Null
		}),
	},
	{
		// $parse is a group of the match that covers the text. It is never null.
		Name: "$parse", Sig: takes(aString, aString, anInteger).returns(value.String), TakesNulls: true, NeverFails: true,
		Prepare: extracting(true, func(m *regex.Match, args []value.Value) value.Value {
			text, _ := groupOf(m, args[2])
			return value.OfString(text)
		}),
	},
	{
		// $grok is the first of some groups that took part in the first match, without
		// its quotes. It is never null.
		Name: "$grok", Sig: takes(aString, aString).more(anInteger).returns(value.String), TakesNulls: true, NeverFails: true,
		Prepare: extracting(false, func(m *regex.Match, args []value.Value) value.Value {
			for _, group := range args[2:] {
				if text, ok := groupOf(m, group); ok {
					return value.OfString(withoutQuotes(text))
				}
			}
			return value.OfString("")
		}),
	},
	{
		// $rex_offsets lists where the named groups of the first match are, as a=0-3&b=5-6.
		Name: "$rex_offsets", Sig: takes(aString, aString).returns(value.String),
		Prepare: withMatcher(func(m *matcher, args []value.Value) (value.Value, error) { return m.offsets(args[0].Text()) }),
	},
	{
		// $rex_all is an array of a group in up to so many matches (0 for all), or null.
		Name: "$rex_all", Sig: takes(anything, aString, anInteger, anInteger).returns(value.Array),
		Prepare: withMatcher(func(m *matcher, args []value.Value) (value.Value, error) {
			return m.all(args[0], args[2], cmp.Or(int(args[3].Long()), math.MaxInt))
		}),
	},
	{
		// $substitute replaces the nth match, or all for 0, by a constant Java replacement.
		Name: "$substitute", Sig: takes(aString, aString, aString, anInteger).returns(value.String),
		Prepare: prepareSubstitute,
	},
	{
		// $transliterate replaces each character of one list by that of another, or by nothing.
		Name: "$transliterate", Sig: takes(aString, aString, aString).returns(value.String),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			from, to := []rune(args[1].Text()), []rune(args[2].Text())
			return value.OfString(strings.Map(func(r rune) rune {
				if i := slices.Index(from, r); i >= len(to) {
					return -1
				} else if i >= 0 {
					return to[i]
				}
				return r
			}, args[0].Text())), nil
		},
	},
}

func withMatcher(eval func(*matcher, []value.Value) (value.Value, error)) func(*Env, Site) (Eval, error) {
	return func(env *Env, site Site) (Eval, error) {
		m, err := matcherFor(env, site)
		return func(_ *Env, args []value.Value) (value.Value, error) { return eval(m, args) }, err
	}
}

// extracting gives pick the first match, which is nil if there is none or no text.
func extracting(whole bool, pick func(*regex.Match, []value.Value) value.Value) func(*Env, Site) (Eval, error) {
	return func(env *Env, site Site) (Eval, error) {
		m, err := matcherFor(env, site)
		return func(_ *Env, args []value.Value) (value.Value, error) {
			if args[0].IsNull() {
				return pick(nil, args), nil
			}
			match, err := m.first(args[0].Text(), whole)
			return pick(match, args), err
		}, err
	}
}

func groupOf(m *regex.Match, group value.Value) (string, bool) {
	if m == nil {
		return "", false
	}
	return m.Group(int(group.Long()))
}

func withoutQuotes(text string) string {
	if len(text) >= 2 && (text[0] == '"' || text[0] == '\'') && strings.IndexByte(text[1:], text[0]) == len(text)-2 {
		return text[1 : len(text)-1]
	}
	return text
}

func prepareSubstitute(env *Env, site Site) (Eval, error) {
	m, err := matcherFor(env, site)
	if err != nil {
		return nil, err
	}
	replacer, err := m.Replacer(site.Constants[2].Text())
	return func(_ *Env, args []value.Value) (value.Value, error) {
		if nth := int(args[3].Long()); nth > 0 {
			text, err := replacer.ReplaceNth(args[0].Text(), nth)
			return value.OfString(text), err
		}
		text, err := replacer.ReplaceAll(args[0].Text())
		return value.OfString(text), err
	}, err
}

package function

import (
	"iter"
	"pplproxy/internal/value"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// What extract is lowered to: the value of one key in a text, and a struct of them all.
const PairName, PairsName = "$pair", "$pairs"

func init() { register("Extraction", pairFunctions) }

// Of a repeated key the first value counts.
var pairFunctions = []Function{
	{
		Name: PairName, Sig: takes(aString, aString).returns(value.Dynamic),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			if strings.Contains(args[0].Text(), args[1].Text()) {
				for key, v := range pairsIn(args[0].Text()) {
					if key == args[1].Text() {
						return v, nil
					}
				}
			}
			return value.Null, nil
		},
	},
	{
		Name: PairsName, Sig: takes(aString).returns(value.Struct),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			var members []value.Member
			seen := map[string]bool{}
			for key, v := range pairsIn(args[0].Text()) {
				if !seen[key] {
					seen[key], members = true, append(members, value.Member{Name: key, Value: v})
				}
			}
			return value.OfStruct(members), nil
		},
	},
}

func inKey(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_.-@", r)
}

// pairsIn yields the key=value pairs of a text, and skips what stands between them.
func pairsIn(text string) iter.Seq2[string, value.Value] {
	return func(yield func(string, value.Value) bool) {
		for rest := text; ; {
			before, after, found := strings.Cut(rest, "=")
			if !found {
				return
			}
			lead := strings.TrimRightFunc(before, inKey)
			rest = after
			if len(lead) == len(before) {
				continue
			}
			var v value.Value
			if v, rest = cutPairValue(after); !yield(strings.TrimLeft(before[len(lead):], "-."), v) {
				return
			}
		}
	}
}

// wholeOrDecimal leaves as text what a number would not give back, such as 007 or a long id.
var (
	wholeOrDecimal = regexp.MustCompile(`^-?(0|[1-9]\d{0,17})(\.\d+)?$`)
	nextPair       = regexp.MustCompile(`[,;][\pL_][\pL\d_.-]*=`)
)

func cutPairValue(text string) (_ value.Value, rest string) {
	if text != "" && (text[0] == '"' || text[0] == '\'') {
		for end := 1; end < len(text); end++ {
			switch text[end] {
			case '\\':
				end++
			case text[0]:
				unquoted, err := strconv.Unquote(text[:end+1])
				if err != nil || text[0] != '"' {
					unquoted = strings.ReplaceAll(text[1:end], `\`+text[:1], text[:1])
				}
				return value.OfString(unquoted), text[end+1:]
			}
		}
	}
	word := text
	if end := strings.IndexFunc(word, unicode.IsSpace); end >= 0 {
		word = word[:end]
	}
	if next := nextPair.FindStringIndex(word); next != nil {
		word = word[:next[0]]
	}
	word, rest = strings.TrimRight(word, ",;"), text[len(word):]
	for _, brackets := range []string{"()", "[]", "{}"} { // that close what was opened before the pair
		if !strings.Contains(word, brackets[:1]) {
			word = strings.TrimRight(word, brackets[1:])
		}
	}
	number, _ := value.ParseNumber(word)
	if wholeOrDecimal.MatchString(word) {
		return number, rest
	}
	return value.OfString(word), rest
}

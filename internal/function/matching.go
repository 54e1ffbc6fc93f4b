package function

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"pplproxy/internal/regex"
	"pplproxy/internal/value"
)

func init() { register("Pattern matching", matchingFunctions) }

// In a plan, like always minds case: the binder writes ilike where a query's
// like ignores it, and for contains.
var matchingFunctions = []Function{
	{
		Name: "like", Sig: takes(aText, aString).returns(value.Boolean), Prepare: prepareLike(false),
		Usage: "like(string, pattern[, case_sensitive])",
		Doc: "True if the whole string fits the pattern, where `%` is any run of characters, `_` is one, and a backslash escapes. " +
			"Ignores case by default, unless `plugins.ppl.syntax.legacy.preferred` is false. Also written `a like b`.",
	},
	{
		Name: "ilike", Doc: "`like` that always ignores case. Also written `a ilike b`.",
		Sig: takes(aText, aString).returns(value.Boolean), Prepare: prepareLike(true),
	},
	{Name: "contains", Usage: "string contains 'text'", Returns: "boolean", Doc: "True if the string holds the literal text, in any case."},
	{
		Name: "regexp_match", Aliases: []string{"regexp", "regex_match"},
		Doc: "True if the Java regular expression matches some part of the string. Also written `a regexp b`.",
		Sig: takes(aText, aString).returns(value.Boolean),
		Prepare: withPattern(func(pattern *regex.Pattern, args []value.Value) (value.Value, error) {
			found, err := pattern.Contains(args[0].Text())
			return value.OfBool(found), err
		}),
	},
	{
		Name: "replace", Aliases: []string{"regexp_replace"},
		Doc: "The string with every match of a Java regular expression replaced. `$1`, `\\1` and `${name}` insert a group.",
		Sig: takes(aText, aString, aString).returns(value.String), Prepare: prepareReplace,
	},
}

func prepareReplace(env *Env, site Site) (Eval, error) {
	return prepareDerived(site, func(texts []string) (*regex.Replacer, error) {
		pattern, err := env.RegexTime.Compile(texts[0])
		if err != nil {
			return nil, err
		}
		return pattern.Replacer(regex.DollarGroups(texts[1]))
	}, func(replacer *regex.Replacer, args []value.Value) (value.Value, error) {
		replaced, err := replacer.ReplaceAll(args[0].Text())
		return value.OfString(replaced), err
	}, 1, 2)
}

// The wildcards in the result of ParseLike.
const (
	LikeAnyRun rune = -1 - iota
	LikeAnyOne
)

// ParseLike returns a like pattern's literal characters and wildcards. A
// backslash escapes %, _ and itself, and is literal before anything else.
func ParseLike(pattern string) []rune {
	var parsed []rune
	runes := []rune(pattern)
	for i := 0; i < len(runes); i++ {
		r := runes[i]
		switch {
		case r == '\\' && i+1 < len(runes) && strings.ContainsRune(`%_\`, runes[i+1]):
			i++
			r = runes[i]
		case r == '%':
			r = LikeAnyRun
		case r == '_':
			r = LikeAnyOne
		}
		parsed = append(parsed, r)
	}
	return parsed
}

// LikeNeed returns what a text must hold to fit a like pattern.
func LikeNeed(pattern string, ignoreCase bool) regex.Need {
	var b regex.NeedBuilder
	for _, r := range ParseLike(pattern) {
		switch {
		case r == LikeAnyRun || r == LikeAnyOne:
			b.Skip()
		case ignoreCase:
			b.OneOf(CaseVariants(r)...)
		default:
			b.OneOf(r)
		}
	}
	return b.Need()
}

type likePattern struct {
	parsed []rune
	need   regex.Need
}

func prepareLike(ignoreCase bool) func(*Env, Site) (Eval, error) {
	build := func(text string) (*likePattern, error) {
		return &likePattern{parsed: ParseLike(text), need: LikeNeed(text, ignoreCase).Strongest()}, nil
	}
	return withDerived(1, build, func(pattern *likePattern, args []value.Value) (value.Value, error) {
		text := args[0].Text()
		return value.OfBool(!pattern.need.RulesOut(text) && fitsLike(text, pattern.parsed, ignoreCase)), nil
	})
}

// CaseVariants lists a character and its other cases. An ASCII letter has only ASCII ones, as in Lucene.
func CaseVariants(r rune) []rune {
	variants := []rune{r}
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		if (other < utf8.RuneSelf) == (r < utf8.RuneSelf) {
			variants = append(variants, other)
		}
	}
	return variants
}

func sameButForCase(a, b rune) bool {
	if a < utf8.RuneSelf {
		return b == a^0x20 && unicode.IsLetter(a)
	}
	return slices.Contains(CaseVariants(a), b)
}

// fitsLike backtracks little: on a mismatch only the latest % need take one more character.
func fitsLike(s string, pattern []rune, ignoreCase bool) bool {
	at, next, retryAt, retryNext := 0, 0, 0, -1
	for at < len(s) {
		r, size := utf8.DecodeRuneInString(s[at:])
		switch {
		case next < len(pattern) && pattern[next] == LikeAnyRun:
			if next++; next == len(pattern) {
				return true
			}
			retryAt, retryNext = at, next
		case next < len(pattern) && (pattern[next] == r || pattern[next] == LikeAnyOne ||
			(ignoreCase && sameButForCase(r, pattern[next]))):
			at, next = at+size, next+1
		case retryNext < 0:
			return false
		default:
			_, size = utf8.DecodeRuneInString(s[retryAt:])
			retryAt += size
			at, next = retryAt, retryNext
		}
	}
	for next < len(pattern) && pattern[next] == LikeAnyRun {
		next++
	}
	return next == len(pattern)
}

// HasCaseBeyondASCII reports whether some character that is not ASCII has another case.
func HasCaseBeyondASCII(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf && len(CaseVariants(r)) > 1 })
}

package function

import (
	"iter"
	"regexp"
	"strconv"
	"strings"

	"pplproxy/internal/logfmt"
	"pplproxy/internal/value"
)

// What extract is lowered to. The text is followed by the separators of pairs and of keys.
const (
	// PairName is the value of one key, and PairsName a struct of them all. Of a repeated key the first value counts.
	PairName, PairsName = "$pair", "$pairs"
	// NumericName is the number that a text spells. Other values stay as they are.
	NumericName = "$numeric"
)

func init() { register("Extraction", pairFunctions) }

var pairFunctions = []Function{
	{
		Name: PairName, Sig: takes(aString, aString, aString, aString).returns(value.Dynamic), NeverFails: true,
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			if wanted := args[3].Text(); strings.Contains(args[0].Text(), wanted) {
				for key, text := range pairsIn(args) {
					if key == wanted {
						return PairValue(text), nil
					}
				}
			}
			return value.Null, nil
		},
	},
	{
		Name: PairsName, Sig: takes(aString, aString, aString).returns(value.Struct),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			var members []value.Member
			seen := map[string]bool{}
			for key, text := range pairsIn(args) {
				if !seen[key] {
					seen[key] = true
					members = append(members, value.Member{Name: key, Value: PairValue(text)})
				}
			}
			return value.OfStruct(members), nil
		},
	},
	{
		Name: NumericName, Sig: takes(aScalar).returns(value.Dynamic), NeverFails: true,
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			if number, ok := value.AsNumber(args[0]); ok {
				return number, nil
			}
			return args[0], nil
		},
	},
}

func pairsIn(args []value.Value) iter.Seq2[string, string] {
	return logfmt.Pairs(args[0].Text(), logfmt.Separators{Pair: args[1].Text(), Key: args[2].Text()})
}

// withExponent is what programs print, as 4e-05 or 1.0E10, and not a hash such as 12e3456.
var withExponent = regexp.MustCompile(`^-?\d(?:\.\d+[eE][+-]?|[eE][+-])\d{1,3}$`)

// PairValue is a number if text spells one, and nothing is lost by that, as it would be of 007, 1.10 or a long id.
func PairValue(text string) value.Value {
	const mostDigits = 18
	number, ok := value.ParseNumber(text)
	switch {
	case !ok:
	case number.Kind().IsInteger():
		var spelled [24]byte
		if string(strconv.AppendInt(spelled[:0], number.Long(), 10)) == text && len(strings.TrimPrefix(text, "-")) <= mostDigits {
			return number
		}
	case strings.Contains(text, ".") && strconv.FormatFloat(number.Double(), 'f', -1, 64) == strings.TrimSuffix(text, ".0"),
		withExponent.MatchString(text):
		return number
	}
	return value.OfString(text)
}

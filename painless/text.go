package painless

import (
	"fmt"

	"pplproxy/internal/function"
	"pplproxy/internal/value"
)

func init() {
	for name, result := range map[string]string{
		"length": "(long) a.codePointCount(0, a.length())", "ascii": "a.isEmpty() ? 0L : (long) a.codePointAt(0)",
		"lower": "recased(a, false)", "upper": "recased(a.replace('ß', 'SS'), true)",
		"trim": "trimmed(a, true, true)", "ltrim": "trimmed(a, true, false)", "rtrim": "trimmed(a, false, true)",
	} {
		Register(name, returning(result, Text))
	}
	Register("concat", Form{Takes: []Kind{Text, Text}, Folds: true, Body: "return a.concat(b);"})
	Register("strcmp", returning("(long) Integer.signum(orderTexts(a, b))", Text, Text))
	Register("left", returning("a.substring(0, textOffset(a, b))", Text, Integer))
	Register("right", returning("a.substring(textOffset(a, a.codePointCount(0, a.length()) - clamped(b)))", Text, Integer))
	Register("substring", returning("a.substring(textOffset(a, clamped(b) - 1))", Text, Integer),
		Form{Takes: []Kind{Text, Integer, Integer}, Body: `if (c < 0) { inexact('a negative length'); }
			return a.substring(textOffset(a, clamped(b) - 1), textOffset(a, clamped(b) - 1 + clamped(c)));`})
	Register("locate", Form{Takes: []Kind{Text, Text}, Body: "int i = b.indexOf(a); return i < 0 ? 0L : 1L + b.codePointCount(0, i);"})
	Register("isempty", Form{Takes: []Kind{Whole}, TakesNulls: true, Body: `
		List values = new ArrayList(); collect(values, a);
		for (def v : values) { if (v != '') { return false; } }
		return true;`})
	specialForms["like"], specialForms["ilike"] = callLike(false), callLike(true)
}

// returning is a form whose body is one expression.
func returning(result string, takes ...Kind) Form {
	return Form{Takes: takes, Body: "return " + result + ";"}
}

func callLike(ignoreCase bool) func(*Builder, []Term, value.Type) Term {
	form := returning(fmt.Sprintf("fitsLike(a, b, %t)", ignoreCase), Text, Whole)
	return func(b *Builder, args []Term, result value.Type) Term {
		text, ok := args[1].text()
		if !ok {
			return b.Decline("like with a computed pattern")
		}
		pattern := append([]rune{}, function.ParseLike(text)...)
		if ignoreCase && function.HasCaseBeyondASCII(text) {
			return b.Decline("like that ignores the case of letters beyond ASCII")
		}
		return b.callForm("like", []Form{form}, []Term{args[0], {code: b.param(pattern), Type: value.Array}}, result)
	}
}

// text returns a term's value if it is a constant string.
func (t Term) text() (string, bool) {
	if t.constant == nil || t.constant.Kind() != value.String {
		return "", false
	}
	return t.constant.Text(), true
}

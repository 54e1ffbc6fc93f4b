package painless

import (
	"strings"

	"pplproxy/internal/regex"
	"pplproxy/internal/value"
)

func init() {
	const group = "m.group((int) b)"
	specialForms["regexp_match"] = callRegex(Form{Takes: []Kind{Text}, Body: "return found(m, a);"})
	specialForms["$rex"] = callRegex(Form{Takes: []Kind{Text, Integer}, Body: "return found(m, a) ? " + group + " : null;"})
	specialForms["$parse"] = callRegex(Form{
		Takes: []Kind{Text, Integer}, TakesNulls: true, Body: "return m != null && m.matches() ? " + group + " ?: '' : '';",
	})
}

// longestRegex declines patterns that spell out large Unicode classes.
const longestRegex = 8 << 10

// callRegex takes a form without the pattern among its arguments, whose body has
// the Matcher m. The node stops a match that reads its input more than a few times.
func callRegex(form Form) func(*Builder, []Term, value.Type) Term {
	return func(b *Builder, args []Term, result value.Type) Term {
		text, constant := args[1].text()
		pattern, err := regex.Compile(text)
		if !constant || err != nil || !pattern.Linear() {
			return b.Decline("a regular expression that is computed or backtracks")
		}
		spelled := pattern.Spelled()
		if len(spelled) > longestRegex || strings.ContainsAny(spelled, "/\n "+self) {
			return b.Decline("a regular expression of this size")
		}
		bound := form
		bound.Body = "Matcher m = null; if (a != null) { Pattern p = /" + spelled + "/; m = p.matcher((String) a); } " + form.Body
		return b.shared(b.callForm("regex", []Form{bound}, append([]Term{args[0]}, args[2:]...), result))
	}
}

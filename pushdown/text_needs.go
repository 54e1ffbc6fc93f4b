package pushdown

import (
	"slices"

	"pplproxy/internal/function"
	"pplproxy/internal/regex"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// textNeed is what some value of a text must hold.
type textNeed struct {
	text plan.Expr
	regex.Need
}

// needsOfTrue returns what holds wherever a condition is true.
func needsOfTrue(condition plan.Expr) []textNeed {
	call, ok := condition.(*plan.Call)
	if !ok {
		return nil
	}
	if extraction, texts := textEquality(call); isExtraction(extraction) && len(texts) > 0 && !slices.Contains(texts, "") {
		return needsOfMatch(extraction, texts...)
	}
	switch name := call.Fn.Name; name {
	case "like", "ilike":
		if pattern, ok := constantText(call.Args[1]); ok {
			return needsIn(call.Args[0], function.LikeNeed(pattern, name == "ilike"))
		}
	case "regexp_match":
		if pattern, ok := constantPattern(call.Args[1]); ok {
			return needsIn(call.Args[0], pattern.Need())
		}
	case "isnotnull", "in":
		return needsOfValue(call.Args[0])
	case "not":
		if args, ok := plan.AsCall(call.Args[0], "isnull"); ok {
			return needsOfValue(args[0])
		}
		if extraction, texts := textEquality(call.Args[0]); isExtraction(extraction) && slices.Contains(texts, "") {
			return needsOfMatch(extraction)
		}
	}
	return needsOfValue(call)
}

// onSingleValues are functions that have a value only if each argument has. One that takes an array whole
// may have a value for an array of nulls.
var onSingleValues = []string{
	"=", "<", "<=", ">", ">=", function.WithinName, function.NumericName, "not", "+", "-", "*", "/", "%", "abs", "round", "floor", "ceil",
	"like", "ilike", "regexp_match", "cidrmatch", "length", "lower", "upper", "trim", "substring",
}

// needsOfValue returns what holds wherever an expression has a value: it is not null, nor an array of nulls.
func needsOfValue(e plan.Expr) (needs []textNeed) {
	switch e := e.(type) {
	case *plan.Convert:
		if e.To.IsNumeric() {
			return needsOfNumber(e.Value)
		}
		return needsOfValue(e.Value)
	case *plan.Call:
		switch name := e.Fn.Name; {
		case name == "$rex" || name == "$rex_all":
			return needsOfMatch(e)
		case name == function.PairName:
			// The value may be spelled with escapes or colour codes, and so is not needed.
			if key, ok := constantText(e.Args[3]); ok {
				return needsIn(e.Args[0], regex.Need{Literals: []regex.Literal{{Text: key}}})
			}
			return nil
		case e.Fn.TakesNulls || !slices.Contains(onSingleValues, name):
			return nil
		}
		needsOfArgument := needsOfValue
		if mirrored[e.Fn.Name] != "" && slices.ContainsFunc(e.Args, func(arg plan.Expr) bool { return arg.Type().IsNumeric() }) {
			needsOfArgument = needsOfNumber
		}
		for _, arg := range e.Args {
			needs = append(needs, needsOfArgument(arg)...)
		}
	}
	return needs
}

// needsOfNumber returns what holds wherever an expression reads as a number. Without a match,
// parse and grok give an empty text, which does not.
func needsOfNumber(e plan.Expr) []textNeed {
	if call, _ := e.(*plan.Call); isExtraction(call) {
		return needsOfMatch(call)
	}
	return needsOfValue(e)
}

// isExtraction reports whether a call, which may be nil, gives what a group of a pattern matched.
func isExtraction(call *plan.Call) bool {
	return call != nil && slices.Contains([]string{"$rex", "$rex_all", "$parse", "$grok"}, call.Fn.Name)
}

// needsOfMatch returns what holds wherever an extraction has matched and, if texts are given, gives one of them.
func needsOfMatch(extraction *plan.Call, texts ...string) []textNeed {
	pattern, ok := constantPattern(extraction.Args[1])
	group, isConstant := extraction.Args[2].(*plan.Literal)
	if !ok || !isConstant {
		return nil
	}
	if extraction.Fn.Name == "$grok" {
		if len(extraction.Args) > 3 { // any of several groups
			return needsIn(extraction.Args[0], pattern.Need())
		}
		for _, text := range slices.Clone(texts) { // grok takes quotes off
			texts = append(texts, `"`+text+`"`, "'"+text+"'")
		}
	}
	if len(texts) > mostWordAlternatives {
		texts = nil
	}
	return needsIn(extraction.Args[0], pattern.NeedWith(int(group.Value.Long()), texts...))
}

// needsIn returns what holds wherever a text is not null and meets a need.
func needsIn(text plan.Expr, need regex.Need) []textNeed {
	needs := needsOfValue(text)
	if need.IsEmpty() {
		return needs
	}
	for {
		if convert, ok := text.(*plan.Convert); ok && convert.To == value.String {
			text = convert.Value // which changes nothing in the indices that map it as text
		} else if call, _ := text.(*plan.Call); isExtraction(call) {
			text = call.Args[0] // of which it is a part
		} else {
			return append(needs, textNeed{text, need})
		}
	}
}

func constantText(e plan.Expr) (string, bool) {
	literal, ok := e.(*plan.Literal)
	if !ok || literal.Value.Kind() != value.String {
		return "", false
	}
	return literal.Value.Text(), true
}

func constantPattern(e plan.Expr) (*regex.Pattern, bool) {
	source, ok := constantText(e)
	pattern, err := regex.Compile(source)
	return pattern, ok && err == nil
}

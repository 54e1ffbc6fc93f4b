package function

import (
	"pplproxy/internal/diag"
	"pplproxy/internal/pattern"
	"pplproxy/internal/value"
)

// The parts of the patterns command. No query can spell their names.
const (
	// PatternOf takes a line, and a streaming method and its expression as constants.
	PatternOf = "pattern of"
	// PatternNumbered takes a pattern.
	PatternNumbered = "numbered pattern"
	// PatternTokens takes a pattern and a line, or an array of lines.
	PatternTokens = "pattern tokens"
	// PatternLine takes a value, and returns it as one line.
	PatternLine = "pattern line"
)

func init() {
	register("Patterns", []Function{
		{Name: PatternOf, Sig: takes(anything, aString, aString).returns(value.String), TakesNulls: true, Prepare: preparePatternOf},
		{Name: PatternTokens, Sig: takes(aString, anything).returns(value.Struct), TakesNulls: true, Prints: true, Eval: patternTokens},
		{
			Name: PatternNumbered, Sig: takes(aString).returns(value.String),
			Eval: func(_ *Env, args []value.Value) (value.Value, error) {
				return value.OfString(pattern.ParseTemplate(args[0].Text()).Numbered()), nil
			},
		},
		{
			Name: PatternLine, Sig: takes(anything).returns(value.String),
			Eval: func(_ *Env, args []value.Value) (value.Value, error) {
				line, _ := pattern.LineOf(args[0])
				return value.OfString(line), nil
			},
		},
	})
}

func preparePatternOf(env *Env, site Site) (Eval, error) {
	name, expression := site.Constants[1], site.Constants[2]
	if name == nil || expression == nil {
		return nil, diag.New(diag.Semantic, "a pattern's method and expression must be constants")
	}
	method, ok := pattern.Lookup(name.Text())
	if !ok {
		return nil, diag.New(diag.Semantic, "unknown method %s", name)
	}
	mask, err := method.NewMasker(expression.Text(), env.RegexTime)
	return func(_ *Env, args []value.Value) (value.Value, error) {
		line, _ := pattern.LineOf(args[0])
		masked, err := mask(line)
		return value.OfString(string(masked)), err
	}, err
}

func patternTokens(_ *Env, args []value.Value) (value.Value, error) {
	template := pattern.ParseTemplate(args[0].Text())
	var found [][]value.Value
	for line := range args[1].Elements() {
		for i, text := range template.Values(line.Text()) {
			if i == len(found) {
				found = append(found, nil)
			}
			found[i] = append(found[i], value.OfString(text))
		}
	}
	members := make([]value.Member, len(found))
	for i, values := range found {
		members[i] = value.Member{Name: pattern.TokenName(i), Value: value.OfArray(values)}
	}
	return value.OfStruct(members), nil
}

package syntax

import (
	"strconv"
	"strings"
)

func init() { register("patterns", parsePatterns) }

// Patterns is `patterns line [by key, ...] [option=value]...`. What is not given
// comes from the settings.
type Patterns struct {
	Span
	Line           Expr
	By             []GroupKey
	Method         Name
	Mode           string
	Expression     Name
	NewField       Name
	MaxSamples     *int
	Numbered       *bool
	VariableCount  *int
	FrequencyShare *float32
}

func parsePatterns(p *parser) Command {
	c := &Patterns{NewField: Name{Text: "patterns_field"}}
	options := optionSet{
		"method": func() { c.Method = p.nameOrString(); c.Method.Text = strings.ToLower(c.Method.Text) },
		"mode":   func() { c.Mode = p.expectOneOf("label", "aggregation") },
		// The plugin's batch size. Here all lines are one batch.
		"buffer_limit":                   func() { p.count() },
		"pattern":                        into(&c.Expression, p.quotedName),
		"new_field":                      into(&c.NewField, p.nameOrString),
		"max_sample_count":               intoOptional(&c.MaxSamples, p.count),
		"show_numbered_token":            intoOptional(&c.Numbered, p.boolean),
		"variable_count_threshold":       intoOptional(&c.VariableCount, p.count),
		"frequency_threshold_percentage": intoOptional(&c.FrequencyShare, p.frequencyShare),
	}
	for name, read := range options {
		options[name] = func() {
			read()
			if p.err != nil && !strings.Contains(p.err.Message, name) {
				p.err.Message = name + ": " + p.err.Message
			}
		}
	}
	p.options(options)
	c.Line = p.expr()
	p.options(options)
	c.By = p.groupKeys()
	p.options(options)
	c.Span = p.commandSpan()
	return c
}

func (p *parser) frequencyShare() float32 {
	length := lengthWhile(p.rest(), func(r rune) bool { return isDigit(r) || r == '.' })
	share, err := strconv.ParseFloat(p.rest()[:length], 32)
	if err != nil || share > 1 {
		p.expected("a number from 0 to 1")
		return 0
	}
	p.advance(length)
	return float32(share)
}

package syntax

import "strings"

func init() { register("extract", parseExtract) }

// ExtractPairs is `extract field=name [pairdelim=characters] [kvdelim=characters]`.
type ExtractPairs struct {
	Span
	Field                         *FieldRef
	PairSeparators, KeySeparators string
}

func parseExtract(p *parser) Command {
	e := &ExtractPairs{}
	p.options(optionSet{
		"field":     into(&e.Field, p.fieldOrString),
		"pairdelim": into(&e.PairSeparators, p.separators),
		"kvdelim":   into(&e.KeySeparators, p.separators),
	})
	e.Span = p.commandSpan()
	switch {
	case e.Field == nil:
		p.failAt(e.Span, "extract needs field=name")
	case strings.ContainsAny(e.PairSeparators, e.KeySeparators), e.KeySeparators == "" && strings.Contains(e.PairSeparators, "="):
		p.failAt(e.Span, "pairdelim and kvdelim must have no character in common")
	}
	return e
}

var separatorEscapes = strings.NewReplacer(`\t`, "\t", `\n`, "\n", `\r`, "\r")

func (p *parser) separators() string {
	written := p.quotedName()
	if written.Text == "" {
		p.failAt(written.Span, "a separator needs at least one character")
	}
	return separatorEscapes.Replace(written.Text)
}

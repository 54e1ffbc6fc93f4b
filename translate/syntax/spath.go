package syntax

import (
	"strings"

	"pplproxy/internal/value"
)

func init() { register("spath", parseSpath) }

// Spath is `spath input=field [output=name] [[path=]path]`.
type Spath struct {
	Span
	Input *FieldRef
	// Output is the name written, else the path, else the input's name.
	Output Name
	Path   *Literal // nil to extract everything
	// Bare is set with neither a path nor an output: later commands then read
	// unknown names from the JSON.
	Bare bool
}

func parseSpath(p *parser) Command {
	s := &Spath{}
	options := optionSet{
		"input": into(&s.Input, p.fieldOrString), "output": into(&s.Output, p.nameOrString), "path": into(&s.Path, p.jsonPath),
	}
	p.options(options)
	if s.Path == nil && !p.atCommandEnd() {
		s.Path = p.jsonPath()
		p.options(options)
	}
	s.Span = p.commandSpan()
	switch {
	case s.Input == nil:
		p.failAt(s.Span, "spath needs input=field")
	case s.Output.Text != "":
	case s.Path != nil:
		s.Output = Name{Span: s.Path.Span, Text: s.Path.Value.Text()}
	default:
		s.Output, s.Bare = s.Input.name(), true
	}
	return s
}

// jsonPath reads a quoted path, or a bare one like a.b{0}.c{}.
func (p *parser) jsonPath() *Literal {
	start := p.pos
	var text string
	switch {
	case p.atString():
		text = p.text()
	case p.atName() || p.at("{"):
		text = p.path(func(r rune) bool { return inWord(r) || strings.ContainsRune("{}*", r) }).Text
	default:
		p.expected("a JSON path")
	}
	return &Literal{Span: p.spanFrom(start), Value: value.OfString(text)}
}

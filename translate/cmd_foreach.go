package translate

import (
	"cmp"
	"strconv"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/translate/syntax"
)

func init() { register(bindForeach) }

func bindForeach(b *binder, f *syntax.Foreach) {
	if f.Mode != "multifield" {
		b.foreachItem(f)
		return
	}
	var fields []field
	var templates []template
	for _, target := range f.Targets {
		ref, ok := target.(*syntax.FieldRef)
		if literal, isLiteral := target.(*syntax.Literal); isLiteral {
			name := literal.Value.Text()
			ref, ok = &syntax.FieldRef{Span: literal.Span, Name: name, Wildcard: strings.Contains(name, "*")}, true
		}
		if !ok {
			b.failAt(target, diag.Semantic, "foreach in multifield mode takes field names")
			return
		}
		for _, match := range b.matching(ref) {
			if indexOf(fields, match.name) < 0 {
				fields, templates = append(fields, match), append(templates, fieldTemplate(f, ref.Name, match.name))
			}
		}
	}
	for _, t := range templates {
		for _, assignment := range f.Body {
			b.appendField(t.text(assignment.Name.Text), b.expr(t.expr(assignment.Value)))
		}
	}
}

// template fills in the placeholders of a foreach.
type template struct {
	renamed map[string]string
	texts   map[string]string // what each stands for inside a name or a string
	fields  map[string]string // the field that each is when it stands alone
}

func fieldTemplate(f *syntax.Foreach, pattern, name string) template {
	taken, _ := value.Wildcards(pattern, name)
	t := template{
		renamed: f.Renamed, texts: map[string]string{"FIELD": name, "MATCHSTR": strings.Join(taken, "")},
		fields: map[string]string{"FIELD": name},
	}
	for i, segment := range taken {
		t.texts["MATCHSEG"+strconv.Itoa(i+1)] = segment
	}
	return t
}

// key returns the usual name of the placeholder that text is, or "".
func (t template) key(text string) string {
	name := strings.ToUpper(text)
	if text != "" && syntax.Placeholder.FindString(text) == text {
		name = strings.Trim(name, "<>")
		return cmp.Or(t.renamed[name], name)
	}
	return t.renamed[name]
}

func (t template) text(text string) string {
	return syntax.Placeholder.ReplaceAllStringFunc(text, func(placeholder string) string {
		if filled, ok := t.texts[t.key(placeholder)]; ok {
			return filled
		}
		return cmp.Or(t.fields[t.key(placeholder)], placeholder)
	})
}

func (t template) expr(e syntax.Expr) syntax.Expr {
	switch e := e.(type) {
	case *syntax.FieldRef:
		if name, ok := t.fields[t.key(e.Name)]; ok {
			return &syntax.FieldRef{Span: e.Span, Name: name}
		}
		if text, ok := t.texts[t.key(e.Name)]; ok {
			return &syntax.Literal{Span: e.Span, Value: value.OfString(text)}
		}
		return &syntax.FieldRef{Span: e.Span, Name: t.text(e.Name)}
	case *syntax.Literal:
		if e.Value.Kind() == value.String {
			return t.literal(e)
		}
	case *syntax.Lambda:
		return &syntax.Lambda{Span: e.Span, Params: e.Params, Body: t.expr(e.Body)}
	case *syntax.Call:
		call := &syntax.Call{Span: e.Span, Name: e.Name}
		for _, arg := range e.Args {
			call.Args = append(call.Args, t.expr(arg))
		}
		return call
	}
	return e
}

// literal fills in a string. What is known only per item is joined in as the query runs.
func (t template) literal(e *syntax.Literal) syntax.Expr {
	text := t.text(e.Value.Text())
	if len(t.texts) > 0 {
		return &syntax.Literal{Span: e.Span, Value: value.OfString(text)}
	}
	joined, copied := &syntax.Call{Span: e.Span, Name: "concat"}, 0
	for _, at := range syntax.Placeholder.FindAllStringIndex(text, -1) {
		if name, ok := t.fields[t.key(text[at[0]:at[1]])]; ok {
			item := &syntax.Call{Span: e.Span, Name: "$text", Args: []syntax.Expr{&syntax.FieldRef{Span: e.Span, Name: name}}}
			joined.Args, copied = append(joined.Args, &syntax.Literal{Value: value.OfString(text[copied:at[0]])}, item), at[1]
		}
	}
	if copied == 0 {
		return e
	}
	joined.Args = append(joined.Args, &syntax.Literal{Value: value.OfString(text[copied:])})
	return joined
}

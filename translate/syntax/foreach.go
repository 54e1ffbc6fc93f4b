package syntax

import (
	"regexp"
	"slices"
	"strings"
)

func init() { register("foreach", parseForeach) }

// Foreach is `foreach [options] target ... [eval name = expression, ...]`. Names and
// strings in its Body may hold placeholders such as <<FIELD>>.
type Foreach struct {
	Span
	// Mode is multifield, multivalue, json_array or auto_collections.
	Mode    string
	Targets []Expr
	// Renamed maps the user's own names of placeholders to the usual ones, in upper case.
	Renamed map[string]string
	Body    []Assignment
}

// Placeholder finds <<NAME>>.
var Placeholder = regexp.MustCompile(`<<\w+>>`)

// placeholderLength is 0 unless s starts with a placeholder.
func placeholderLength(s string) int {
	name, ok := strings.CutPrefix(s, "<<")
	if !ok {
		return 0
	}
	if length := lengthWhile(name, inWord); length > 0 && strings.HasPrefix(name[length:], ">>") {
		return length + len("<<>>")
	}
	return 0
}

// templateLength is wordLength for a word that may hold placeholders.
func templateLength(s string, in func(rune) bool) int {
	length := wordLength(s, in)
	for placeholderLength(s[length:]) > 0 {
		length += placeholderLength(s[length:])
		length += wordLength(s[length:], in)
	}
	return length
}

var placeholderOption = regexp.MustCompile(`^(?:(field|item|iter)str|(matchstr|matchseg\d+))$`)

func parseForeach(p *parser) Command {
	f := &Foreach{Renamed: map[string]string{}}
	for !p.at("[") && !p.atCommandEnd() {
		word := p.peekWord()
		if renames := placeholderOption.FindStringSubmatch(word); renames != nil && p.acceptOption(word) {
			f.Renamed[strings.ToUpper(strings.Trim(p.textOrName(), "<>"))] = strings.ToUpper(renames[1] + renames[2])
		} else if p.acceptOption("mode") {
			f.Mode = p.expectOneOf("multifield", "multivalue", "json_array", "auto_collections")
		} else {
			f.Targets = append(f.Targets, p.foreachTarget())
			p.accept(",")
		}
	}
	p.expect("[")
	p.expectOneOf("eval")
	f.Body = commaSeparated(p, p.assignment)
	p.expect("]")
	f.Span = p.commandSpan()
	if f.Mode == "" {
		f.Mode = "multifield"
		if slices.ContainsFunc(f.Targets, func(e Expr) bool { call, ok := e.(*Call); return ok && call.Name == "json_array" }) {
			f.Mode = "json_array"
		}
	}
	if (len(f.Targets) == 0 && f.Mode != "auto_collections") || (len(f.Targets) > 1 && f.Mode != "multifield") {
		p.failAt(f.Span, "foreach needs one or more fields in multifield mode, and exactly one collection in the others")
	}
	return f
}

func (p *parser) foreachTarget() Expr {
	if p.atString() || p.peek(func() bool { p.name(); return p.at("(") }) {
		return p.prefixExpr()
	}
	return p.fieldPattern()
}

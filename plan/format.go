package plan

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// Format prints a plan as an indented tree, for people.
func Format(n Node) string {
	p := printer{}
	p.tree(n, 0)
	return p.String()
}

// Describe prints one node without its inputs, or one expression.
func Describe(nodeOrExpr any) string {
	p := printer{}
	p.value(reflect.ValueOf(nodeOrExpr), true)
	return p.String()
}

// Fingerprint prints all that decides the result of a plan, or of an expression:
// two have the same fingerprint only if they mean the same.
func Fingerprint(nodeOrExpr any) string {
	p := printer{numbers: map[*Column]int{}}
	p.value(reflect.ValueOf(nodeOrExpr), false)
	return p.String()
}

type printer struct {
	strings.Builder
	numbers map[*Column]int // set for a fingerprint, where names must not collide
}

func (p *printer) exact() bool { return p.numbers != nil }

func (p *printer) tree(n Node, depth int) {
	p.WriteString(strings.Repeat("  ", depth))
	p.value(reflect.ValueOf(n), true)
	p.WriteByte('\n')
	for _, input := range Inputs(n) {
		p.tree(input, depth+1)
	}
}

func (p *printer) value(v reflect.Value, skipInputs bool) {
	if v.Kind() == reflect.Interface && !v.IsNil() {
		v = v.Elem()
	}
	if (v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface) && v.IsNil() {
		p.WriteString("nil")
		return
	}
	if p.special(v.Interface()) {
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		p.WriteString(nameOf(v.Type().Elem()))
		p.value(v.Elem(), skipInputs)
	case reflect.Struct:
		p.fields(v, skipInputs)
	case reflect.Slice:
		p.WriteByte('[')
		for i := range v.Len() {
			p.separate(i)
			p.value(v.Index(i), skipInputs)
		}
		p.WriteByte(']')
	case reflect.String:
		p.WriteString(strconv.Quote(v.String()))
	default:
		fmt.Fprint(&p.Builder, v.Interface())
	}
}

func (p *printer) separate(i int) {
	if i > 0 {
		p.WriteString(", ")
	}
}

func (p *printer) fields(v reflect.Value, skipInputs bool) {
	p.WriteByte('(')
	printed := 0
	for field, content := range v.Fields() {
		if !field.IsExported() || content.IsZero() || (skipInputs && field.Type == reflect.TypeFor[Node]()) {
			continue
		}
		p.separate(printed)
		printed++
		p.WriteString(strings.ToLower(field.Name) + "=")
		p.value(content, skipInputs && field.Type != reflect.TypeFor[Expr]())
	}
	p.WriteByte(')')
}

// special prints what reads badly as a list of fields.
func (p *printer) special(item any) bool {
	if column, ok := item.(*Column); ok && p.exact() {
		if p.numbers[column] == 0 {
			p.numbers[column] = len(p.numbers) + 1
		}
		p.WriteString("#" + strconv.Itoa(p.numbers[column]) + ":" + column.Of.String())
		return true
	}
	if f, ok := item.(ScanField); ok && p.exact() && f == (ScanField{Column: f.Column, Path: f.Path}) { // a wide table has thousands
		p.WriteString(strconv.Itoa(len(f.Path)) + ":" + f.Path)
		return p.special(f.Column)
	}
	if stringer, ok := item.(fmt.Stringer); ok {
		if typed, ok := item.(interface{ Fingerprint() string }); ok && p.exact() {
			p.WriteString(typed.Fingerprint())
		} else {
			p.WriteString(stringer.String())
		}
		return true
	}
	return !p.exact() && p.short(item)
}

func (p *printer) short(item any) bool {
	switch item := item.(type) {
	case *Column:
		p.WriteString(item.Name)
	case ScanField:
		p.WriteString(item.Cell().Label())
	case *Literal:
		p.WriteString(item.Value.String())
	case *Call:
		p.call(item.Fn.Name, item.Args)
	case Assignment:
		p.WriteString(item.Column.Name)
		if Describe(item.Value) != item.Column.Name {
			p.WriteString(" = " + Describe(item.Value))
		}
	case SortKey:
		p.WriteString(Describe(item.Value))
		if item.Descending {
			p.WriteString(" desc")
		}
	case Measure:
		p.WriteString(item.Column.Name + " = ")
		p.call(item.Fn.Name, item.Args)
		if item.Where != nil {
			p.WriteString(" where " + Describe(item.Where))
		}
	default:
		return false
	}
	return true
}

func (p *printer) call(name string, args []Expr) {
	p.WriteString(name + "(")
	for i, arg := range args {
		p.separate(i)
		p.value(reflect.ValueOf(arg), false)
	}
	p.WriteByte(')')
}

// NameOf is what explain calls a kind of node.
func NameOf(n Node) string { return nameOf(reflect.TypeOf(n).Elem()) }

// shownNames are those that explain has promised, where the type's is plainer.
var shownNames = map[string]string{"MaskedLineCounts": "Sequences", "MaskedLineTotals": "SequenceTotals"}

func nameOf(t reflect.Type) string { return cmp.Or(shownNames[t.Name()], t.Name()) }

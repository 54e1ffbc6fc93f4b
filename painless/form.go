package painless

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"pplproxy/internal/value"
)

// Kind is what a parameter of a form takes.
type Kind uint8

// The kinds. A dynamic argument is converted to them as the function table does.
const (
	// Scalar takes one value of any type at a time.
	Scalar Kind = iota
	// Whole takes a value as it is, even a List.
	Whole
	Text
	Number
	Integer
	Boolean
	Time
	// Wall takes a Time as the clocks of the query's zone show it.
	Wall
)

// Form is one overload of a function in Painless. Add one only with a case in the
// test that holds it equal to the Go form.
type Form struct {
	Takes []Kind
	// Body is statements that return the result for the arguments a to e. It
	// sees no List but in a Whole parameter, and no null unless TakesNulls is set.
	Body       string
	TakesNulls bool
	// Folds lets a form of two parameters take any number of arguments, from the left.
	Folds bool
	// converts leaves a List a List, even an empty one or one of Booleans.
	converts bool
}

var (
	forms = map[string][]Form{}
	// specialForms are for calls that need their constants at hand.
	specialForms = map[string]func(b *Builder, args []Term, result value.Type) Term{}
)

// Register gives the function of that name in the function table its forms, the
// preferred one first.
func Register(name string, overloads ...Form) { forms[name] = overloads }

// Call applies a function of the function table.
func (b *Builder) Call(name string, args []Term, result value.Type) Term {
	if special, ok := specialForms[name]; ok {
		return special(b, args, result)
	}
	return b.callForm(name, forms[name], args, result)
}

func (b *Builder) callForm(name string, overloads []Form, args []Term, result value.Type) Term {
	for _, converting := range []bool{false, true} {
		for i := range overloads {
			form := &overloads[i]
			if !form.accepts(args, converting) {
				continue
			}
			codes := make([]string, len(args))
			for j, arg := range args {
				codes[j] = b.argument(arg, form.kind(j), result)
			}
			for form.Folds && len(codes) > 2 {
				codes = slices.Replace(codes, 0, 2, b.apply(name, form, result, codes[:2]...))
			}
			return Term{code: b.apply(name, form, result, codes...), Type: result}
		}
	}
	return b.Decline("this use of %s", strings.TrimPrefix(name, "$"))
}

func (f *Form) kind(i int) Kind {
	if len(f.Takes) == 0 {
		return Scalar
	}
	return f.Takes[min(i, len(f.Takes)-1)]
}

func (f *Form) accepts(args []Term, converting bool) bool {
	if len(args) < len(f.Takes) || (len(args) > len(f.Takes) && !f.Folds) {
		return false
	}
	for i, arg := range args {
		kind := f.kind(i)
		converts := (arg.Type == value.Dynamic && kind != Time && kind != Wall) || (arg.Type == value.String && kind == Number) ||
			(kind == Text && arg.Type < value.String && arg.Type != value.Float)
		if !kind.holds(arg.Type) && (!converting || !converts) {
			return false
		}
	}
	return true
}

func (k Kind) holds(t value.Type) bool {
	return t == value.Undefined || k == Scalar || k == Whole || (k == Text && t == value.String) ||
		(k == Number && t.IsNumeric()) || (k == Integer && t.IsInteger()) || (k == Boolean && t == value.Boolean) ||
		((k == Time || k == Wall) && (t == value.Timestamp || t == value.Date))
}

func (b *Builder) argument(arg Term, kind Kind, result value.Type) string {
	switch {
	case arg.Type == value.Decimal && result == value.Double, kind == Number && arg.Type == value.String:
		arg = b.Convert(arg, value.Double)
	case kind == Wall:
		arg = b.wall(arg)
	case kind.holds(arg.Type):
	case kind == Number:
		arg = b.number(arg)
	default:
		arg = b.Convert(arg, map[Kind]value.Type{Text: value.String, Integer: value.Long, Boolean: value.Boolean}[kind])
	}
	return b.code(arg)
}

func (b *Builder) number(t Term) Term { return b.converted(t, value.Dynamic, "return asNumber(a);") }

var conversions = map[value.Type]string{
	value.String: "return asText(a);", value.Boolean: "return asBoolean(a);",
	value.TinyInt: "return asWhole(a, 8);", value.SmallInt: "return asWhole(a, 16);",
	value.Int: "return asWhole(a, 32);", value.Long: "return asWhole(a, 64);",
	value.Double: "a = asNumber(a); if (a == null) { return null; } return a.doubleValue();",
	value.Float:  "a = asNumber(a); if (a == null) { return null; } return fraction(null, null, a.doubleValue());",
}

// Convert is value.Zone.CoerceEach.
func (b *Builder) Convert(t Term, to value.Type) Term {
	switch {
	case t.Type == value.Date && to == value.Dynamic && b.Zone != value.UTC: // it would pass for a timestamp
		return b.Decline("a date among other types in a time zone")
	case t.constant != nil:
		return Constant(b.Zone.CoerceEach(*t.constant, to), to)
	case t.Type == to || to == value.Dynamic || (t.Type == value.Date && to == value.Timestamp && b.Zone == value.UTC):
		t.Type = to
		return t
	case conversions[to] == "" || t.Type.IsTemporal():
		return b.Decline("a conversion from %s to %s", t.Type, to)
	}
	return b.converted(t, to, conversions[to])
}

func (b *Builder) converted(t Term, to value.Type, body string) Term {
	return Term{code: b.apply(to.String()+"Of", &Form{Body: body, converts: true}, to, b.code(t)), Type: to}
}

// apply returns a call of form, and defines the function for it. That maps itself
// over a multi-valued argument as function.Compile does.
func (b *Builder) apply(name string, form *Form, result value.Type, args ...string) string {
	names := strings.Split("abcde", "")[:len(args)]
	var body strings.Builder
	gathered := "each.isEmpty() ? null : each"
	if form.converts {
		gathered = "each"
	} else if result == value.Boolean {
		gathered = "anyTrue(each)"
	}
	for i, param := range names {
		if !form.TakesNulls {
			fmt.Fprintf(&body, "if (%s == null) { return null; } ", param)
		}
		if form.kind(i) != Whole {
			inner := slices.Replace(slices.Clone(names), i, i+1, "item")
			fmt.Fprintf(&body, "if (%s instanceof List) { List each = new ArrayList(); for (def item : %[1]s) { collect(each, %s(%s)); } return %s; } ",
				param, self, strings.Join(inner, ", "), gathered)
		}
	}
	text := fmt.Sprintf("def %s(def %s) { %s%s }", self, strings.Join(names, ", def "), body.String(), oneLine(form.Body))
	return b.define(name, text) + "(" + strings.Join(args, ", ") + ")"
}

// self stands for a generated function's name in its text.
const self = "@"

// define adds a function under a name that no other has, and returns that.
func (b *Builder) define(name, text string) string {
	if b.generated == nil {
		b.generated = map[string]string{}
	}
	name = strings.Map(func(r rune) rune {
		if r|' ' >= 'a' && r|' ' <= 'z' {
			return r
		}
		return -1
	}, name)
	for i := 0; ; i++ {
		unique := fmt.Sprintf("f%d%s", i, name)
		if named := strings.ReplaceAll(text, self, unique); b.generated[unique] == "" || b.generated[unique] == named {
			b.generated[unique] = named
			return unique
		}
	}
}

// Functions lists the functions that have a Painless form.
func Functions() []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(forms)), maps.Keys(specialForms))
}

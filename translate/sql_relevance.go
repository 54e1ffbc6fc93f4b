package translate

import (
	"encoding/json"
	"slices"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() {
	registerSQLForm(withField(bindRelevance), "match", "match_phrase", "match_phrase_prefix", "match_bool_prefix")
	registerSQLForm(withField(bindWildcardQuery), "wildcard_query")
	registerSQLForm(bindScore, "score")
	registerSQLForm(bindHighlight, "highlight")
}

func withField(bind func(*binder, *syntax.Call) plan.Expr) func(*binder, *syntax.Call) plan.Expr {
	return func(b *binder, c *syntax.Call) plan.Expr {
		if len(c.Args[0].(*syntax.Relevance).Fields) == 1 {
			return bind(b, c)
		}
		b.fail(diag.At(c.Span, diag.Semantic, "%s takes one field", c.Name).Hint("write %s(field, 'text')", c.Name))
		return plan.Constant(value.Null)
	}
}

// likeAsWildcard lets a pattern have SQL's wildcards beside Lucene's.
var likeAsWildcard = strings.NewReplacer(`\\`, `\`, `\%`, "%", `\_`, "_", "%", "*", "_", "?")

func bindWildcardQuery(b *binder, c *syntax.Call) plan.Expr {
	r := c.Args[0].(*syntax.Relevance)
	parameters := b.relevanceParameters(c.Name, r, "boost case_insensitive rewrite")
	delete(parameters, "query")
	parameters["value"] = likeAsWildcard.Replace(r.Query.Text())
	searched := b.field(r.Fields[0].Field)
	if isNullLiteral(searched) {
		return boolConstant(false)
	}
	return b.matches(c, c.Name, []plan.Expr{searched}, func(_ *schema.Table, paths []string) dsl.Object {
		return dsl.Object{"wildcard": dsl.Object{paths[0]: parameters}}
	})
}

// bindScore multiplies a search's boost. Any search counts towards _score where the query reads that.
func bindScore(b *binder, c *syntax.Call) plan.Expr {
	search, factor := relevanceOf(c.Args), 1.0
	if len(c.Args) == 2 {
		literal, ok := b.expr(c.Args[1]).(*plan.Literal)
		if !ok || !literal.Value.Kind().IsNumeric() {
			search = nil
		} else {
			factor = literal.Value.Double()
		}
	}
	if search == nil || len(c.Args) > 2 {
		b.failAt(c, diag.Type, "score takes a relevance function, and perhaps a number")
		return plan.Constant(value.Null)
	}
	boosted := *search
	boosted.Options = slices.DeleteFunc(slices.Clone(search.Options), func(option syntax.RelevanceOption) bool {
		boost, ok := value.AsNumber(option.Value)
		if ok = ok && option.Name == "boost"; ok {
			factor *= boost.Double()
		}
		return ok
	})
	boosted.Options = append(boosted.Options, syntax.RelevanceOption{Span: c.Span, Name: "boost", Value: value.OfDouble(factor)})
	return b.expr(&syntax.Call{Span: c.Span, Name: c.Args[0].(*syntax.Call).Name, Args: []syntax.Expr{&boosted}})
}

// rankIfScored puts the best matches first if a condition asks for scores, and one table has them.
func (b *binder) rankIfScored(condition syntax.Expr) {
	if !contains(condition, calls("score")) {
		return
	}
	if f, ok := b.fieldOf(&syntax.FieldRef{Name: "_score"}); ok {
		b.sortBy(plan.SortKey{Value: f.column, Descending: true})
	}
}

// relevanceOf returns the arguments of the search that a list starts with, or nil.
func relevanceOf(list []syntax.Expr) *syntax.Relevance {
	if len(list) == 0 {
		return nil
	}
	call, ok := list[0].(*syntax.Call)
	if !ok || len(call.Args) != 1 {
		return nil
	}
	search, _ := call.Args[0].(*syntax.Relevance)
	return search
}

// highlights are those of one SELECT. A search has one highlight section, so they share a column.
type highlights struct {
	fields dsl.Object
	column *plan.Column
}

func (b *binder) noteHighlights(items []item) {
	b.highlights = highlights{fields: dsl.Object{}}
	for _, it := range items {
		walk(it.value, func(e syntax.Expr) bool {
			if call, ok := e.(*syntax.Call); ok && call.Name == "highlight" {
				r := call.Args[0].(*syntax.Relevance)
				b.highlights.fields[b.highlighted(r)] = b.highlightOptions(r)
			}
			return true
		})
	}
}

func (b *binder) highlighted(r *syntax.Relevance) string {
	ref := r.Fields[0].Field
	if f, ok := b.fieldOf(ref); ok {
		if mapped := b.mappedField(f.column); mapped != nil {
			return mapped.Path
		}
		return f.name
	}
	if !strings.Contains(ref.Name, "*") {
		b.field(ref) // for its error
	}
	return ref.Name
}

func (b *binder) highlightOptions(r *syntax.Relevance) dsl.Object {
	options := dsl.Object{}
	for _, option := range r.Options {
		if option.Name != "pre_tags" && option.Name != "post_tags" {
			b.fail(diag.At(option.Span, diag.Semantic, "highlight has no option %q", option.Name).Hint("its options are pre_tags and post_tags"))
		}
		options[option.Name] = []string{option.Value.Text()}
	}
	return options
}

// bindHighlight gives the fragments of a field, or an object with those of each field that fits a pattern.
func bindHighlight(b *binder, c *syntax.Call) plan.Expr {
	name := b.highlighted(c.Args[0].(*syntax.Relevance))
	if b.highlights.column == nil && b.highlights.fields[name] != nil {
		section, err := json.Marshal(dsl.Object{"fields": b.highlights.fields})
		b.fail(err)
		argument := func(*schema.Table, []string) string { return string(section) }
		b.highlights.column, _ = b.readFromHits(hitColumn{of: value.Struct, kind: schema.Highlight, argument: argument})
	}
	switch column := b.highlights.column; {
	case column == nil || b.highlights.fields[name] == nil:
		b.failAt(c, diag.Semantic, "highlight belongs in the select list of a query whose rows are documents")
		return plan.Constant(value.Null)
	case strings.Contains(name, "*"):
		return &plan.Members{From: []plan.Expr{column}, Only: name}
	default:
		return &plan.Member{Value: column, Path: name, Of: value.Array}
	}
}

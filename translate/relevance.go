package translate

import (
	"encoding/json"
	"maps"
	"regexp"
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
	registerSpecialForm(bindRelevance, slices.Collect(maps.Keys(relevanceOptions))...)
	registerSpecialForm(func(b *binder, call *syntax.Call) plan.Expr {
		return bindRelevance(b, &syntax.Call{Span: call.Span, Name: "match_phrase", Args: call.Args})
	}, "matchphrase")
}

const (
	fuzzyOptions    = " fuzziness fuzzy_rewrite fuzzy_transpositions max_expansions prefix_length minimum_should_match operator"
	synonymsOption  = "auto_generate_synonyms_phrase_query"
	languageOptions = " analyze_wildcard default_operator fuzzy_max_expansions fuzzy_prefix_length fuzzy_transpositions " +
		"lenient minimum_should_match quote_field_suffix " + synonymsOption
)

// relevanceOptions lists what each function takes beside analyzer and boost. Each
// is the cluster's query of the same name.
var relevanceOptions = map[string]string{
	"match":               "lenient zero_terms_query " + synonymsOption + fuzzyOptions,
	"match_phrase":        "slop zero_terms_query",
	"match_phrase_prefix": "slop zero_terms_query max_expansions",
	"match_bool_prefix":   fuzzyOptions,
	"multi_match":         "cutoff_frequency lenient slop tie_breaker type zero_terms_query " + synonymsOption + fuzzyOptions,
	"simple_query_string": "flags" + languageOptions,
	"query_string": "allow_leading_wildcard default_field enable_position_increments escape fuzziness fuzzy_rewrite " +
		"max_determinized_states phrase_slop quote_analyzer rewrite tie_breaker time_zone type" + languageOptions,
}

// mayHoldTime spares other queries the name of a zone, which an old cluster may not know.
var mayHoldTime = regexp.MustCompile(`\d{4}|\bnow\b`)

func bindRelevance(b *binder, call *syntax.Call) plan.Expr {
	r := call.Args[0].(*syntax.Relevance)
	oneField := strings.HasPrefix(call.Name, "match")
	parameters := b.relevanceParameters(call.Name, r, "analyzer boost "+relevanceOptions[call.Name])
	b.warnOfRegex(call, r)
	// A name in a list that is not a field goes to the cluster as a pattern.
	var fields []plan.Expr
	isField := make([]bool, len(r.Fields))
	for i, f := range r.Fields {
		if _, isField[i] = b.lookup(f.Field.Name); isField[i] || oneField {
			fields = append(fields, b.field(f.Field))
		}
	}
	if oneField && isNullLiteral(fields[0]) {
		return boolConstant(false)
	}
	return b.matches(call, call.Name, fields, func(_ *schema.Table, paths []string) dsl.Object {
		if oneField {
			return dsl.Object{call.Name: dsl.Object{paths[0]: parameters}}
		}
		var names []string
		for i, f := range r.Fields {
			name := f.Field.Name
			if isField[i] {
				name, paths = paths[0], paths[1:]
			}
			if !f.Boost.IsNull() {
				name += "^" + f.Boost.Text()
			}
			names = append(names, name)
		}
		if len(names) > 0 {
			parameters["fields"] = names
		}
		return dsl.Object{call.Name: parameters}
	})
}

func (b *binder) relevanceParameters(function string, r *syntax.Relevance, options string) dsl.Object {
	if r.Query.IsNull() {
		b.failAt(r, diag.Semantic, "%s cannot search for null", function)
	}
	parameters := dsl.Object{"query": r.Query.Text()}
	allowed := strings.Fields(options)
	for _, option := range r.Options {
		name, text := option.Name, option.Value.Text()
		switch name {
		case "auto_generate_synonyms_phrase":
			name = synonymsOption
		case "type", "rewrite", "fuzzy_rewrite", "zero_terms_query":
			text = strings.ToLower(text)
		}
		if !slices.Contains(allowed, name) {
			b.fail(diag.At(option.Span, diag.Semantic, "%s has no option %q", function, option.Name).
				Hint("its options are %s", strings.Join(slices.Sorted(slices.Values(allowed)), ", ")).Suggest(name, allowed))
		} else if parameters[name] != nil {
			b.failAt(option, diag.Semantic, "the option %s is given twice", option.Name)
		}
		parameters[name] = text
	}
	needsZone := function == "query_string" && parameters["time_zone"] == nil && mayHoldTime.MatchString(r.Query.Text())
	if zone := b.clusterZone(); zone != "" && needsZone {
		parameters["time_zone"] = zone
	}
	return parameters
}

// matches returns whether the row's document matches a query about some fields.
func (b *binder) matches(at syntax.Expr, what string, fields []plan.Expr, build func(*schema.Table, []string) dsl.Object) plan.Expr {
	text := func(table *schema.Table, paths []string) string {
		query, err := json.Marshal(dsl.Nested(commonNesting(table, paths), build(table, paths)))
		if err != nil {
			b.fail(err)
		}
		return string(query)
	}
	column, ok := b.readFromHits(hitColumn{of: value.Boolean, kind: schema.Match, argument: text, absent: value.OfBool(false)}, fields...)
	if !ok {
		b.fail(diag.At(at.Where(), diag.Semantic, "%s searches the index, so it needs indexed fields and rows that are still documents", what).
			Hint("use it before the command that computes the field or groups the rows, or use like or regexp"))
		return boolConstant(false)
	}
	return column
}

// commonNesting returns the nested field that all the paths are in, if there is one.
func commonNesting(table *schema.Table, paths []string) string {
	nesting := ""
	for i, path := range paths {
		f := table.Field(path)
		if f == nil || (i > 0 && f.NestedIn != nesting) {
			return ""
		}
		nesting = f.NestedIn
	}
	return nesting
}

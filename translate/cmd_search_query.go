package translate

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"pplproxy/internal/dsl"
	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/translate/syntax"
)

// searchValue is a search term's literal characters and wildcards, as in function.ParseLike.
type searchValue []rune

func parseSearchValue(text string) searchValue {
	return function.ParseLike(wildcardsToLike.Replace(text))
}

var wildcardsToLike = strings.NewReplacer(`\\`, `\\`, `\*`, "*", `\?`, "?", "*", "%", "?", "_", "%", `\%`, "_", `\_`)

func isWildcard(r rune) bool { return r == function.LikeAnyRun || r == function.LikeAnyOne }

func (v searchValue) hasWildcard() bool { return slices.ContainsFunc(v, isWildcard) }

func (v searchValue) hasWildcardAndSpace() bool {
	return v.hasWildcard() && slices.ContainsFunc(v, unicode.IsSpace)
}

// pattern writes the wildcards as * and ?, and escapes all but letters and digits.
func (v searchValue) pattern() string {
	var out strings.Builder
	for _, r := range v {
		switch {
		case r == function.LikeAnyRun:
			r = '*'
		case r == function.LikeAnyOne:
			r = '?'
		case !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '.':
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}

// syntax writes the value in the cluster's query language.
func (v searchValue) syntax() string {
	if v.hasWildcard() {
		return v.pattern()
	}
	return quoted(string(v))
}

func quoted(text string) string {
	return `"` + strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace(text) + `"`
}

// inWords finds in analysed text a phrase some of whose words have wildcards.
func (v searchValue) inWords(path string) dsl.Object {
	var words []dsl.Object
	for rest := v; len(rest) > 0; {
		end := slices.IndexFunc(rest, func(r rune) bool {
			return !isWildcard(r) && !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_.'", r)
		})
		if end < 0 {
			end = len(rest)
		}
		switch word := rest[:end]; {
		case !slices.ContainsFunc(word, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }):
		case word.hasWildcard():
			words = append(words, dsl.Object{"wildcard": dsl.Object{"pattern": word.pattern()}})
		default:
			words = append(words, dsl.Object{"match": dsl.Object{"query": string(word), "ordered": true, "max_gaps": 0}})
		}
		rest = rest[min(end+1, len(rest)):]
	}
	if len(words) == 0 {
		return dsl.Exists(path)
	}
	gaps := 0
	if strings.Contains(" "+v.pattern(), ` *\ `) { // a lone * stands for any words
		gaps = -1
	}
	return dsl.Object{"intervals": dsl.Object{path: dsl.Object{"all_of": dsl.Object{"ordered": true, "max_gaps": gaps, "intervals": words}}}}
}

func queryString(text string, lenient bool) dsl.Object {
	options := dsl.Object{"query": text}
	if lenient {
		options["lenient"] = true
	}
	return dsl.Object{"query_string": options}
}

// anyFieldQuery searches the index's default fields.
func anyFieldQuery(text string) dsl.Object {
	v := parseSearchValue(text)
	query := v.syntax()
	if v.hasWildcardAndSpace() { // no one word of a text has a space
		query += " OR " + quoted(text)
	}
	return queryString(query, false)
}

// fieldQuery leaves it to the cluster to read the value as the field's type, and a time in the zone, if there is one.
func fieldQuery(table *schema.Table, path string, term *syntax.SearchTerm, zone string) dsl.Object {
	f := cmp.Or(table.Field(path), &schema.Field{})
	inZone := zone != "" && slices.ContainsFunc(f.Mappings, func(m schema.Mapping) bool { return m.ValueType() == value.Timestamp })
	query := func(text string) dsl.Object {
		// Over conflicting types, an index that cannot read the value has no match.
		q := queryString(searchValue(path).pattern()+":"+text, f.Type == value.Dynamic)
		if inZone {
			q["query_string"].(dsl.Object)["time_zone"] = zone
		}
		return q
	}
	switch bound := quoted(term.Values[0]); term.Operator {
	case ">":
		return query("{" + bound + " TO *]")
	case ">=":
		return query("[" + bound + " TO *]")
	case "<":
		return query("[* TO " + bound + "}")
	case "<=":
		return query("[* TO " + bound + "]")
	}
	var texts []string
	var inText []dsl.Object
	for _, text := range term.Values {
		v := parseSearchValue(text)
		if inZone && !v.hasWildcard() { // the cluster applies a zone only to ranges
			texts = append(texts, "["+v.syntax()+" TO "+v.syntax()+"]")
		} else {
			texts = append(texts, v.syntax())
		}
		for i, m := range f.Mappings {
			if m.Type == "text" && v.hasWildcardAndSpace() {
				inText = append(inText, dsl.All(dsl.InIndices(f.IndicesOf(i)), v.inWords(path)))
			}
		}
	}
	equal := dsl.Any(append(inText, query("("+strings.Join(texts, " OR ")+")"))...)
	if term.Operator == "!=" {
		return dsl.All(dsl.Exists(path), dsl.Not(equal))
	}
	return equal
}

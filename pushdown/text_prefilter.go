package pushdown

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"pplproxy/internal/dsl"
	"pplproxy/internal/regex"
	"pplproxy/internal/schema"
	"pplproxy/plan"
)

// TextPrefilter names the narrowing of a condition by the words of the literals that it needs.
var TextPrefilter = NewFeature("textPrefilter", Rule)

const (
	// These bound a prefilter's clauses.
	mostWords, mostWordAlternatives, mostWordClauses = 6, 12, 64
	// shortestPart is the fewest bytes of a term that are worth looking for.
	shortestPart = 3
)

// textPrefilter narrows a condition on a pattern. A word that starts a token is found at once. One that may
// lie deeper in a token takes a pass over all the field's terms, and is used only where that pays.
func (p *Planner) textPrefilter(s *Search, condition plan.Expr) (match, bool) {
	if !p.Allows(TextPrefilter) {
		return match{}, false
	}
	needs := needsOfTrue(condition)
	quick, narrows := p.byNeeds(s, needs, wordFinder.startingTokens)
	thorough, ok := p.byNeeds(s, needs, wordFinder.insideTokens)
	if !ok {
		return quick, narrows
	}
	if thorough.query, ok = p.ifWorthReadingTerms(s, quick.query, thorough.query); !ok {
		return quick, narrows
	}
	return match{query: dsl.All(quick.query, thorough.query), guards: slices.Concat(quick.guards, thorough.guards)}, true
}

func (p *Planner) byNeeds(s *Search, needs []textNeed, find func(wordFinder, regex.Need) dsl.Object) (match, bool) {
	var all match
	var queries []dsl.Object
	for _, need := range needs {
		f := s.Field(need.text)
		m, ok := p.byWords(s, f, func(name string) dsl.Object {
			if a, known := analysers[name]; known {
				return find(wordFinder{analyser: a, name: name, field: f}, need.Need)
			}
			return dsl.MatchAll()
		})
		isNew := !slices.ContainsFunc(queries, func(query dsl.Object) bool { return reflect.DeepEqual(query, m.query) })
		if ok && isNew && dsl.Clauses(queries)+dsl.Clauses(m.query) <= mostClauses/2 {
			queries = append(queries, m.query)
			all.guards = append(all.guards, m.guards...)
		}
	}
	all.query = dsl.All(queries...)
	return all, len(queries) > 0
}

// ifWorthReadingTerms weighs a query that reads all terms of a field against the documents that it spares a check.
func (p *Planner) ifWorthReadingTerms(s *Search, quick, thorough dsl.Object) (dsl.Object, bool) {
	if p.Force == TextPrefilter {
		return thorough, true
	}
	// Checking a document costs as much as reading the terms that so many add to an index.
	const documentsPerCheck = 40
	const fewPages, fewInMany = 5, 20
	before := dsl.All(s.Candidates(), quick)
	left, ok := p.count(s, before, allMatches)
	if !ok || left < mostFetchedCandidates {
		return nil, false
	}
	if all, ok := p.count(s, dsl.MatchAll(), left*documentsPerCheck); !ok || all >= left*documentsPerCheck {
		return nil, false
	}
	after, ok := p.count(s, dsl.All(s.Candidates(), dsl.All(quick, thorough)), left/2)
	if after > max(int64(fewPages*p.PageSize), left/fewInMany) {
		thorough = dsl.Unpaged(thorough)
	}
	return thorough, ok && after < left/2
}

// wordFinder writes queries for the terms of one field. Each is match_all if the need has no word that suits it.
type wordFinder struct {
	analyser
	name  string
	field *schema.Field
}

// longestWords returns the words of a need's literals that pass a test, the longest first.
func (f wordFinder) longestWords(need regex.Need, most int, suits func(word) bool) (words []word) {
	for _, literal := range need.Literals {
		for _, w := range f.words(literal) {
			if suits(w) && !slices.Contains(words, w) {
				words = append(words, w)
			}
		}
	}
	slices.SortStableFunc(words, func(a, b word) int { return cmp.Compare(len(b.text), len(a.text)) })
	return words[:min(len(words), most)]
}

// startingTokens looks for the words that start a token.
func (f wordFinder) startingTokens(need regex.Need) dsl.Object {
	var queries []dsl.Object
	suits := func(w word) bool { return w.starts && (w.ends || (!f.changesWords && len(w.text) >= shortestPart)) }
	for _, w := range f.longestWords(need, mostWords, suits) {
		queries = append(queries, f.query(w))
	}
	return withChoices(queries, need, f.startingTokens)
}

// insideTokens looks for the longest word that may lie deeper in a token.
func (f wordFinder) insideTokens(need regex.Need) dsl.Object {
	suits := func(w word) bool { return !w.starts && !f.changesWords && len(w.text) >= shortestPart }
	if words := f.longestWords(need, 1, suits); len(words) > 0 {
		return f.holding(words[0])
	}
	const mostPasses = 4
	for _, choice := range need.Choices {
		isInside := func(alternative regex.Need) bool { return f.insideTokens(alternative)["match_all"] == nil }
		if len(choice) > mostPasses || !slices.ContainsFunc(choice, isInside) {
			continue
		}
		query := withChoices(nil, regex.Need{Choices: [][]regex.Need{choice}}, func(alternative regex.Need) dsl.Object {
			return dsl.All(f.startingTokens(alternative), f.insideTokens(alternative))
		})
		if query["match_all"] == nil {
			return query
		}
	}
	return dsl.MatchAll()
}

// withChoices adds to some queries one for each choice whose alternatives all have one.
func withChoices(queries []dsl.Object, need regex.Need, find func(regex.Need) dsl.Object) dsl.Object {
	for _, choice := range need.Choices {
		if len(choice) > mostWordAlternatives {
			continue
		}
		alternatives := make([]dsl.Object, len(choice))
		for i, alternative := range choice {
			alternatives[i] = find(alternative)
		}
		passesAll := slices.ContainsFunc(alternatives, func(query dsl.Object) bool { return query["match_all"] != nil })
		if !passesAll && dsl.Clauses(queries)+dsl.Clauses(alternatives) <= mostWordClauses {
			queries = append(queries, dsl.Any(alternatives...))
		}
	}
	return dsl.All(queries...)
}

// query finds a word that starts a token. It takes no part of the field's search analyser, which may differ.
func (f wordFinder) query(w word) dsl.Object {
	switch path := f.field.Path; {
	case f.changesWords:
		return dsl.Object{"match": dsl.Object{path: dsl.Object{"query": w.text, "analyzer": f.name, "zero_terms_query": "all"}}}
	case w.anyCase:
		return f.regexp(w.spelled(w.text) + w.rest())
	case w.ends:
		return dsl.Terms(path, w.text)
	default:
		return dsl.Object{"prefix": dsl.Object{path: w.text}}
	}
}

// holding finds a word anywhere in a token. If the tokenizer has cut that token within the word,
// one token ends with the word's start and the next begins with its end. The longer piece is looked for.
func (f wordFinder) holding(w word) dsl.Object {
	const longest, longestRegexp = 24, 1000 // index.max_regex_length
	text := []rune(w.text)
	for len(text) > longest || (len(text) > 0 && strings.ContainsRune(joiners+"_", text[len(text)-1])) {
		text = text[:len(text)-1] // a piece of signs alone would be no token
		w.ends = false
	}
	var starts, ends []string
	for cut := 1; cut < len(text); cut++ {
		// The standard tokenizer drops a joiner at a cut.
		if start, end := string(text[:cut]), string(text[cut:]); 2*cut >= len(text) {
			starts = append(starts, w.spelled(start), w.spelled(strings.TrimRight(start, joiners)))
		} else {
			ends = append(ends, w.spelled(end), w.spelled(strings.TrimLeft(end, joiners)))
		}
	}
	expression := ".*" + w.spelled(string(text)) + w.rest()
	if len(starts) > 0 { // a cut token is far longer, but each character of this makes the query slower to compile
		expression += "|.{6,}(" + strings.Join(slices.Compact(starts), "|") + ")"
	}
	if len(ends) > 0 {
		expression += "|(" + strings.Join(slices.Compact(ends), "|") + ")" + w.rest()
	}
	if len(text) == 0 || len(expression) > longestRegexp {
		return dsl.MatchAll()
	}
	return f.regexp(expression)
}

// spelled writes a part of the word as one of Lucene's regular expressions.
func (w word) spelled(part string) string {
	var expression strings.Builder
	for _, r := range part {
		switch {
		case w.anyCase && isLetter(r):
			fmt.Fprintf(&expression, "[%c%c]", unicode.ToLower(r), unicode.ToUpper(r))
		case isLetter(r) || isDigit(r) || r >= utf8.RuneSelf:
			expression.WriteRune(r)
		default:
			expression.WriteString(`\` + string(r))
		}
	}
	return expression.String()
}

// rest is the regular expression for what may follow the word in its token.
func (w word) rest() string {
	if w.ends {
		return ""
	}
	return ".*"
}

func (f wordFinder) regexp(expression string) dsl.Object {
	return dsl.Object{"regexp": dsl.Object{f.field.Path: dsl.Object{"value": expression, "flags": "NONE"}}}
}

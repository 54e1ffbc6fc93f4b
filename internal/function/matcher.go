package function

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"pplproxy/internal/regex"
	"pplproxy/internal/value"
)

// Shared is what the call sites of one goroutine have in common.
type Shared struct{ matchers map[string]*matcher }

// matcher is a pattern that remembers its last match, because a command asks for
// the groups of one text one at a time.
type matcher struct {
	*regex.Pattern
	sites int
	// match is the outcome for text, if known is set.
	text                []byte
	known, whole, found bool
	match               regex.Match
}

// matcherFor returns the matcher of a site whose second argument is a constant pattern.
func matcherFor(env *Env, site Site) (*matcher, error) {
	source := site.Constants[1].Text()
	pattern, ok := env.patterns.Load(source)
	if !ok {
		compiled, err := env.RegexTime.Compile(source)
		if err != nil {
			return nil, err
		}
		pattern, _ = env.patterns.LoadOrStore(source, compiled)
	}
	m := &matcher{Pattern: pattern.(*regex.Pattern)}
	if shared := site.Shared; shared != nil {
		if shared.matchers == nil {
			shared.matchers = map[string]*matcher{}
		}
		m = cmp.Or(shared.matchers[source], m)
		shared.matchers[source] = m
	}
	m.sites++
	return m, nil
}

// withPattern is for a function whose second argument is a regular expression.
func withPattern(eval func(*regex.Pattern, []value.Value) (value.Value, error)) func(*Env, Site) (Eval, error) {
	return func(env *Env, site Site) (Eval, error) { return withDerived(1, env.RegexTime.Compile, eval)(env, site) }
}

// first returns the first match, or nil. It is valid until the next call.
func (m *matcher) first(text string, whole bool) (_ *regex.Match, err error) {
	if m.known && m.whole == whole && string(m.text) == text {
		m.match.MoveTo(text)
	} else {
		m.found, err = m.FindInto(&m.match, text, whole)
		if m.known = err == nil && m.sites > 1; m.known {
			m.text = append(m.text[:0], text...)
			m.whole = whole
		}
	}
	if !m.found {
		return nil, err
	}
	return &m.match, nil
}

func (m *matcher) offsets(text string) (value.Value, error) {
	match, err := m.first(text, false)
	if match == nil {
		return value.Null, err
	}
	units := func(end int) int { return len(utf16.Encode([]rune(text[:end]))) } // as Java counts
	var places []string
	for _, name := range m.GroupNames() {
		if start, end := match.Span(m.GroupIndex(name)); start >= 0 {
			places = append(places, fmt.Sprintf("%s=%d-%d", name, units(start), units(end)-1))
		}
	}
	slices.Sort(places)
	if len(places) == 0 {
		return value.Null, nil
	}
	return value.OfString(strings.Join(places, "&")), nil
}

func (m *matcher) all(texts, group value.Value, limit int) (value.Value, error) {
	var found []value.Value
	for text := range texts.Elements() {
		matches, err := m.FindAll(text.Text(), limit)
		if err != nil {
			return value.Null, err
		}
		for i := range matches {
			if text, ok := groupOf(&matches[i], group); ok && len(found) < limit {
				found = append(found, value.OfString(text))
			}
		}
	}
	if len(found) == 0 {
		return value.Null, nil
	}
	return value.OfArray(found), nil
}

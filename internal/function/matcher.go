package function

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf16"

	"pplproxy/internal/regex"
	"pplproxy/internal/value"
)

// matcher is a pattern that remembers its last match, because a command asks for
// the groups of one text one at a time.
type matcher struct {
	*regex.Pattern
	last atomic.Pointer[lastMatch]
}

type lastMatch struct {
	text  string
	whole bool
	match *regex.Match
}

func (e *Env) matcherFor(source string) (*matcher, error) {
	found, ok := e.matchers.Load(source)
	if !ok {
		pattern, err := e.RegexTime.Compile(source)
		if err != nil {
			return nil, err
		}
		found, _ = e.matchers.LoadOrStore(source, &matcher{Pattern: pattern})
	}
	return found.(*matcher), nil
}

// withPattern is for a function whose second argument is a regular expression.
func withPattern(eval func(*regex.Pattern, []value.Value) (value.Value, error)) func(*Env, Site) (Eval, error) {
	return func(env *Env, site Site) (Eval, error) { return withDerived(1, env.RegexTime.Compile, eval)(env, site) }
}

func (m *matcher) first(text string, whole bool) (*regex.Match, error) {
	find := m.Find
	if whole {
		find = m.FindWhole
	}
	if m.GroupCount() < 2 {
		return find(text)
	}
	if last := m.last.Load(); last != nil && last.whole == whole && last.text == text {
		return last.match, nil
	}
	text = strings.Clone(text)
	match, err := find(text)
	if err == nil {
		m.last.Store(&lastMatch{text: text, whole: whole, match: match})
	}
	return match, err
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

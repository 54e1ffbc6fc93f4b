package pattern

import (
	"cmp"
	"slices"
	"strings"
)

// matcher finds the pattern of a sequence's length that shares most tokens with
// it. Ties go to the pattern with more lines, then to the first by its text.
type matcher struct {
	numbered bool
	patterns map[string]*candidate
	holders  map[sizedToken][]*candidate
	lists    [][]*candidate
	tokens   []string
}

type candidate struct {
	text   string
	tokens []string
	lines  int64
}

type sizedToken struct {
	length int
	placedToken
}

func newMatcher(corpus Corpus, patternOf func(string) string, numbered bool) (*matcher, error) {
	m := &matcher{numbered: numbered, patterns: map[string]*candidate{}, holders: map[sizedToken][]*candidate{}}
	return m, corpus.Each(func(sequence string, lines int64) error {
		text := patternOf(sequence)
		if known := m.patterns[text]; known != nil {
			known.lines += lines
			return nil
		}
		c := &candidate{text: text, tokens: strings.Split(text, " "), lines: lines}
		m.patterns[text] = c
		for position, token := range c.tokens {
			c.tokens[position] = m.comparable(token, " in a pattern")
			key := sizedToken{len(c.tokens), placedToken{position, c.tokens[position]}}
			m.holders[key] = append(m.holders[key], c)
		}
		return corpus.Reserve(int64(len(text) + len(c.tokens)*entrySize))
	})
}

// comparable follows the plugin, which compares with the numbered pattern: any
// leading placeholders are alike, and one further in matches nothing.
func (m *matcher) comparable(token, unmatched string) string {
	switch {
	case !m.numbered || !strings.Contains(token, "<*"):
		return token
	case strings.HasPrefix(token, "<*"):
		return Variable
	}
	return unmatched
}

func (c *candidate) shared(tokens []string) int {
	shared := 0
	for i, token := range tokens {
		if c.tokens[i] == token {
			shared++
		}
	}
	return shared
}

func (m *matcher) closest(line []string, own string) string {
	best := m.patterns[own]
	if best == nil {
		return own
	}
	m.lists, m.tokens = m.lists[:0], append(m.tokens[:0], line...)
	tokens := m.tokens
	for position := range tokens {
		tokens[position] = m.comparable(tokens[position], " in a line")
		m.lists = append(m.lists, m.holders[sizedToken{len(tokens), placedToken{position, tokens[position]}}])
	}
	// A rival misses no more tokens than the best so far, so it holds one of the rarest few.
	slices.SortFunc(m.lists, func(a, b []*candidate) int { return cmp.Compare(len(a), len(b)) })
	score := best.shared(tokens)
	for missed := 0; missed < len(tokens) && missed <= len(tokens)-score; missed++ {
		for _, rival := range m.lists[missed] {
			shared := rival.shared(tokens)
			if shared > score || (shared == score && cmp.Or(cmp.Compare(rival.lines, best.lines), cmp.Compare(best.text, rival.text)) > 0) {
				best, score = rival, shared
			}
		}
	}
	return best.text
}

package pattern

import (
	"slices"
	"strings"
)

// Brain is the method of Yu et al., "Brain: Log Parsing with Bidirectional
// Parallel Tree" (2023), with the output of the official plugin's variant.
const Brain = "brain"

func init() { methods[Brain] = brain{} }

type brain struct{}

type placedToken struct {
	position int
	token    string
}

// root is the largest set of a line's tokens that are equally frequent. Lines of
// one length with like roots form a group, whatever their words.
type root struct {
	length, size int
	frequency    int64
}

// tokenCount is the number of lines that have some token at some position.
type tokenCount struct{ lines int64 }

// spread is the distinct tokens at one position of a group, up to what matters.
type spread struct {
	variety int
	last    *tokenCount
}

type groupToken struct {
	spread *spread
	token  *tokenCount
}

type brainModel struct {
	corpus Corpus
	tuning Tuning
	counts map[placedToken]*tokenCount
	groups map[root][]spread
	labels *matcher

	// These are of the sequence last split.
	sequence string
	tokens   []string
	counted  []*tokenCount

	sorted []int64
	text   []byte
}

// Learn implements TwoPass.
func (brain) Learn(corpus Corpus, tuning Tuning) (Model, error) {
	m := &brainModel{corpus: corpus, tuning: tuning, counts: map[placedToken]*tokenCount{}, groups: map[root][]spread{}}
	if err := corpus.Each(m.countTokens); err != nil {
		return nil, err
	}
	seen := map[groupToken]bool{}
	return m, corpus.Each(func(sequence string, _ int64) error { return m.countVariety(sequence, seen) })
}

// split sets tokens and counted. Sequences come sorted, so most of their leading
// tokens are those of the one before, and need no look-up.
func (m *brainModel) split(sequence string) {
	common := 0
	for most := min(len(sequence), len(m.sequence)); common < most && sequence[common] == m.sequence[common]; {
		common++
	}
	common = strings.LastIndexByte(sequence[:common], ' ') + 1
	kept := strings.Count(sequence[:common], " ")
	m.sequence, m.tokens, m.counted = sequence, m.tokens[:kept], m.counted[:kept]
	for token := range strings.SplitSeq(sequence[common:], " ") {
		key := placedToken{len(m.tokens), token}
		count := m.counts[key]
		if count == nil {
			count = &tokenCount{}
			m.counts[key] = count
		}
		m.tokens, m.counted = append(m.tokens, token), append(m.counted, count)
	}
}

func (m *brainModel) countTokens(sequence string, lines int64) error {
	known := len(m.counts)
	m.split(sequence)
	for _, count := range m.counted {
		count.lines += lines
	}
	if added := len(m.counts) - known; added > 0 {
		return m.corpus.Reserve(int64(added*entrySize + len(sequence)))
	}
	return nil
}

func (m *brainModel) countVariety(sequence string, seen map[groupToken]bool) error {
	r, known := m.measure(sequence), len(seen)
	group := m.groups[r]
	if group == nil {
		group = make([]spread, r.length)
		m.groups[r] = group
	}
	for position, token := range m.counted {
		at := &group[position]
		if key := (groupToken{at, token}); at.last != token && at.variety < max(m.tuning.VariableCount, 2) && !seen[key] {
			seen[key] = true
			at.variety++
		}
		at.last = token
	}
	return m.corpus.Reserve(int64(len(seen)-known) * entrySize)
}

// measure splits a sequence and returns its root.
func (m *brainModel) measure(sequence string) root {
	m.split(sequence)
	m.sorted = m.sorted[:0]
	for _, count := range m.counted {
		m.sorted = append(m.sorted, count.lines)
	}
	slices.Sort(m.sorted)
	slices.Reverse(m.sorted)
	threshold := float32(m.sorted[0]) * m.tuning.FrequencyShare
	if float32(m.sorted[0]) <= threshold {
		threshold = -1 // none qualifies, so all do
	}
	best := root{length: len(m.tokens)}
	for start, end := 0, 0; start < len(m.sorted) && float32(m.sorted[start]) > threshold; start = end {
		for end < len(m.sorted) && m.sorted[end] == m.sorted[start] {
			end++
		}
		if end-start > best.size {
			best.size, best.frequency = end-start, m.sorted[start]
		}
	}
	return best
}

// Pattern implements Model.
func (m *brainModel) Pattern(sequence string) string {
	r := m.measure(sequence)
	group, text := m.groups[r], m.text[:0]
	for position, token := range m.tokens {
		frequency, variety := m.counted[position].lines, group[position].variety
		if (frequency > r.frequency && variety > 1) || (frequency < r.frequency && variety >= m.tuning.VariableCount) {
			token = Variable
		}
		text = append(append(text, token...), ' ')
	}
	m.text = text
	pattern := string(text[:len(text)-1])
	for strings.Contains(pattern, Variable+Variable) {
		pattern = strings.ReplaceAll(pattern, Variable+Variable, Variable)
	}
	return pattern
}

// Label implements Model. It is the pattern that shares most tokens with the
// sequence, which is not always the sequence's own.
func (m *brainModel) Label(sequence string) (string, error) {
	if sequence == "" {
		return "", nil
	}
	if m.labels == nil {
		labels, err := newMatcher(m.corpus, m.Pattern, m.tuning.Numbered)
		if err != nil {
			return "", err
		}
		m.labels = labels
	}
	own := m.Pattern(sequence)
	return m.labels.closest(m.tokens, own), nil
}

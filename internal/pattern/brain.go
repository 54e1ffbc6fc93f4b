package pattern

import (
	"cmp"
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

type groupToken struct {
	root root
	placedToken
}

type brainModel struct {
	corpus    Corpus
	tuning    Tuning
	frequency map[placedToken]int64
	// variety is the distinct tokens per position of a group, up to what matters.
	variety map[root][]int
	labels  *matcher

	tokens              []string // of the sequence last measured
	frequencies, sorted []int64
}

// Learn implements TwoPass.
func (brain) Learn(corpus Corpus, tuning Tuning) (Model, error) {
	m := &brainModel{corpus: corpus, tuning: tuning, frequency: map[placedToken]int64{}, variety: map[root][]int{}}
	if err := corpus.Each(m.countTokens); err != nil {
		return nil, err
	}
	seen := map[groupToken]bool{}
	return m, corpus.Each(func(sequence string, _ int64) error { return m.countVariety(sequence, seen) })
}

func (m *brainModel) split(sequence string) []string {
	m.tokens = slices.AppendSeq(m.tokens[:0], strings.SplitSeq(sequence, " "))
	return m.tokens
}

func (m *brainModel) countTokens(sequence string, lines int64) error {
	known := len(m.frequency)
	for position, token := range m.split(sequence) {
		m.frequency[placedToken{position, token}] += lines
	}
	if added := len(m.frequency) - known; added > 0 {
		return m.corpus.Reserve(int64(added*entrySize + len(sequence)))
	}
	return nil
}

func (m *brainModel) countVariety(sequence string, seen map[groupToken]bool) error {
	r, known := m.measure(sequence), len(seen)
	variety := m.variety[r]
	if variety == nil {
		variety = make([]int, r.length)
		m.variety[r] = variety
	}
	for position, token := range m.tokens {
		key := groupToken{r, placedToken{position, token}}
		if variety[position] < max(m.tuning.VariableCount, 2) && !seen[key] {
			seen[key] = true
			variety[position]++
		}
	}
	return m.corpus.Reserve(int64(len(seen)-known) * entrySize)
}

// measure sets tokens and frequencies, and returns the sequence's root.
func (m *brainModel) measure(sequence string) root {
	m.frequencies = m.frequencies[:0]
	for position, token := range m.split(sequence) {
		m.frequencies = append(m.frequencies, m.frequency[placedToken{position, token}])
	}
	m.sorted = append(m.sorted[:0], m.frequencies...)
	slices.SortFunc(m.sorted, func(a, b int64) int { return cmp.Compare(b, a) })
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
	for position, variety := range m.variety[r] {
		frequency := m.frequencies[position]
		if (frequency > r.frequency && variety > 1) || (frequency < r.frequency && variety >= m.tuning.VariableCount) {
			m.tokens[position] = Variable
		}
	}
	pattern := strings.Join(m.tokens, " ")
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
	return m.labels.closest(m.split(sequence), own), nil
}

package pattern

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// The auto method masks all that looks like a value, and then merges templates
// that differ only where the lines show that a word varies.
func init() { methods[Auto] = auto{} }

// Auto is the method's name.
const Auto = "auto"

type auto struct{}

const (
	// minValues is how many different words prove a position variable.
	minValues = 4
	// minFixedWords is how many words a merged template must keep.
	minFixedWords = 3
	// largeGroup is the size from which one stray line must not change a template.
	largeGroup = 10
	maxRounds  = 32
)

type piece struct {
	text   string
	spaced bool
}

type template struct {
	text   string
	pieces []piece
	words  int
	lines  int64
	// wider is the template that this one was merged into.
	wider *template
}

func newTemplate(text string) *template {
	t := &template{text: text}
	for i := 0; i < len(text); {
		start := skip(text, i, isSpace)
		p := piece{spaced: start > i}
		i = pieceEnd(text, start)
		if strings.HasPrefix(text[start:], originStart) {
			i = len(text)
		}
		p.text = text[start:i]
		if p.isWord() {
			t.words++
		}
		t.pieces = append(t.pieces, p)
	}
	return t
}

func (p piece) isWord() bool {
	return !punctuation[p.text[0]] && !strings.HasPrefix(p.text, originStart)
}

// widened returns the text with variables at some positions.
func (t *template) widened(positions []int) string {
	var w templateWriter
	for i, p := range t.pieces {
		if p.text == Variable || slices.Contains(positions, i) {
			w.variable(p.spaced)
		} else {
			w.literal(p.spaced, p.text)
		}
	}
	return string(w.out)
}

// Learn implements TwoPass.
func (auto) Learn(corpus Corpus, _ Tuning) (Model, error) {
	var all []*template
	err := corpus.Each(func(sequence string, lines int64) error {
		t := newTemplate(sequence)
		t.lines, all = lines, append(all, t)
		return corpus.Reserve(int64(len(sequence) + (len(t.pieces)+2)*entrySize))
	})
	if err != nil {
		return nil, err
	}
	live := all
	for round, merged := 0, true; merged && round < maxRounds; round++ {
		if live, merged = merge(live, familiesByWord(live)); !merged {
			live, merged = merge(live, familiesByKeys(live))
		}
	}
	model := renamed{}
	for _, t := range all {
		for wider := t.wider; wider != nil; wider = wider.wider {
			model[t.text] = wider.text
		}
	}
	return model, nil
}

// family is templates that are alike except at some positions.
type family struct {
	members   []*template
	positions []int
}

var pieceSeed = maphash.MakeSeed()

func (t *template) hashAt(i int) uint64 {
	return maphash.Comparable(pieceSeed, struct {
		int
		piece
	}{i, t.pieces[i]})
}

func (t *template) canVary(i int) bool { return t.pieces[i].isWord() || t.pieces[i].text == Variable }

// familiesByWord groups the templates that differ in one word.
func familiesByWord(live []*template) []family {
	type hole struct {
		rest     uint64
		position int
		spaced   bool
	}
	groups := map[hole][]*template{}
	for _, t := range live {
		var sum uint64
		for i := range t.pieces {
			sum += t.hashAt(i)
		}
		for i, p := range t.pieces {
			if t.canVary(i) {
				key := hole{sum - t.hashAt(i), i, p.spaced}
				groups[key] = append(groups[key], t)
			}
		}
	}
	var families []family
	for key, members := range groups {
		if len(members) > 1 {
			families = append(families, family{varyingAt(members, key.position), []int{key.position}})
		}
	}
	return families
}

// varyingAt returns those of members whose word at a position is a value.
func varyingAt(members []*template, position int) []*template {
	var open *template // has a variable there already
	var words []*template
	for _, t := range members {
		if word := t.pieces[position].text; word == Variable {
			open = t
		} else if t.words > minFixedWords || (t.words > 1 && t.holdsValueAt(position)) {
			words = append(words, t)
		}
	}
	if len(words) == 0 || words[0].holdsKeyAt(position) {
		return nil
	}
	needed := minValues
	if position == 0 {
		needed *= 2 // the first word mostly names the event
	} else if namedThings[strings.ToLower(words[0].textAt(position-1))] {
		needed--
	}
	if !words[0].holdsValueAt(position) {
		words = slices.DeleteFunc(words, func(t *template) bool { return namesAction(t.pieces[position].text) })
	}
	switch {
	case open == nil && !provesVariety(words, needed):
		return nil
	case open == nil:
		return words
	case open.lines == 1 && !provesVariety(append(words, open), needed):
		words = slices.DeleteFunc(words, func(t *template) bool { return t.lines >= largeGroup })
	}
	return append(words, open)
}

// provesVariety reports whether there are enough different templates. Where a
// large group is at stake, one line alone cannot tip the balance.
func provesVariety(members []*template, needed int) bool {
	count := len(members)
	if slices.ContainsFunc(members, func(t *template) bool { return t.lines >= largeGroup }) &&
		slices.ContainsFunc(members, func(t *template) bool { return t.lines == 1 }) {
		count--
	}
	return count >= needed
}

// namesAction recognises words such as started and stopping, and phrases without spaces,
// which tell events apart.
func namesAction(word string) bool {
	const longestName = 3
	if isUnspaced(word, 0) {
		return utf8.RuneCountInString(word) > longestName
	}
	word = strings.TrimRight(word, ".!")
	return len(word) > 5 && (strings.HasSuffix(word, "ed") || strings.HasSuffix(word, "ing"))
}

func (t *template) textAt(i int) string {
	if i < 0 || i >= len(t.pieces) {
		return ""
	}
	return t.pieces[i].text
}

func (t *template) holdsKeyAt(i int) bool { return t.textAt(i+1) == "=" && !t.holdsValueAt(i) }

// holdsValueAt recognises key=value, "key": value and quoted words.
func (t *template) holdsValueAt(i int) bool {
	before, after := t.textAt(i-1), t.textAt(i+1)
	if before == `"` || before == "'" {
		return after == before && t.textAt(i+2) != ":"
	}
	return (before == "=" && after != "=") || (before == ":" && t.textAt(i-2) == `"`)
}

// familiesByKeys groups the templates that differ only in the values of their
// keys. Values that change together never differ in just one word.
func familiesByKeys(live []*template) []family {
	groups := map[uint64][]*template{}
	for _, t := range live {
		sum := uint64(len(t.pieces))
		for i := range t.pieces {
			if !t.canVary(i) || !t.holdsValueAt(i) {
				sum += t.hashAt(i)
			}
		}
		groups[sum] = append(groups[sum], t)
	}
	var families []family
	for _, members := range groups {
		if !provesVariety(members, minValues) {
			continue
		}
		f := family{members: members}
		for i, p := range members[0].pieces {
			if slices.ContainsFunc(members, func(t *template) bool { return t.textAt(i) != p.text }) {
				f.positions = append(f.positions, i)
			}
		}
		families = append(families, f)
	}
	return families
}

// merge widens each family, the largest first. A template moves once a round.
func merge(live []*template, families []family) (next []*template, merged bool) {
	families = slices.DeleteFunc(families, func(f family) bool { return len(f.members) < 2 })
	slices.SortFunc(families, func(a, b family) int {
		return cmp.Or(cmp.Compare(len(b.members), len(a.members)), slices.Compare(a.positions, b.positions),
			cmp.Compare(a.members[0].text, b.members[0].text))
	})
	targets := map[*template]string{}
	for _, f := range families {
		if slices.ContainsFunc(f.members, func(t *template) bool { return targets[t] != "" }) {
			continue
		}
		text := f.members[0].widened(f.positions)
		for _, t := range f.members {
			targets[t], merged = text, merged || text != t.text
		}
	}
	if !merged {
		return live, false
	}
	byText := map[string]*template{}
	for _, t := range live {
		text := cmp.Or(targets[t], t.text)
		if byText[text] == nil {
			byText[text] = newTemplate(text)
		}
		t.wider = byText[text]
		t.wider.lines += t.lines
	}
	return slices.SortedFunc(maps.Values(byText), func(a, b *template) int { return cmp.Compare(a.text, b.text) }), true
}

package regex

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

type runeRange struct{ low, high rune }

// runeSet is sorted ranges that do not touch.
type runeSet []runeRange

func span(low, high rune) runeSet { return runeSet{{low, high}} }

func setOf(members string) (set runeSet) {
	for _, r := range members {
		set = append(set, runeRange{r, r})
	}
	return set.union(nil)
}

// spans reads pairs of ASCII bounds, as in "azAZ".
func spans(bounds string) (set runeSet) {
	for i := 0; i < len(bounds); i += 2 {
		set = append(set, runeRange{rune(bounds[i]), rune(bounds[i+1])})
	}
	return set.union(nil)
}

func setOfTables(tables ...*unicode.RangeTable) (set runeSet) {
	add := func(low, high, stride rune) {
		if stride == 1 {
			set = append(set, runeRange{low, high})
			return
		}
		for r := low; r <= high; r += stride {
			set = append(set, runeRange{r, r})
		}
	}
	for _, table := range tables {
		for _, r := range table.R16 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
		for _, r := range table.R32 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
	}
	return set.union(nil)
}

func (s runeSet) union(other runeSet) (merged runeSet) {
	all := slices.Concat(s, other)
	slices.SortFunc(all, func(a, b runeRange) int { return cmp.Compare(a.low, b.low) })
	for _, r := range all {
		if last := len(merged) - 1; last >= 0 && r.low <= merged[last].high+1 {
			merged[last].high = max(merged[last].high, r.high)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

func (s runeSet) negated() (gaps runeSet) {
	var next rune
	for _, r := range s {
		if r.low > next {
			gaps = append(gaps, runeRange{next, r.low - 1})
		}
		next = r.high + 1
	}
	if next <= unicode.MaxRune {
		gaps = append(gaps, runeRange{next, unicode.MaxRune})
	}
	return gaps
}

func (s runeSet) intersect(other runeSet) runeSet {
	return s.negated().union(other.negated()).negated()
}

// String writes the set in the syntax that both engines share.
func (s runeSet) String() string {
	switch {
	case len(s) == 0:
		return `[^\s\S]`
	case len(s) == 1 && s[0].low == s[0].high:
		return fmt.Sprintf(`\x{%x}`, s[0].low)
	}
	var b strings.Builder
	for _, r := range s {
		fmt.Fprintf(&b, `\x{%x}-\x{%x}`, r.low, r.high)
	}
	return "[" + b.String() + "]"
}

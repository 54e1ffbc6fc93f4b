package gaps

import (
	"cmp"
	"slices"

	"pplproxy/internal/dsl"
)

// span is the sequence numbers from From up to, and without, To. The zero span is empty.
type span struct{ From, To int64 }

func (s span) size() int64 { return max(s.To-s.From, 0) }

func (s span) isEmpty() bool { return s.size() == 0 }

// hull is the least span that holds both.
func (s span) hull(other span) span {
	switch {
	case s.isEmpty():
		return other
	case other.isEmpty():
		return s
	}
	return span{min(s.From, other.From), max(s.To, other.To)}
}

func (s span) query() dsl.Object {
	if s.isEmpty() {
		return dsl.MatchNone()
	}
	return dsl.Range("_seq_no", dsl.Object{"gte": s.From, "lt": s.To})
}

// spans are ascending, and neither touch nor are empty. No method changes them.
type spans []span

func (set spans) with(more ...span) (union spans) {
	all := slices.DeleteFunc(slices.Concat(set, more), span.isEmpty)
	slices.SortFunc(all, func(a, b span) int { return cmp.Compare(a.From, b.From) })
	for _, s := range all {
		if last := len(union) - 1; last >= 0 && s.From <= union[last].To {
			union[last] = union[last].hull(s)
		} else {
			union = append(union, s)
		}
	}
	return union
}

func (set spans) without(cuts ...span) spans {
	for _, cut := range cuts {
		var rest []span
		for _, s := range set {
			rest = append(rest, span{s.From, min(s.To, cut.From)}, span{max(s.From, cut.To), s.To})
		}
		set = spans{}.with(rest...)
	}
	return set
}

func (set spans) below(end int64) spans { return set.without(span{end, max(end, set.last().To)}) }

func (set spans) covers(s span) bool { return len(spans{}.with(s).without(set...)) == 0 }

func (set spans) last() span {
	if len(set) == 0 {
		return span{}
	}
	return set[len(set)-1]
}

func (set spans) size() (size int64) {
	for _, s := range set {
		size += s.size()
	}
	return size
}

func (set spans) query() dsl.Object {
	queries := make([]dsl.Object, len(set))
	for i, s := range set {
		queries[i] = s.query()
	}
	return dsl.Any(queries...)
}

package gaps

import (
	"hash/fnv"
	"maps"
	"slices"
	"strings"
	"time"

	"pplproxy/catalog"
	"pplproxy/internal/schema"
	"pplproxy/pushdown"
)

// proof says which documents of one shard were looked at, and what was found. A document
// never changes under its number, so that holds for as long as the shard's history does.
// What a proof refers to is immutable.
type proof struct {
	// Lineage is the same in all proofs that grew from one another.
	Lineage string
	// Mark is the newest document that was looked at. Its Term is 0 while there is none.
	Mark catalog.Watermark
	// Settled are the numbers that were looked at, and under which no document can still appear.
	Settled spans
	// Watched are the last numbers up to Mark. They count as looked at while their documents have
	// this Tally, since writes become visible out of order. An empty Tally vouches for nothing.
	Watched span
	Tally   catalog.Tally
	// Suspects has, for each finding, the numbers of the documents that it may be true of.
	Suspects suspects
	// Visible has the fields that all who looked could see, or is nil on a cluster that hides none.
	Visible fieldSet

	pace
}

// pace is how a shard's proof is best kept up. It is not stored.
type pace struct {
	// grew is when new documents were last found, and behind is set if they were too many to take along.
	grew   time.Time
	behind bool
	// confirmedAt is when a visit last showed the proof to hold.
	confirmedAt time.Time
	// spent counts the documents that searches looked at for themselves alone, and unsaved those that the store lacks.
	spent, unsaved int64
}

func (p *proof) isEmpty() bool { return p.Mark.Term == 0 }

func (p *proof) isWatched() bool { return p.Tally.Count > 0 }

func (p *proof) covered() spans {
	if p.isWatched() {
		return p.Settled.with(p.Watched)
	}
	return p.Settled
}

// mostSpans bounds the clauses that a proof adds to a search.
const mostSpans = 8

// settle adds numbers, and forgets the smallest span if there are too many.
func (p *proof) settle(more ...span) {
	p.Settled = p.Settled.with(more...).below(p.Mark.Number + 1)
	for len(p.Settled) > mostSpans {
		p.Settled = p.Settled.without(slices.MinFunc(p.Settled, func(a, b span) int { return int(a.size() - b.size()) }))
	}
}

// merged adds what another query has meanwhile found out about the same history.
func (p proof) merged(other proof) proof {
	if other.Lineage != p.Lineage || other.Mark.Term != p.Mark.Term {
		return p
	}
	if other.Mark.Number > p.Mark.Number {
		p, other = other, p
	}
	p.settle(other.Settled...)
	p.Suspects = p.Suspects.with(other.Suspects)
	return p
}

func (p *proof) bytes() int64 { return int64(48*len(p.Suspects) + 8*len(p.Visible)) }

// suspects go by the digest of a finding, which is a name in the index with one of these
// endings. Two that share a digest only cost a needless look.
type suspects map[uint64]span

const (
	// missing says that the index has no value where _source has one, and partial that it has fewer.
	missing, partial = ":missing", ":partial"
	// unexplored follows the path of an object with more names than a look keeps track of.
	unexplored = ":unexplored"
	// mostSuspects bounds a proof. Beyond it, all fields are suspect.
	mostSuspects = 10_000
)

func digestOf(text string) uint64 {
	digest := fnv.New64a()
	_, _ = digest.Write([]byte(text)) // it never fails
	return digest.Sum64()
}

func (s suspects) with(more suspects) suspects {
	if len(more) == 0 {
		return s
	}
	union := suspects{}
	maps.Copy(union, s)
	for finding, numbers := range more {
		if _, known := union[finding]; !known && len(union) >= mostSuspects {
			finding = digestOf(unexplored)
		}
		union[finding] = union[finding].hull(numbers)
	}
	return union
}

// of returns the numbers of the documents that may lack all of a field's values, and of those that may lack some.
func (s suspects) of(gap *pushdown.Gap) (all, some span) {
	unknown := s[digestOf(unexplored)]
	for i, letter := range gap.Source + "." {
		if letter == '.' {
			unknown = unknown.hull(s[digestOf(gap.Source[:i]+unexplored)])
		}
	}
	name := gap.Source + suffixOf(gap)
	all = unknown.hull(s[digestOf(name+missing)])
	if !gap.Counted { // to a look, values without doc values are all missing
		return all, all.hull(s[digestOf(name+partial)])
	}
	return all, unknown.hull(s[digestOf(name+partial)])
}

// suffixOf is what a sub-field adds to the name of its parent.
func suffixOf(gap *pushdown.Gap) string {
	if name, isSubField := strings.CutPrefix(gap.Indexed, gap.Source+"."); isSubField {
		return "." + name
	}
	return ""
}

// fieldSet is the sorted digests of some paths.
type fieldSet []uint64

func fieldsOf(layout *schema.Layout) fieldSet {
	set := fieldSet{}
	for path := range layout.Paths() {
		set = append(set, digestOf(path))
	}
	slices.Sort(set)
	return set
}

func (set fieldSet) has(digest uint64) bool {
	_, found := slices.BinarySearch(set, digest)
	return found
}

func (set fieldSet) hasAll(others fieldSet) bool {
	return !slices.ContainsFunc(others, func(digest uint64) bool { return !set.has(digest) })
}

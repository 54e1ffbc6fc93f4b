package cache

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pplproxy/cache/columns"
	"pplproxy/catalog"
	"pplproxy/internal/schema"
)

func TestChooseSource(t *testing.T) {
	const all, pass = 1_000_000, 1_000_000 * perSourceDocument
	for _, c := range []struct {
		facts scanFacts
		want  string
	}{
		{scanFacts{missing: all, cost: pass}, "the data nodes: no earlier query"},
		{scanFacts{missing: all, cost: 9 * pass}, "the data nodes: no earlier query"},
		{scanFacts{missing: all, cost: pass, spent: pass}, "kept columns: they had 0 of 1000000"},
		{scanFacts{missing: all, cost: pass, spent: pass / 9}, "the data nodes: queries of these fields have cost only 56%"},
		{scanFacts{cost: pass}, "kept columns: they had 1000000 of 1000000"},
		{scanFacts{missing: all / 10, cost: pass, noStore: true}, "kept columns: they had 900000 of"},
		{scanFacts{visited: 2000, cost: 24_000}, "the index: it leaves 2000 of 1000000"},
		{scanFacts{missing: all, cost: pass, spent: pass, bytes: 300 << 20}, "the data nodes: the columns would take 301 MiB"},
		{scanFacts{missing: all, isForced: true, bytes: 1}, "the data nodes: the columns would take"},
		{scanFacts{missing: all, isForced: true}, "kept columns: they had 0 of"},
		{scanFacts{missing: all, cost: pass, spent: pass, noStore: true}, "the data nodes: the columns are not kept, and this read may store"},
		{scanFacts{missing: all / 4, cost: pass, spent: pass, mayShrink: true}, "the data nodes: the columns are not kept, and the read may"},
		{scanFacts{cost: pass, skips: 3, failure: "it failed"}, "the data nodes: it failed, so columns are tried again in 3 queries"},
	} {
		c.facts.columns = 2
		c.facts.documents = all
		if got := chooseSource(c.facts).String(); !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v: got %q, want %q", c.facts, got, c.want)
		}
	}
}

func TestOnlyReadingsOfTheSameFieldsAndDocumentsCount(t *testing.T) {
	hour := func(n int) time.Time { return time.Unix(1_700_000_000+int64(n)*3600, 0) }
	of := func(path string, from, to int) reading {
		window := catalog.Window{From: hour(from), To: hour(to)}
		cells := []schema.Cell{{Path: path}}
		return reading{at: hour(99), window: window, cells: cells, documents: int64(to - from), cost: 100 * float64(to-from)}
	}
	old, open := of("a", 0, 10), of("a", 0, 10)
	old.at = hour(97)
	open.window = catalog.Window{}
	for i, c := range []struct {
		earlier reading
		spent   int
	}{
		{of("a", 0, 10), 1000}, {of("b", 0, 10), 0}, {of("a", 11, 20), 0}, {of("a", 5, 15), 500},
		{of("a", 0, 80), 1000}, {of("a", 2, 3), 100}, {old, 0}, {open, 1000},
	} {
		if got := of("a", 0, 10).spentOn([]reading{c.earlier}); int(got) != c.spent {
			t.Errorf("case %d: got %v, want %d", i, got, c.spent)
		}
	}
}

func TestChoosePacking(t *testing.T) {
	size := columns.Size{Fast: 20, Compact: 10}
	for _, c := range []struct {
		memory, disk int64
		want         string
	}{
		{100, 0, "{false false} 2"}, {50, 0, "{true false} 2"}, {30, 999, "{true false} 1"},
		{12, 0, "{true false} 0"}, {12, 999, "{true true} 2"},
	} {
		if p := choosePacking(1, size, []columns.Size{size, size}, c.memory, c.disk); fmt.Sprint(p.Format, p.extras) != c.want {
			t.Errorf("%+v: got %+v", c, p)
		}
	}
}

func TestResultsLeaveTheirRoomToColumns(t *testing.T) {
	const size, each = 1 << 20, 1 << 16
	s, err := newStore(size)
	if err != nil {
		t.Fatal(err)
	}
	for i := range 12 {
		s.put(catalog.Key(fmt.Sprint(i)), catalog.Evidence{}, time.Unix(int64(i), 0), i, each)
	}
	s.leave(func() int64 { return size / 4 * 3 })
	var left []any
	for i := range 12 {
		if e := s.find(catalog.Key(fmt.Sprint(i))); e != nil {
			left = append(left, e.content)
		}
	}
	if fmt.Sprint(left) != "[9 10 11]" {
		t.Errorf("left are %v", left)
	}
}

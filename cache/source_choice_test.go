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
	const documents, pass = 1_000_000, 1_000_000 * perSourceDocument
	for want, change := range map[string]func(*scanFacts){
		"the data nodes: no earlier query":           func(*scanFacts) {},
		"the data nodes: no earlier query read":      func(f *scanFacts) { f.cost = 9 * pass },
		"kept columns: they had 0 of 1000000":        func(f *scanFacts) { f.spent = pass },
		"the data nodes: queries of these fields":    func(f *scanFacts) { f.spent = pass / 9 },
		"kept columns: they had 1000000 of 1000000":  func(f *scanFacts) { f.missing = 0 },
		"kept columns: they had 900000 of":           func(f *scanFacts) { *f = scanFacts{documents: documents, missing: 100_000, cost: pass, noStore: true} },
		"the index: it leaves 2000 of 1000000":       func(f *scanFacts) { *f = scanFacts{documents: documents, visited: 2000, cost: 24_000} },
		"the index: it leaves 900 of 900":            func(f *scanFacts) { *f = scanFacts{documents: 900, visited: 900, cost: 7200, spent: pass} },
		"the data nodes: the columns would take 301": func(f *scanFacts) { f.bytes = 300 << 20 },
		"the data nodes: the columns would":          func(f *scanFacts) { *f = scanFacts{isForced: true, missing: 1, bytes: 2, room: 1} },
		"kept columns: they had 0 of 3":              func(f *scanFacts) { *f = scanFacts{isForced: true, documents: 3, missing: 3} },
		"may store none": func(f *scanFacts) {
			*f = scanFacts{documents: documents, missing: documents, cost: pass, spent: pass, noStore: true}
		},
		"may need few documents": func(f *scanFacts) {
			*f = scanFacts{documents: documents, missing: 500_000, cost: pass, spent: pass, mayShrink: true}
		},
		"tried again in 3 queries": func(f *scanFacts) { f.skips = 3 },
	} {
		f := scanFacts{columns: 2, documents: documents, visited: documents, missing: documents, cost: pass, room: 200 << 20}
		change(&f)
		if got := chooseSource(f).String(); !strings.Contains(got, want) {
			t.Errorf("%+v: got %q, want %q", f, got, want)
		}
	}
}

func TestOnlyReadingsOfTheSameFieldsAndDocumentsCount(t *testing.T) {
	hour := func(n int) time.Time { return time.Unix(1_700_000_000+int64(n)*3600, 0) }
	of := func(path string, from, to int) reading {
		window := catalog.Window{From: hour(from), To: hour(to)}
		return reading{at: hour(99), window: window, cells: []schema.Cell{{Path: path}}, documents: int64(to - from), cost: 100 * float64(to-from)}
	}
	old, open := of("a", 0, 10), of("a", 0, 10)
	old.at = hour(97)
	open.window = catalog.Window{}
	for i, c := range []struct {
		earlier reading
		spent   int
	}{{of("a", 0, 10), 1000}, {of("b", 0, 10), 0}, {of("a", 11, 20), 0}, {of("a", 5, 15), 500}, {of("a", 0, 80), 1000}, {of("a", 2, 3), 100}, {old, 0}, {open, 1000}} {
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
		{100, 0, "{false false} 2"}, {50, 0, "{true false} 2"}, {30, 999, "{true false} 1"}, {12, 0, "{true false} 0"}, {12, 999, "{true true} 2"},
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

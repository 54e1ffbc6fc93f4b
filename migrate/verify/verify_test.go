package verify

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestDigestIgnoresOnlySpelling(t *testing.T) {
	groups := [][]string{
		{`{"a":1,"b":{"c":[1,2],"d":null}}`, "{ \"b\": {\"d\": null, \"c\": [1, 2]},\n\"a\": 1 }"},
		{`{"a":1,"b":{"c":[2,1],"d":null}}`},
		{`{"a":1,"b":2}`}, {`{"a":2,"b":1}`}, {`{"a":{"b":1}}`}, {`{"b":{"a":1}}`},
		{`"é\"/"`, `"\u00e9\"\/"`}, {`["a\\","b"]`, `["a\u005c","b"]`},
		{`1500`, `1.5e3`, `1500.0`, `15E+2`}, {`"1500"`}, {`-1500`}, {`0.015`, `1.50e-2`}, {`0`, `0.0`},
		{`9007199254740993`}, {`9007199254740992`},
		{`[]`}, {`{}`}, {`[[]]`}, {`null`}, {`""`}, {`true`}, {`false`}, {`[[1],2]`}, {`[1,[2]]`},
	}
	seen := map[uint64]string{}
	for _, group := range groups {
		digest := digestOf(group[0])
		if other, ok := seen[digest]; ok {
			t.Errorf("%s counts as %s", group[0], other)
		}
		seen[digest] = group[0]
		for _, same := range group[1:] {
			if digestOf(same) != digest {
				t.Errorf("%s differs from %s", same, group[0])
			}
		}
	}
}

func TestSortSpillsAndMerges(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var want, got []record
	for range 1020 {
		want = append(want, record{id: strconv.Itoa(random.IntN(700)), digest: random.Uint64()})
	}
	sorted, wait := sortRecords(t.Context(), 50, func(_ context.Context, into chan<- record) error {
		for _, r := range want {
			into <- r
		}
		return nil
	})
	for r := range sorted {
		got = append(got, r)
	}
	slices.SortFunc(want, record.compare)
	if err := wait(); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %d records, not the %d in order: %v", len(got), len(want), err)
	}
}

func TestSortReportsAFailedRead(t *testing.T) {
	sorted, wait := sortRecords(t.Context(), 50, func(context.Context, chan<- record) error { return io.ErrUnexpectedEOF })
	<-sorted
	if err := wait(); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}

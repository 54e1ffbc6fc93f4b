package gaps

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
)

func TestSpansAgreeWithASetOfNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var set spans
	var model [40]bool
	for range 2000 {
		s, adds := span{random.Int64N(40), random.Int64N(40)}, random.IntN(2) == 0
		if adds {
			set = set.with(s)
		} else {
			set = set.without(s)
		}
		for n := s.From; n < s.To; n++ {
			model[n] = adds
		}
		for n, held := range model {
			if set.covers(span{int64(n), int64(n) + 1}) != held {
				t.Fatalf("%v is wrong about %d after %v", set, n, s)
			}
		}
	}
}

// reply is what a visit returns for the documents with some numbers, all of one term.
func reply(v visit, term int64, numbers ...int64) gjson.Result {
	parts := map[string]any{}
	for name, within := range map[string]span{"watched": v.proof.Watched, "watch": v.watch, "looked": v.look} {
		var tally catalog.Tally
		var found span
		for _, n := range numbers {
			if n >= within.From && n < within.To {
				tally = tally.Plus(catalog.Tally{Count: 1, Sum: n})
				found = found.hull(span{n, n + 1})
			}
		}
		parts[name] = map[string]any{
			"numbers": map[string]int64{"count": tally.Count, "sum": tally.Sum, "min": found.From, "max": found.To - 1},
			"last":    map[string]any{"hits": map[string]any{"hits": []any{map[string]int64{"_primary_term": term}}}},
		}
	}
	text, _ := json.Marshal(parts)
	return gjson.ParseBytes(text)
}

func TestADocumentThatAppearsLateIsNotCovered(t *testing.T) {
	p, s := &prover{}, &shard{}
	visit := func(look span, term int64, numbers ...int64) outcome {
		v := p.newVisit(s, look)
		return p.apply(v, reply(v, term, numbers...))
	}
	visit(span{0, 100}, 1, 0, 1, 3)
	if got := visit(span{}, 1, 0, 1, 3); got != confirmed || !reflect.DeepEqual(s.proof.covered(), spans{{0, 4}}) {
		t.Errorf("unchanged: %v, covers %v", got, s.proof.covered())
	}
	if got := visit(span{}, 1, 0, 1, 2, 3); got != unwatched || s.proof.covered().covers(span{2, 3}) {
		t.Errorf("late: %v, covers %v", got, s.proof.covered())
	}
	visit(span{0, 100}, 1, 0, 1, 2, 3)
	if got := visit(span{}, 2, 0, 1, 2, 3); got != rewritten || len(s.proof.covered()) > 0 {
		t.Errorf("another term: %v, covers %v", got, s.proof.covered())
	}
}

func TestAStoredProofOpensOnlyWithItsSecretAndShard(t *testing.T) {
	store := &Store{Secret: "one"}
	kept := proof{Lineage: "a", Mark: catalog.Watermark{Number: 9, Term: 1}, Settled: spans{{0, 10}}, Suspects: suspects{7: {2, 3}}}
	document, _ := json.Marshal(store.seal("shard", kept))
	if opened, ok := store.open("shard", string(document)); !ok || !reflect.DeepEqual(opened, kept) {
		t.Errorf("got %+v", opened)
	}
	_, otherShard := store.open("other", string(document))
	_, otherSecret := (&Store{Secret: "two"}).open("shard", string(document))
	_, otherVersion := store.open("shard", strings.Replace(string(document), `"version":1`, `"version":2`, 1))
	if otherShard || otherSecret || otherVersion {
		t.Errorf("opened for another shard %v, secret %v or version %v", otherShard, otherSecret, otherVersion)
	}
}

package cluster

import (
	"errors"
	"net/http"
	"sync"
	"testing"

	"pplproxy/compat-tests/harness"
	"pplproxy/internal/diag"
)

type tally struct {
	Count int `json:"count"`
}

func TestDocument(t *testing.T) {
	node := harness.Node(t)
	c, err := New(Options{URL: node.URL})
	if err != nil {
		t.Fatal(err)
	}
	document := Document[tally]{Cluster: c, Index: node.Prefix(t) + "shared", ID: "tally", Version: 3, SkipUnchanged: true}
	const writers = 6
	var all sync.WaitGroup
	for range writers {
		all.Go(func() {
			if _, err := document.Update(t.Context(), func(v *tally) error { v.Count++; return nil }); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	refusal := errors.New("no")
	if _, err := document.Update(t.Context(), func(v *tally) error { v.Count = 0; return refusal }); !errors.Is(err, refusal) {
		t.Errorf("a refused change gave %v", err)
	}
	if got, err := document.Update(t.Context(), func(*tally) error { return nil }); err != nil || got.Count != writers {
		t.Errorf("got %v, %v", got, err)
	}
	if stored := node.Must(t, http.MethodGet, document.Path(), nil); stored.Get("[_version,_source]").Raw != `[6,{"count":6,"version":3}]` {
		t.Errorf("stored: %s", stored.Body)
	}
	document.Version = 2
	if _, err := document.Read(t.Context()); !diag.HasCode(err, diag.Unsupported) {
		t.Errorf("another version gave %v", err)
	}
}

package proxy

import (
	"slices"
	"testing"
)

func TestNoCallerTakesEveryTurn(t *testing.T) {
	g := newGate(Limits{Concurrent: 16})
	fill := func(caller string, export bool) (leaves []func()) {
		for {
			leave, err := g.enter(t.Context(), caller, export)
			if err != nil {
				return leaves
			}
			leaves = append(leaves, leave)
		}
	}
	turns := [][]func(){fill("a", true), fill("b", true), fill("a", false), fill("c", false)}
	for i, want := range []int{6, 2, 8, 0} {
		if len(turns[i]) != want {
			t.Errorf("round %d got %d turns, want %d", i, len(turns[i]), want)
		}
	}
	for _, leave := range slices.Concat(turns...) {
		leave()
		leave()
	}
	if a, b := len(fill("a", false)), len(fill("b", false)); a != 14 || b != 2 {
		t.Errorf("one caller got %d turns, and left %d", a, b)
	}
}

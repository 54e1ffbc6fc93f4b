package diag

import (
	"slices"
	"strings"
	"testing"
)

func TestPositionCountsCharacters(t *testing.T) {
	const query = "a\né x"
	for start, want := range map[int][2]int{0: {1, 1}, 1: {1, 2}, 2: {2, 1}, 5: {2, 3}, 99: {2, 4}} {
		if line, column := (Span{Start: start}).Position(query); [2]int{line, column} != want {
			t.Errorf("byte %d: got %d:%d, want %v", start, line, column, want)
		}
	}
}

func TestSuggestions(t *testing.T) {
	candidates := []string{"status", "hosts", "host", "post", "latency_ms"}
	for typed, want := range map[string]string{
		"stauts": "status", "HOST": "host", "cost": "host", "latencyms": "latency_ms", "zzz": "",
		strings.Repeat("a", 1000): "",
	} {
		if want != "" {
			want = `did you mean "` + want + `"?`
		}
		if got := New(UnknownField, "unknown").Suggest(typed, candidates).Suggestion; got != want {
			t.Errorf("%.20s: got %q, want %q", typed, got, want)
		}
	}
}

func TestWarningsComeOnceAndInOrder(t *testing.T) {
	ctx, warnings := WithWarnings(t.Context())
	for _, n := range []int{2, 1, 2} {
		Warn(ctx, "cut at %d", n)
	}
	Warn(t.Context(), "another query's")
	if got := Messages(warnings.List()); !slices.Equal(got, []string{"cut at 2", "cut at 1"}) {
		t.Errorf("got %q", got)
	}
}

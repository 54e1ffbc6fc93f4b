package indexname

import "testing"

func TestMarks(t *testing.T) {
	for name, want := range map[string]string{
		"orders": "orders-reshaped12-abc234", "logs-000007": "logs-reshaped12-abc234-000007",
		"logs-2025-03-01":      "logs-2025-03-01-reshaped12-abc234",
		"a-reshaped1-zzzzzz-1": "a-reshaped1-zzzzzz-reshaped12-abc234-1",
	} {
		marked := Marked(name, 12, "abc234")
		plain, turn := CutMark(marked, "abc234")
		if marked != want || plain != name || turn != 12 || !Matches(AllMarked("abc234"), marked) || Unmarked(marked) != Unmarked(name) {
			t.Errorf("%s becomes %s, and then %s in turn %d", name, marked, plain, turn)
		}
	}
}

func TestGeneration(t *testing.T) {
	for _, c := range [][3]string{
		{"logs", ".ds-logs-2025.03.01-000002", ".ds-logs-000002"},
		{"logs-2025.03.01", ".ds-logs-2025.03.01-000002", ".ds-logs-2025.03.01-000002"},
		{"logs", "restored-.ds-logs-000002", ""},
	} {
		if got, isGeneration := Generation(c[0], c[1]); isGeneration != (c[2] != "") || (isGeneration && got != c[2]) {
			t.Errorf("%s of %s: %s, %t", c[1], c[0], got, isGeneration)
		}
	}
}

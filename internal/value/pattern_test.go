package value

import "testing"

func TestPatternsMatchAndRename(t *testing.T) {
	for _, c := range []struct{ name, from, to, want string }{
		{"abc", "abc", "x", "x"}, {"abcd", "abc", "x", ""}, {"ab", "a*b", "<*>", "<>"}, {"a", "a*a", "<*>", ""},
		{"a.b.c", "*.*", "*_*", "a_b.c"}, {"xay", "*b*", "**", ""}, {"ab", "**", "*-*", "-ab"}, {"aba", "*a", "*!", "ab!"},
	} {
		fits, got := MatchesPattern(c.from, c.name), Renamed(c.name, c.from, c.to)
		if fits != (c.want != "") || (fits && got != c.want) || (!fits && got != c.name) {
			t.Errorf("%+v: fits is %t, and the new name %q", c, fits, got)
		}
	}
}

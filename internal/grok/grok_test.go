package grok

import (
	"testing"

	"pplproxy/internal/regex"
)

func compile(t *testing.T, name string) *regex.Pattern {
	expanded, _, err := Expand("%{" + name + "}")
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	pattern, _ := regex.Compile(expanded)
	return pattern
}

func TestEveryPatternRunsInLinearTime(t *testing.T) {
	for name := range patterns {
		if !compile(t, name).Linear() {
			t.Errorf("%s needs backtracking", name)
		}
	}
}

func TestFirstMatch(t *testing.T) {
	for _, c := range []struct{ pattern, text, want string }{
		{"NUMBER", "took -1.25s", "-1.25"},
		{"IP", "from 10.0.0.255:80", "10.0.0.255"},
		{"IPV4", "10.0.0.256", ""},
		{"IP", "at [2001:db8::8a2e:370]", "2001:db8::8a2e:370"},
		{"IP", "::ffff:1.2.3.4", "::ffff:1.2.3.4"},
		{"IP", "1:2:3:4:5:6:7:8", "1:2:3:4:5:6:7:8"},
		{"HOSTPORT", "to db-1.example:5432 now", "db-1.example:5432"},
		{"MAC", "is 0a:1b:2c:3d:4e:5f", "0a:1b:2c:3d:4e:5f"},
		{"QS", `say "a \" b" twice`, `"a \" b"`},
		{"URI", "see https://u:p@example.org:8443/a/b?c=d now", "https://u:p@example.org:8443/a/b?c=d"},
		{"PATH", "in /var/log/a.log now", "/var/log/a.log"},
		{"TIMESTAMP_ISO8601", "on 2024-12-31T23:59:60.123+01:00 x", "2024-12-31T23:59:60.123+01:00"},
		{"SYSLOGBASE", "Mar  1 10:00:00 web sshd[12]: hello", "Mar  1 10:00:00 web sshd[12]:"},
		{"LOGLEVEL", "[Warning] x", "Warning"},
	} {
		got := ""
		if match, _ := compile(t, c.pattern).Find(c.text); match != nil {
			got, _ = match.Group(0)
		}
		if got != c.want {
			t.Errorf("%s in %q = %q, want %q", c.pattern, c.text, got, c.want)
		}
	}
}

package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// summary says in a few lines what runs where, and why.
func summary(explanation gjson.Result) string {
	var out strings.Builder
	line := func(label, text string) { fmt.Fprintf(&out, "%-12s %s\n", label, printable(text)) }
	for _, read := range explanation.Get("reads").ForEach {
		line("reads", strings.TrimSpace(read.Get("source").Str+" by "+read.Get("strategy").Str))
		if why := read.Get("why").Str; why != "" {
			line("  because", why)
		}
	}
	var pushed, steps []string
	for _, rule := range explanation.Get("pushed").ForEach {
		if !slices.Contains(pushed, rule.Str) {
			pushed = append(pushed, rule.Str)
		}
	}
	for _, step := range slices.Backward(explanation.Get("coordinator").Array()) {
		name, _, _ := strings.Cut(step.Str, "(")
		steps = append(steps, name)
	}
	line("in cluster", cmp.Or(strings.Join(pushed, ", "), "nothing but reading"))
	line("in proxy", strings.Join(steps, ", "))
	for _, declined := range explanation.Get("not_pushed").ForEach {
		line("not pushed", declined.Get("step").Str)
		line("  because", declined.Get("why").Str)
	}
	return out.String() + "--requests, or explain extended, shows the plans and the requests\n"
}

// Package ansi removes a terminal's colour codes from log lines.
package ansi

import (
	"regexp"
	"slices"
	"strings"
)

// Signs lists texts of which a line with a code holds at least one. All but the first are how JSON, syslog and shells spell the escape.
var Signs = []string{"\x1b", `\u001b[`, `\u001B[`, `\x1b[`, `\033[`, "#033["}

var code = regexp.MustCompile(`\x1b(?:\[[0-?]*[@-~]|\([A-B0]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))|(?:\\u001[bB]|\\x1b|[\\#]033)\[[0-9;]*[mK]`)

// Strip returns text without the codes that set colours, move the cursor or make links.
func Strip(text string) string {
	if !strings.Contains(text, "\x1b") && (!strings.Contains(text, "[") || !hasSign(text)) {
		return text
	}
	return code.ReplaceAllString(text, "")
}

func hasSign(text string) bool {
	return slices.ContainsFunc(Signs, func(sign string) bool { return strings.Contains(text, sign) })
}

package syntax

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"pplproxy/internal/diag"
)

var roomy = Limits{Depth: 50, Subsearches: 10}

func TestMistakesAreNotSearchedFor(t *testing.T) {
	for query, want := range map[string]string{
		"| tstats count where index=x":               "source=INDEX | stats count()",
		"tstats count where index=x by host":         "source=INDEX | stats count()",
		"source=a | join a [| tstats count index=x]": "source=INDEX | stats count()",
		"| unheardof index=x":                        "cannot start with",
		"SELECT * FROM t WHERE index=1":              "start with source=",
		"where a=1 source=x":                         "needs a | before it",
		"source=x `errors`":                          "no macros",
		"`errors(5)` index=x":                        "no macros",
		"source=x NOT (a OR `b`)":                    "no macros",
		"source=x ``` note ```":                      "/* text */",
		"source=x #note":                             "starts no comment",
		"source=x # note | head":                     "starts no comment",
		"source=x\n-- note":                          "starts no comment",
		"source=x | where a > 1 -- note":             "starts no comment",
		"source=x error\\\n| head":                   "continue the line",
		"source=x ^\n| head":                         "no operator",
		"source=x a=1 && b=2":                        "AND, OR and NOT",
		"source=x a\x1b[0m":                          "colour code",
		"source=x -debug":                            "NOT before it",
		"source=x a=~'b'":                            "regex FIELD",
		"source=x isnull(a)":                         "after | where",
		"source=x host=$host$":                       "not filled in",
		"source=x ${filter}":                         "not filled in",
		"source=x WHERE a=1":                         "| where",
		"source=x error stats count by host":         "| stats",
		"source=x head":                              "| head",
		"source=x sort - a | head":                   "| sort",
		"source=x\n  fields a b":                     "| fields",
		"source=x limit 10":                          "| head",
		"source=x order by a":                        "| sort",
		"source=x$y":                                 "in backticks",
		"Errors by host\nsource=x":                   "// before a title",
	} {
		_, err := Parse(query, roomy)
		if fault, ok := errors.AsType[*diag.Error](err); !ok || !strings.Contains(fault.Message+" "+fault.Suggestion, want) {
			t.Errorf("%q gives %#v, want an error with %q", query, err, want)
		}
	}
}

func TestSearchWords(t *testing.T) {
	for query, want := range map[string][]string{
		"# title | x\n#!more\nsource=x a # note\n  #| head\nb": {"a", "b"},
		"source=x\\\n a \\  \r\n b \\":                         {"a", "b"},
		"source=x color=#fff user=- 'where' \"#\" c#":          {"#fff", "-", "where", "#", "c#"},
		"source=x parse error HEAD":                            {"parse", "error", "HEAD"},
		"source=x rate limit * -5 C:\\tmp":                     {"rate", "limit", "*", "-5", `C:\tmp`},
		"error source=x":                                       {"error"},
		"rest api source=x":                                    {"rest", "api"},
		"| search tstats\nsource=x":                            {"tstats"},
		"| a=1 source=x":                                       {"1"},
	} {
		statement, err := Parse(query, roomy)
		if err != nil {
			t.Errorf("%q: %v", query, err)
			continue
		}
		var words []string
		for _, term := range statement.Pipeline.Commands[0].(*Search).Terms {
			words = append(words, term.(*SearchTerm).Values...)
		}
		if !reflect.DeepEqual(words, want) || len(statement.Pipeline.Commands) != 1 {
			t.Errorf("%q searches for %q, want %q", query, words, want)
		}
	}
}

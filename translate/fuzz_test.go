package translate_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"pplproxy/coordinator"
	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/sample"
	"pplproxy/internal/schema"
	"pplproxy/internal/settings"
	"pplproxy/plan"
	"pplproxy/translate"
	"pplproxy/translate/syntax"
)

var example = regexp.MustCompile("(?s)```ppl\n(.*?)```")

// FuzzQuery holds that any text is bound, or refused with an error that a user can
// act on. The examples in the docs are its seeds.
func FuzzQuery(f *testing.F) {
	pages, _ := filepath.Glob("../docs/commands/*.md")
	for _, page := range append(pages, "../docs/patterns.md", "../docs/spath.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			f.Fatal(err)
		}
		for _, found := range example.FindAllSubmatch(text, -1) {
			f.Add(string(found[1]))
		}
	}
	tables := map[bool][]*schema.Table{
		false: {schema.Parse("", "logs", `{"logs": {"mappings": `+sample.LogsMapping+`}}`)},
		true:  {schema.Parse("", "hosts", `{"hosts": {"mappings": `+sample.HostsMapping+`}}`)},
	}
	f.Fuzz(func(t *testing.T, text string) {
		statement, err := syntax.Parse(text, syntax.Limits{Depth: 50, Subsearches: 10, Chain: 100, Commands: 50})
		if err == nil {
			env := &function.Env{Context: context.Background(), Now: time.Unix(1_700_000_000, 0).UTC(), Settings: settings.Defaults()}
			var query *plan.Query
			query, err = translate.Bind(statement.Pipeline, translate.Options{
				Env: env, Fold: (&coordinator.Execution{Env: env}).Evaluate,
				Tables: func(patterns []string, _ translate.Window) ([]*schema.Table, error) {
					return tables[patterns[0] == "hosts"], nil
				},
			})
			if err == nil && plan.Fingerprint(query.Root) == "" {
				t.Error("the plan has no fingerprint")
			}
		}
		if fault, ok := errors.AsType[*diag.Error](err); err != nil && !ok {
			t.Errorf("an internal error: %v", err)
		} else if ok && (fault.Span.Start < 0 || fault.Span.Start > len(text)) {
			t.Errorf("the error %q is at %v, outside the text", fault, fault.Span)
		}
	})
}

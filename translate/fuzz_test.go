package translate_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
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
	f.Fuzz(func(t *testing.T, text string) {
		statement, err := syntax.Parse(text, testLimits)
		if err == nil {
			_, err = bindSample(t, statement, func(*translate.Options) {})
		}
		checkActionable(t, text, err)
	})
}

var sqlCase = regexp.MustCompile(`(?m)^sql.*\n(.*)`)

// FuzzSQL holds the same of SQL. The cases of the query scripts are its seeds, over the sample's fields.
func FuzzSQL(f *testing.F) {
	overSample := strings.NewReplacer("~orders", "logs", "~customers", "hosts", "customer", "host", "name", "host", "city", "host",
		"amount", "bytes", "id", "status", "note", "message")
	scripts, _ := filepath.Glob("../compat-tests/testdata/sql_*")
	for _, script := range scripts {
		text, err := os.ReadFile(script)
		if err != nil {
			f.Fatal(err)
		}
		for _, found := range sqlCase.FindAllStringSubmatch(string(text), -1) {
			f.Add(overSample.Replace(found[1]))
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, err := bindSQL(t, text, func(*translate.Options) {})
		checkActionable(t, text, err)
	})
}

var (
	testLimits   = syntax.Limits{Depth: 50, Subsearches: 10, Chain: 100, Commands: 50}
	sampleTables = map[bool][]*schema.Table{
		false: {schema.Parse("", "logs", `{"logs": {"mappings": `+sample.LogsMapping+`}}`)},
		true:  {schema.Parse("", "hosts", `{"hosts": {"mappings": `+sample.HostsMapping+`}}`)},
	}
)

// bindSample binds to the mappings of the sample indices.
func bindSample(t *testing.T, statement *syntax.Statement, change func(*translate.Options)) (*plan.Query, error) {
	env := &function.Env{Context: context.Background(), Now: time.Unix(1_700_000_000, 0).UTC(), Settings: settings.Defaults()}
	options := translate.Options{
		Env: env, Fold: (&coordinator.Execution{Env: env}).Evaluate,
		Tables: func(patterns []string, _ translate.Window) ([]*schema.Table, error) {
			return sampleTables[patterns[0] == "hosts"], nil
		},
	}
	change(&options)
	query, err := translate.Bind(statement.Pipeline, options)
	if err == nil && plan.Fingerprint(query.Root) == "" {
		t.Error("the plan has no fingerprint")
	}
	return query, err
}

func bindSQL(t *testing.T, text string, change func(*translate.Options)) (*plan.Query, error) {
	statement, err := syntax.ParseSQL(text, nil, testLimits)
	if err != nil {
		return nil, err
	}
	query, err := bindSample(t, statement, func(options *translate.Options) {
		options.SQL = true
		change(options)
	})
	if err == nil && len(plan.FreeColumns(query.Root)) > 0 {
		t.Errorf("the plan reads a column that it lacks:\n%s", plan.Format(query.Root))
	}
	return query, err
}

func checkActionable(t *testing.T, text string, err error) {
	if fault, ok := errors.AsType[*diag.Error](err); err != nil && !ok {
		t.Errorf("an internal error: %v", err)
	} else if ok && (fault.Span.Start < 0 || fault.Span.Start > len(text)) {
		t.Errorf("the error %q is at %v, outside the text", fault, fault.Span)
	}
}

package function_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pplproxy/coordinator"
	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/settings"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate"
	"pplproxy/translate/syntax"
)

// testEnv's clock stands on a Wednesday.
func testEnv(ctx context.Context) *function.Env {
	return &function.Env{Context: ctx, Now: time.Date(2024, 5, 15, 10, 20, 30, 5e8, time.UTC), Settings: settings.Defaults()}
}

// bind reads "expression", or "a = 1, b = 2; expression" to pass columns and not literals.
func bind(x *coordinator.Execution, text string) (*plan.Query, error) {
	assignments := "result = " + text
	if columns, expression, ok := strings.Cut(text, "; "); ok {
		assignments = columns + ", result = " + expression
	}
	statement, err := syntax.Parse("makeresults format=csv data='id\n1' | eval "+assignments+" | fields result", syntax.Limits{Depth: 100})
	if err != nil {
		return nil, err
	}
	return translate.Bind(statement.Pipeline, translate.Options{Env: x.Env, Fold: x.Evaluate, UnmappedFields: "auto"})
}

// evaluate returns the result's type and value, as in `int 3`.
func evaluate(env *function.Env, text string) (result string, err error) {
	x := &coordinator.Execution{Env: env}
	query, err := bind(x, text)
	if err != nil {
		return "", err
	}
	rows, err := x.Open(env.Context, query.Root)
	if err != nil {
		return "", err
	}
	err = plan.Drain(env.Context, rows, func(row value.Row) error {
		t := query.Outputs[0].Type
		if kind := row[0].Kind(); kind != value.Undefined && kind != value.Array {
			if t != value.Dynamic && t != kind && kind != value.Long { // a whole number may outgrow its column
				result = "declared " + t.String() + " but "
			}
			t = kind
		}
		result += t.String() + " " + row[0].String()
		return nil
	})
	return result, err
}

func check(t *testing.T, env *function.Env, line string) {
	t.Helper()
	text, want, _ := strings.Cut(line, " => ")
	got, err := evaluate(env, text)
	if message, ok := strings.CutPrefix(want, "error "); ok {
		if fault, ok := errors.AsType[*diag.Error](err); !ok || !strings.Contains(fault.Message, message) {
			t.Errorf("%s\n got %s, %v\nwant an error with %q", text, got, err, message)
		}
	} else if got != want || err != nil {
		t.Errorf("%s\n got %s, %v\nwant %s", text, got, err, want)
	}
}

// TestExpressions runs lines of the form `expression => type value` or
// `expression => error part of the message`.
func TestExpressions(t *testing.T) {
	paths, _ := filepath.Glob("testdata/expressions/*")
	if len(paths) == 0 {
		t.Fatal("no test data")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			for line := range strings.Lines(string(data)) {
				if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
					check(t, testEnv(t.Context()), line)
				}
			}
		})
	}
}

func TestWithoutLegacyDefaults(t *testing.T) {
	env := testEnv(t.Context())
	env.Settings.LegacyPreferred = false
	check(t, env, "a = 7; a / 2 => double 3.5")
	check(t, env, "divide(7, 2) => double 3.5")
	check(t, env, "'Abc' like 'a%' => boolean false")
	check(t, env, "like('Abc', 'a%', false) => boolean true")
}

func TestLambdasStopWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	env := testEnv(ctx)
	forall, err := function.Named("forall").Compile(env, function.Site{
		Types: []value.Type{value.Array, value.Lambda}, Constants: make([]*value.Value, 2), Result: value.Boolean,
	})
	if err != nil {
		t.Fatal(err)
	}
	lambda := value.OfFunc(func(...value.Value) (value.Value, error) {
		cancel()
		return value.OfBool(true), nil
	})
	if _, err := forall(env, []value.Value{value.OfArray(make([]value.Value, 2)), lambda}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestQueryRecordsVolatility(t *testing.T) {
	for text, want := range map[string]function.Volatility{
		"year('2024-01-01') + 1":                      function.Immutable,
		"unix_timestamp('2024-01-01')":                function.Immutable,
		"date_sub(now(), interval 1 day)":             function.PerQuery,
		"earliest('-1d', timestamp('2024-01-01'))":    function.PerQuery,
		"unix_timestamp()":                            function.PerQuery,
		"timestamp('10:00:00')":                       function.PerQuery,
		"maketime(1, 2, 3) < date('2024-01-01')":      function.PerQuery,
		"if(rand() > 0.5, now(), date('2024-01-01'))": function.PerRow,
		"sysdate()": function.PerRow,
	} {
		query, err := bind(&coordinator.Execution{Env: testEnv(t.Context())}, text)
		if err != nil {
			t.Fatal(err)
		}
		if query.Volatility != want {
			t.Errorf("%s: got %d, want %d", text, query.Volatility, want)
		}
	}
}

func TestNestingDoesNotExplode(t *testing.T) {
	for opening, closing := range map[string]string{"nullif(": ", false)", "(": " between false and true)"} {
		check(t, testEnv(t.Context()), "a = mvindex(array(true), 0); "+strings.Repeat(opening, 60)+"a"+strings.Repeat(closing, 60)+" => error too complex")
	}
}

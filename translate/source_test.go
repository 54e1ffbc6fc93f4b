package translate

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/internal/settings"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func TestTablesOfSeveralClustersAreUnitedByName(t *testing.T) {
	tables := []*schema.Table{
		schema.Parse("old", "logs", `{"logs": {"mappings": {"properties": {
			"n": {"type": "integer"}, "id": {"type": "keyword"}, "o": {"properties": {"x": {"type": "float"}}}}}}}`),
		schema.Parse("new", "logs", `{"logs": {"mappings": {"dynamic": false, "properties": {
			"n": {"type": "long"}, "id": {"type": "long"}, "o": {"properties": {"x": {"type": "double"}}}}}}}`),
	}
	statement, err := syntax.Parse("source=logs | where logs.n > o.x | fields n, id, o.x, other, _id", syntax.Limits{Depth: 10})
	if err != nil {
		t.Fatal(err)
	}
	query, err := Bind(statement.Pipeline, Options{
		Env:    &function.Env{Settings: settings.Defaults()},
		Tables: func([]string, Window) ([]*schema.Table, error) { return tables, nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, output := range query.Outputs {
		got = append(got, fmt.Sprint(output.Name, ":", output.Type))
	}
	plan.Walk(query.Root, nil, func(n plan.Node) {
		if filter, ok := n.(*plan.Filter); ok {
			got = append(got, fmt.Sprint(filter.Input.(*plan.Scan).Table, " filtered, ", len(filter.Columns()), " fields"))
		}
	})
	want := []string{"n:bigint", "id:dynamic", "o.x:double", "other:dynamic", "_id:string", "old:logs filtered, 4 fields", "new:logs filtered, 5 fields"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAClusterOutsideTheWindowAddsOnlyNulls(t *testing.T) {
	const ts = `"ts": {"type": "date"}`
	old := schema.Parse("old", "logs*", `{"logs1": {"mappings": {"properties": {`+ts+`, "n": {"type": "double"}, "gone": {"type": "long"}}}}}`)
	recent := schema.Parse("new", "logs*", `{"logs2": {"mappings": {"properties": {`+ts+`, "n": {"type": "long"}}}}}`)
	statement, err := syntax.Parse("source=logs* | where ts > '2024-01-01' | fields n, gone", syntax.Limits{Depth: 10})
	if err != nil {
		t.Fatal(err)
	}
	query, err := Bind(statement.Pipeline, Options{
		Env: &function.Env{Settings: settings.Defaults()},
		Fold: func(e plan.Expr) (value.Value, error) {
			return value.OfTimestamp(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)), nil
		},
		Tables: func(_ []string, w Window) ([]*schema.Table, error) {
			if w.Path != "ts" {
				t.Errorf("the window is %+v", w)
			}
			return []*schema.Table{old.As(schema.Named, true), recent}, nil
		},
		MappedElsewhere: func(table *schema.Table, _ []string) ([]string, error) {
			return map[string][]string{"old": {"gone"}}[table.Cluster], nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(query.Outputs[0].Type, " ", query.Outputs[1].Type); got != "bigint dynamic" || plan.ScanBelow(query.Root).Table != recent {
		t.Errorf("got %s from %s", got, plan.Format(query.Root))
	}
}

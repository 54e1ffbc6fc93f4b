package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"pplproxy/coordinator"
	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// Result is a whole answer. It is immutable, so that it can be shared.
type Result struct {
	Columns  []Column
	Rows     []value.Row
	Warnings []diag.Warning
	// Cache is empty if no cache was involved.
	Cache CacheStatus
}

// IsCut reports whether a limit has left rows out.
func (r *Result) IsCut() bool {
	return slices.ContainsFunc(r.Warnings, func(w diag.Warning) bool { return w.Type == diag.Truncated })
}

// CacheStatus is what the Cache-Status header says.
type CacheStatus struct {
	// Outcome is the first parameters, such as "hit" or "fwd=miss; stored".
	Outcome string
	// Slices counts the slices of time in the answer, and Reused those that were not read.
	Slices, Reused int
	// Reasons say why the answer was or was not checked, kept and sliced.
	Reasons []string
	// IsCostly is set if some scan works on many documents, and Source then says where it got them, and why.
	IsCostly bool
	Source   string
}

// String returns the header's parameters.
func (s CacheStatus) String() string {
	text, name := cmp.Or(s.Outcome, "fwd=bypass"), "detail"
	if s.Slices > 0 {
		text += fmt.Sprintf(`; detail="reused %d of %d slices"`, s.Reused, s.Slices)
		name = "why"
	}
	if len(s.Reasons) > 0 {
		text += fmt.Sprintf(`; %s="%s"`, name, strings.Join(s.Reasons, ". "))
	}
	if s.Source != "" {
		text += fmt.Sprintf(`; source="%s"`, s.Source)
	}
	return text
}

// Column is one column of an answer. Its type is never Dynamic or Decimal.
type Column struct {
	Name string
	Type value.Type
	// Alias and IsText are those of a plan.Output.
	Alias  string
	IsText bool
}

func columnOf(output plan.Output) Column {
	return Column{Name: output.Name, Type: output.Type, Alias: output.Alias, IsText: output.IsText}
}

// SQLType is what the plugin's SQL calls the column's type.
func (c Column) SQLType() string { return c.Type.SQLName(c.IsText) }

// limited returns the query's plan, cut one row past the row limit so that the
// cut can be noticed.
func (q *Query) limited() plan.Node {
	root := q.Plan.Root.(*plan.Project)
	return &plan.Project{Input: &plan.Limit{Input: root.Input, Count: q.Env.Settings.SizeLimit + 1}, Keep: root.Keep}
}

// Collect runs the query up to the row limit, past the chain.
func (q *Query) Collect(ctx context.Context) (*Result, error) { return attempts(ctx, q, run) }

func run(ctx context.Context, q *Query) (*Result, error) {
	return q.collect(ctx, q.Root, q.Env.Settings.SizeLimit)
}

func (q *Query) collect(ctx context.Context, root plan.Node, limit int) (*Result, error) {
	ctx, warnings := diag.WithWarnings(ctx)
	q.warnOfRequest(ctx)
	rows, err := q.Open(ctx, root)
	if err != nil {
		return nil, err
	}
	memory := q.engine.Pool.Reserve()
	defer memory.Release()
	result := &Result{}
	err = plan.Drain(ctx, rows, func(row value.Row) error {
		result.Rows = append(result.Rows, q.shown(row.Clone()))
		return memory.Need(row.Size())
	})
	if err != nil {
		return nil, err
	}
	return q.finished(ctx, result, limit, memory, warnings)
}

// finished cuts a result's rows at a limit, and gives it its columns and warnings.
func (q *Query) finished(
	ctx context.Context, result *Result, limit int, memory *coordinator.Reservation, warnings *diag.Warnings,
) (*Result, error) {
	if len(result.Rows) > limit {
		result.Rows = result.Rows[:limit]
		diag.AddWarning(ctx, diag.Warning{
			Type:    diag.Truncated,
			Message: fmt.Sprintf("the result was cut at %d rows (plugins.query.size_limit)", limit),
			Detail:  "There are more rows. Narrow the query, raise the setting, or get them all with export=true.",
		})
	}
	if err := q.warnOfData(ctx, result.Rows); err != nil {
		return nil, err
	}
	if err := result.finishColumns(q.Plan.Outputs, memory); err != nil {
		return nil, err
	}
	result.Warnings = warnings.List()
	return result, nil
}

// shown reduces, in place, the arrays of which a result shows only the first item,
// and puts times on the clocks of the query's zone.
func (q *Query) shown(row value.Row) value.Row {
	for i, v := range row {
		first := v.IsFanOut() || (!q.Env.Settings.FieldTypeTolerance && q.Plan.Outputs[i].Type != value.Array)
		if v.Kind() == value.Array && first {
			row[i] = value.Null
			if len(v.Items()) > 0 {
				row[i] = v.Items()[0]
			}
		}
		row[i] = q.Env.Zone.Shown(row[i])
	}
	return row
}

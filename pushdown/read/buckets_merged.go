package read

import (
	"context"
	"slices"

	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// mergeReader reads fine groups and merges them.
type mergeReader struct {
	planner *planner
	*pushdown.MergedGroups
}

func (r *mergeReader) fineGroups() plan.Reader {
	return r.planner.Lower(r.Fine).(*plan.Fetch).Reader
}

// Explain implements plan.Reader.
func (r *mergeReader) Explain(ctx context.Context) (plan.Reading, error) {
	return r.fineGroups().Explain(ctx)
}

// Open implements plan.Reader.
func (r *mergeReader) Open(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	return run(ctx, r.Merge(&plan.Fetch{Output: r.Fine.Columns(), Reader: singleValued{r}}))
}

// singleValued reads the fine groups, and fails if a spanned field holds arrays.
type singleValued struct{ *mergeReader }

// Open implements plan.Reader.
func (r singleValued) Open(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	rows, err := r.fineGroups().Open(ctx, run)
	if err != nil {
		return nil, err
	}
	return &singleValuedRows{Rows: rows, docs: len(r.Fine.Keys), fields: r.Spanned}, nil
}

// singleValuedRows hold their number of documents at docs, then the fields' counts.
type singleValuedRows struct {
	plan.Rows
	docs, fields int
}

func (s *singleValuedRows) Next(ctx context.Context) ([]value.Row, error) {
	batch, err := s.Rows.Next(ctx)
	for _, row := range batch {
		if slices.ContainsFunc(row[s.docs+1:][:s.fields], func(n value.Value) bool { return n.Long() > row[s.docs].Long() }) {
			return nil, unusable("a spanned field holds arrays", pushdown.LabelsRule)
		}
	}
	return batch, err
}

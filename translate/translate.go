// Package translate turns a parsed query into a typed plan.
//
// A command is one file, which registers its binder. Naming is the scope's
// business, not the plan's: fields and rename add no node, and columns that
// nothing reads are pruned afterwards. Start reading at binder.go.
package translate

import (
	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

// Options are what binding needs beside the query.
type Options struct {
	Env *function.Env
	// SQL is set for a statement of that language, which has its own rules for names and for some calls.
	SQL bool
	// Tables resolves a source's index patterns to one table per cluster, of the indices that a window reaches.
	Tables func(patterns []string, window Window) ([]*schema.Table, error)
	// MappedElsewhere returns those of some names that other indices of a table's source map.
	MappedElsewhere func(table *schema.Table, names []string) ([]string, error)
	// WholeSources leaves time ranges out of that.
	WholeSources bool
	// Fold evaluates an expression that reads no column.
	Fold func(plan.Expr) (value.Value, error)
	// UnmappedFields is auto, load, null or error.
	UnmappedFields string
	// Highlight is the JSON of a search's highlight section, or empty.
	Highlight string
	// Filter is the JSON of a query that the documents of every source must match, or empty.
	Filter string
	// IncludeMetadata shows _id, _index and the like with all other fields.
	IncludeMetadata bool
	// DiffShares shows the counts of diff as shares too.
	DiffShares bool
}

// Bind resolves the names and types of a pipeline.
func Bind(pipeline *syntax.Pipeline, options Options) (*plan.Query, error) {
	query, guesses, err := bind(pipeline, options)
	if pipeline.WithMinus == nil || (err == nil && guesses == 0) || (err != nil && !diag.HasCode(err, diag.UnknownField)) {
		return query, err
	}
	// A word such as a-b may be no field, but a difference.
	switch other, otherGuesses, otherErr := bind(pipeline.WithMinus, options); {
	case err != nil && otherErr != nil:
		return nil, diag.Later(err, otherErr)
	case err != nil, otherErr == nil && otherGuesses < guesses:
		return other, nil
	}
	return query, nil
}

// bind also counts the names that it has taken for fields though no mapping has them.
func bind(pipeline *syntax.Pipeline, options Options) (*plan.Query, int, error) {
	b := bindAll(pipeline, newBinding(options, resolve(pipeline)))
	if b.misjudged {
		b = bindAll(pipeline, b.again(func(next *binding) { next.WholeSources = true }))
	}
	if b.missedName && len(b.lacking) > 0 {
		elsewhere, err := b.namesElsewhere()
		if err != nil {
			return nil, 0, err
		}
		b = bindAll(pipeline, b.again(func(next *binding) { next.elsewhere = elsewhere }))
	}
	if b.err != nil {
		return nil, 0, b.err
	}
	query, root := &plan.Query{Needs: b.needs, Volatility: b.volatility, Warnings: b.warnings, Advice: b.advice}, &plan.Project{Input: b.node}
	for _, f := range b.scope.shown() {
		if f.spread != nil && len(f.spread.except) > 0 {
			f.column = b.compute("*", membersOf([]field{f}))
			root.Input = b.node
		}
		output := plan.Output{Name: f.name, Type: f.column.Of, Spread: f.spread != nil, InOrder: f.spread != nil && f.spread.inOrder}
		if options.SQL {
			output = b.sqlOutput(f)
		}
		query.Outputs = append(query.Outputs, output)
		root.Keep = append(root.Keep, f.column)
	}
	root = plan.Prune(arrange(root)).(*plan.Project)
	query.Root, query.UnmappedNames = root, b.unmappedNamesIn(root)
	query.Warnings = append(query.Warnings, unreadableIn(root)...)
	return query, len(query.UnmappedNames) + b.namesTakenAsNull, nil
}

func bindAll(pipeline *syntax.Pipeline, shared *binding) *binder {
	b := &binder{binding: shared}
	b.pipeline(pipeline)
	b.showDatesAsWritten()
	b.showHighlights()
	return b
}

package translate

import (
	"slices"

	"pplproxy/translate/syntax"
)

func init() { registerResolver(resolveSelect) }

// resolveSelect asks each table for the names that may be its own, and returns those that may be an outer query's.
func resolveSelect(r *resolution, s *syntax.Select, after need) need {
	var aliases []string
	for _, written := range s.Items {
		aliases = append(aliases, written.Alias)
	}
	needed := r.through([]any{s.GroupBy, s.Having, s.OrderBy}, need{}).minus(aliases...)
	needed = needed.plus(r.through([]any{s.Items, s.Condition}, need{}))
	if slices.ContainsFunc(s.Items, isStar) {
		needed = needed.plus(after)
		needed.Shown = needed.Shown || s.Distinct
	}
	var names []string
	eachPart(s.From, func(part syntax.Command) {
		switch part := part.(type) {
		case *syntax.Table:
			names = append(names, part.Name)
		case *syntax.Joined:
			needed = needed.plus(r.through([]any{part.On, part.Using}, need{Shown: part.Natural}))
		}
	})
	outer := needed.withoutQualified(names, nil)
	eachPart(s.From, func(part syntax.Command) {
		switch part := part.(type) {
		case *syntax.Table:
			own := needed.withoutQualified(names, []string{part.Name})
			if part.Source != nil {
				r.source(part.Source, own)
			} else {
				own.Shown = own.Shown || part.Columns != nil
				outer = outer.plus(resolveSelect(r, part.Query, own.unqualified(part.Name)))
			}
		case *syntax.Combined:
			outer = outer.plus(resolveSelect(r, part.Left, need{Shown: true})).plus(resolveSelect(r, part.Right, need{Shown: true}))
		case *syntax.Select:
			outer = outer.plus(resolveSelect(r, part, needed))
		}
	})
	return outer
}

// eachPart visits a FROM and the sides of its joins.
func eachPart(from syntax.Command, visit func(syntax.Command)) {
	visit(from)
	if joined, ok := from.(*syntax.Joined); ok {
		eachPart(joined.Left, visit)
		eachPart(joined.Right, visit)
	}
}

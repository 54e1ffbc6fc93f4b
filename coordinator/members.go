package coordinator

import (
	"slices"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() { registerExpr(compileMembers) }

func compileMembers(c *compiler, e *plan.Members) evaluator {
	structs, values := c.exprs(e.From), make(value.Row, len(e.From))
	wanted := func(name string) bool {
		return (e.Only == "" || value.MatchesPattern(e.Only, name)) &&
			!slices.ContainsFunc(e.Except, func(pattern string) bool { return value.MatchesPattern(pattern, name) })
	}
	taken := map[string]bool{}
	return func(row value.Row) (value.Value, error) {
		if err := structs.into(values, row); err != nil {
			return value.Null, err
		}
		clear(taken)
		var merged []value.Member
		for _, v := range values {
			if v.Kind() != value.Struct {
				continue
			}
			for _, m := range v.Members() {
				if taken[m.Name] {
					m.Name = e.ClashPrefix + m.Name
				}
				if !taken[m.Name] && wanted(m.Name) {
					merged = append(merged, value.Member{Name: value.Renamed(m.Name, e.Rename, e.RenameTo), Value: m.Value})
				}
				taken[m.Name] = true
			}
		}
		return value.OfStruct(merged), nil
	}
}

package translate

import (
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindSort) }

var sortCasts = map[string]value.Type{"str": value.String, "num": value.Double, "ip": value.IP}

func bindSort(b *binder, s *syntax.Sort) {
	b.sortBy(b.sortKeys(s.Keys)...)
	if s.Count > 0 {
		b.node = &plan.Limit{Input: b.node, Count: s.Count}
	}
}

func (b *binder) sortKeys(keys []syntax.SortKey) []plan.SortKey {
	bound := make([]plan.SortKey, len(keys))
	for i, key := range keys {
		bound[i] = plan.SortKey{Value: b.field(key.Field), Descending: key.Descending}
		if to, ok := sortCasts[key.As]; ok {
			bound[i].Value = b.convert(bound[i].Value, to)
		} else {
			b.adviseCast(key.Field, bound[i].Value)
			bound[i].Value = b.orderable(key.Field, bound[i].Value)
		}
	}
	return bound
}

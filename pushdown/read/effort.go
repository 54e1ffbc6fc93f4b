package read

import (
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// Efforts lists the work that the reads of a pushed plan would give the data nodes, beyond looking in their indices.
func Efforts(root plan.Node) (all []pushdown.Effort) {
	plan.Walk(root, nil, func(n plan.Node) {
		fetch, ok := n.(*plan.Fetch)
		if !ok {
			return
		}
		reader, ok := fetch.Reader.(*fallbackReader)
		if !ok {
			return
		}
		if adaptive, ok := reader.read.Physical.(*pushdown.Adaptive); ok {
			for _, e := range Efforts(adaptive.Whole) {
				e.MayShrink = e.MayShrink || !e.IsScripted // by the keys of a small side
				all = append(all, e)
			}
		} else if e := pushdown.EffortOf(reader.read.Physical); e.Work != pushdown.IndexOnly {
			all = append(all, e)
		}
	})
	return all
}

package engine

import (
	"context"
	"maps"

	"pplproxy/pushdown"
	"pplproxy/translate/plan"
)

// Physical plans a part of this query that has been through the rewriters, for a
// reader to run. few says that its searches find so few documents that checking
// them here is faster than any script or prefilter.
func (q *Query) Physical(ctx context.Context, root plan.Node, few bool) (plan.Node, error) {
	options := q.pushOptions()
	if few {
		options.Without = map[string]bool{pushdown.ScriptShape: true, "jsonPrefilter": true}
		maps.Copy(options.Without, q.without())
	}
	pushed, err := pushdown.Push(ctx, root, options)
	if err != nil {
		return nil, err
	}
	return pushed.Root, nil
}

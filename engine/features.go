package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/pushdown"
)

// Allows reports whether a feature may be used for this run of the query.
func (q *Query) Allows(feature pushdown.Feature) bool { return q.off.Allows(feature) }

// warnOfRequest passes on what binding found, and points out a name in ?without= or
// ?strategy= that does nothing.
func (q *Query) warnOfRequest(ctx context.Context) {
	for _, warning := range q.Plan.Warnings {
		diag.Warn(ctx, "%s", warning)
	}
	warn := func(parameter string, feature pushdown.Feature) {
		if feature == "" || feature.IsKnown() {
			return
		}
		hint := ""
		if name, ok := diag.Closest(string(feature), pushdown.FeatureNames()); ok {
			hint = fmt.Sprintf("; did you mean [%s]?", name)
		}
		diag.Warn(ctx, "%s=[%s] names no rule or strategy, and was ignored%s", parameter, feature, hint)
	}
	for _, feature := range slices.Sorted(maps.Keys(q.Without)) {
		warn("without", feature)
	}
	warn("strategy", q.Force)
}

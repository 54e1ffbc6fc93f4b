package proxy

import (
	"fmt"
	"strings"
	"time"

	"pplproxy/cluster"
	"pplproxy/engine"
	"pplproxy/plan"
)

func millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// profile is what goes beside the rows of a profiled query.
func (x *exchange) profile(q *engine.Query, prepared, answered time.Time) object {
	measured, usage, now := q.Profiled(), x.meter.Usage(), time.Now()
	phase := func(d time.Duration) object { return object{"time_ms": millis(d)} }
	profile := object{
		"summary": object{
			"total_time_ms":       millis(now.Sub(x.started)),
			"cluster_time_ms":     millis(usage.Time),
			"coordinator_time_ms": millis(now.Sub(x.started) - usage.Time),
			"cluster_requests":    usage.Requests,
			"cluster_reply_bytes": usage.ReplyBytes,
		},
		"fallbacks": append([]cluster.Fallback{}, usage.Fallbacks...),
		"phases": object{
			"analyze": phase(prepared.Sub(x.started)), "optimize": phase(measured.Planning),
			"execute": phase(answered.Sub(prepared) - measured.Planning), "format": phase(now.Sub(answered)),
		},
	}
	body := object{"query": x.Text, "profile": profile, "logicalPlan": planLines(q.Plan.Root), "recommendations": []string{}}
	if len(measured.Steps) > 0 {
		root := measured.Steps[len(measured.Steps)-1]
		profile["plan"], body["physicalPlan"], body["operator_tree"] = stepTree(root), planLines(measured.Physical), operators(root)
	}
	return body
}

func planLines(root plan.Node) []string {
	return strings.Split(strings.TrimSpace(plan.Format(root)), "\n")
}

func stepTree(step *engine.Step) object {
	tree := object{"node": plan.NameOf(step.Node), "description": plan.Describe(step.Node), "time_ms": millis(step.Time), "rows": step.Rows}
	var children []object
	for _, input := range step.Inputs {
		children = append(children, stepTree(input))
	}
	if children != nil {
		tree["children"] = children
	}
	return tree
}

// operators lists the steps in the order that rows pass them, each with its own time.
func operators(step *engine.Step) (list []object) {
	own := step.Time
	for _, input := range step.Inputs {
		list, own = append(list, operators(input)...), own-input.Time
	}
	_, isRead := step.Node.(*plan.Fetch)
	description := plan.Describe(step.Node)
	return append(list, object{
		"source": description, "node_type": []string{plan.NameOf(step.Node)}, "description": []string{description},
		"actual_time_ms": fmt.Sprintf("%.2f ms", millis(max(own, 0))), "actual_rows": step.Rows, "is_pushed_down": isRead,
	})
}

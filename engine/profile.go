package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// Profile is what a run of a query measured.
type Profile struct {
	// Planning is the time that pushdown took.
	Planning time.Duration
	// Physical is the first plan that ran, and Steps the roots of all that did.
	Physical plan.Node
	Steps    []*Step
}

// Step is one node's share, summed over all the times that it ran.
type Step struct {
	Node plan.Node
	// Time includes the inputs'.
	Time   time.Duration
	Rows   int
	Inputs []*Step
}

// Profiled returns the measurements of a query that asked for them and has ended.
func (q *Query) Profiled() Profile {
	q.profiler.mu.Lock()
	defer q.profiler.mu.Unlock()
	return Profile{Planning: q.profiler.planning, Physical: q.profiler.physical, Steps: q.profiler.top.Inputs}
}

type profiler struct {
	mu       sync.Mutex
	top      Step
	planning time.Duration
	physical plan.Node
}

type stepKey struct{}

func (p *profiler) planned(pushed *pushdown.Plan, took time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.planning += took
	if p.physical == nil && pushed != nil {
		p.physical = pushed.Root
	}
}

func (p *profiler) observe(ctx context.Context, n plan.Node, open plan.Runner) (plan.Rows, error) {
	step, started := p.stepOf(ctx, n), time.Now()
	rows, err := open(context.WithValue(ctx, stepKey{}, step), n)
	p.add(step, started, 0)
	if err != nil {
		return nil, err
	}
	return &timedRows{Rows: rows, profiler: p, step: step}, nil
}

func (p *profiler) stepOf(ctx context.Context, n plan.Node) *Step {
	p.mu.Lock()
	defer p.mu.Unlock()
	parent, ok := ctx.Value(stepKey{}).(*Step)
	if !ok {
		parent = &p.top
	}
	if i := slices.IndexFunc(parent.Inputs, func(s *Step) bool { return s.Node == n }); i >= 0 {
		return parent.Inputs[i]
	}
	step := &Step{Node: n}
	parent.Inputs = append(parent.Inputs, step)
	return step
}

func (p *profiler) add(step *Step, started time.Time, rows int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	step.Time += time.Since(started)
	step.Rows += rows
}

type timedRows struct {
	plan.Rows
	profiler *profiler
	step     *Step
}

func (t *timedRows) Next(ctx context.Context) ([]value.Row, error) {
	started := time.Now()
	batch, err := t.Rows.Next(context.WithValue(ctx, stepKey{}, t.step))
	t.profiler.add(t.step, started, len(batch))
	return batch, err
}

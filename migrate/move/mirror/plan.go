package mirror

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/migrate/move/route"
)

// Plan is what a move would do, and what stands in its way.
type Plan struct {
	Name string `json:"name"`
	route.Spec
	CanStart bool `json:"can_start"`
	Size
	Indices []PlannedIndex `json:"indices"`
	Streams []Group        `json:"streams"`
	Aliases []Group        `json:"aliases"`
	// Estimate is missing if an obstacle keeps it from being made.
	Estimate *Estimate `json:"estimate,omitempty"`
	// Copied lists what the move takes along, and Left what it does not.
	Copied    []string  `json:"copied"`
	Left      []Chore   `json:"left_to_you"`
	Obstacles Obstacles `json:"obstacles"`
	// Rejected are the documents that the copy would not take, among the Checked ones.
	Rejected []Rejection `json:"rejected"`
	Checked  int64       `json:"documents_checked"`
}

// Size is that of the primary shards.
type Size struct {
	Documents int64 `json:"documents"`
	Bytes     int64 `json:"bytes"`
}

func (s *Size) add(other Size) {
	s.Documents += other.Documents
	s.Bytes += other.Bytes
}

// PlannedIndex is an index of a plan.
type PlannedIndex struct {
	Name string `json:"name"`
	Size
	Shards       int `json:"shards"`
	ShardsOfCopy int `json:"shards_of_copy"`
}

// Group is a data stream or an alias, as far as its indices are in the move.
type Group struct {
	Name string `json:"name"`
	Size
	Indices []string `json:"indices"`
}

// Estimate is how long the first copy would take.
type Estimate struct {
	Seconds float64 `json:"seconds"`
	Method  string  `json:"method"`
}

// Chore is something that a move leaves to a person.
type Chore struct {
	What   string `json:"what"`
	Remedy string `json:"remedy"`
}

// planner makes a Plan. The number of its requests does not grow with that of the indices.
type planner struct {
	*Mirror
	plan *Plan
	// names are those of the indices that could be copied, and sizes and wanted are by them.
	names  []string
	sizes  map[string]Size
	wanted map[string]definition
}

// Plan reads as the caller. It makes hidden indices for its trials, and deletes them again.
// It looks for rejected documents until patience is over.
func (m *Mirror) Plan(ctx context.Context, patience time.Duration, known Obstacles) (*Plan, error) {
	m.isFirst = true
	p := &planner{Mirror: m, sizes: map[string]Size{}, wanted: map[string]definition{}, plan: &Plan{
		Name: m.record.Name, Spec: m.record.Spec, Obstacles: append(Obstacles{}, known...),
		Indices: []PlannedIndex{}, Copied: []string{}, Left: []Chore{}, Rejected: []Rejection{},
	}}
	if err := m.read(ctx); err != nil {
		return nil, err
	}
	steps := []func(context.Context) error{p.takeStock, p.findObstacles, p.compareClusters, p.probeDefinitions, p.rehearseSharing, p.estimate}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	if err := p.findRejected(ctx, patience); err != nil {
		return nil, err
	}
	p.plan.CanStart = p.canStart()
	return p.plan, nil
}

func (p *planner) canStart() bool {
	return !slices.ContainsFunc(p.plan.Obstacles, func(o Obstacle) bool { return o.Stops == StopsStart })
}

func (p *planner) leave(what, remedy string) { p.plan.Left = append(p.plan.Left, Chore{what, remedy}) }

// takeStock lists the indices, the data streams and the aliases.
func (p *planner) takeStock(ctx context.Context) error {
	_ = refreshAll(ctx, p.from, p.record.Index) // without that right, the newest documents are not counted
	sizes, err := sizesOf(ctx, p.from, p.record.Index)
	if err != nil {
		return err
	}
	streams, aliases := groups{}, groups{}
	for _, name := range slices.Sorted(maps.Keys(p.originals)) {
		x := p.originals[name]
		p.sizes[name] = sizes[x.name]
		p.wanted[name] = p.definitionFor(name)
		planned := PlannedIndex{Name: x.name, Size: sizes[x.name], Shards: int(x.layout[0]), ShardsOfCopy: p.wanted[name].shards()}
		if copied := p.copies[name]; copied != nil {
			planned.ShardsOfCopy = int(copied.layout[0])
		}
		p.plan.Indices = append(p.plan.Indices, planned)
		p.plan.add(planned.Size)
		if x.stream != "" {
			streams.add(x.stream, planned)
		}
		for alias := range x.aliases.Map() {
			aliases.add(alias, planned)
		}
		if why, _ := p.obstacleOf(x); why == "" {
			p.names = append(p.names, name)
		}
	}
	p.plan.Streams = streams.sorted()
	p.plan.Aliases = aliases.sorted()
	p.plan.Copied = append(p.plan.Copied, fmt.Sprintf("the documents, settings, mappings and aliases of %d indices", len(p.originals)))
	return nil
}

func sizesOf(ctx context.Context, c *cluster.Cluster, expression string) (map[string]Size, error) {
	reply, err := get(ctx, c, cluster.Path(expression, "_stats", "docs,store"), "ignore_unavailable", "true",
		"forbid_closed_indices", "false", "filter_path", "indices.*.primaries.docs.count,indices.*.primaries.store.size_in_bytes")
	sizes := map[string]Size{}
	for name, each := range reply.Get("indices").ForEach {
		sizes[name.Str] = Size{Documents: each.Get("primaries.docs.count").Int(), Bytes: each.Get("primaries.store.size_in_bytes").Int()}
	}
	return sizes, err
}

type groups map[string]Group

func (g groups) add(name string, index PlannedIndex) {
	group := g[name]
	group.Name = name
	group.add(index.Size)
	group.Indices = append(group.Indices, index.Name)
	g[name] = group
}

func (g groups) sorted() []Group {
	return append([]Group{}, slices.SortedFunc(maps.Values(g), func(a, b Group) int { return cmp.Compare(a.Name, b.Name) })...)
}

// findObstacles runs the checks of a start and of a switch that change nothing.
func (p *planner) findObstacles(ctx context.Context) error {
	if len(p.originals) == 0 {
		p.plan.Obstacles.Add(p.noIndex(), "look at the name, and at from")
		return nil
	}
	found, err := p.startObstacles(ctx)
	if p.plan.Obstacles = append(p.plan.Obstacles, found...); err != nil || p.record.InPlace() {
		return err
	}
	if err := p.addRefusal(p.checkPipelines(ctx), StopsSwitch); err != nil {
		return err
	}
	return p.checkExisting(ctx)
}

// addRefusal takes a conflict for an obstacle, and returns any other error. A conflict's text ends with its remedy.
func (p *planner) addRefusal(err error, stops string) error {
	if !diag.HasCode(err, diag.Conflict) {
		return err
	}
	problem, remedy := cutLast(err.Error(), "; ")
	p.plan.Obstacles = append(p.plan.Obstacles, Obstacle{Problem: problem, Remedy: remedy, Stops: stops})
	return nil
}

// checkExisting samples some of the indices that the other cluster has already.
func (p *planner) checkExisting(ctx context.Context) error {
	const mostSampled = 5
	existing := slices.DeleteFunc(slices.Clone(p.names), func(name string) bool {
		return p.copies[name] == nil || p.copies[name].closed || p.copies[name].uuid == p.originals[name].uuid
	})
	if len(existing) > mostSampled {
		p.leave(fmt.Sprintf("%d of the indices exist on %s, and the plan has sampled the first %d", len(existing), p.record.To, mostSampled),
			"delete those that are not copies; the start samples them all")
	}
	for _, name := range existing[:min(len(existing), mostSampled)] {
		_, err := p.checkIsCopy(ctx, name)
		if err := p.addRefusal(err, StopsStart); err != nil {
			return err
		}
	}
	return nil
}

// rehearsal is a walk over the shared definitions for a plan.
type rehearsal struct {
	plan *Plan
	// stops is the step that would do the walk.
	stops string
}

func (p *planner) rehearseSharing(ctx context.Context) error {
	if p.record.InPlace() {
		return nil
	}
	s := p.newSharing(true)
	s.rehearsal = &rehearsal{plan: p.plan, stops: StopsStart}
	s.copyUsed(ctx)
	s.rehearsal.stops = StopsSwitch
	s.copyNamed(ctx)
	return s.err
}

// rehearse has the copy's cluster check a definition without storing it. It has no such request for scripts and search pipelines.
func (s *sharing) rehearse(ctx context.Context, k kind, name string, ours gjson.Result) {
	s.rehearsal.plan.Copied = append(s.rehearsal.plan.Copied, fmt.Sprintf("the %s [%s], at the %s", k.noun, name, s.rehearsal.stops))
	var err error
	switch k {
	case pipeline:
		err = s.probePipeline(ctx, s.bodyFor(k, ours))
	case template, legacyTemplate:
		err = s.probeTemplate(ctx, k, name, ours)
	}
	s.noteRefusal(k, name, err)
}

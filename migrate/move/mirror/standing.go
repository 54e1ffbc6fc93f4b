// Package mirror copies a move's indices from the side that serves to the other, and keeps the copy current.
//
// The proxies share out the shards through a work document, and each follows its own by their sequence
// numbers. Whatever a proxy does late, because it was paused or a request was delayed, either is noticed
// before a switch or cannot change a document after it.
//
// Start reading at standing.go, which is all that a switch asks for. mirror.go and shared.go copy the
// definitions, and runner.go and part.go the documents. in_place.go has what differs within one cluster, and plan.go the dry run.
package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"pplproxy/changefeed"
	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/dsl"
	"pplproxy/migrate/move/route"
)

// Standing is how the copy stands against the serving side.
type Standing struct {
	// Problem is what holds the copying up. HasFailed means that trying again will not help.
	Problem   string
	HasFailed bool
	// IsFilled is set once every shard has been copied whole.
	IsFilled bool
	// Operations and Lag say how far the copy is behind.
	Operations int64
	Lag        time.Duration
	// Difference says why the copy may not be the same as the serving side. It is "" if it is.
	Difference string
	// Writable are the serving indices that Block has yet to deal with.
	Writable []string
	// Aliases are the names beside the move's patterns by which writes reach its indices.
	Aliases []string
	// Fingerprint is that of the serving side.
	Fingerprint string
	// rejected is by index.
	rejected map[string][]rejected
}

// Begin copies the definitions as the caller, and returns the indices' aliases. It overwrites nothing.
func (m *Mirror) Begin(ctx context.Context) (aliases []string, err error) {
	m.isFirst = true
	if err := m.read(ctx); err != nil {
		return nil, err
	}
	if len(m.originals) == 0 {
		return nil, diag.New(diag.IndexNotFound, "%s", m.noIndex())
	}
	if obstacles, err := m.startObstacles(ctx); err != nil || len(obstacles) > 0 {
		return nil, cmp.Or(err, obstacles.Err())
	}
	return m.aliases(), m.align(ctx, false)
}

func (m *Mirror) noIndex() string {
	return fmt.Sprintf("no index on %s matches [%s]", m.record.From, m.record.Index)
}

func (m *Mirror) aliases() []string {
	names := aliasesOf(m.originals)
	for _, name := range slices.Sorted(maps.Keys(m.originals)) {
		if m.record.InPlace() && !m.record.Covers(name) { // it has joined an alias since the start
			names = append(names, name)
		}
	}
	return names
}

// Undo deletes what Begin has made.
func (m *Mirror) Undo(ctx context.Context) (err error) {
	// Data streams go before their templates, and those before their components.
	for _, path := range slices.Backward(m.undo) {
		err = errors.Join(err, change(ctx, m.to, http.MethodDelete, nil, path...))
	}
	return errors.Join(err, m.dropWork(ctx))
}

// Look brings the definitions up to date, and says how the documents stand.
func (m *Mirror) Look(ctx context.Context, isHeld bool) (Standing, error) {
	m.isSealed = false
	standing, _, err := m.lookAtBoth(ctx, isHeld)
	return standing, err
}

// Prepare does what it can of a switch while writes go on, and refuses one that would break something.
func (m *Mirror) Prepare(ctx context.Context) error {
	if m.record.InPlace() {
		clear(m.drained)
		// A clone begins with a flush, which is short after this one.
		_, err := m.from.Do(ctx, cluster.Request{Method: http.MethodPost, Path: cluster.Path(m.record.Index, "_flush"), Query: skipMissing})
		return cmp.Or(err, m.copyTombstones(ctx))
	}
	if obstacles, err := m.aliasObstacles(ctx); err != nil || len(obstacles) > 0 {
		return cmp.Or(err, obstacles.Err())
	}
	if err := m.checkPipelines(ctx); err != nil {
		return err
	}
	if err := m.shareAll(ctx); err != nil {
		return err
	}
	return m.copyTombstones(ctx)
}

// Seal stops all writes to the copy, and makes it fit to serve. The record must be sealed.
func (m *Mirror) Seal(ctx context.Context) error {
	m.isSealed = true
	if err := m.shutGates(ctx); err != nil {
		return err
	}
	var steps errgroup.Group
	steps.Go(func() error { return m.handOver(ctx) })
	steps.Go(func() error { return m.commitCopies(ctx) })
	steps.Go(func() error { return m.copyTombstones(ctx) })
	steps.Go(func() error { return m.noteClones(ctx) })
	steps.Go(func() error { return refreshAll(ctx, m.from, m.record.Index) })
	steps.Go(func() error { return refreshAll(ctx, m.to, m.record.Copies()) })
	return steps.Wait()
}

func refreshAll(ctx context.Context, c *cluster.Cluster, expression string) error {
	query := url.Values{"ignore_unavailable": {"true"}, "expand_wildcards": {"open,hidden"}}
	_, err := c.Do(ctx, cluster.Request{Method: http.MethodPost, Path: cluster.Path(expression, "_refresh"), Query: query})
	return err
}

// LastLook is Look after Seal. It also compares the counts, which do not rest on what the proxies report.
func (m *Mirror) LastLook(ctx context.Context) (Standing, error) {
	standing, pairs, err := m.lookAtBoth(ctx, true)
	if err != nil || standing.Difference != "" {
		return standing, err
	}
	if len(m.handOvers()) > 0 {
		standing.Difference = "the copy lacks a final pipeline or a block"
	}
	for _, p := range pairs {
		if p.copied.isAsync() && !slices.Equal(p.stateOfCopy.Heads, p.stateOfCopy.Committed) {
			standing.Difference = fmt.Sprintf("the copy of [%s] is not all on disk", p.name)
		}
		if len(p.copied.gates) > 0 {
			standing.Difference = fmt.Sprintf("the copy of [%s] is being given a higher primary term", p.name)
		}
		if len(p.original.gates) > 0 && m.record.InPlace() {
			standing.Difference = fmt.Sprintf("the block of [%s] is being changed", p.name)
		}
		if err := m.compareCounts(ctx, p, int64(len(standing.rejected[p.name]))); err != nil {
			return standing, err
		}
	}
	return standing, nil
}

// compareCounts asks the shards if the statistics disagree, since those count nested objects, which only one side may have.
func (m *Mirror) compareCounts(ctx context.Context, p *pair, lacking int64) error {
	if p.state.Documents == p.stateOfCopy.Documents && lacking == 0 {
		return nil
	}
	ours, err := countDocuments(ctx, m.from, p.original)
	if err != nil {
		return err
	}
	theirs, err := countDocuments(ctx, m.to, p.copied)
	if err != nil || ours == theirs+lacking {
		return err
	}
	return conflict("[%s] has %d documents and its copy %d; delete the move and start it again, which repairs the copy", p.name, ours, theirs)
}

func countDocuments(ctx context.Context, c *cluster.Cluster, x *index) (total int64, err error) {
	for number := range int(x.layout[0]) {
		shard := changefeed.Shard{Cluster: c, Index: x.name, Number: number}
		reply, err := shard.Search(ctx, dsl.Object{"size": 0, "track_total_hits": true})
		if err != nil {
			return 0, err
		}
		total += reply.Get("hits.total.value").Int()
	}
	return total, nil
}

// Finish leaves the copy of a move that has ended as an index like its original. In place, it deletes the copy.
func (m *Mirror) Finish(ctx context.Context) error {
	if err := m.read(ctx); err != nil {
		return err
	}
	if m.record.InPlace() {
		return errors.Join(m.shutGates(ctx), m.dropSpares(ctx), m.dropWork(ctx))
	}
	return errors.Join(m.shutGates(ctx), m.openClosed(ctx), m.handOver(ctx), m.dropWork(ctx))
}

func (m *Mirror) dropWork(ctx context.Context) error {
	drop := func(id string) error {
		return change(route.AsService(ctx), m.work.Cluster, http.MethodDelete, nil, m.work.Index, "_doc", id)
	}
	return errors.Join(drop(m.work.ID), drop(m.agreements().ID))
}

var skipMissing = url.Values{"ignore_unavailable": {"true"}}

func (m *Mirror) lookAtBoth(ctx context.Context, isHeld bool) (Standing, []*pair, error) {
	var shared *work
	var reports errgroup.Group
	reports.Go(func() (err error) {
		shared, err = m.work.Read(ctx)
		return err
	})
	pairs, err := m.pairs(ctx, isHeld)
	if err := cmp.Or(reports.Wait(), err); err != nil {
		return Standing{}, nil, err
	}
	standing := m.standingOf(shared, pairs)
	err = m.judgeRejected(ctx, &standing, pairs)
	return standing, pairs, err
}

func (m *Mirror) standingOf(shared *work, pairs []*pair) Standing {
	if shared.Turn < m.record.Turn {
		shared.turn(m.record.Turn)
	}
	s := Standing{IsFilled: true, Aliases: m.aliases(), Fingerprint: route.Fingerprint(m.states[0]), rejected: map[string][]rejected{}}
	unpaired := maps.Clone(m.states[0])
	s.Problem, s.HasFailed = shared.problem()
	for _, p := range pairs {
		delete(unpaired, p.original.name)
		s.rejected[p.name] = shared.rejectedOf(p)
		if m.mustBlock(p) {
			s.Writable = append(s.Writable, p.name)
		}
		for shard := range int(p.original.layout[0]) {
			unit, at, ok := shared.reached(p, shard)
			left := int64(0)
			if shard < len(p.state.Heads) {
				left = p.state.Heads[shard] + 1
			}
			if ok {
				left -= min(at.Done[shard]+1, left)
			}
			if left > 0 || !ok || !at.Exact {
				s.Operations += left
				s.Lag = max(s.Lag, time.Since(cmp.Or(unit.AsOf, m.record.Started)))
			}
			s.IsFilled = s.IsFilled && !unit.AsOf.IsZero()
		}
		s.Difference = cmp.Or(s.Difference, shared.difference(p))
		if clone := m.clones[p.name]; clone != nil && m.states[1][clone.name].History == "" {
			s.Difference = fmt.Sprintf("the clone of [%s] is not ready", p.name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unpaired)) {
		s.Difference = fmt.Sprintf("[%s] is being deleted", name)
	}
	return s
}

func (m *Mirror) mustBlock(p *pair) bool {
	if m.record.InPlace() {
		return !m.isStill(p.original) || m.clones[p.name] == nil
	}
	return !p.original.blocks.refusesWrites() && !p.original.blocks.fullDisk
}

// difference returns "" if every operation is copied and nothing else has reached the copy, in the histories that both have now.
func (w *work) difference(p *pair) string {
	if !p.isReady() {
		return fmt.Sprintf("[%s] or its copy has a shard that is not ready", p.name)
	}
	for shard, head := range p.state.Heads {
		_, at, ok := w.reached(p, shard)
		if !ok || !at.Exact || at.Done[shard] != head {
			return fmt.Sprintf("the copy of [%s] is behind", p.name)
		}
		for shardOfCopy, mark := range at.Marks {
			if p.stateOfCopy.Heads[shardOfCopy] != mark {
				return fmt.Sprintf("the copy of [%s] has writes that are not accounted for", p.name)
			}
		}
	}
	return ""
}

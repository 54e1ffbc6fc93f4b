package read

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// Unusable is how a reader says that some features cannot give the exact answer here:
// a guard tripped, a reply was inexact, or the cluster refused.
type Unusable struct {
	Features []pushdown.Feature
	// Why is shown to the caller. It tells nothing of the documents.
	Why string
	// Cause is the cluster's refusal, if there was one.
	Cause error
}

func (u *Unusable) Error() string {
	if u.Cause != nil {
		return u.Cause.Error()
	}
	return fmt.Sprintf("%v cannot be used: %s", u.Features, u.Why)
}

func (u *Unusable) Unwrap() error { return u.Cause }

func unusable(why string, features ...pushdown.Feature) error {
	return &Unusable{Features: features, Why: why}
}

// remedies say what to do without when a cluster refuses, the smallest sacrifice first.
var remedies = []struct {
	fault    cluster.Fault
	features []pushdown.Feature
	why      string
}{
	{cluster.NoSeqNo, pushdown.NeedSequenceNumbers, "an index has no sequence numbers"},
	{cluster.UnknownZone, []pushdown.Feature{pushdown.NamedZone}, "the cluster does not know the time zone"},
	{cluster.TooManyDocValues, []pushdown.Feature{pushdown.ColumnarScan}, "the index allows fewer doc value fields"},
	{cluster.NoExpensiveQueries | cluster.TooComplex | cluster.TooManyClauses, []pushdown.Feature{pushdown.ExpensiveQueries}, "the cluster refused an expensive query"},
	{cluster.NoScripts | cluster.ScriptFailed | cluster.NoExpensiveQueries, []pushdown.Feature{pushdown.Script}, "a script was refused, or met data that only the proxy can judge"},
	{cluster.OverLimit | cluster.NotSearchable, []pushdown.Feature{pushdown.AllPushdown, slicedScan}, "the request asks for more than the cluster allows"},
}

// diagnose returns what to turn off after err, or nil if nothing that is still on would help.
func diagnose(err error, off pushdown.Features) *Unusable {
	helps := func(features []pushdown.Feature) bool {
		return slices.ContainsFunc(features, func(f pushdown.Feature) bool { return !off[f] })
	}
	if u, ok := errors.AsType[*Unusable](err); ok && helps(u.Features) {
		return u
	}
	fault := cluster.Classify(err)
	for _, remedy := range remedies {
		if fault.Has(remedy.fault) && helps(remedy.features) {
			return &Unusable{Features: remedy.features, Why: remedy.why, Cause: err}
		}
	}
	return nil
}

// FallBack is the one way in which features are given up. It returns off with those
// that err blames, or false if err must fail the query. The set only grows, so every
// loop around it ends.
func (c *Clusters) FallBack(ctx context.Context, err error, off pushdown.Features) (pushdown.Features, bool) {
	u := diagnose(err, off)
	if u == nil || ctx.Err() != nil {
		return off, false
	}
	if refusal, ok := errors.AsType[*cluster.Error](err); ok && cluster.Classify(err).Has(cluster.NoScripts) {
		scriptRefusals.Remember(c.Catalog, catalog.ClusterKey(refusal.Cluster), true)
	}
	for _, f := range u.Features {
		cluster.NoteFallback(ctx, cluster.Fallback{Feature: string(f.Base()), Why: u.Why})
	}
	return off.With(u.Features...), true
}

// scriptRefusals spares queries a refused request after a cluster forbade one script.
var scriptRefusals = catalog.NewFact[bool](30 * time.Second)

func (c *Clusters) refusesScripts(name string) bool {
	refuses, _ := scriptRefusals.Recall(c.Catalog, catalog.ClusterKey(name))
	return refuses
}

// fallbackReader stands around the reader of every Fetch, and reads the same rows
// another way if that one cannot.
type fallbackReader struct {
	plan.Reader
	clusters *Clusters
	planner  *pushdown.Planner
	read     pushdown.Read
}

func (c *Clusters) withFallback(p *pushdown.Planner, read pushdown.Read) plan.Reader {
	first := &planner{Planner: p, catalog: c.Catalog, shared: c}
	return &fallbackReader{Reader: first.reader(read.Physical), clusters: c, planner: p, read: read}
}

func (r *fallbackReader) String() string { return r.read.Physical.String() }

// Open implements plan.Reader.
func (r *fallbackReader) Open(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	rows, err := r.Reader.Open(ctx, run)
	if err != nil {
		return r.reopen(ctx, run, err)
	}
	watched := &fallbackRows{Rows: rows, off: r.planner.Without, reopen: func(err error) (plan.Rows, error) { return r.reopen(ctx, run, err) }}
	if groups, ok := r.read.Physical.(*pushdown.Aggregation); ok {
		watched.keys = len(groups.Keys)
	}
	return watched, nil
}

// reopen reads without what err blames. The new plan's own fetches fall back in turn.
func (r *fallbackReader) reopen(ctx context.Context, run plan.Runner, err error) (plan.Rows, error) {
	u := diagnose(err, r.planner.Without)
	if u == nil || u.Features[0].Kind() == pushdown.Rewrite { // which only the engine can undo
		return nil, err
	}
	off, ok := r.clusters.FallBack(ctx, u, r.planner.Without)
	if !ok {
		return nil, err
	}
	next := &planner{Planner: r.planner.With(off), catalog: r.clusters.Catalog, shared: r.clusters}
	if u.Features[0].Kind() == pushdown.Strategy {
		return r.clusters.withFallback(next.Planner, r.read).Open(ctx, run)
	}
	return next.start(ctx, run, r.read.Logical, r.read.Columns)
}

// fallbackRows change to another plan in mid-read, if no row has left yet or if they
// can tell which have. Otherwise they pass an Unusable on, and the query starts again.
type fallbackRows struct {
	plan.Rows
	off    pushdown.Features
	reopen func(error) (plan.Rows, error) // nil once it was called
	// keys, if positive, is the number of leading cells by which the rows ascend.
	keys   int
	served bool
	last   value.Row
}

func (f *fallbackRows) Next(ctx context.Context) ([]value.Row, error) {
	for {
		batch, err := f.Rows.Next(ctx)
		switch {
		case err != nil:
			if err = f.resume(err); err != nil {
				return nil, err
			}
		case len(batch) == 0:
			return nil, nil
		default:
			if batch = f.unserved(batch); len(batch) > 0 {
				return batch, nil
			}
		}
	}
}

func (f *fallbackRows) resume(err error) error {
	u := diagnose(err, f.off)
	if u == nil || f.reopen == nil {
		return err
	}
	if f.served && f.keys == 0 {
		return u
	}
	f.Close() // first, so that both reads do not hold memory or snapshots at once
	f.Rows = plan.RowsOf(nil)
	rows, err := f.reopen(u)
	if err == nil {
		f.Rows, f.reopen = rows, nil
	}
	return err
}

// unserved notes how far the first read has come, and cuts that much from the second.
func (f *fallbackRows) unserved(batch []value.Row) []value.Row {
	if f.reopen != nil {
		f.served, f.last = true, batch[len(batch)-1][:f.keys].Clone()
	} else if f.served {
		return slices.DeleteFunc(batch, func(row value.Row) bool { return slices.CompareFunc(row[:f.keys], f.last, value.Compare) <= 0 })
	}
	return batch
}

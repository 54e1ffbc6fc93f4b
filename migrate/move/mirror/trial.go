package mirror

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/bulk"
	"pplproxy/migrate/move/route"
	"pplproxy/migrate/move/shape"
)

// Only an index can say how fast it takes documents, and which it rejects. So a plan makes hidden ones for a moment.

const trialPrefix = ".pplproxy-plan-"

var errEnough = errors.New("the trial is over")

// withTrialIndex calls use with the name of a new index, and how long that took to make. It belongs to the proxy's own identity.
func (p *planner) withTrialIndex(ctx context.Context, wanted definition, use func(name string, creation time.Duration) error) error {
	ctx = route.AsService(ctx)
	name := trialPrefix + strconv.FormatInt(time.Now().Unix(), 10) + "-" + strings.ToLower(rand.Text()[:8])
	wanted.settings = maps.Clone(wanted.settings)
	wanted.settings[shape.Hidden] = `"true"`
	began := time.Now()
	err := send(ctx, p.to, http.MethodPut, wanted.body(), name)
	if err == nil {
		err = use(name, time.Since(began))
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if left := change(ctx, p.to, http.MethodDelete, nil, name); left != nil && !cluster.IsDenied(err) {
		return fmt.Errorf("the plan's index [%s] could not be deleted: %w", name, left)
	}
	return err
}

// dropOldTrials deletes what a proxy left that died during a plan.
func (p *planner) dropOldTrials(ctx context.Context) {
	ctx = route.AsService(ctx)
	// If this fails, a later plan does it.
	left, _ := get(ctx, p.to, cluster.Path(trialPrefix+"*", "_settings", "index.creation_date"), "expand_wildcards", "all")
	for name, each := range left.ForEach {
		if time.Since(time.UnixMilli(each.Get("settings.index.creation_date").Int())) > time.Hour {
			_ = send(ctx, p.to, http.MethodDelete, nil, name.Str)
		}
	}
}

// try writes documents to a trial index, and returns the reasons for those that it rejects, by their places among the hits.
func (p *planner) try(ctx context.Context, index string, hits []gjson.Result) (map[int]string, error) {
	actions, prefix := make([]action, len(hits)), rand.Text()[:8]
	for i, hit := range hits {
		head := bulk.Head{Name: "create", Index: index, ID: prefix + strconv.Itoa(i), Routing: hit.Get("_routing").Str}
		actions[i] = action{Head: head, source: cmp.Or(hit.Get("_source").Raw, "{}")}
	}
	done, err := perform(route.AsService(ctx), p.to, noGate, actions)
	reasons := map[int]string{}
	for _, each := range done.refused {
		i, _ := strconv.Atoi(each.ID[len(prefix):]) // as it was written above
		reasons[i] = fmt.Sprintf("%.400s", strings.ReplaceAll(each.failure.Reason, each.ID, hits[i].Get("_id").Str))
	}
	return reasons, err
}

// trial is the copy of a part of one index.
type trial struct {
	creation time.Duration
	workers  int
	mutex    sync.Mutex
	// pages has how many documents were copied by the end of each, from the start.
	pages    []count
	rejected []Rejection
}

// rate is that of the second half, by when the cluster is warm.
func (t *trial) rate() float64 {
	first, last := t.pages[0], t.pages[len(t.pages)-1]
	if len(t.pages) > 4*t.workers {
		first = t.pages[len(t.pages)/2]
	}
	return float64(last.documents-first.documents) / max(last.at.Sub(first.at), time.Millisecond).Seconds()
}

// estimate copies the largest index for a few seconds, as a move would. That also tries its whole definition.
func (p *planner) estimate(ctx context.Context) error {
	if len(p.names) == 0 {
		return nil
	}
	p.dropOldTrials(ctx)
	largest := slices.MaxFunc(p.names, func(a, b string) int { return cmp.Compare(p.sizes[a].Documents, p.sizes[b].Documents) })
	t := &trial{workers: min(p.units(), unitsAtOnce)}
	err := p.withTrialIndex(ctx, p.wanted[largest], func(name string, creation time.Duration) error {
		t.creation = creation
		return p.runTrial(ctx, t, p.originals[largest], name)
	})
	switch isRefused := isRefusedDefinition(err) || cluster.IsDenied(err); {
	case isRefused && p.canStart():
		p.plan.Obstacles.Add(fmt.Sprintf("%s does not accept a trial copy of [%s]: %s", p.record.To, largest, reasonOf(err)),
			"change settings or mappings, or put that right")
	case isRefused:
	case err != nil:
		return err
	default:
		p.plan.Estimate = p.estimateBy(t, largest)
		p.plan.Rejected = append(p.plan.Rejected, t.rejected...)
		p.plan.Checked = t.pages[len(t.pages)-1].documents
	}
	return nil
}

// units is into how many pieces the copying would be cut.
func (p *planner) units() int {
	names := map[string]bool{}
	for _, name := range p.names {
		x := p.originals[name]
		planned := pair{name: name, original: x, copied: &index{layout: [2]int64{int64(p.wanted[name].shards()), x.layout[1]}}}
		for shard := range int(x.layout[0]) {
			names[planned.unitOf(shard)] = true
		}
	}
	return len(names)
}

func (p *planner) runTrial(ctx context.Context, t *trial, x *index, into string) error {
	const length = 3 * time.Second
	states, err := catalog.States(ctx, p.from, x.name)
	if err != nil {
		return err
	}
	heads := states[x.name].Heads
	// Each shard is cut into stretches, so that every worker has one.
	stretches := int64((t.workers + len(heads) - 1) / max(len(heads), 1))
	t.pages = []count{{at: time.Now()}}
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(t.workers)
	for shard, head := range heads {
		for stretch := range stretches {
			from, to := (head+1)*stretch/stretches-1, (head+1)*(stretch+1)/stretches-1
			workers.Go(func() error {
				return readAhead(ctx, x.feed(p.from), shard, from, to, func(hits []gjson.Result, _ int64) error {
					reasons, err := p.try(ctx, into, hits)
					if err == nil && t.note(x.name, hits, reasons) > length {
						return errEnough
					}
					return err
				})
			})
		}
	}
	if err := workers.Wait(); !errors.Is(err, errEnough) {
		return err
	}
	return nil
}

// note counts a page, and returns for how long the trial has run.
func (t *trial) note(index string, hits []gjson.Result, reasons map[int]string) time.Duration {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.pages = append(t.pages, count{time.Now(), t.pages[len(t.pages)-1].documents + int64(len(hits))})
	for _, i := range slices.Sorted(maps.Keys(reasons)) {
		if k := keyOf(hits[i]); len(t.rejected) < mostRejected {
			t.rejected = append(t.rejected, Rejection{Index: index, ID: k.ID, Routing: k.Routing, Reason: reasons[i]})
		}
	}
	return time.Since(t.pages[0].at)
}

func (p *planner) estimateBy(t *trial, tried string) *Estimate {
	var all Size
	var creations float64
	for _, name := range p.names {
		all.add(p.sizes[name])
		// Each higher primary term takes a close and an open, which together cost about what a creation does.
		if x := p.originals[name]; p.copies[name] == nil && x.stream == "" {
			creations += 1 + float64(slices.Max(x.terms)+p.spareTerms())/2
		} else if p.copies[name] == nil {
			creations += 4 // with a template and a rollover
		}
	}
	// Documents of other indices count by their number and by their bytes, half and half.
	sample, rate := p.sizes[tried], t.rate()
	documents := (float64(all.Documents) + float64(sample.Documents)*float64(all.Bytes)/float64(max(sample.Bytes, 1))) / 2
	copying, limit := documents/max(rate, 1), ""
	if most := float64(p.record.DocumentsPerSecond); most > 0 && float64(all.Documents)/most > copying {
		copying = float64(all.Documents) / most
		limit = ", which documents_per_second limits"
	}
	preparing := creations*t.creation.Seconds() + (2 * roundEvery).Seconds()
	return &Estimate{Seconds: math.Round(10*(copying+preparing)) / 10, Method: fmt.Sprintf(
		"A trial copied %d documents of [%s] to a hidden index on %s, at %.0f a second%s. That gives %.0f s for all documents, "+
			"and %.0f s for making the indices. It is for one proxy, the clusters' load of this moment, and no new writes.",
		t.pages[len(t.pages)-1].documents, p.originals[tried].name, p.record.To, rate, limit, copying, preparing)}
}

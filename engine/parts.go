package engine

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"pplproxy/cache"
	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

const (
	// Beyond these, one request for all indices is the better bet.
	mostSplitIndices = 500
	mostPartRows     = 200_000
	// earlyStopRows is the largest head under which a dedup is left whole, to stop early.
	earlyStopRows   = 1_000
	concurrentParts = 4
)

var errNotSplit = errors.New("the step is better run whole")

// parts answers the steps of one query that merge exactly from a part per index,
// and asks the cluster only for those that are not in the cache.
type parts struct {
	*cachedQuery

	mu            sync.Mutex
	fresh         []part // to be stored once the query has ended
	bytes         int64
	reused, total int
}

// part is the rows of a plan over one index.
type part struct {
	key           cache.Key
	source, index string
	token         cache.Token
	reused        bool
	sizedRows
}

type sizedRows struct {
	rows  []value.Row
	bytes int64
}

// substitute replaces each step that splits by a merge of its parts' rows.
func (p *parts) substitute(ctx context.Context, n plan.Node, fewWanted bool) plan.Node {
	if p.NoPushdown || p.Force != "" {
		return n
	}
	step := n
	switch n := n.(type) {
	case *plan.Limit:
		fewWanted = fewWanted || n.Count <= earlyStopRows
	case *plan.Aggregate:
		fewWanted = false
		if cache.SplitOf(n) == nil {
			if exposed := pushdown.OverMaskedLineCounts(n); exposed != nil {
				before := p.total
				merged := p.substitute(ctx, exposed, false)
				if p.total > before {
					return merged
				}
			}
		}
	case *plan.Dedup:
		if fewWanted {
			step = nil
		}
	}
	if split := cache.SplitOf(step); split != nil {
		// Where a part fails, the whole step runs and reports the error, if it has one.
		if rows, err := p.gather(ctx, split); err == nil {
			return split.Merged(rows)
		}
	}
	return plan.MapInputs(n, func(input plan.Node) plan.Node { return p.substitute(ctx, input, fewWanted) })
}

func (p *parts) gather(ctx context.Context, split *cache.Split) ([]value.Row, error) {
	indices, tooLarge := split.Table.Indices, cache.KeyOf(p.context, "too large", split.Key())
	filtered := slices.ContainsFunc(indices, func(index string) bool {
		_, whole := p.states[split.Table.String()].TokenOf(index)
		return !whole
	})
	if filtered || len(indices) > mostSplitIndices || p.store.Noted(tooLarge) {
		return nil, errNotSplit
	}
	all := make([]part, len(indices))
	reads, reading := errgroup.WithContext(ctx)
	reads.SetLimit(concurrentParts)
	for i, index := range indices {
		reads.Go(func() (err error) {
			defer diag.Recover(&err)
			rowsOf := func(n plan.Node) (_ []value.Row, err error) {
				all[i], err = p.partOf(reading, n, split.Table.String(), index)
				return all[i].rows, err
			}
			step, err := split.Part(index, rowsOf)
			if err == nil {
				_, err = rowsOf(step)
			}
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		if errors.Is(err, errNotSplit) {
			p.store.Note(tooLarge)
		}
		return nil, err
	}
	reused := slices.DeleteFunc(slices.Clone(all), func(one part) bool { return !one.reused })
	p.total, p.reused = p.total+len(all), p.reused+len(reused)
	if len(reused) > 1 && split.Condenses() {
		all = append([]part{p.premerge(ctx, split, reused)}, slices.DeleteFunc(all, func(one part) bool { return one.reused })...)
	}
	return rowsIn(all), nil
}

func rowsIn(some []part) (rows []value.Row) {
	for _, one := range some {
		rows = append(rows, one.rows...)
	}
	return rows
}

// premerge returns one part for several from the cache. It is kept under their keys
// and tokens, so that a dashboard merges its unchanged indices only once.
func (p *parts) premerge(ctx context.Context, split *cache.Split, reused []part) part {
	var all part
	for _, one := range reused {
		all.key, all.token = cache.KeyOf(all.key, one.key), cache.Join(all.token, one.token)
	}
	stored, _ := p.store.Get(all.key, all.token, 0)
	if all.sizedRows, all.reused = stored.(sizedRows); all.reused {
		return all
	}
	var err error
	if all.sizedRows, err = p.read(ctx, split.Condensed(rowsIn(reused))); err != nil {
		all.rows = rowsIn(reused) // too many to keep, but as good
	} else if !p.Cache.NoStore {
		p.store.Put(all.key, all.token, p.started, all.sizedRows, all.bytes)
	}
	return all
}

// partOf runs a plan over one index, unless its rows are in the cache.
func (p *parts) partOf(ctx context.Context, n plan.Node, source, index string) (found part, err error) {
	found = part{key: cache.KeyOf(string(p.context), index, plan.Fingerprint(n)), source: source, index: index}
	found.token, _ = p.states[source].TokenOf(index)
	stored, _ := p.store.Get(found.key, found.token, 0)
	if found.sizedRows, found.reused = stored.(sizedRows); !found.reused {
		found.sizedRows, err = p.read(ctx, n)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !found.reused && err == nil {
		p.fresh = append(p.fresh, found)
	}
	if p.bytes += found.bytes; err == nil && p.bytes > p.store.Size()/2 {
		err = errNotSplit
	}
	return found, err
}

func (p *parts) read(ctx context.Context, n plan.Node) (read sizedRows, err error) {
	ctx, warnings := diag.WithWarnings(ctx)
	opened, err := p.Open(ctx, n)
	if err != nil {
		return read, err
	}
	err = plan.Drain(ctx, opened, func(row value.Row) error {
		read = sizedRows{rows: append(read.rows, row.Clone()), bytes: read.bytes + row.Size()}
		if len(read.rows) > mostPartRows || !p.store.Fits(read.bytes) {
			return errNotSplit
		}
		return nil
	})
	if err == nil && len(warnings.List()) > 0 {
		err = errNotSplit // the whole step will raise them where the caller sees them
	}
	return read, err
}

// keep stores the parts whose index is still as it was.
func (p *parts) keep(after map[string]*cache.State) {
	for _, fresh := range p.fresh {
		if state := after[fresh.source]; state != nil {
			if token, _ := state.TokenOf(fresh.index); token == fresh.token {
				p.store.Put(fresh.key, token, p.started, fresh.sizedRows, fresh.bytes)
			}
		}
	}
}

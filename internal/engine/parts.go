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
	"pplproxy/pushdown"
	"pplproxy/translate/plan"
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
	fresh         []freshPart
	bytes         int64
	reused, total int
}

// freshPart waits to be stored until the query has ended.
type freshPart struct {
	key           cache.Key
	source, index string
	token         cache.Token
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
		if fewWanted = false; cache.SplitOf(n) == nil {
			if exposed := pushdown.OverSequences(n); exposed != nil {
				before := p.total
				if merged := p.substitute(ctx, exposed, false); p.total > before {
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
	rows, reused := make([][]value.Row, len(indices)), make([]bool, len(indices))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(concurrentParts)
	for i, index := range indices {
		reads.Go(func() (err error) {
			defer diag.Recover(&err)
			rowsOf := func(n plan.Node) (found []value.Row, err error) {
				found, reused[i], err = p.rowsOf(ctx, n, split.Table.String(), index)
				return found, err
			}
			part, err := split.Part(index, rowsOf)
			if err == nil {
				rows[i], err = rowsOf(part)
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
	p.total += len(indices)
	p.reused += len(slices.DeleteFunc(reused, func(was bool) bool { return !was }))
	return slices.Concat(rows...), nil
}

// rowsOf returns the rows of a plan over one index, from the cache if it can.
func (p *parts) rowsOf(ctx context.Context, n plan.Node, source, index string) (rows []value.Row, reused bool, err error) {
	part := freshPart{key: cache.KeyOf(string(p.context), index, plan.Fingerprint(n)), source: source, index: index}
	part.token, _ = p.states[source].TokenOf(index)
	stored, _ := p.store.Get(part.key, part.token, 0)
	if part.sizedRows, reused = stored.(sizedRows); !reused {
		if part.sizedRows, err = p.read(ctx, n); p.giveUpScripts(err) {
			part.sizedRows, err = p.read(ctx, n)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !reused && err == nil {
		p.fresh = append(p.fresh, part)
	}
	if p.bytes += part.bytes; err == nil && p.bytes > p.store.Size()/2 {
		err = errNotSplit
	}
	return part.rows, reused, err
}

func (p *parts) read(ctx context.Context, n plan.Node) (part sizedRows, err error) {
	ctx, warnings := diag.WithWarnings(ctx)
	opened, err := p.Open(ctx, n)
	if err != nil {
		return part, err
	}
	err = plan.Drain(ctx, opened, func(row value.Row) error {
		part = sizedRows{rows: append(part.rows, row.Clone()), bytes: part.bytes + row.Size()}
		if len(part.rows) > mostPartRows || !p.store.Fits(part.bytes) {
			return errNotSplit
		}
		return nil
	})
	if err == nil && len(warnings.List()) > 0 {
		err = errNotSplit // the whole step will raise them where the caller sees them
	}
	return part, err
}

// keep stores the parts whose index is still as it was.
func (p *parts) keep(after map[string]*cache.State) {
	for _, part := range p.fresh {
		if state := after[part.source]; state != nil {
			if token, _ := state.TokenOf(part.index); token == part.token {
				p.store.Put(part.key, token, p.started, part.sizedRows, part.bytes)
			}
		}
	}
}

package coordinator

import (
	"cmp"
	"context"
	"slices"

	"pplproxy/internal/pattern"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() { register(openPatterns) }

func openPatterns(ctx context.Context, x *Execution, n *plan.Patterns) (plan.Rows, error) {
	counted, err := x.project(ctx, n.Input, plan.Operands(n))
	if err != nil {
		return nil, err
	}
	r := reducer{method: n.Method, tuning: n.Tuning, keys: len(n.Keys), maxSamples: n.MaxSamples, splits: n.Keys}
	named := x.Pool.newSorter(byPrefix(r.keys + 1))
	defer named.close()
	err = r.run(ctx, x.Pool, counted, func(c *corpus, model pattern.Model) error { return namePatterns(n, c, model, named) })
	if err != nil {
		return nil, err
	}
	partitions := byPrefix(r.keys)
	ranked := x.Pool.newSorter(func(a, b value.Row) int {
		return cmp.Or(partitions(a, b), value.Compare(b[r.keys+countCell], a[r.keys+countCell]))
	})
	for next := r.merged(named.sorted()); err == nil; {
		var row value.Row
		if row, err = next(); row == nil || err != nil {
			break
		}
		if row[r.keys+samplesCell], err = sampledLines(row[r.keys+samplesCell], n.MaxSamples); err == nil {
			err = ranked.add(row)
		}
	}
	if err != nil {
		ranked.close()
		return nil, err
	}
	return batched(ranked.sorted(), ranked.close), nil
}

// namePatterns adds a partition's rows to named, with patterns for sequences. It
// adds up what it can first, since far fewer patterns than sequences is the rule.
func namePatterns(n *plan.Patterns, c *corpus, model pattern.Model, named *sorter) error {
	totals, memory := map[string]value.Row{}, c.memory.pool.Reserve()
	defer memory.Release()
	err := c.eachRow(func(row value.Row) (err error) {
		var name string
		switch sequence := row[sequenceCell]; {
		case sequence.IsNull() && !n.ByLabel:
			return nil
		case sequence.IsNull():
		case n.ByLabel:
			if name, err = model.Label(sequence.Text()); err != nil {
				return err
			}
		default:
			name = model.Pattern(sequence.Text())
		}
		if total := totals[name]; total != nil {
			addCounts(total[len(c.keys):], row, n.MaxSamples, asItIs)
			return nil
		}
		total := append(slices.Clip(c.keys), value.OfString(name), row[countCell], row[samplesCell])
		if !memory.Grow(total.Size() + int64(n.MaxSamples*len(name))) {
			return named.add(total)
		}
		totals[name] = total
		return nil
	})
	for _, total := range totals {
		if err == nil {
			err = named.add(total)
		}
	}
	return err
}

// sampledLines takes the first values of samples, as take does.
func sampledLines(samples value.Value, limit int) (value.Value, error) {
	var lines []value.Value
	for i := 0; len(lines) < limit && i < len(samples.Items()); i++ {
		line, err := plan.SampledLine(samples.Items()[i])
		if err != nil {
			return value.Null, err
		}
		lines = slices.AppendSeq(lines, line.Elements())
	}
	return value.OfArray(lines[:min(len(lines), limit)]), nil
}

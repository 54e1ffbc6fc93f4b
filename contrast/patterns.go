package contrast

import (
	"context"
	"maps"
	"slices"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/pattern"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// mostSequenceBytes bounds the masked lines that one diff learns from.
const mostSequenceBytes = 256 << 20

// corpus is the masked lines of both sides.
type corpus struct {
	bySequence map[string]*finding
	sorted     []string
	bytes      int64
}

func (c *corpus) Each(visit func(sequence string, lines int64) error) error {
	for _, sequence := range c.sorted {
		if err := visit(sequence, c.bySequence[sequence].all()); err != nil {
			return err
		}
	}
	return nil
}

func (c *corpus) Reserve(bytes int64) error {
	if c.bytes += bytes; c.bytes > mostSequenceBytes {
		return diag.New(diag.LimitExceeded, "the lines are too varied for diff to learn their patterns").Hint("filter earlier, or choose a shorter range")
	}
	return nil
}

// patterns learns one set of templates from both sides, and counts each side by them.
func (c *comparison) patterns(ctx context.Context) (found []finding, err error) {
	lines := &corpus{bySequence: map[string]*finding{}}
	masked := plan.NewMaskedLineCounts(c.Input, []plan.Expr{plan.NotTrue(c.Condition)}, c.Lines[0].Value, pattern.Auto, 1)
	err = c.source.Run(ctx, masked, !c.isHeld, func(row value.Row) error {
		isBaseline, sequence, count, samples := row[0].IsTrue(), row[1], row[2].Long(), row[3].Items()
		c.sides.add(isBaseline, count)
		if sequence.IsNull() {
			return nil
		}
		f := lines.bySequence[sequence.Text()]
		if f == nil {
			f = &finding{}
			lines.bySequence[strings.Clone(sequence.Text())] = f
		}
		// A sample begins with its place, so the least is the first. The selection's goes before the baseline's.
		isSameSide := isBaseline == (f.selected == 0)
		if len(samples) > 0 && (f.sample.IsNull() || (!isBaseline && f.selected == 0) || (isSameSide && value.Compare(samples[0], f.sample) < 0)) {
			f.sample = samples[0].Clone()
		}
		f.add(isBaseline, count)
		return lines.Reserve(row.Size())
	})
	if err != nil {
		return nil, err
	}
	lines.sorted = slices.Sorted(maps.Keys(lines.bySequence))
	method, _ := pattern.Lookup(pattern.Auto)
	model, err := pattern.Learn(method, lines, pattern.DefaultTuning())
	if err != nil {
		return nil, err
	}
	places := map[string]int{}
	for _, sequence := range lines.sorted {
		name, own := model.Pattern(sequence), lines.bySequence[sequence]
		if _, known := places[name]; !known {
			places[name], found = len(found), append(found, finding{fields: []string{c.Lines[0].Column.Name}, values: []value.Value{value.OfString(name)}})
		}
		f := &found[places[name]]
		if f.sample.IsNull() || (f.selected == 0 && own.selected > 0) {
			line, err := plan.SampledLine(own.sample)
			if err != nil {
				return nil, err
			}
			text, _ := pattern.LineOf(line)
			f.sample = value.OfString(text)
		}
		f.counts = counts{f.selected + own.selected, f.baseline + own.baseline}
	}
	return found, nil
}

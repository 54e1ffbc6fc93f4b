package coordinator

import (
	"context"
	"crypto/sha256"
	"errors"

	"pplproxy/internal/pattern"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() { register(openLabels) }

// labelTable holds the label of each sequence by a digest, so that its size does
// not follow the length of the lines.
type labelTable struct {
	labels map[[16]byte]string
	memory *Reservation
}

// labelEntrySize is one entry of the table, in bytes.
const labelEntrySize = 48

func digest(identity []byte) [16]byte {
	sum := sha256.Sum256(identity)
	return [16]byte(sum[:16])
}

func (t *labelTable) add(c *corpus, model pattern.Model) error {
	prefix := value.AppendKey(appendRowKey(nil, c.keys), value.OfBool(true))
	distinct := map[string]string{}
	return c.Each(func(sequence string, _ int64) error {
		label, err := model.Label(sequence)
		if err != nil {
			return err
		}
		size := labelEntrySize
		if _, known := distinct[label]; !known {
			distinct[label] = label
			size += len(label)
		}
		t.labels[digest(append(prefix, sequence...))] = distinct[label]
		return t.memory.Need(int64(size))
	})
}

// openLabels learns from a first pass, and labels the rows in a second: over the
// input itself if its counts come from elsewhere, else over a buffer of it.
func openLabels(ctx context.Context, x *Execution, n *plan.Labels) (_ plan.Rows, err error) {
	table, buffer := &labelTable{labels: map[[16]byte]string{}, memory: x.Pool.Reserve()}, x.Pool.newRowBuffer()
	release := func() {
		table.memory.Release()
		buffer.close()
	}
	defer func() {
		if err != nil {
			release()
		}
	}()
	firstPass := n.FirstPass(n.Input)
	masker, err := x.lineMasker(firstPass)
	if err != nil {
		return nil, err
	}
	var rows plan.Rows
	if n.Counted != nil {
		rows, err = x.Open(ctx, n.Counted)
	} else {
		rows, err = x.countSequences(ctx, firstPass, buffer)
	}
	if err != nil {
		return nil, err
	}
	if err := (reducer{method: n.Method, tuning: n.Tuning, keys: len(n.Keys)}).run(ctx, x.Pool, rows, table.add); err != nil {
		return nil, err
	}
	if n.Counted == nil {
		rows = batched(buffer.rows(), func() {})
	} else if rows, err = x.Open(ctx, n.Input); err != nil {
		return nil, err
	}
	return plan.OnClose(&streamed{Rows: rows, step: table.appender(masker, len(n.Columns()))}, release), nil
}

func (t *labelTable) appender(masker *lineMasker, width int) func([]value.Row) ([]value.Row, error) {
	var rows arena
	return func(batch []value.Row) ([]value.Row, error) {
		lines, err := masker.mask(batch)
		if err != nil {
			return nil, err
		}
		rows.reset(len(batch), width)
		for i, row := range batch {
			label, known := t.labels[digest(lines[i].identity)]
			if !known && lines[i].present {
				return nil, errUnseenLine
			}
			batch[i] = rows.row(width)
			batch[i][copy(batch[i], row)] = value.OfString(label)
		}
		return batch, nil
	}
}

var errUnseenLine = errors.New("patterns met a line in its second pass that the first did not count")

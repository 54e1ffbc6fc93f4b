package coordinator

import (
	"context"

	"pplproxy/plan"
)

// Held is rows that were read once, to be opened any number of times. It is a plan.Reader, and must be closed.
type Held struct{ buffer *rowBuffer }

// Hold keeps all of rows, on disk once memory is refused, and closes them.
func (p *Pool) Hold(ctx context.Context, rows plan.Rows) (*Held, error) {
	held := &Held{buffer: p.newRowBuffer()}
	err := plan.Drain(ctx, rows, held.buffer.add)
	if err == nil {
		_, err = held.buffer.rows()() // which flushes the file, so that readers write nothing
	}
	if err != nil {
		held.Close()
		return nil, err
	}
	return held, nil
}

// Open implements plan.Reader.
func (h *Held) Open(context.Context, plan.Runner) (plan.Rows, error) {
	return batched(h.buffer.rows(), func() {}), nil
}

// Explain implements plan.Reader.
func (*Held) Explain(context.Context) (plan.Reading, error) {
	return plan.Reading{Strategy: "held", Why: "the rows were read before", Fields: []string{}, Requests: []any{}}, nil
}

func (*Held) String() string { return "Held" }

// Close releases the rows.
func (h *Held) Close() { h.buffer.close() }

package coordinator

import (
	"context"
	"runtime"
	"slices"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

// blockReader serves the rows of plan.Blocks. Until it is read, it takes over the steps above it that treat each row alone.
// It then runs them on several blocks at once, and hands on rows and errors in the order of the blocks.
type blockReader struct {
	source plan.Rows
	blocks plan.Blocks
	steps  *blockSteps

	// ahead is the workers that have been given a block, in order, and current the one whose rows are being served.
	ahead   []*blockWorker
	current *blockWorker
	served  int // rows of current
	next    int // block
	// memory is for the workers beyond the first.
	memory *Reservation
	ctx    context.Context
	cancel context.CancelFunc
}

// readBlocks returns rows as they are, unless they are blocks.
func (x *Execution) readBlocks(rows plan.Rows, width int) plan.Rows {
	blocks, ok := plan.BlocksOf(rows)
	if !ok {
		return rows
	}
	return &blockReader{source: rows, blocks: blocks, steps: newBlockSteps(x, width), memory: x.Pool.Reserve()}
}

// stepsBelow returns the steps of rows, if that is a blockReader and any goroutine can evaluate these expressions.
func (x *Execution) stepsBelow(rows plan.Rows, exprs ...plan.Expr) (*blockSteps, bool) {
	r, ok := rows.(*blockReader)
	if !ok || r.ctx != nil || len(x.bound) > 0 || slices.ContainsFunc(exprs, needsOneGoroutine) {
		return nil, false
	}
	return r.steps, true
}

func needsOneGoroutine(e plan.Expr) bool {
	found := plan.IsRandom(e)
	plan.Visit(e, func(e plan.Expr) { found = found || len(plan.Inputs(e)) > 0 })
	return found
}

func (r *blockReader) Next(ctx context.Context) ([]value.Row, error) {
	for r.current == nil || r.served == len(r.current.rows) {
		if w, err := r.nextBlock(ctx); w == nil {
			return nil, err
		}
	}
	from := r.served
	r.served = min(from+plan.BatchSize, len(r.current.rows))
	return r.current.rows[from:r.served:r.served], context.Cause(ctx)
}

// nextBlock returns a worker that has finished the next block, or nil at the end. If the block has an error, the
// worker has the rows before it, and the next call returns it.
func (r *blockReader) nextBlock(ctx context.Context) (*blockWorker, error) {
	if r.current != nil && r.current.err != nil {
		return nil, r.current.err
	}
	if err := r.handOut(ctx); err != nil || len(r.ahead) == 0 {
		return nil, err
	}
	select {
	case <-r.ahead[0].done:
	case <-ctx.Done():
	}
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	r.current = r.ahead[0]
	r.ahead = r.ahead[1:]
	r.served = 0
	return r.current, nil
}

// handOut gives the next block to the worker whose rows have been read. It adds one worker with each block,
// so that a query that wants few rows reads few blocks, and none when memory is short.
func (r *blockReader) handOut(ctx context.Context) error {
	adds := r.ctx == nil
	if adds {
		r.ctx, r.cancel = context.WithCancel(context.WithoutCancel(ctx))
	}
	if free := r.current; free != nil {
		r.current = nil
		adds = len(r.ahead) <= runtime.GOMAXPROCS(0) && r.next+1 < r.blocks.Count() && r.memory.Grow(free.size)
		r.start(free)
	}
	if !adds {
		return nil
	}
	w, err := r.steps.newWorker()
	if err == nil {
		r.start(w)
	}
	return err
}

func (r *blockReader) start(w *blockWorker) {
	w.memory.Release()
	if r.next == r.blocks.Count() {
		return
	}
	w.done = make(chan struct{})
	go w.run(r.ctx, r.blocks, r.next)
	r.next++
	r.ahead = append(r.ahead, w)
}

func (r *blockReader) Close() {
	if r.cancel != nil {
		r.cancel()
	}
	for _, w := range r.ahead {
		<-w.done
		w.memory.Release()
	}
	if r.current != nil {
		r.current.memory.Release()
	}
	r.memory.Release()
	r.source.Close()
}

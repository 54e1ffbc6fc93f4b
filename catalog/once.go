package catalog

import (
	"context"
	"sync"
)

// ForQuery returns the catalog for one run of a query, in which each question is put to the cluster once.
// The questions last as long as ctx, whichever part of the query asks first.
func (c *Catalog) ForQuery(ctx context.Context) *Catalog {
	own := *c
	own.asked = &questions{ctx: ctx}
	return &own
}

type questions struct {
	ctx     context.Context
	answers sync.Map
}

func once[V any](ctx context.Context, c *Catalog, question any, ask func(context.Context) (V, error)) (V, error) {
	if c.asked == nil {
		return ask(ctx)
	}
	answer, _ := c.asked.answers.LoadOrStore(question, sync.OnceValues(func() (V, error) { return ask(c.asked.ctx) }))
	return answer.(func() (V, error))()
}

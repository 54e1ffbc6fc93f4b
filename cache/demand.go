package cache

import (
	"maps"
	"slices"
	"sync"
	"time"

	"pplproxy/cache/columns"
	"pplproxy/catalog"
	"pplproxy/internal/schema"
)

// demand is what all callers' queries have shown of one source and time field. It steers choices, never answers.
type demand struct {
	// filling is full while a query fills. Others that need a fill wait, and then find it made.
	filling chan struct{}

	mu    sync.Mutex
	known demandRecord
}

// demandRecord is plain data. Its slices and maps are replaced, never changed.
type demandRecord struct {
	// readings are the latest that no fill has answered yet.
	readings []reading
	// asked are the cells that queries read, the latest first.
	asked []schema.Cell

	// width is that of the slices, or 0 before the first fill. At most kept documents are in them.
	width time.Duration
	kept  int64

	// These come from samples. common are the fields that many documents have, the smallest first.
	sizes         map[schema.Cell]columns.Size
	common        []schema.Cell
	documentBytes int

	// skips and failure are as in scanFacts.
	skips   int
	failure string
}

const (
	mostDemands, mostReadings = 256, 32
	// mostCells is the most columns that are kept of a document.
	mostCells = 64
)

func (c *Cache) demandOf(t *schema.Table, timePath string) *demand {
	key, fresh := catalog.KeyOf(t.Cluster, t.Written, timePath), &demand{filling: make(chan struct{}, 1)}
	c.demands.ContainsOrAdd(key, fresh)
	if known, ok := c.demands.Get(key); ok {
		return known
	}
	return fresh
}

func (d *demand) record() demandRecord {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.known
}

func (d *demand) change(change func(*demandRecord)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change(&d.known)
}

func (r *demandRecord) add(one reading) {
	r.readings = append([]reading{one}, r.readings[:min(len(r.readings), mostReadings-1)]...)
}

func (r *demandRecord) noteAsked(cells []schema.Cell) {
	all := distinctCells(cells, r.asked)
	r.asked = all[:min(len(all), mostCells)]
}

// noteFill drops the readings that have paid for a fill.
func (r *demandRecord) noteFill(paidFor reading) {
	r.readings = slices.DeleteFunc(slices.Clone(r.readings), paidFor.isLike)
}

// scaleSizes corrects samples that proved too small.
func (r *demandRecord) scaleSizes(factor float64) {
	r.sizes = maps.Clone(r.sizes)
	for cell, size := range r.sizes {
		r.sizes[cell] = columns.Size{Fast: size.Fast * factor, Compact: size.Compact * factor}
	}
}

// sizeOf is false unless all of some cells were sampled.
func (r *demandRecord) sizeOf(cells []schema.Cell) (all columns.Size, isKnown bool) {
	const perNumber = 0.5
	all = columns.Size{Fast: perNumber, Compact: perNumber}
	for _, cell := range cells {
		size, sampled := r.sizes[cell]
		if !sampled {
			return columns.Size{}, false
		}
		all.Fast += size.Fast
		all.Compact += size.Compact
	}
	return all, true
}

// distinctCells joins lists, and keeps the first of equal cells.
func distinctCells(lists ...[]schema.Cell) (all []schema.Cell) {
	seen := map[schema.Cell]bool{}
	for _, cell := range slices.Concat(lists...) {
		if !seen[cell] {
			seen[cell] = true
			all = append(all, cell)
		}
	}
	return all
}

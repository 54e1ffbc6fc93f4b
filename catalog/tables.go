package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"
	"weak"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/schema"
)

// Source is a pattern on one cluster. With a window, it stands for the indices that the window reaches.
type Source struct {
	Cluster, Pattern string
	Window           Window
}

func (s Source) whole() Source { return Source{Cluster: s.Cluster, Pattern: s.Pattern} }

// key is the same for windows that probably reach the same indices.
func (s Source) key(ctx context.Context) Key {
	return CallerKey(ctx, s.Cluster, s.Pattern, s.Window.Path, s.Window.From.Truncate(time.Hour), s.Window.To.Truncate(time.Hour))
}

// known is a source as one caller last saw it. It is immutable.
type known struct {
	table *schema.Table
	// indices are all that were read: the table's, and those that only their mappings rule out.
	indices map[string]schema.Index
	// isWindowed is false if the window could not be used. Otherwise inRange has the indices with documents in it.
	isWindowed bool
	inRange    []string
	// loaded is when a reading of all their fields began.
	loaded time.Time
}

var tables = NewFact[known](0)

// Table reads the mappings of a source, as the caller.
func (c *Catalog) Table(ctx context.Context, s Source) (*schema.Table, error) {
	k, err := c.load(ctx, s)
	if err == nil && len(k.table.Indices) == 0 {
		err = diag.New(diag.IndexNotFound, "no such index [%s]", s.Pattern)
	}
	return k.table, err
}

// Assumption is a remembered table, as the dependency of a plan.
type Assumption struct {
	// Fields are the names that the plan uses, or nil for all.
	Fields []string

	catalog *Catalog
	source  Source
	known   known
}

// Assume returns what is remembered of a source, or nil.
func (c *Catalog) Assume(ctx context.Context, s Source) (*schema.Table, *Assumption) {
	k, remembered := tables.Recall(c, s.key(ctx))
	if !remembered {
		k, remembered = tables.Recall(c, s.whole().key(ctx))
		remembered = remembered && len(k.table.Indices) == 1 // which no window can narrow
	}
	if !remembered {
		return nil, nil
	}
	return k.table, &Assumption{catalog: c, source: s, known: k}
}

// Check implements Dependency. After ErrOutdated, the catalog has learnt what changed.
func (a *Assumption) Check(ctx context.Context) (Evidence, error) {
	now, err := a.catalog.recheck(ctx, a.source, a.known, a.Fields)
	if _, refused := errors.AsType[*cluster.Error](err); refused { // reading it afresh gives the right error, if any
		tables.Forget(a.catalog, a.source.key(ctx))
		tables.Forget(a.catalog, a.source.whole().key(ctx))
		return Evidence{}, ErrOutdated
	}
	if err == nil && now.table != a.known.table {
		err = ErrOutdated
	}
	return Evidence{}, err
}

// load reads all fields of a source. A whole one is read by one of a caller's queries at a time, which
// serves the others that had asked before it began.
func (c *Catalog) load(ctx context.Context, s Source) (known, error) {
	asked, key := time.Now(), s.key(ctx)
	for done := make(chan struct{}); s.Window.Path == ""; {
		if k, _ := tables.Recall(c, key); k.loaded.After(asked) {
			return k, nil
		}
		other, busy := c.loading.LoadOrStore(key, done)
		if !busy {
			defer close(done)
			defer c.loading.Delete(key)
			break
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return known{}, context.Cause(ctx)
		}
	}
	earlier, _ := tables.Recall(c, key)
	return c.refresh(ctx, s, earlier, nil)
}

// refresh returns a source as it is now in some fields, or with nil in all, and remembers it.
// The table is the earlier one if nothing has changed.
func (c *Catalog) refresh(ctx context.Context, s Source, earlier known, fields []string) (now known, err error) {
	started := time.Now()
	hasWindow := s.Window.Path != "" && !cluster.IsRemote(s.Pattern)
	wasWhole := earlier.table != nil && !earlier.isWindowed
	if !hasWindow || wasWhole {
		now, err = c.refreshWhole(ctx, s, earlier, fields)
	}
	if err == nil && hasWindow && (!wasWhole || now.table != earlier.table) {
		now, err = c.refreshReached(ctx, s, earlier, fields)
	}
	if err != nil {
		return known{}, err
	}
	if fields == nil {
		now.loaded = started
	}
	c.keep(ctx, s, now)
	if hasWindow && !now.isWindowed {
		c.keep(ctx, s.whole(), now)
	} else if wasWhole && hasWindow {
		tables.Forget(c, s.whole().key(ctx))
	}
	return now, nil
}

func (c *Catalog) refreshWhole(ctx context.Context, s Source, earlier known, fields []string) (known, error) {
	indices, err := c.current(ctx, s.Cluster, s.Pattern, earlier.indices, fields)
	if err != nil {
		return known{}, err
	}
	if earlier.table != nil && !earlier.isWindowed && maps.Equal(indices, earlier.indices) {
		return earlier, nil
	}
	table := c.merge(s, nil, slices.Sorted(maps.Keys(indices)), indices)
	return known{table: table.As(schema.Whole, false), indices: indices}, nil
}

// lastTables has the table that any caller last kept for some indices of a source.
var lastTables = NewFact[weak.Pointer[schema.Table]](time.Hour)

func (s Source) tableKey(names []string) Key {
	return KeyOf(append([]string{s.Cluster, s.Pattern}, names...)...)
}

// merge returns the table of some sorted names, in any extent. An earlier one serves, even another caller's, if it
// was made of the same mappings and settings.
func (c *Catalog) merge(s Source, earlier *schema.Table, names []string, indices map[string]schema.Index) *schema.Table {
	last, _ := lastTables.Recall(c, s.tableKey(names))
	for _, table := range []*schema.Table{earlier, last.Value()} {
		if table != nil && slices.Equal(table.Indices, names) && table.Everywhere(func(i schema.Index) bool { return i == indices[i.Name] }) {
			return table
		}
	}
	var some []schema.Index
	for _, name := range names {
		if indices[name].Layout != nil {
			some = append(some, indices[name])
		}
	}
	return schema.Merge(s.Cluster, s.Pattern, some)
}

func (c *Catalog) keep(ctx context.Context, s Source, k known) {
	if len(k.table.Indices) == 0 {
		tables.Forget(c, s.key(ctx))
		return
	}
	tables.RememberSized(c, s.key(ctx), k, k.table.Bytes)
	lastTables.Remember(c, s.tableKey(k.table.Indices), weak.Make(k.table))
}

package catalog

import (
	"context"
	"maps"
	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/schema"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// known is a table as one caller last saw it.
type known struct {
	table *schema.Table
	// state is the cluster's when the table was read, or empty. If firm, it is from before,
	// and so answers for all of the table while it lasts.
	state string
	firm  bool
	// loaded is when all mappings were read, and surveyed when all indices were last looked at.
	loaded, surveyed time.Time
	// noisyUntil is set when a new cluster state proved to be about other indices.
	noisyUntil time.Time
}

var tables = NewFact[known](0)

func tableKey(ctx context.Context, clusterName, pattern string) Key {
	return CallerKey(ctx, clusterName, pattern)
}

// Table returns the mappings of a pattern on one cluster, as the caller. In a context
// from Assume they may be remembered ones, which must then pass Assumptions.Check.
func (c *Catalog) Table(ctx context.Context, clusterName, pattern string) (*schema.Table, error) {
	asked, key := time.Now(), tableKey(ctx, clusterName, pattern)
	k, remembered := tables.Recall(c, key)
	if assumed, ok := ctx.Value(assumptionsKey{}).(*Assumptions); ok && remembered && assumed.add(k) {
		return k.table, nil
	}
	k, err := c.loadSince(ctx, clusterName, pattern, asked)
	if err == nil && len(k.table.Indices) == 0 {
		err = diag.New(diag.IndexNotFound, "no such index [%s]", pattern)
	}
	return k.table, err
}

// loadSince reads all of a pattern, unless another query of the caller began to do so after a time.
func (c *Catalog) loadSince(ctx context.Context, clusterName, pattern string, asked time.Time) (known, error) {
	key, done := tableKey(ctx, clusterName, pattern), make(chan struct{})
	for {
		if k, _ := tables.Recall(c, key); k.loaded.After(asked) {
			return k, nil
		}
		other, busy := c.loading.LoadOrStore(key, done)
		if !busy {
			break
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return known{}, context.Cause(ctx)
		}
	}
	defer close(done)
	defer c.loading.Delete(key)
	k, _ := tables.Recall(c, key)
	k.loaded = time.Now()
	k.surveyed = k.loaded
	state := func() (string, error) { return k.state, nil }
	if k.table == nil {
		state = Beside(func() (string, error) { return c.state(ctx, clusterName) })
	}
	indices, err := c.read(ctx, clusterName, pattern, k.table)
	k.state, _ = state() // a query does without
	if err != nil {
		return known{}, err
	}
	if k.table == nil || len(indices) != len(k.table.Indices) || !areAsIn(k.table, indices) {
		k.table = schema.Merge(clusterName, pattern, indices)
	}
	c.keep(ctx, k)
	return k, nil
}

func (c *Catalog) keep(ctx context.Context, k known) {
	key := tableKey(ctx, k.table.Cluster, k.table.Written)
	if len(k.table.Indices) == 0 {
		tables.Forget(c, key)
		return
	}
	tables.RememberSized(c, key, k, k.table.Bytes)
}

func areAsIn(table *schema.Table, indices []schema.Index) bool {
	return !slices.ContainsFunc(indices, func(index schema.Index) bool { return index != table.Index(index.Name) })
}

// read fetches the mappings and settings of a pattern's indices. It parses only those that earlier lacks.
func (c *Catalog) read(ctx context.Context, clusterName, pattern string, earlier *schema.Table) ([]schema.Index, error) {
	layouts := schema.Layouts{}
	for i := 0; earlier != nil && i < len(earlier.Indices); i++ {
		l := earlier.Index(earlier.Indices[i]).Layout
		layouts[l.Digest] = l
	}
	settings := Beside(func() (map[string]schema.Settings, error) { return c.settings(ctx, clusterName, pattern) })
	found := map[string]schema.Index{}
	refusal := CallerKey(ctx, "mappings", clusterName, pattern)
	onlyReads, wasRefused := refusals.Recall(c, refusal)
	err := c.Clusters[clusterName].EachMapping(ctx, pattern, &onlyReads, func(name string, mappings gjson.Result) {
		all, _ := settings()
		found[name] = schema.Index{Name: name, Layout: layouts.Parse(mappings, all[name]), Settings: all[name]}
	})
	if onlyReads && !wasRefused {
		refusals.Remember(c, refusal, true)
	}
	if err == nil {
		_, err = settings()
	}
	return slices.Collect(maps.Values(found)), err
}

// settings is empty for a caller who may not read them.
func (c *Catalog) settings(ctx context.Context, clusterName, pattern string) (map[string]schema.Settings, error) {
	found := map[string]schema.Settings{}
	if cluster.IsRemote(pattern) {
		return found, nil
	}
	_, err := c.Optional(ctx, func() error {
		return c.Clusters[clusterName].EachIndex(ctx, pattern, []string{"_settings"}, func(name string, body gjson.Result) {
			found[name] = schema.ParseSettings(body.Get("settings.index"))
		})
	}, "settings", clusterName, pattern)
	return found, err
}

// Beside starts work now, and returns what waits for its result.
func Beside[V any](work func() (V, error)) func() (V, error) {
	var result V
	var err error
	var done sync.WaitGroup
	done.Go(func() {
		defer diag.Recover(&err)
		result, err = work()
	})
	return func() (V, error) {
		done.Wait()
		return result, err
	}
}

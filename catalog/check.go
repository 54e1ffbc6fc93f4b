package catalog

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"pplproxy/cluster"
	"pplproxy/internal/schema"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

const (
	// smallMappings is the most bytes of mappings that are simply read again.
	smallMappings = 128 << 10
	// Where no cheap sign tells of a change to indices that a query does not read, they are
	// looked at this often, and read whole this often.
	surveyEvery, loadEvery = time.Minute, 10 * time.Minute
	// LongestNames is the most bytes of names in a URL, of which a cluster takes 4 kB.
	LongestNames = 3000
)

// Assumptions are the remembered tables that one query was planned on.
type Assumptions struct {
	mu     sync.Mutex
	tables []known
	closed bool
}

type assumptionsKey struct{}

// Assume returns a context in which Table may answer from memory.
func Assume(ctx context.Context) (context.Context, *Assumptions) {
	a := &Assumptions{}
	return context.WithValue(ctx, assumptionsKey{}, a), a
}

func (a *Assumptions) add(k known) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.closed {
		a.tables = append(a.tables, k)
	}
	return !a.closed
}

// Use is what a query depends on in one table.
type Use struct {
	// Fields are names and patterns, or nil for all.
	Fields []string
	// Indices are those that are read, or nil for all.
	Indices []string
}

// Check reports whether the tables still hold, as far as they are used. If not, the
// catalog has learnt what changed. It is meant to run beside the query.
func (a *Assumptions) Check(ctx context.Context, c *Catalog, useOf func(*schema.Table) Use) (bool, error) {
	a.mu.Lock()
	assumed := a.tables
	a.tables, a.closed = nil, true
	a.mu.Unlock()
	var checks []func() (bool, error)
	for _, k := range assumed {
		checks = append(checks, Beside(func() (bool, error) { return c.check(ctx, k, useOf(k.table)) }))
	}
	all, failure := true, error(nil)
	for _, check := range checks {
		holds, err := check()
		all, failure = all && holds, cmp.Or(failure, err)
	}
	return all && failure == nil, failure
}

func (c *Catalog) check(ctx context.Context, k known, use Use) (holds bool, err error) {
	asked, t := time.Now(), k.table
	defer func() {
		if _, refused := errors.AsType[*cluster.Error](err); refused { // reading it afresh gives the right error, if any
			tables.Forget(c, tableKey(ctx, t.Cluster, t.Written))
			err = nil
		}
	}()
	bytes := 0
	for _, name := range t.Indices {
		bytes += t.Index(name).Layout.Bytes
	}
	if bytes <= smallMappings || cluster.IsRemote(t.Pattern) {
		now, err := c.loadSince(ctx, t.Cluster, t.Written, asked)
		return now.table == t, err
	}
	state := Beside(func() (string, error) { return c.state(ctx, t.Cluster) })
	if k.firm {
		if seen, err := state(); seen == k.state || err != nil {
			return err == nil, err
		}
	}
	due := use.Indices == nil || asked.Sub(k.surveyed) > surveyEvery
	used := CallerKey(ctx, t.Cluster, t.Written, use)
	before, _ := comparisons.Recall(c, used)
	if before.lasted && asked.Sub(k.surveyed) <= surveyEvery {
		if seen, err := state(); seen == before.state || err != nil {
			return err == nil, err
		}
	}
	now, whole := k, asked.Sub(k.loaded) > loadEvery || (due && use.Fields == nil && (use.Indices == nil || !c.IsSecured(t.Cluster)))
	if !whole {
		if now, whole, err = c.compare(ctx, k, use, due); err != nil {
			return false, err
		}
	}
	seen, _ := state() // without it, only time makes a survey due
	fields := CallerKey(ctx, t.Cluster, t.Written, use.Fields)
	if last, _ := surveyedIn.Recall(c, fields); !whole && !due && seen != "" && seen != k.state && seen != last {
		if use.Fields == nil {
			whole = now.table == t && asked.After(k.noisyUntil)
		} else if now, whole, err = c.compare(ctx, now, Use{Fields: use.Fields}, true); err != nil {
			return false, err
		} else {
			surveyedIn.Remember(c, fields, seen)
		}
	}
	if whole {
		comparisons.Forget(c, used)
		return c.reload(ctx, k, seen)
	}
	comparisons.Remember(c, used, comparison{seen, seen != "" && now.table == t && (seen == before.state || seen == k.state)})
	now.firm = false
	if now != k {
		c.keep(ctx, now)
	}
	return now.table == t, nil
}

// comparison has the cluster state in which some Use was last compared. If that state
// lasted from before and nothing had changed, it answers for the Use while it lasts.
type comparison struct {
	state  string
	lasted bool
}

var comparisons = NewFact[comparison](surveyEvery)

// surveyedIn has the cluster state in which some fields were last surveyed.
var surveyedIn = NewFact[string](surveyEvery)

// reload reads all mappings, which then hold for as long as a cluster state that was read before.
func (c *Catalog) reload(ctx context.Context, k known, state string) (bool, error) {
	now, err := c.loadSince(ctx, k.table.Cluster, k.table.Written, time.Now())
	if err != nil {
		return false, err
	}
	if state != k.state && now.table == k.table {
		now.noisyUntil = time.Now().Add(surveyEvery)
	}
	now.state, now.firm = state, state != ""
	c.keep(ctx, now)
	return now.table == k.table, nil
}

// state names the cluster's state, which changes with any index, alias, setting or mapping.
// It is empty if the caller may not ask, or may have field-level rules, which it does not cover.
func (c *Catalog) state(ctx context.Context, clusterName string) (string, error) {
	if c.IsSecured(clusterName) {
		return "", nil
	}
	unsecured := Beside(func() (bool, error) { return c.IsUnsecured(ctx, clusterName), nil })
	var reply string
	_, err := c.Optional(ctx, func() (err error) {
		reply, err = c.Clusters[clusterName].Do(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path("_cluster", "state", "version")})
		return err
	}, "state", clusterName)
	if isOpen, _ := unsecured(); !isOpen {
		return "", nil
	}
	return gjson.Get(reply, "state_uuid").Str, err
}

// compare reads whole the indices in use and, in a survey, those that seem to have changed.
// whole says that this cannot be done, so that all must be read.
func (c *Catalog) compare(ctx context.Context, k known, use Use, survey bool) (_ known, whole bool, err error) {
	t := k.table
	readAgain := func(names []string) ([]schema.Index, error) {
		if len(names) == 0 {
			return nil, nil
		}
		return c.read(ctx, t.Cluster, strings.Join(names, ","), t)
	}
	used := Beside(func() ([]schema.Index, error) { return readAgain(use.Indices) })
	var fresh []schema.Index
	if survey {
		k.surveyed = time.Now()
		suspects, sameIndices, err := c.survey(ctx, t, use)
		if err != nil || !sameIndices || !Fits(suspects) {
			return k, err == nil, err
		}
		if fresh, err = readAgain(suspects); err != nil {
			return k, false, err
		}
	}
	more, err := used()
	if fresh = append(fresh, more...); err != nil || areAsIn(t, fresh) {
		return k, false, err
	}
	return k.with(fresh), false, nil
}

// with returns the table with some indices added or replaced.
func (k known) with(fresh []schema.Index) known {
	all := map[string]schema.Index{}
	for _, name := range k.table.Indices {
		all[name] = k.table.Index(name)
	}
	for _, index := range fresh {
		all[index.Name] = index
	}
	k.table = schema.Merge(k.table.Cluster, k.table.Written, slices.Collect(maps.Values(all)))
	return k
}

// survey lists the indices that differ from the table, in their settings or in the fields in use.
// Where it cannot ask for those fields alone, the settings must do for the indices that are not read.
func (c *Catalog) survey(ctx context.Context, t *schema.Table, use Use) (suspects []string, complete bool, err error) {
	settings := Beside(func() (map[string]schema.Settings, error) { return c.settings(ctx, t.Cluster, t.Written) })
	agreeing, err := c.surveyFields(ctx, t, use.Fields)
	all, failure := settings()
	if err = cmp.Or(err, failure); err != nil || (agreeing == nil && (use.Indices == nil || !c.IsSecured(t.Cluster))) {
		return nil, false, err
	}
	switch {
	case agreeing != nil:
	case len(all) == 0: // the caller may not read them, but learns so which indices there are
		agreeing, err = c.surveyFields(ctx, t, []string{})
	default:
		agreeing = map[string]bool{}
		for name := range all {
			agreeing[name] = t.Index(name).Layout != nil
		}
	}
	for name, agrees := range agreeing {
		if !agrees || t.Index(name).Settings != all[name] {
			suspects = append(suspects, name)
		}
	}
	return suspects, t.Everywhere(func(index schema.Index) bool {
		_, seen := agreeing[index.Name]
		return seen
	}), err
}

// surveyFields says of each index whether it defines some fields as the table has them. It is nil if they cannot be asked for.
func (c *Catalog) surveyFields(ctx context.Context, t *schema.Table, fields []string) (map[string]bool, error) {
	var patterns []string
	for _, name := range fields {
		patterns = append(patterns, name, name+".*")
		if f := t.Field(name); f != nil && f.AliasOf != "" {
			patterns = append(patterns, f.AliasOf)
		}
	}
	patterns = append(patterns, "_id")
	if fields == nil || !Fits(append(patterns, t.Written)) || slices.ContainsFunc(fields, func(name string) bool { return strings.Contains(name, ",") }) {
		return nil, nil
	}
	byIndex, byLayout := map[string]bool{}, map[[2]string]bool{}
	answered, err := c.Optional(ctx, func() error {
		return c.Clusters[t.Cluster].EachIndex(ctx, t.Written, []string{"_mapping", "field", strings.Join(patterns, ",")}, func(name string, body gjson.Result) {
			byIndex[name] = false
			if layout := t.Index(name).Layout; layout != nil {
				pair := [2]string{layout.Digest, body.Raw}
				byLayout[pair] = byLayout[pair] || layout.Defines(patterns, body.Get("mappings"))
				byIndex[name] = byLayout[pair]
			}
		})
	}, "field mappings", t.Cluster, t.Written)
	if !answered {
		return nil, err
	}
	return byIndex, nil
}

// Fits reports whether a list of names leaves a URL short enough.
func Fits(names []string) bool { return len(cluster.Path(strings.Join(names, ","))) <= LongestNames }

// learn adds new indices to a remembered table, as after a rollover.
func (c *Catalog) learn(ctx context.Context, t *schema.Table, names []string) {
	key := tableKey(ctx, t.Cluster, t.Written)
	fresh, err := c.read(ctx, t.Cluster, strings.Join(names, ","), t)
	if k, remembered := tables.Recall(c, key); remembered && err == nil {
		c.keep(ctx, k.with(fresh))
	} else {
		tables.Forget(c, key)
	}
}

// IsSecured reports whether a cluster has lately shown that it has the security plugin.
func (c *Catalog) IsSecured(clusterName string) bool {
	_, known := secured.Recall(c, ClusterKey(clusterName))
	return known
}

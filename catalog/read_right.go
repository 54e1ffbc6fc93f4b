package catalog

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
)

// ReadRight is what a caller could see of a table when some rows were read from it. As a Dependency, it holds
// while the caller sees no less. New documents, fields and indices do not matter to it.
type ReadRight struct {
	catalog *Catalog
	table   *schema.Table
	// fields are the names that were read, or nil for all.
	fields []string
	seen   rights
}

// rights is what a cluster shows of a caller and one table.
type rights struct {
	Access
	// user is set for a cluster other than the upstream.
	user cluster.User
}

// ReadRightOf asks what the caller sees now of some fields of a table, or with nil of all.
func (c *Catalog) ReadRightOf(ctx context.Context, t *schema.Table, fields []string) (*ReadRight, error) {
	seen, err := c.rightsTo(ctx, t)
	afresh := *c
	afresh.asked = nil
	return &ReadRight{catalog: &afresh, table: t, fields: fields, seen: seen}, err
}

func (c *Catalog) rightsTo(ctx context.Context, t *schema.Table) (rights, error) {
	in := c.Clusters[t.Cluster]
	askUser := Beside(func() (cluster.User, error) {
		if t.Cluster == "" {
			return cluster.User{}, nil
		}
		return in.User(ctx)
	})
	access, err := c.Access(ctx, t)
	if cluster.HasStatus(err, http.StatusBadRequest) { // a cluster that shows no rules still refuses a search
		_, err = in.Search(ctx, cluster.Search{Of: t.Live(), Body: dsl.Object{"size": 0, "query": dsl.MatchNone()}})
	}
	user, failure := askUser()
	return rights{access, user}, cmp.Or(err, failure)
}

// Check implements Dependency.
func (s *ReadRight) Check(ctx context.Context) (Evidence, error) {
	c, t := s.catalog, s.table
	askRights := Beside(func() (rights, error) { return c.rightsTo(ctx, t) })
	if c.IsUnsecured(ctx, t.Cluster) {
		// Only a gateway before it can refuse. An index may have been deleted since.
		if _, err := askRights(); cluster.IsDenied(err) {
			return Evidence{}, err
		}
		return Evidence{}, nil
	}
	earlier := map[string]schema.Index{}
	for _, name := range t.Indices {
		earlier[name] = t.Index(name)
	}
	indices, failure := c.current(ctx, t.Cluster, t.Pattern, earlier, s.fields)
	now, err := askRights()
	if err = cmp.Or(err, failure); err != nil && !cluster.HasStatus(err, http.StatusNotFound) {
		return Evidence{}, err
	}
	if err != nil || !now.cover(s.seen, t) || !s.isMappedIn(indices) {
		return Evidence{}, diag.New(diag.Denied, "the user can no longer see all of [%s] that the query read", t.Written).
			Hint("an index was deleted, or the user's rights have changed; run the query again")
	}
	return Evidence{}, nil
}

func (r rights) cover(earlier rights, t *schema.Table) bool {
	if r.user != earlier.user || (r.DocumentRules && !earlier.DocumentRules) || (r.Masking && !earlier.Masking) {
		return false
	}
	now, before := r.searched(t), earlier.searched(t)
	return !slices.ContainsFunc(t.Indices, func(name string) bool { return before[name] && !now[name] })
}

// searched returns the indices that a search reached. The security plugin may leave out others in silence.
func (a Access) searched(t *schema.Table) map[string]bool {
	names := map[string]bool{}
	for shard := range a.filters {
		names[shard.Index] = true
	}
	if a.filters == nil {
		for _, name := range t.Indices {
			names[name] = true
		}
	}
	return names
}

// isMappedIn rests on this: a mapping never loses a field, unless a field-level rule hides it.
func (s *ReadRight) isMappedIn(indices map[string]schema.Index) bool {
	compared := map[[2]string]bool{}
	for _, name := range s.table.Indices {
		before, now := s.table.Index(name).Layout, indices[name].Layout
		if now == nil {
			return false
		}
		pair := [2]string{before.Digest, now.Digest}
		if before.Digest == now.Digest || compared[pair] {
			continue
		}
		compared[pair] = true
		for path := range before.Paths() {
			if !now.Maps(path) && s.reads(path) {
				return false
			}
		}
	}
	return true
}

func (s *ReadRight) reads(path string) bool {
	return s.fields == nil || slices.ContainsFunc(s.fields, func(field string) bool { return strings.HasPrefix(path+".", field+".") })
}

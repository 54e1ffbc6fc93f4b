package engine

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/pushdown/read/gaps"
)

// Finding says whether a feature works for a caller. Problem is empty if so, and Note may say more.
type Finding struct{ Feature, Problem, Note string }

// checkup tries what each feature needs, on one index.
type checkup struct {
	catalog *catalog.Catalog
	cluster *cluster.Cluster
	table   *schema.Table
	// whole has all the indices.
	whole *schema.Table
}

// CheckUp tries each feature as the caller, and changes nothing. Queries come first.
func CheckUp(ctx context.Context, known *catalog.Catalog, pattern string, proofs *gaps.Store) (findings []Finding) {
	s := &checkup{catalog: known, cluster: known.Clusters.Upstream()}
	for i, feature := range []struct {
		name string
		try  func(context.Context) string
	}{
		{"queries", func(ctx context.Context) string { return s.queries(ctx, pattern) }}, {"scripts", s.scripts}, {"steady paging", s.paging},
		{"cache", s.cache}, {"reuse", s.reuse}, {"secondary indices", s.changes}, {"moves", s.moves},
	} {
		finding := Finding{Feature: feature.name, Problem: "needs queries to work"}
		if i == 0 || findings[0].Problem == "" {
			finding.Problem = feature.try(ctx)
		}
		findings = append(findings, finding)
	}
	if findings[0].Problem == "" {
		findings = append(findings, firstLook(ctx, known, s.whole, proofs))
	}
	return findings
}

// problem is empty if err is nil.
func problem(err error, remedy string) string {
	if err == nil {
		return ""
	}
	return remedy + " (" + cluster.WithoutUser(err) + ")"
}

func (s *checkup) queries(ctx context.Context, pattern string) string {
	table, err := s.catalog.Table(ctx, catalog.Source{Pattern: pattern})
	if err == nil {
		// A name with a dot first is the cluster's own, unless it backs a data stream.
		at := max(slices.IndexFunc(table.Indices, func(name string) bool { return name[0] != '.' || strings.HasPrefix(name, ".ds-") }), 0)
		s.whole = table
		s.table = schema.Merge("", table.Indices[at], []schema.Index{table.Index(table.Indices[at])})
		_, err = s.cluster.Search(ctx, cluster.Search{Of: s.table, Body: dsl.Object{"size": 1, "_source": false, "terminate_after": 1}})
	}
	switch {
	case cluster.HasStatus(err, http.StatusUnauthorized):
		return problem(err, "give --user with the right password")
	case cluster.IsDenied(err):
		return problem(err, "grant the action group read on the indices, and name them with --index")
	case errors.Is(err, cluster.ErrUnreachable):
		return problem(err, "check --upstream and connection.ca_cert")
	}
	return problem(err, "name an index that exists with --index")
}

func (s *checkup) scripts(ctx context.Context) string {
	_, err := s.cluster.Search(ctx, cluster.Search{Of: s.table, Body: dsl.Object{
		"size": 0, "query": dsl.MatchNone(), "aggs": dsl.Object{"one": dsl.Object{"sum": dsl.Object{"script": dsl.Object{"source": "1"}}}},
	}})
	return problem(err, "such steps run in the proxy; allow inline in script.allowed_types")
}

func (s *checkup) snapshot(ctx context.Context) error {
	snapshot, err := s.cluster.OpenSnapshot(ctx, s.table)
	if err == nil {
		snapshot.Close(ctx)
	}
	return err
}

const snapshotRights = "indices:data/read/point_in_time/create and indices:data/read/point_in_time/delete"

func (s *checkup) paging(ctx context.Context) string {
	if err := s.snapshot(ctx); err != nil && !s.cluster.MayScroll(ctx) {
		return problem(err, "a long result fails if documents are updated or deleted while it is read; grant "+snapshotRights+", or DELETE in an IAM policy")
	}
	return ""
}

func (s *checkup) cache(ctx context.Context) string {
	switch {
	case s.table.MostShards() == 0:
		return "grant indices:monitor/settings/get on the indices"
	case !s.table.HasSeqNos():
		return "it is off for indices without sequence numbers"
	}
	seen, err := catalog.Check(ctx, []catalog.Dependency{
		catalog.Rules{Catalog: s.catalog, Table: s.table}, catalog.Documents{Catalog: s.catalog, Table: s.table},
	})
	if err == nil && catalog.Join(seen...).SomeCopies {
		return problem(s.snapshot(ctx), "grant indices:monitor/stats, or "+snapshotRights)
	}
	return problem(err, "it is off under document-level rules and masking")
}

func (s *checkup) reuse(ctx context.Context) string {
	if s.cache(ctx) != "" {
		return "needs the cache to work"
	}
	if s.table.Index(s.table.Indices[0]).Replicas <= 1 {
		return ""
	}
	return problem(s.snapshot(ctx), "with several replicas, grant "+snapshotRights)
}

func (s *checkup) changes(ctx context.Context) string {
	if !s.table.HasSeqNos() {
		return "the index has no sequence numbers; set index.disable_sequence_numbers to false in its template"
	}
	_, err := catalog.States(ctx, s.cluster, s.table.Pattern)
	return problem(err, "grant indices:monitor/stats and indices:admin/refresh* on the indices, and indices_all on .pplproxy-*")
}

func (s *checkup) moves(ctx context.Context) string {
	_, err := s.cluster.Do(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path(s.table.Pattern), Query: url.Values{"filter_path": {"*.aliases"}}})
	return cmp.Or(problem(err, "grant indices_all on the indices and on .pplproxy-*"), s.changes(ctx))
}

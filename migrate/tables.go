package migrate

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/engine"
	"pplproxy/internal/diag"
	"pplproxy/internal/schema"
	"pplproxy/internal/sqltext"
)

// reading is one query's view of the routes.
type reading struct {
	routes routes
	// onShadow sends shadowed sources to their second cluster.
	onShadow bool
	// shadowed is a shadow route that one of the query's sources took.
	shadowed atomic.Pointer[Route]
}

type readingKey struct{}

// PinRoutes makes all sources of a PPL request see the same routes.
func (r *Router) PinRoutes(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		next.ServeHTTP(w, request.WithContext(context.WithValue(request.Context(), readingKey{}, r.readingOf(request.Context()))))
	})
}

func (r *Router) readingOf(ctx context.Context) *reading {
	if pinned, ok := ctx.Value(readingKey{}).(*reading); ok && !engine.IsTail(ctx) {
		return pinned
	}
	return &reading{routes: r.current()}
}

func (q *reading) placeOf(route *Route) place {
	switch {
	case len(route.Both) > 0:
		return place{cluster: route.Both[0], second: route.Both[1], versionColumn: route.VersionColumn}
	case q.onShadow && route.Shadow != "":
		return place{cluster: route.Shadow}
	}
	return primaryPlace(route)
}

// Tables resolves a source by its prefixes and the routes. All that these decide
// is in the tables, and so in the key of a cached result.
func (r *Router) Tables(ctx context.Context, patterns []string, window catalog.Window, lookup engine.Lookup) ([]*schema.Table, error) {
	q := r.readingOf(ctx)
	tables, err := r.tablesBy(ctx, q, q.routes, patterns, window, lookup)
	if _, isStale := errors.AsType[staleCopyError](err); isStale {
		r.ReadAliases(ctx, time.Now())
		return r.tablesBy(ctx, q, r.current(), patterns, window, lookup)
	}
	return tables, err
}

// staleCopyError is for an alias that the routes do not know, or know otherwise.
type staleCopyError struct{ error }

func (e staleCopyError) Unwrap() error { return e.error }

// checkServed fails if names that may be aliases have led to an index that another cluster serves.
func (q *reading) checkServed(s *share, by routes, tables []*schema.Table) error {
	if len(by) == 1 || slices.ContainsFunc(s.routes, (*Route).isFromFile) {
		return nil
	}
	for _, table := range tables {
		for _, index := range table.Indices {
			to := by.of(index)
			isServed := to.Cluster == s.cluster || slices.Contains(q.placeOf(to).clusters(), s.cluster)
			if !isServed && !strings.Contains(index, ":") {
				err := diag.New(diag.Conflict, "on the cluster %s, [%s] leads to [%s], which %s serves", s.cluster, s.expression(), index, to.Cluster)
				return staleCopyError{err.Hint("name the index, or let the proxy's own identity list aliases")}
			}
		}
	}
	return nil
}

func (r *Router) tablesBy(
	ctx context.Context, q *reading, by routes, patterns []string, window catalog.Window, lookup engine.Lookup,
) ([]*schema.Table, error) {
	shares, err := resolver{Router: r, routes: by, placeOf: q.placeOf}.resolve(ctx, patterns)
	if err != nil {
		return nil, err
	}
	var tables []*schema.Table
	for _, s := range shares {
		if at := slices.IndexFunc(s.routes, func(route *Route) bool { return route.Shadow != "" }); at >= 0 {
			q.shadowed.Store(s.routes[at])
		}
		l := tableLookup{lookup: lookup}
		if s.second == "" { // of two copies of a document, the one outside the window may be the one that counts
			l.window = window
		}
		found, err := l.tablesOf(ctx, s)
		if err == nil {
			err = q.checkServed(s, by, found)
		}
		if err != nil {
			return nil, err
		}
		tables = append(tables, found...)
	}
	if len(tables) == 0 {
		return nil, diag.New(diag.IndexNotFound, "no such index [%s]", strings.Join(patterns, ","))
	}
	return tables, nil
}

// ListTables takes from each cluster the tables that it serves, and so no stale copy.
func (r *Router) ListTables(ctx context.Context, like string) (all []string, err error) {
	inForce := r.readingOf(ctx).routes
	wanted := inForce.candidates(cmp.Or(sqltext.AsPattern(strings.ToLower(like)), "*"))
	for _, on := range r.serving(inForce) {
		isHere := func(route *Route) bool { return route.Cluster == on || slices.Contains(route.Both, on) }
		if !slices.ContainsFunc(wanted, isHere) {
			continue
		}
		names, err := engine.TableNames(ctx, r.cluster(on))
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(names, func(name string) bool { return !isHere(inForce.of(name)) })...)
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

type tableLookup struct {
	lookup engine.Lookup
	window catalog.Window
}

// table returns nil if the terms are patterns that match nothing.
func (l tableLookup) table(ctx context.Context, clusterName string, terms []string) (*schema.Table, error) {
	table, err := l.lookup(ctx, catalog.Source{Cluster: engineName(clusterName), Pattern: strings.Join(terms, ","), Window: l.window})
	if diag.HasCode(err, diag.IndexNotFound) {
		return nil, nil
	}
	return table, err
}

func (l tableLookup) tablesOf(ctx context.Context, s *share) (tables []*schema.Table, err error) {
	lacking := map[string]bool{}
	for _, name := range s.clusters() {
		table, err := l.table(ctx, name, s.terms)
		if s.second != "" && cluster.HasStatus(err, http.StatusNotFound) {
			table, err = l.tableOfPresent(ctx, name, s.terms, lacking)
		}
		if err != nil {
			return nil, err
		} else if table != nil {
			tables = append(tables, table)
		}
	}
	if len(tables) < 2 {
		return tables, nil
	}
	if column := s.versionColumn; column != "" {
		if f := cmp.Or(tables[0].Field(column), tables[1].Field(column)); f == nil || f.SubField {
			return nil, diag.New(diag.Semantic, "the route of %s has the version_column %q, which neither cluster maps",
				s.expression(), column)
		}
		slices.Reverse(tables) // as in a table, the later of two equal versions wins
	}
	overlap := &schema.Overlap{VersionColumn: s.versionColumn}
	for i, table := range tables {
		tables[i] = new(*table)
		tables[i].Overlap = overlap
	}
	return tables, nil
}

// tableOfPresent leaves out the indices that one of two clusters lacks, and notes
// them in lacking. It is an error if the other lacked one too.
func (l tableLookup) tableOfPresent(ctx context.Context, clusterName string, terms []string, lacking map[string]bool) (*schema.Table, error) {
	var present []string
	for _, term := range terms {
		var err error
		if !strings.HasPrefix(term, "-") && !strings.Contains(term, "*") {
			_, err = l.table(ctx, clusterName, []string{term})
		}
		switch {
		case err == nil:
			present = append(present, term)
		case lacking[term] || !cluster.HasStatus(err, http.StatusNotFound):
			return nil, err
		default:
			lacking[term] = true
		}
	}
	if len(present) == 0 {
		return nil, nil
	}
	return l.table(ctx, clusterName, present)
}

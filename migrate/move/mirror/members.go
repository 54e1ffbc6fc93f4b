package mirror

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/indexname"
	"pplproxy/migrate/move/route"
)

// WithMembers adds to a move's index the indices that it names only through an alias, since routes go by name.
// Indices that are numbered or dated are added by a pattern, which takes in their successors, unless that matches others.
func WithMembers(ctx context.Context, from *cluster.Cluster, spec route.Spec) (route.Spec, error) {
	named, err := namesOf(ctx, from, spec.Index)
	if err != nil {
		return spec, err
	}
	series := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if !spec.Covers(indexname.StreamOf(name)) && !spec.Covers(name) {
			series[seriesOf(name)] = append(series[seriesOf(name)], name)
		}
	}
	patterns := slices.Sorted(maps.Keys(series))
	var others []string
	for _, list := range indexname.Lists(patterns) {
		matched, err := namesOf(ctx, from, list)
		if err != nil && !cluster.IsDenied(err) {
			return spec, err
		} else if err != nil {
			others = append(others, strings.Split(list, ",")...)
		}
		maps.DeleteFunc(matched, func(name string, _ gjson.Result) bool { return named[name].Exists() })
		others = slices.AppendSeq(others, maps.Keys(matched))
	}
	terms := spec.Patterns()
	for _, pattern := range patterns {
		if slices.ContainsFunc(others, func(name string) bool { return indexname.Matches(pattern, name) }) {
			terms = append(terms, series[pattern]...)
		} else {
			terms = append(terms, pattern)
		}
	}
	if !indexname.Fits(strings.Join(terms, ",")) && len(series) > 0 {
		return spec, diag.New(diag.Semantic, "[%s] stands for more indices than a request can list; name them by a pattern", spec.Index)
	}
	spec.Index = strings.Join(terms, ",")
	return spec, nil
}

func namesOf(ctx context.Context, c *cluster.Cluster, expression string) (map[string]gjson.Result, error) {
	reply, err := get(ctx, c, cluster.Path(expression, "_settings", "index.uuid"), "ignore_unavailable", "true")
	return reply.Map(), err
}

var numberOrDate = regexp.MustCompile(`-(\d{6}|\d{4}[.-]\d\d[\d.-]*)$`)

// seriesOf returns logs-0* for logs-000007, logs-2* for logs-2025.03.01, and any other name as it is.
func seriesOf(name string) string {
	if at := numberOrDate.FindStringIndex(name); at != nil && indexname.StreamOf(name) == name {
		return name[:at[0]+len("-0")] + "*"
	}
	return indexname.StreamOf(name)
}

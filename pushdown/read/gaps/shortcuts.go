package gaps

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/pushdown"
)

// These are the proofs that read no _source.

// onlyLate reports whether no field of the search leaves long values out.
func (c *check) onlyLate() bool {
	return !slices.ContainsFunc(c.Gaps, func(gap *pushdown.Gap) bool { return gap.Longest > 0 || gap.Verbatim })
}

// sparse has the fields that some documents lately lacked, so that asking again would be a wasted request.
var sparse = catalog.NewFact[bool](10 * time.Minute)

// isWholeWithoutLooking holds if the fields were mapped from the start, or if every document has them indexed.
func (c *check) isWholeWithoutLooking(ctx context.Context) (bool, error) {
	if !c.onlyLate() {
		return false, nil
	}
	if c.Table.Everywhere(c.hasFirstMapping) {
		return true, nil
	}
	key := catalog.CallerKey(ctx, c.Table.Cluster, c.Table.Written, c.fields())
	if _, lately := sparse.Recall(c.Catalog, key); lately {
		return false, nil
	}
	some, err := c.finds(ctx, c.candidates())
	if some {
		sparse.Remember(c.Catalog, key, true)
	}
	return !some, err
}

// firstMappings says of an index with some mapping whether it was created with that one.
var firstMappings = catalog.NewFact[bool](0)

func mappingKey(index schema.Index) catalog.Key { return catalog.Key(index.UUID + index.Layout.Digest) }

func (c *check) hasFirstMapping(index schema.Index) bool {
	first, _ := firstMappings.Recall(c.Catalog, mappingKey(index))
	return first && !slices.ContainsFunc(c.Gaps, func(gap *pushdown.Gap) bool { return !index.Layout.Maps(gap.Source) })
}

// learnFirstMappings asks the cluster's state, if the caller may, about indices that it has not asked about.
func (c *check) learnFirstMappings(ctx context.Context) error {
	if c.Table.Everywhere(func(index schema.Index) bool {
		_, known := firstMappings.Recall(c.Catalog, mappingKey(index))
		return known || index.UUID == ""
	}) {
		return nil
	}
	var reply string
	_, err := c.Catalog.Optional(ctx, func() (err error) {
		reply, err = c.cluster.Do(ctx, cluster.Request{
			Method: http.MethodGet, Path: cluster.Path("_cluster", "state", "metadata", c.Table.Pattern),
			Query: url.Values{"filter_path": {"metadata.indices.*.mapping_version,metadata.indices.*.primary_terms," +
				"metadata.indices.*.settings.index.uuid,metadata.indices.*.settings.index.resize"}},
		})
		return err
	}, "mapping versions", c.Table.Cluster)
	for name, state := range gjson.Get(reply, "metadata.indices").ForEach {
		// A shrunk, split or cloned index starts again at version 1. Elasticsearch later forgets
		// where it came from, but its primary terms go on from there.
		resized := state.Get("settings.index.resize").Exists() || (c.cluster.IsElasticsearch() && state.Get("primary_terms.0").Int() > 1)
		if index := c.Table.Index(name.Str); index.UUID != "" && index.UUID == state.Get("settings.index.uuid").Str {
			firstMappings.Remember(c.Catalog, mappingKey(index), state.Get("mapping_version").Int() == 1 && !resized)
		}
	}
	return err
}

// listedAsIgnored decides the gaps that _ignored answers for, and takes those off the list.
func (c *check) listedAsIgnored(ctx context.Context) ([]*pushdown.Gap, error) {
	if !c.cluster.IsElasticsearch() || !c.Table.Everywhere(func(index schema.Index) bool { return index.ListsIgnored }) {
		return nil, nil
	}
	isListed := func(gap *pushdown.Gap) bool { return gap.Longest > 0 && gap.Counted && !gap.Late && !gap.OnlyPartial() }
	found, err := c.having(ctx, func(gap *pushdown.Gap) dsl.Object {
		if !isListed(gap) {
			return dsl.MatchNone()
		}
		return dsl.Any(exactlyMissing(gap), dsl.All(gap.Within, dsl.Terms("_ignored", gap.Source+suffixOf(gap))))
	})
	c.Gaps = slices.DeleteFunc(slices.Clone(c.Gaps), isListed)
	return found, err
}

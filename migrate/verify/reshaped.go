package verify

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/indexname"
	"pplproxy/migrate/move/route"
	"pplproxy/migrate/move/shape"
)

// reshapes are the moves that have given indices another shape, the newest first.
type reshapes []route.Record

// readReshapes finds none if the user may not read the record of moves. What they changed is then reported as a difference.
func (c *Check) readReshapes(ctx context.Context) (found reshapes) {
	for _, r := range route.Stored(ctx, c.From) {
		if len(r.Settings)+len(r.Mappings) > 0 && (!r.Ended || !r.InPlace()) {
			found = append(found, r)
		}
	}
	return found
}

// overlayOf returns what was asked to be otherwise in an index's copy.
func (all reshapes) overlayOf(name string) (overlay shape.Overlay) {
	if at := slices.IndexFunc(all, func(r route.Record) bool { return r.Concerns(name) }); at >= 0 {
		overlay, _ = shape.Parse(all[at].Settings, all[at].Mappings) // the start has checked them
	}
	return overlay
}

// unless returns a report that leaves out the differences at the paths which pass a test.
func unless(isAskedFor func(path string) bool, report func(detail string)) func(string) {
	return func(detail string) {
		if path, _, _ := strings.Cut(detail, ": "); !isAskedFor(path) {
			report(detail)
		}
	}
}

// pairInPlace puts the hidden copies in the place of the indices that are being reshaped, if both sides are one cluster.
func (c *Check) pairInPlace(ctx context.Context, all reshapes, to map[string]*index) error {
	for _, r := range all {
		if !r.InPlace() || !slices.ContainsFunc(route.Stored(ctx, c.To), func(other route.Record) bool { return other.ID == r.ID }) {
			continue
		}
		reply, err := c.To.Do(ctx, cluster.Request{
			Method: http.MethodGet, Path: cluster.Path(r.Copies(), "_mapping"), Query: url.Values{"expand_wildcards": {"open,hidden"}},
		})
		if err != nil {
			return err
		}
		copies := gjson.Parse(reply).Map()
		for key, serving := range to {
			if !r.Concerns(serving.name) {
				continue
			}
			plain, _ := indexname.CutMark(serving.name, r.Tag())
			copied := &index{cluster: c.To, name: indexname.Marked(plain, r.Turn+1, r.Tag())}
			if copied.mapping = copies[copied.name].Get("mappings"); !copied.mapping.Exists() {
				delete(to, key)
				continue
			}
			if _, err := copied.listShards(ctx, []string{copied.name}); err != nil {
				return fmt.Errorf("%s: %w", copied.name, err)
			}
			to[key] = copied
		}
	}
	return nil
}

// Package verify proves that two clusters hold the same indices.
//
// Both sides are read at once. Each document becomes its id and a digest of its
// content, these are sorted by id, on disk if there are many, and the two lists
// are merged. Start reading at verify.go.
package verify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"pplproxy/changefeed"
	"pplproxy/cluster"
	"pplproxy/internal/indexname"
)

// Kind is how the target departs from the source.
type Kind string

// The kinds of difference.
const (
	Missing   Kind = "missing"
	Extra     Kind = "extra"
	Different Kind = "different"
	Mapping   Kind = "mapping"
	Setting   Kind = "setting"
)

// Difference is about one document, or else about an index as Detail says.
type Difference struct {
	Kind              Kind
	Index, ID, Detail string
}

// Check is one comparison of the indices that match a pattern.
type Check struct {
	From, To *cluster.Cluster
	Pattern  string
	// Report is called for each difference, by index and id.
	Report func(Difference)
	// Read and Total count the documents of both sides, and may be watched during Run.
	Read, Total atomic.Int64
}

// Summary is what a finished check saw.
type Summary struct {
	Indices, Equal int
	Found          map[Kind]int
}

// index is one side of a comparison. Its name is empty if the cluster lacks it.
type index struct {
	cluster *cluster.Cluster
	// name is that of the index or the data stream. The definition of a stream is that of its newest index.
	name    string
	mapping gjson.Result
	shards  []changefeed.Shard
	changed atomic.Int64
}

// Run compares. An error means that nothing is proven either way.
func (c *Check) Run(ctx context.Context) (Summary, error) {
	ctx = cluster.WithCaller(ctx, cluster.Service())
	var from, to map[string]*index
	err := bothSides(ctx,
		func(ctx context.Context) (err error) { from, err = c.list(ctx, c.From); return err },
		func(ctx context.Context) (err error) { to, err = c.list(ctx, c.To); return err })
	if err != nil {
		return Summary{}, err
	}
	names := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(from)), maps.Keys(to)))))
	if len(names) == 0 {
		return Summary{}, fmt.Errorf("no index matches %q on either side", c.Pattern)
	}
	if err := c.checkNames(ctx); err != nil {
		return Summary{}, err
	}
	reshaped := c.readReshapes(ctx)
	if err := c.pairInPlace(ctx, reshaped, to); err != nil {
		return Summary{}, err
	}
	summary := Summary{Indices: len(names), Found: map[Kind]int{}}
	for _, name := range names {
		report := func(kind Kind, id, detail string) {
			summary.Found[kind]++
			c.Report(Difference{Kind: kind, Index: name, ID: id, Detail: detail})
		}
		switch {
		case to[name] == nil:
			report(Mapping, "", "the index is missing")
		case from[name] == nil:
			report(Mapping, "", "the index is extra")
		default:
			asked := reshaped.overlayOf(from[name].name)
			ofMappings := unless(asked.ChangesMapping, func(detail string) { report(Mapping, "", detail) })
			compareMappings(from[name].mapping, to[name].mapping, ofMappings)
			ofSettings := unless(asked.ChangesSetting, func(detail string) { report(Setting, "", detail) })
			if err := compareSettings(ctx, from[name], to[name], ofSettings); err != nil {
				return summary, fmt.Errorf("%s: %w", name, err)
			}
			if err := compareUnstored(ctx, from[name], to[name], func(detail string) { report(Mapping, "", detail) }); err != nil {
				return summary, fmt.Errorf("%s: %w", name, err)
			}
		}
		equal, err := c.compareDocuments(ctx, from[name], to[name], func(kind Kind, id string) { report(kind, id, "") })
		if err != nil {
			return summary, fmt.Errorf("%s: %w", name, err)
		}
		for _, x := range []*index{from[name], to[name]} {
			if x != nil && x.changed.Load() > 0 {
				report(Different, "", fmt.Sprintf("%d documents changed while they were read", x.changed.Load()))
			}
		}
		summary.Equal += equal
	}
	return summary, nil
}

// checkNames keeps a mistyped name in a list from passing as equal.
func (c *Check) checkNames(ctx context.Context) error {
	for name := range strings.SplitSeq(c.Pattern, ",") {
		lacks := func(in *cluster.Cluster) bool {
			_, err := in.Mappings(ctx, name)
			return cluster.HasStatus(err, http.StatusNotFound)
		}
		if name != c.Pattern && !strings.HasPrefix(name, "-") && lacks(c.From) && lacks(c.To) {
			return fmt.Errorf("no index is named %q on either side", name)
		}
	}
	return nil
}

func bothSides(ctx context.Context, from, to func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for flag, work := range map[string]func(context.Context) error{"--from": from, "--to": to} {
		group.Go(func() error {
			if err := work(ctx); err != nil {
				return fmt.Errorf("%s: %w", flag, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// list names an index by the alias that was asked for, if that stands for it alone,
// since a copy often has a new name behind the old alias.
func (c *Check) list(ctx context.Context, in *cluster.Cluster) (map[string]*index, error) {
	indices := map[string]*index{}
	reply, err := in.Do(ctx, cluster.Request{
		Method: http.MethodGet, Path: cluster.Path(c.Pattern, "_mapping"), Query: map[string][]string{"ignore_unavailable": {"true"}},
	})
	if refusal, ok := errors.AsType[*cluster.Error](err); ok && refusal.Type == "index_not_found_exception" {
		return indices, nil
	} else if err != nil {
		return nil, err
	} else if !gjson.Valid(reply) {
		return nil, errors.New("the reply is not JSON; is this a cluster's address?")
	}
	mappings, members := gjson.Parse(reply).Map(), map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(mappings)) {
		// A data stream is compared whole, since a copy's generations may be cut elsewhere.
		if stream := indexname.StreamOf(name); stream != name && !strings.HasPrefix(c.Pattern, ".ds-") {
			mappings[stream] = mappings[name]
			members[stream] = append(members[stream], name)
			delete(mappings, name)
		} else {
			members[name] = []string{name}
		}
	}
	for name, body := range mappings {
		found := &index{cluster: in, name: name, mapping: body.Get("mappings")}
		if source := found.mapping.Get("_source"); source.Get("enabled").Type == gjson.False {
			return nil, fmt.Errorf("%s keeps no _source, so its documents cannot be compared", name)
		}
		count, err := found.listShards(ctx, members[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		c.Total.Add(count)
		if len(mappings) == 1 && !strings.ContainsAny(c.Pattern, "*,") && c.Pattern != "_all" {
			name = c.Pattern
		}
		indices[name] = found
	}
	return indices, nil
}

func (c *Check) compareDocuments(ctx context.Context, from, to *index, report func(Kind, string)) (equal int, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// reader returns false after a side's last record. If it failed, it sets err.
	reader := func(flag string, x *index) func() (record, bool) {
		sorted, wait := sortRecords(ctx, recordsInMemory, func(ctx context.Context, into chan<- record) error { return x.scan(ctx, into, &c.Read) })
		return func() (record, bool) {
			r, ok := <-sorted
			if !ok && err == nil {
				if err = wait(); err != nil {
					err = fmt.Errorf("%s: %w", flag, err)
					cancel()
				}
			}
			return r, ok
		}
	}
	nextLeft, nextRight := reader("--from", from), reader("--to", to)
	left, hasLeft := nextLeft()
	right, hasRight := nextRight()
	for (hasLeft || hasRight) && err == nil {
		switch {
		case !hasRight || (hasLeft && left.id < right.id):
			report(Missing, left.id)
			left, hasLeft = nextLeft()
		case !hasLeft || right.id < left.id:
			report(Extra, right.id)
			right, hasRight = nextRight()
		default:
			if left.digest == right.digest {
				equal++
			} else {
				report(Different, left.id)
			}
			left, hasLeft = nextLeft()
			right, hasRight = nextRight()
		}
	}
	return equal, err
}

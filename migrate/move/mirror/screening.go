package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/changefeed"
	"pplproxy/cluster"
	"pplproxy/internal/indexname"
	"pplproxy/migrate/move/shape"
)

// judgeFor returns a definition that rejects the documents which an index's copy would, as far as the overlay is the cause.
func (p *planner) judgeFor(name string) definition {
	wanted := p.wanted[name]
	settings := wanted.settings.Only(func(key string) bool {
		return strings.HasPrefix(key, "index.mapping.") || strings.HasPrefix(key, "index.max_") || strings.HasPrefix(key, "index.knn") ||
			groupOf(key) != key
	})
	maps.Copy(settings, shape.Settings{shape.Shards: `"1"`, "index.number_of_replicas": `"0"`, "index.translog.durability": `"async"`})
	fields, isAny := p.overlay.Judged()
	if isAny {
		return definition{settings, wanted.mappings}
	}
	var members []string
	for field, mapping := range gjson.Get(wanted.mappings, "properties").ForEach {
		if slices.Contains(fields, field.Str) && typeOf(mapping) != "alias" {
			members = append(members, field.Raw+":"+mapping.Raw)
		}
	}
	return definition{settings, `{"dynamic":false,"properties":{` + strings.Join(members, ",") + "}}"}
}

// findRejected tries all documents against what the overlay changes. Indices that get the same definitions are read together.
func (p *planner) findRejected(ctx context.Context, patience time.Duration) error {
	const mostJudges = 16
	if fields, isAny := p.overlay.Judged(); len(fields) == 0 && !isAny {
		return nil
	}
	alike := map[string][]string{}
	for _, name := range p.names {
		judge := fmt.Sprint(p.judgeFor(name))
		alike[judge] = append(alike[judge], name)
	}
	sorts := slices.SortedFunc(maps.Values(alike), func(a, b []string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a[0], b[0])) })
	s := &screening{planner: p, deadline: time.Now().Add(patience), listed: map[Rejection]bool{}}
	for _, each := range p.plan.Rejected {
		each.Reason = ""
		s.listed[each] = true
	}
	isWhole := len(sorts) <= mostJudges
	for _, names := range sorts[:min(len(sorts), mostJudges)] {
		err := p.withTrialIndex(ctx, p.judgeFor(names[0]), func(judge string, _ time.Duration) error { return s.screen(ctx, names, judge) })
		if isWhole = isWhole && err == nil; errors.Is(err, errEnough) {
			break
		} else if err != nil && !isRefusedDefinition(err) && !cluster.IsDenied(err) {
			return err
		}
	}
	p.plan.Checked = max(p.plan.Checked, s.checked)
	slices.SortFunc(p.plan.Rejected, func(a, b Rejection) int { return cmp.Or(cmp.Compare(a.Index, b.Index), cmp.Compare(a.ID, b.ID)) })
	if len(p.plan.Rejected) >= mostRejected {
		p.plan.Obstacles = append(p.plan.Obstacles, Obstacle{Stops: StopsSwitch, Remedy: "change mappings, perhaps with ignore_malformed",
			Problem: fmt.Sprintf("%d documents or more would be rejected, at which the copying stops", mostRejected)})
	} else if !isWhole {
		p.leave(fmt.Sprintf("only %d documents were tried against the new mapping", p.plan.Checked),
			"plan with a longer timeout or fewer indices, or see the move's status, which lists all that are rejected")
	}
	return nil
}

// screening is a search for rejected documents.
type screening struct {
	*planner
	deadline time.Time
	checked  int64
	// listed has the plan's rejections without their reasons.
	listed map[Rejection]bool
}

// screen reads the shards of one number together, whichever index they belong to.
func (s *screening) screen(ctx context.Context, names []string, judge string) error {
	reading := changefeed.Reading{Source: true}
	if fields, isAny := s.overlay.Judged(); !isAny {
		reading.Source = fields
	}
	// accepted has the sources that need not be tried again.
	accepted := map[string]bool{}
	for _, list := range indexname.Lists(realNames(s.originals, names)) {
		states, err := catalog.States(ctx, s.from, list)
		if err != nil {
			return err
		}
		heads := map[int]int64{}
		for _, state := range states {
			for shard, head := range state.Heads {
				heads[shard] = max(heads[shard], head)
			}
		}
		feed := changefeed.Index{Cluster: s.from, Name: list, Reading: reading}
		for shard := range len(heads) {
			err := readAhead(ctx, feed, shard, -1, heads[shard], func(hits []gjson.Result, _ int64) error {
				return s.screenPage(ctx, judge, hits, accepted)
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *screening) screenPage(ctx context.Context, judge string, hits []gjson.Result, accepted map[string]bool) error {
	const mostRemembered, longestRemembered = 100_000, 100
	if time.Now().After(s.deadline) || len(s.plan.Rejected) >= mostRejected {
		return errEnough
	}
	s.checked += int64(len(hits))
	hits = slices.DeleteFunc(hits, func(hit gjson.Result) bool { return accepted[hit.Get("_source").Raw] })
	reasons, err := s.try(ctx, judge, hits)
	if err != nil {
		return err
	}
	for i, hit := range hits {
		if source := hit.Get("_source").Raw; reasons[i] == "" {
			if len(accepted) < mostRemembered && len(source) <= longestRemembered {
				accepted[strings.Clone(source)] = true
			}
			continue
		}
		k := keyOf(hit)
		if found := (Rejection{Index: hit.Get("_index").Str, ID: k.ID, Routing: k.Routing}); !s.listed[found] {
			s.listed[found] = true
			found.Reason = reasons[i]
			s.plan.Rejected = append(s.plan.Rejected, found)
		}
	}
	return nil
}

package mergetable

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/indexname"
	"pplproxy/internal/primarykey"
	"pplproxy/internal/rest"
)

// aliasRefresh is how long an alias that was made past the proxy, with a name
// outside the patterns, may go unnoticed.
const aliasRefresh = time.Second

// catalog knows which names to inspect. What a name is now is asked afresh by each
// request, so a recreated index is never written by its old rule.
type catalog struct {
	patterns string
	list     []string

	mu       sync.Mutex
	listedAt time.Time
	aliases  map[[sha256.Size]byte][]string // by caller: the aliases of matching indices

	// revisited has the aggregate tables whose latest rows were often for stored keys.
	// It only chooses between two ways to write the same row.
	revisited sync.Map
	// purged has the time at which a table's old tombstones were last removed.
	purged sync.Map
	// serviceRefusedAt only chooses which identity is tried first. It is in seconds of the epoch.
	serviceRefusedAt atomic.Int64
}

func newCatalog(patterns []string) *catalog {
	joined := strings.Join(patterns, ",")
	return &catalog{patterns: joined, list: strings.Split(joined, ",")}
}

// matches reports whether a name is within the patterns. Date math counts as what it stands for now.
func (c *catalog) matches(name string) bool {
	if !indexname.IsDateMath(name) {
		return indexname.MatchesAny(c.list, name) || indexname.MatchesAny(c.list, indexname.Unmarked(name))
	}
	if today, known := indexname.At(name, time.Now()); known {
		return indexname.MatchesAny(c.list, today)
	}
	return slices.ContainsFunc(c.list, func(pattern string) bool { return indexname.Overlap(pattern, indexname.AsPattern(name)) })
}

func (c *catalog) forgetAliases() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listedAt = time.Time{}
}

func (c *catalog) expectsNewKeys(index string) bool {
	_, revisited := c.revisited.Load(index)
	return !revisited
}

// noteKeys learns from the rows that were alone with their key. A create that
// fails costs about twice what one that succeeds saves.
func (c *catalog) noteKeys(settled []*group) {
	gains := map[string]int{}
	for _, g := range settled {
		switch it := g.items[0]; {
		case len(g.items) > 1:
		case it.status == http.StatusCreated:
			gains[it.table.index]++
		default:
			gains[it.table.index] -= 2
		}
	}
	for index, gain := range gains {
		if gain < 0 {
			c.revisited.Store(index, true)
		} else {
			c.revisited.Delete(index)
		}
	}
}

// inspects reports whether an index expression may stand for a table.
func (x *exchange) inspects(expression string) bool {
	for name := range strings.SplitSeq(expression, ",") {
		if name == "" || name == "_all" || strings.Contains(name, "*") || x.catalog.matches(name) || x.mayBeAlias(name) {
			return true
		}
	}
	return false
}

// aliasListing has the aliases of the indices that match the patterns.
type aliasListing struct {
	names []string
	err   error
}

// mayBeAlias reports whether a name may be an alias of a table. Without a listing, any may.
func (x *exchange) mayBeAlias(name string) bool {
	if x.listing == nil {
		x.listing = x.listAliases()
	}
	return x.listing.err != nil || slices.Contains(x.listing.names, name)
}

func (x *exchange) listAliases() *aliasListing {
	c, caller := x.catalog, sha256.Sum256(fmt.Append(nil, cluster.CallerOf(x.r.Context()).Header))
	c.mu.Lock()
	if time.Since(c.listedAt) > aliasRefresh {
		c.listedAt, c.aliases = time.Now(), map[[sha256.Size]byte][]string{}
	}
	known := c.aliases
	names, ok := known[caller]
	c.mu.Unlock()
	if ok {
		return &aliasListing{names: names}
	}
	reply := x.sendAsProxy(http.MethodGet, cluster.Path(c.patterns, "_alias"), url.Values{"ignore_unavailable": {"true"}}, "")
	if reply.Status != http.StatusOK || !gjson.ValidBytes(reply.Body.Bytes()) {
		return &aliasListing{err: reply}
	}
	for _, index := range gjson.ParseBytes(reply.Body.Bytes()).ForEach {
		for name := range index.Get("aliases").ForEach {
			names = append(names, name.Str)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	known[caller] = names
	return &aliasListing{names: names}
}

// mappings returns the mappings of each index behind an expression that matches the
// patterns, and the number of all indices behind it.
func (x *exchange) mappings(expression string) (map[string]gjson.Result, int, error) {
	if !x.inspects(expression) {
		return nil, 0, nil
	}
	if expression == "" {
		expression = "_all"
	}
	answer := x.send(http.MethodGet, cluster.Path(expression, "_mapping"), url.Values{"ignore_unavailable": {"true"}}, nil)
	if answer.Status == http.StatusNotFound {
		return nil, 0, nil
	} else if answer.Status == http.StatusForbidden && x.listing != nil && x.listing.err != nil {
		reason := fmt.Sprintf("[%s] may be an alias of a table, and the aliases of [%s] could not be listed", expression, x.catalog.patterns)
		return nil, 0, rest.ErrorReply(answer.Status, rest.FailureOf("security_exception", reason+serviceHint))
	} else if answer.Status != http.StatusOK {
		return nil, 0, answer
	}
	found, all := map[string]gjson.Result{}, 0
	for name, index := range gjson.Parse(answer.Body.String()).ForEach {
		all++
		if x.catalog.matches(name.Str) && index.Get("mappings._meta."+primarykey.MetaKey).Exists() {
			found[name.Str] = index.Get("mappings")
		}
	}
	return found, all, nil
}

// target is what a write to some name reaches: a table, an error, or neither.
type target struct {
	table *table
	err   error
}

func (x *exchange) target(name string) *target {
	found := x.targets[name]
	if found == nil {
		found = &target{}
		if name != "" && !strings.ContainsAny(name, "*,") {
			found.table, found.err = x.writtenTable(name)
		}
		x.targets[name] = found
	}
	return found
}

func (x *exchange) writtenTable(name string) (*table, error) {
	tables, all, err := x.mappings(name)
	if err == nil && all == 0 && x.catalog.matches(name) && x.r.Method != http.MethodDelete && x.templateMayDeclare(name) {
		// Otherwise the cluster would make the index, with this row unmerged. Another writer may come first.
		created := x.send(http.MethodPut, cluster.Path(name), nil, nil)
		if created.Status >= http.StatusTooManyRequests {
			return nil, created
		}
		tables, all, err = x.mappings(name)
	}
	if len(tables) == 0 {
		return nil, err
	}
	if mappings, ok := tables[name]; ok {
		return openTable(name, mappings)
	}
	listing := x.send(http.MethodGet, cluster.Path(name, "_alias"), nil, nil)
	if listing.Status != http.StatusOK {
		return nil, listing
	}
	for index, mappings := range tables {
		alias := listing.Get(gjson.Escape(index) + ".aliases." + gjson.Escape(name))
		if all > 1 && !alias.Get("is_write_index").Bool() {
			continue
		}
		if alias.Get("index_routing").Exists() {
			return nil, fmt.Errorf("alias [%s] sets a routing: %w", name, errRouting)
		}
		return openTable(index, mappings)
	}
	return nil, nil
}

package secondary

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/dsl"
	"pplproxy/internal/jsondoc"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
)

var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9_.-]{0,63}$`)

func (s Spec) check() error {
	switch {
	case s.Source == "" || s.Path == "":
		return diag.New(diag.Semantic, "a secondary index needs a source and a path").
			Hint(`send {"source": "logs-*", "input": "body", "path": "user.id"}`)
	case strings.ContainsAny(s.Source, ":<"):
		return diag.New(diag.Unsupported, "the source must be on the upstream and without date math, which %q is not", s.Source)
	case slices.Contains(strings.Split(s.field(), "."), "") || strings.Contains(s.field(), "*"):
		return diag.New(diag.Semantic, "%q is not the name of a field", s.field())
	}
	if _, err := jsondoc.ParsePath(s.Path); err != nil && s.Input != "" {
		return diag.New(diag.Semantic, "%s", err)
	}
	return nil
}

// checkAgainstSource refuses, as the caller, what no query of theirs could use.
func (m *Manager) checkAgainstSource(ctx context.Context, s Spec) error {
	reply, err := m.cluster.Mappings(ctx, s.Source)
	if err != nil {
		return err
	}
	switch f := schema.Parse("", s.Source, reply).Field(s.field()); {
	case s.Input == "" && f != nil:
		return diag.New(diag.Semantic, "%s is mapped in %s, so the cluster indexes it already", s.Path, s.Source)
	case !isReadAsStored(f):
		return diag.New(diag.Semantic, "the input %s must be a text, keyword or unmapped field under its own name", s.Input)
	}
	_, err = m.sample(ctx, s, 0)
	return err
}

// Doubts lists the reasons why an index on a Spec would find nothing to index now.
func (m *Manager) Doubts(ctx context.Context, s Spec) []string {
	states, err := catalog.States(m.asService(ctx), m.cluster, s.Source)
	if err != nil {
		return []string{fmt.Sprintf("nothing can be indexed, since the proxy cannot read the statistics of [%s]: %v", s.Source, err)}
	}
	if len(states) == 0 {
		return []string{fmt.Sprintf("no index matches [%s] yet, so nothing is indexed", s.Source)}
	}
	if !slices.ContainsFunc(slices.Collect(maps.Values(states)), func(state catalog.IndexState) bool { return state.History != "" }) {
		return []string{fmt.Sprintf("nothing can be indexed, since the cluster tells no sequence numbers of [%s]", s.Source)}
	}
	const sampled = 1000
	reply, _ := m.sample(ctx, s, sampled)
	hits := gjson.Get(reply, "hits.hits").Array()
	path, _ := jsondoc.ParsePath(s.Path) // checked where it is used
	if len(hits) == 0 || slices.ContainsFunc(hits, func(hit gjson.Result) bool {
		found := value.FromJSON(hit.Get("_source")).At(s.field())
		if s.Input != "" && !found.IsNull() {
			text, _ := value.Coerce(found, value.String)
			return found.Kind() == value.Array || !jsondoc.Extract(text.Text(), path).IsNull() || !jsondoc.Member(text.Text(), s.Path).IsNull()
		}
		return !found.IsNull()
	}) {
		return nil
	}
	return []string{fmt.Sprintf("none of %d documents of [%s] has [%s]; is it misspelt?", len(hits), s.Source, strings.TrimPrefix(s.Input+" "+s.Path, " "))}
}

// sample reads a Spec's field in some documents, as ctx's caller.
func (m *Manager) sample(ctx context.Context, s Spec, size int) (string, error) {
	return m.cluster.Search(ctx, cluster.Search{Indices: s.Source, Body: dsl.Object{"size": size, "_source": s.fields(), "track_total_hits": false}})
}

// authorize notes a request in an index, as the caller. So the cluster decides who
// may manage secondary indices, and they need no right to the registry or the entries.
func (m *Manager) authorize(ctx context.Context, action, name string) error {
	store := m.Prefix + "-requests"
	if err := m.cluster.EnsureHiddenIndex(ctx, store); err != nil && !cluster.HasStatus(err, http.StatusForbidden) {
		return err
	}
	_, err := m.cluster.Do(ctx, cluster.Request{
		Method: http.MethodPut, Path: cluster.Path(store, "_doc", "last"),
		Body: dsl.Object{"version": formatVersion, "action": action, "name": name, "at": time.Now().UTC()},
	})
	return err
}

// Put defines an index, and reports whether it is new.
func (m *Manager) Put(ctx context.Context, name string, s Spec) (created bool, err error) {
	if !validName.MatchString(name) {
		return false, diag.New(diag.Semantic, "%q is not a name of up to 64 lower-case letters, digits, '_', '.' and '-'", name)
	}
	if err := s.check(); err != nil {
		return false, err
	}
	if err := m.checkAgainstSource(ctx, s); err != nil {
		return false, err
	}
	if err := m.checkSecret(ctx); err != nil {
		return false, err
	}
	if err := m.authorize(ctx, "put", name); err != nil {
		return false, err
	}
	defer m.follower.Wake()
	err = m.update(m.asService(ctx), func(c *registry) error {
		old := c.Definitions[name]
		switch created = old == nil; {
		case created:
			c.Definitions[name] = m.newDefinition(s)
		case old.Spec == s:
			old.Auto = false
		default:
			return diag.New(diag.Semantic, "the secondary index %s exists with another definition", name).Hint("delete it first")
		}
		return nil
	})
	return created, err
}

func (m *Manager) newDefinition(s Spec) *definition {
	return &definition{Spec: s, Store: m.entryStorePrefix() + randomID(), LastUsed: time.Now().UTC()}
}

func notFound(name string) error {
	return diag.New(diag.IndexNotFound, "no such secondary index [%s]", name)
}

// Delete removes an index and its entries.
func (m *Manager) Delete(ctx context.Context, name string) error {
	service := m.asService(ctx)
	c, err := m.load(service)
	if err != nil {
		return err
	}
	d := c.Definitions[name]
	if d == nil || !m.maySearch(ctx, d.Spec) {
		return notFound(name)
	}
	if err := m.authorize(ctx, "delete", name); err != nil {
		return err
	}
	defer m.follower.Wake()
	if err := m.update(service, func(c *registry) error {
		maps.DeleteFunc(c.Definitions, func(_ string, other *definition) bool { return other.Store == d.Store })
		return nil
	}); err != nil {
		return err
	}
	return m.delete(service, cluster.Path(d.Store), nil)
}

func (m *Manager) maySearch(ctx context.Context, s Spec) bool {
	_, err := m.sample(ctx, s, 0)
	return err == nil || cluster.HasStatus(err, http.StatusNotFound)
}

// showsPath reports whether the first documents that the caller reads have a value at the path.
func (m *Manager) showsPath(ctx context.Context, s Spec) bool {
	const sampled = 200
	reply, _ := m.sample(ctx, s, sampled)
	derive, err := newDeriver(s)
	decoder := unmappedTable.NewDecoder(s.fields())
	return err == nil && slices.ContainsFunc(gjson.Get(reply, "hits.hits").Array(), func(hit gjson.Result) bool {
		t := derive(decoder.Hit(hit))
		return !t.isEmpty()
	})
}

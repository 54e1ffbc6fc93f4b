package mirror

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/migrate/move/shape"
)

// What a plan says of the clusters themselves. A caller who may not ask gets a plan that says so.

func cutLast(text, separator string) (before, after string) {
	if at := strings.LastIndex(text, separator); at >= 0 {
		return text[:at], text[at+len(separator):]
	}
	return text, ""
}

// some lists the first of some names.
func some(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("[%s] and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return "[" + strings.Join(names, ", ") + "]"
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func textsIn(list gjson.Result) (texts []string) {
	for _, each := range list.Array() {
		texts = append(texts, each.Str)
	}
	return sortedSet(texts)
}

// ask returns only a part of a reply, and nothing if the cluster refuses.
func (p *planner) ask(ctx context.Context, on, path, kept string, params ...string) gjson.Result {
	reply, err := get(ctx, p.store.Cluster(on), path, append(params, "filter_path", kept)...)
	if err != nil {
		p.leave(fmt.Sprintf("the plan could not read %s on %s: %v", path, on, err), "look for yourself whether plugins and room suffice")
	}
	return reply
}

func (p *planner) compareClusters(ctx context.Context) error {
	const ofNodes = "nodes.*.roles,nodes.*.plugins.name,nodes.*.modules.name"
	target := p.ask(ctx, p.record.To, "/_nodes/plugins", ofNodes).Get("nodes.@values")
	if roles := textsIn(target.Get("#.roles|@flatten")); len(roles) > 0 && !slices.Contains(roles, "ingest") {
		p.plan.Obstacles.Add(p.record.To+" has no node with the role ingest, which a move's writes pass", "give a node that role")
	}
	p.checkRoom(ctx)
	p.listChoresOfIndices()
	if err := p.listTemplates(ctx); err != nil || p.record.InPlace() {
		return err
	}
	source := p.ask(ctx, p.record.From, "/_nodes/plugins", ofNodes).Get("nodes.@values")
	plugins := textsIn(source.Get("#.plugins.#.name|@flatten"))
	present := textsIn(target.Get("#.[plugins.#.name,modules.#.name]|@flatten:{\"deep\":true}"))
	lacking := slices.DeleteFunc(slices.Clone(plugins), func(name string) bool { return slices.Contains(present, name) })
	if len(lacking) > 0 {
		p.leave(fmt.Sprintf("%s lacks the plugins [%s]", p.record.To, strings.Join(lacking, ", ")), "install those that clients use")
	}
	p.leave("users and roles", "create those that use these indices on "+p.record.To)
	p.listMonitors(ctx, slices.Concat(plugins, textsIn(source.Get("#.modules.#.name|@flatten"))))
	return nil
}

// checkRoom looks at the number of shards and at the disks.
func (p *planner) checkRoom(ctx context.Context) {
	var shards, bytes int64
	for _, name := range p.names {
		if wanted := p.wanted[name]; p.copies[name] == nil {
			instances := 1 + gjson.Parse(wanted.settings["index.number_of_replicas"]).Int()
			shards += int64(wanted.shards()) * instances
			bytes += p.sizes[name].Bytes * instances
		}
	}
	health := p.ask(ctx, p.record.To, "/_cluster/health", "*_shards,number_of_data_nodes")
	limits := p.ask(ctx, p.record.To, "/_cluster/settings", "*.cluster.max_shards_per_node", "include_defaults", "true")
	const limit = ".cluster.max_shards_per_node"
	room := limits.Get("[transient"+limit+",persistent"+limit+",defaults"+limit+"].0").Int() * health.Get("number_of_data_nodes").Int()
	used := health.Get("active_shards").Int() + health.Get("initializing_shards").Int() + health.Get("unassigned_shards").Int()
	if room > 0 && used+shards > room {
		p.plan.Obstacles.Add(fmt.Sprintf("the copies have %d shards with their replicas, and %s has room for %d", shards, p.record.To, room-used),
			"raise cluster.max_shards_per_node, or give settings fewer shards or replicas")
	}
	disks := p.ask(ctx, p.record.To, "/_cluster/stats", "nodes.fs.available_in_bytes")
	if free := disks.Get("nodes.fs.available_in_bytes"); free.Exists() && free.Int() < bytes {
		p.leave(fmt.Sprintf("the copies need about %d MB with their replicas, and %s has %d MB free", bytes>>20, p.record.To, free.Int()>>20),
			"add disk space, or move fewer indices at a time")
	}
}

// listChoresOfIndices names what their settings refer to.
func (p *planner) listChoresOfIndices() {
	var policies, files, placed []string
	for name, x := range p.originals {
		for key := range x.own {
			if shape.IsLifecycle(key) && (strings.HasSuffix(key, ".name") || strings.HasSuffix(key, ".policy_id")) {
				policies = append(policies, x.own.Text(key))
			}
			if shape.IsFilter(key) && !strings.HasSuffix(key, "_tier_preference") {
				placed = append(placed, x.name)
			}
		}
		for key := range p.wanted[name].settings {
			if strings.HasPrefix(key, "index.analysis.") && (strings.HasSuffix(key, "_path") || strings.HasSuffix(key, ".user_dictionary")) {
				files = append(files, p.wanted[name].settings.Text(key))
			}
		}
	}
	what := "lifecycle policies"
	if len(policies) > 0 {
		what += ", such as " + some(sortedSet(policies))
	}
	p.leave(what, "attach them to the new indices once the move is deleted, since they would roll over or delete a copy")
	if p.record.InPlace() {
		p.leave("jobs that delete an index or add aliases by its own name", "have them look the name up, since it is an alias after the switch")
		return
	}
	if len(files) > 0 {
		p.leave("the analysis files "+some(sortedSet(files)), "put them on every node of "+p.record.To+", and keep them alike")
	}
	if len(placed) > 0 {
		p.leave("the allocation filters of "+some(sortedSet(placed)), "give those for "+p.record.To+" in settings")
	}
}

// listTemplates names those that would give later indices the old shape.
func (p *planner) listTemplates(ctx context.Context) error {
	if p.overlay.IsEmpty() {
		return nil
	}
	templates, err := p.matchingTemplates(ctx, p.isForMove)
	names := map[string]bool{}
	for _, each := range templates {
		names[each.name] = true
	}
	if len(names) > 0 {
		p.leave("the templates "+some(slices.Sorted(maps.Keys(names))), "change them too, or indices made after the switch have the old shape")
	}
	return err
}

// listMonitors names those of the alerting plugin that watch the indices, as far as the caller may see them.
func (p *planner) listMonitors(ctx context.Context, features []string) {
	if !slices.ContainsFunc(features, func(name string) bool { return strings.Contains(name, "alerting") || name == "x-pack-watcher" }) {
		return
	}
	reply, _ := p.from.Do(ctx, cluster.Request{ // without an answer, they are not named
		Method: http.MethodPost, Path: "/_plugins/_alerting/monitors/_search", Body: dsl.Object{"size": 1000, "query": dsl.MatchAll()},
	})
	var names []string
	for _, monitor := range gjson.Get(reply, "hits.hits.#._source").Array() {
		if monitor.Get("monitor").Exists() {
			monitor = monitor.Get("monitor")
		}
		if slices.ContainsFunc(textsIn(monitor.Get(`inputs.#.*.indices|@flatten`)), p.record.Concerns) {
			names = append(names, monitor.Get("name").Str)
		}
	}
	what := "monitors and watches"
	if len(names) > 0 {
		what += ", such as " + some(sortedSet(names))
	}
	p.leave(what, "create them on "+p.record.To+" at the switch, since those of "+p.record.From+" go on reading its indices")
}

package mirror

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/indexname"
	"pplproxy/internal/rest"
	"pplproxy/migrate/move/route"
	"pplproxy/migrate/move/shape"
)

// kind is a sort of definition that indices share.
type kind struct {
	noun, api string
	// body is the gjson path from a reply to what can be put back.
	body string
}

var (
	script         = kind{"stored script", "_scripts", "{script}"}
	pipeline       = kind{"pipeline", "_ingest/pipeline", "@values.0"}
	searchPipeline = kind{"search pipeline", "_search/pipeline", "@values.0"}
	component      = kind{"component template", "_component_template", "component_templates.0.component_template"}
	template       = kind{"index template", "_index_template", "index_templates.0.index_template"}
	legacyTemplate = kind{"template", "_template", "@values.0"}
)

func (k kind) path(name string) []string { return append(strings.Split(k.api, "/"), name) }

func (k kind) read(ctx context.Context, c *cluster.Cluster, name string) (gjson.Result, error) {
	reply, err := get(ctx, c, cluster.Path(k.path(name)...))
	if !reply.Exists() {
		return reply, err
	}
	return reply.Get(k.body), err
}

// readAll returns a cluster's stored scripts, or its pipelines of one kind, by name.
func (k kind) readAll(ctx context.Context, c *cluster.Cluster) (map[string]gjson.Result, error) {
	if k == script { // no other request lists them
		state, err := get(ctx, c, "/_cluster/state/metadata", "filter_path", "metadata.stored_scripts")
		all := state.Get("metadata.stored_scripts").Map()
		for name, stored := range all {
			all[name] = gjson.Parse(`{"script":` + stored.Raw + `}`)
		}
		return all, err
	}
	all, err := get(ctx, c, "/"+k.api)
	if k == searchPipeline && (cluster.HasStatus(err, http.StatusBadRequest) || cluster.HasStatus(err, http.StatusMethodNotAllowed)) {
		return nil, nil // the cluster has no such thing
	}
	return all.Map(), err
}

// digestOf leaves out what does not change the effect of a definition. It is "" for one that is missing.
func digestOf(definition gjson.Result) string {
	if !definition.Exists() {
		return ""
	}
	decoded := shape.Definition(definition.Raw)
	for _, remark := range []string{"description", "version", "_meta"} {
		delete(decoded, remark)
	}
	if stored, isScript := decoded["script"].(rest.Object); isScript {
		delete(stored, "options") // each version spells the content type in its own way
	}
	canonical, _ := json.Marshal(decoded) // of valid JSON
	return digestOfText(string(canonical))
}

func digestOfText(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

// agreements has the digest of each definition, by its path, as it last was on both sides.
// One that the copy's cluster still has like that may be overwritten, since only the serving side has changed it.
type agreements struct {
	Digests map[string]string `json:"digests"`
}

func (m *Mirror) agreements() cluster.Document[agreements] {
	return cluster.Document[agreements]{
		Cluster: m.work.Cluster, Index: m.work.Index, ID: "definitions-" + m.record.ID, Version: 1, SkipUnchanged: true,
		New: func() *agreements { return &agreements{Digests: map[string]string{}} },
	}
}

// sharing is one walk over definitions. It stops at the first error.
type sharing struct {
	*Mirror
	// isStrict refuses a definition that the two sides have each made in their own way.
	isStrict bool
	seen     map[string]bool
	// lacking has the component templates that a template names although they do not exist, as Elasticsearch allows.
	lacking map[string]bool
	// before is read when it is first needed, and agreed is what this walk has found or made alike.
	before *agreements
	agreed map[string]string
	err    error
	// rehearsal, if set, is told what the walk would do, and nothing is changed.
	rehearsal *rehearsal
}

func (m *Mirror) newSharing(isStrict bool) *sharing {
	return &sharing{Mirror: m, isStrict: isStrict, seen: map[string]bool{}, lacking: map[string]bool{}, agreed: map[string]string{}}
}

// shareUsed copies the templates that match the move, and the pipelines and scripts that they or its indices use.
func (m *Mirror) shareUsed(ctx context.Context) error {
	s := m.newSharing(m.isFirst)
	s.copyUsed(ctx)
	return s.finish(ctx)
}

// shareAll also copies all other pipelines and scripts, since a request may name any of them.
func (m *Mirror) shareAll(ctx context.Context) error {
	s := m.newSharing(true)
	s.copyNamed(ctx)
	s.copyUsed(ctx)
	return s.finish(ctx)
}

func (s *sharing) copyNamed(ctx context.Context) {
	for _, k := range []kind{script, pipeline, searchPipeline} {
		ours, err := k.readAll(ctx, s.from)
		if s.err = cmp.Or(s.err, err); s.err != nil || len(ours) == 0 {
			continue
		}
		var theirs map[string]gjson.Result
		theirs, s.err = k.readAll(ctx, s.to)
		for _, name := range slices.Sorted(maps.Keys(ours)) {
			if s.visits(k, name) {
				s.bring(ctx, k, name, ours[name], theirs[name])
			}
		}
	}
}

func (s *sharing) finish(ctx context.Context) error {
	if len(s.agreed) == 0 {
		return s.err
	}
	_, err := s.agreements().Update(route.AsService(ctx), func(a *agreements) error {
		maps.Copy(a.Digests, s.agreed)
		return nil
	})
	if err == nil {
		maps.Copy(s.shared, s.agreed)
	}
	return cmp.Or(s.err, err)
}

func (s *sharing) copyUsed(ctx context.Context) {
	for name := range s.originals {
		for key, setting := range s.settingsFor(name) {
			s.follow(ctx, key, gjson.Parse(setting))
		}
	}
	templates, err := s.matchingTemplates(ctx, s.isForMove)
	s.err = cmp.Or(s.err, err)
	for _, each := range templates {
		s.copy(ctx, each.kind, each.name)
	}
}

type namedTemplate struct {
	kind kind
	name string
}

// matchingTemplates returns those of the serving side that have a pattern which passes a test.
func (m *Mirror) matchingTemplates(ctx context.Context, passes func(pattern string) bool) (found []namedTemplate, err error) {
	add := func(k kind, name string, patterns gjson.Result) {
		if slices.ContainsFunc(patterns.Array(), func(pattern gjson.Result) bool { return passes(pattern.Str) }) {
			found = append(found, namedTemplate{k, name})
		}
	}
	templates, err := get(ctx, m.from, "/_index_template", "filter_path", "*.name,*.*.index_patterns")
	if err != nil {
		return nil, err
	}
	for _, each := range templates.Get("index_templates").ForEach {
		add(template, each.Get("name").Str, each.Get("index_template.index_patterns"))
	}
	templates, err = get(ctx, m.from, "/_template", "filter_path", "*.index_patterns")
	for name, each := range templates.ForEach {
		add(legacyTemplate, name.Str, each.Get("index_patterns"))
	}
	return found, err
}

// isForMove reports whether a template's pattern is for indices of the move, those of today or later ones.
func (m *Mirror) isForMove(pattern string) bool {
	for name, x := range m.originals {
		if indexname.Matches(pattern, cmp.Or(x.stream, name)) {
			return true
		}
	}
	return m.record.Covers(pattern)
}

// follow copies whatever the member at a path names.
func (s *sharing) follow(ctx context.Context, path string, member gjson.Result) {
	endsIn := func(ends ...string) bool {
		return slices.ContainsFunc(ends, func(end string) bool { return strings.HasSuffix("."+path, "."+end) })
	}
	switch {
	case member.IsArray():
		for _, item := range member.ForEach {
			s.follow(ctx, path, item)
		}
	case member.IsObject():
		for key, inner := range member.ForEach {
			if key.Str != "mappings" && key.Str != "_meta" {
				s.follow(ctx, path+"."+key.Str, inner)
			}
		}
	case member.Str == "" || member.Str == "_none":
	case endsIn("search.default_pipeline"):
		s.copy(ctx, searchPipeline, member.Str)
	case endsIn("pipeline.name") && strings.Contains(member.Str, "{{"): // a name that each document chooses
		all, err := get(ctx, s.from, cluster.Path(pipeline.path(patternOf(member.Str))...))
		s.err = cmp.Or(s.err, err)
		for name := range all.ForEach {
			s.copy(ctx, pipeline, name.Str)
		}
	case endsIn("default_pipeline", "final_pipeline", "pipeline.name"):
		s.copy(ctx, pipeline, member.Str)
	case endsIn("script.id", "if.id"):
		s.copy(ctx, script, member.Str)
	case endsIn("composed_of"):
		s.copy(ctx, component, member.Str)
	}
}

// visits reports whether a definition is still to be looked at.
func (s *sharing) visits(k kind, name string) bool {
	path := cluster.Path(k.path(name)...)
	if s.err != nil || s.seen[path] || strings.HasPrefix(name, route.GatePrefix) || indexname.MatchesAny(s.Ignored, name) {
		return false
	}
	s.seen[path] = true
	return true
}

// copy brings over one definition, after those that it names.
func (s *sharing) copy(ctx context.Context, k kind, name string) {
	if !s.visits(k, name) {
		return
	}
	var ours, theirs gjson.Result
	if ours, s.err = k.read(ctx, s.from, name); !ours.Exists() {
		s.lacking[name] = s.lacking[name] || k == component
		return
	}
	s.follow(ctx, "", ours)
	ours = s.withoutLacking(ours)
	if s.err != nil || (!s.isStrict && s.shared[cluster.Path(k.path(name)...)] == digestOf(ours)) {
		return
	}
	if theirs, s.err = k.read(ctx, s.to, name); s.err == nil {
		s.bring(ctx, k, name, ours, theirs)
	}
}

func (s *sharing) bring(ctx context.Context, k kind, name string, ours, theirs gjson.Result) {
	path, digest := cluster.Path(k.path(name)...), digestOf(ours)
	switch {
	case digestOf(theirs) == digest:
	case theirs.Exists() && !s.wasAgreed(ctx, path, theirs):
		if s.isStrict && s.err == nil {
			s.stop(name, fmt.Sprintf("%s has another %s named [%s]", s.record.Copying(), k.noun, name), "make the two alike, or delete that one")
		}
		return
	case s.rehearsal != nil:
		s.rehearse(ctx, k, name, ours)
		return
	default:
		err := send(ctx, s.to, http.MethodPut, s.bodyFor(k, ours), k.path(name)...)
		if s.noteRefusal(k, name, err); s.err != nil {
			return
		}
		if !theirs.Exists() {
			s.undo = append(s.undo, k.path(name))
		}
	}
	s.agreed[path] = digest
}

func (s *sharing) withoutLacking(definition gjson.Result) gjson.Result {
	if !definition.Get("ignore_missing_component_templates.0").Exists() {
		return definition
	}
	body := rest.DecodeObject([]byte(definition.Raw))
	components, _ := body["composed_of"].([]any)
	body["composed_of"] = slices.DeleteFunc(components, func(name any) bool { return s.lacking[fmt.Sprint(name)] })
	text, _ := json.Marshal(body) // of valid JSON
	return gjson.ParseBytes(text)
}

// bodyFor returns a definition as the copy's cluster takes it.
func (s *sharing) bodyFor(k kind, ours gjson.Result) rest.Object {
	body := shape.Definition(ours.Raw)
	if k == pipeline && !s.to.IsElasticsearch() {
		delete(body, "_meta")
	}
	return body
}

func (s *sharing) noteRefusal(k kind, name string, err error) {
	if s.err = s.refused("the "+k.noun+" ["+name+"]", err); diag.HasCode(s.err, diag.Conflict) {
		s.stop(name, s.err.Error(), "change it, or give that cluster what it needs")
	}
}

// stop ends the walk at an obstacle, unless it is a rehearsal.
func (s *sharing) stop(name, problem, remedy string) {
	found := Obstacle{Problem: problem, Remedy: remedy + "; if no request to these indices needs this one, pass ignore=" + name}
	if s.err = (Obstacles{found}).Err(); s.rehearsal != nil {
		s.err = nil
		found.Stops = s.rehearsal.stops
		s.rehearsal.plan.Obstacles = append(s.rehearsal.plan.Obstacles, found)
	}
}

func (s *sharing) wasAgreed(ctx context.Context, path string, theirs gjson.Result) bool {
	if s.rehearsal != nil {
		return false
	}
	if s.before == nil {
		if s.before, s.err = s.agreements().Read(route.AsService(ctx)); s.err != nil {
			return false
		}
	}
	return s.before.Digests[path] == digestOf(theirs)
}

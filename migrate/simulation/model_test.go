package simulation

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"pplproxy/internal/indexname"
	"pplproxy/migrate"
)

// model is a cluster, as far as a move can tell. The world's mutex guards it.
type model struct {
	world   *world
	name    string
	indices map[string]*index
	// stored has the documents of the proxies' own indices, by path.
	stored    map[string]document
	pipelines map[string]string
	tasks     map[int]string
	// version is that of the cluster state, and serial makes ids.
	version, serial int
	downUntil       time.Time
	// admitted has a channel for each write that is slow in the node, which is closed as that is carried out.
	admitted []chan struct{}
}

type index struct {
	name, uuid string
	// stream is the data stream that it backs, if any.
	stream   string
	settings map[string]string
	aliases  map[string]string
	shards   []*shard
	isClosed bool
}

type shard struct {
	term, head int64
	// live are the documents as of now, visible as of the last refresh, and synced as of committed.
	live, visible, synced map[string]document
	committed             int64
	syncedAt              time.Time
	// deleted has the versions of deleted documents, for a moment.
	deleted map[string]tombstone
	// unsynced are the ids that clients have written since committed.
	unsynced []string
}

type document struct {
	source                string
	number, term, version int64
}

type tombstone struct {
	version int64
	at      time.Time
}

const (
	// forgetDeletesAfter is far below a real cluster's minute, so that no late write can count on it.
	forgetDeletesAfter = time.Second
	syncEvery          = 2 * time.Second
)

func newModel(w *world, name string) *model {
	return &model{
		world: w, name: name, indices: map[string]*index{}, stored: map[string]document{},
		pipelines: map[string]string{}, tasks: map[int]string{},
	}
}

func (m *model) newID() string {
	m.serial++
	return m.name + strconv.Itoa(m.serial)
}

func (m *model) create(name string, settings map[string]string) *index {
	x := &index{name: name, uuid: m.newID(), settings: settings, aliases: map[string]string{}}
	count, _ := strconv.Atoi(settings["index.number_of_shards"])
	for range max(count, 1) {
		x.shards = append(x.shards, &shard{term: 1, head: -1, committed: -1, live: map[string]document{}, deleted: map[string]tombstone{}})
	}
	settings["index.number_of_shards"] = strconv.Itoa(len(x.shards))
	settings["index.uuid"] = x.uuid
	m.indices[name] = x
	m.version++
	return x
}

// rollOver adds a backing index to a data stream.
func (m *model) rollOver(stream string) {
	generation := 1
	if backing := m.resolve(stream); len(backing) > 0 {
		last := backing[len(backing)-1].name
		generation, _ = strconv.Atoi(last[strings.LastIndex(last, "-")+1:])
		generation++
	}
	date := ""
	if m.world.plan.hasDates && m.name == migrate.Upstream {
		date = fmt.Sprintf("2025.03.%02d-", generation)
	}
	m.create(fmt.Sprintf(".ds-%s-%s%06d", stream, date, generation), map[string]string{}).stream = stream
}

// resolve returns the indices that an expression stands for, by name.
func (m *model) resolve(expression string) []*index {
	return m.resolveWith(expression, m.world.flaw == showsHidden)
}

func (m *model) resolveWith(expression string, withHidden bool) (found []*index) {
	terms := strings.Split(expression, ",")
	for _, x := range m.indices {
		if slices.ContainsFunc(terms, func(term string) bool { return x.isNamed(term, withHidden) }) {
			found = append(found, x)
		}
	}
	slices.SortFunc(found, func(a, b *index) int { return strings.Compare(a.name, b.name) })
	return found
}

func (x *index) isNamed(term string, withHidden bool) bool {
	if !indexname.IsPattern(term) {
		return term == x.name || term == x.stream || x.aliases[term] != ""
	}
	if x.stream != "" {
		return indexname.Matches(term, x.stream) || indexname.Matches(term, x.name)
	}
	if (withHidden || !x.isHidden()) && indexname.Matches(term, x.name) {
		return true
	}
	for alias := range x.aliases {
		if alias[0] != '.' && indexname.Matches(term, alias) {
			return true
		}
	}
	return false
}

// named returns the index that has a name or an alias, or nil.
func (m *model) named(name string) *index {
	if x := m.indices[name]; x != nil {
		return x
	}
	for _, x := range m.indices {
		if x.aliases[name] != "" {
			return x
		}
	}
	return nil
}

func (x *index) isHidden() bool { return x.settings["index.hidden"] == "true" }

func (x *index) shardOf(id string) *shard {
	return x.shards[int(crc32.ChecksumIEEE([]byte(id)))%len(x.shards)]
}

func (x *index) isAsync() bool { return x.settings["index.translog.durability"] == "async" }

func (x *index) isBlocked() bool {
	return x.settings["index.blocks.write"] == "true" || x.settings["index.blocks.read_only"] == "true"
}

// syncIfDue commits what the translog would have by now.
func (x *index) syncIfDue() {
	for _, s := range x.shards {
		if !x.isAsync() {
			s.committed = s.head
			s.unsynced = nil
		} else if time.Since(s.syncedAt) > syncEvery {
			s.sync()
		}
	}
}

func (s *shard) sync() {
	s.synced = maps.Clone(s.live)
	s.committed = s.head
	s.syncedAt = time.Now()
	s.unsynced = nil
}

// restart starts every shard anew, and returns the ids whose writes by clients it has lost.
func (x *index) restart() (lost []string) {
	x.syncIfDue()
	for _, s := range x.shards {
		if s.committed < s.head {
			lost = append(lost, s.unsynced...)
			s.head = s.committed
			clear(s.live)
			maps.Copy(s.live, s.synced)
		}
		s.term++
		s.sync()
		s.visible = s.synced
		clear(s.deleted)
	}
	return lost
}

// operation is a write to one document.
type operation struct {
	verb, index, id, pipeline string
	// source is a document, or for an update the token that its script appends.
	source string
	// A term above 0 makes it conditional, and a version above 0 external.
	number, term, version int64
	isClients             bool
	wasAdmitted           map[string]*index
}

// outcome is an operation's status, and the members of its answer.
type outcome struct {
	status  int
	members string
}

func failure(status int, kind, reason string) outcome {
	return outcome{status, fmt.Sprintf(`"error":{"type":%q,"reason":%q}`, kind, reason)}
}

var conflict = failure(409, "version_conflict_engine_exception", "version conflict")

// target returns the index that an operation goes to, and makes it if need be.
func (m *model) target(op operation) (*index, outcome) {
	if _, exists := m.pipelines[op.pipeline]; !exists && op.verb != "delete" && op.pipeline != "" && op.pipeline != "_none" {
		return nil, failure(400, "illegal_argument_exception", "pipeline with id ["+op.pipeline+"] does not exist")
	}
	if x := op.wasAdmitted[op.index]; x != nil {
		return x, outcome{}
	}
	found := m.resolve(op.index)
	if len(found) == 0 && op.verb == "delete" {
		return nil, failure(404, "index_not_found_exception", "no such index")
	} else if len(found) == 0 {
		return m.create(op.index, map[string]string{}), outcome{}
	}
	switch x := found[len(found)-1]; {
	case x.isClosed:
		return nil, failure(400, "index_closed_exception", "closed")
	case x.isBlocked():
		return nil, failure(403, "cluster_block_exception", "blocked")
	case x.stream != "" && op.verb != "delete" && op.term == 0 && (op.verb == "create") != (op.index == x.stream):
		return nil, failure(400, "illegal_argument_exception", "a data stream takes only creates, and only by its own name")
	default:
		return x, outcome{}
	}
}

func (m *model) apply(op operation) outcome {
	x, refusal := m.target(op)
	if x == nil {
		return refusal
	}
	x.syncIfDue()
	if op.id == "" {
		op.id = m.newID()
	}
	s := x.shardOf(op.id)
	old, exists := s.live[op.id]
	if gone := s.deleted[op.id]; !exists && time.Since(gone.at) < forgetDeletesAfter {
		old.version = gone.version
	}
	switch {
	case op.verb == "create" && exists, op.version > 0 && op.version < old.version:
		return conflict
	case op.term > 0 && (!exists || op.number != old.number || op.term != old.term):
		return conflict
	case op.verb == "update" && !exists:
		return failure(404, "document_missing_exception", "document missing")
	case op.verb == "update":
		op.source = appended(old.source, op.source)
	}
	if x.settings["index."+rejecting] == "true" && strings.Contains(op.source, unwanted) {
		return failure(400, "mapper_parsing_exception", "unwanted")
	}
	s.head++
	written := document{source: op.source, number: s.head, term: s.term, version: max(op.version, old.version+1)}
	if op.version > 0 {
		written.version = op.version
	}
	if m.world.flaw == keepsTerms {
		written.term = 1
	}
	status := 200
	if op.verb == "delete" {
		delete(s.live, op.id)
		s.deleted[op.id] = tombstone{written.version, time.Now()}
		if !exists {
			status = 404
		}
	} else if s.live[op.id] = written; !exists {
		status = 201
	}
	if op.isClients {
		s.unsynced = append(s.unsynced, op.id)
	}
	return outcome{status, written.describe(x.name, op.id)}
}

func (d document) describe(index, id string) string {
	return `"_index":"` + index + `","_id":"` + id + `","_version":` + itoa(d.version) +
		`,"_seq_no":` + itoa(d.number) + `,"_primary_term":` + itoa(d.term)
}

// get returns the answer to a read by id.
func (m *model) get(name, id string) (found bool, answer string) {
	for _, x := range m.resolve(name) {
		if d, exists := x.shardOf(id).live[id]; exists {
			return true, "{" + d.describe(x.name, id) + `,"found":true,"_source":` + d.source + "}"
		}
	}
	return false, `{"_index":"` + name + `","_id":"` + id + `","found":false}`
}

// A document's source lists the tokens of the writes that made it.
func sourceOf(token string) string { return `{"writes":"` + token + `"}` }

func appended(source, token string) string {
	return strings.TrimSuffix(source, `"}`) + " " + token + `"}`
}

func itoa(n int64) string { return strconv.FormatInt(n, 10) }

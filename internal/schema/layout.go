package schema

import (
	"cmp"
	"crypto/sha256"
	"hash/maphash"
	"iter"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unique"
	"weak"

	"github.com/tidwall/gjson"

	"pplproxy/internal/value"
)

// Index is one concrete index, as a caller may see it.
type Index struct {
	Name   string
	Layout *Layout
	Settings
}

// Settings is what matters here of an index's settings. It is empty if the caller may not read them.
type Settings struct {
	// Identity is a digest of them all. A recreated or restored index has another.
	Identity string
	// A search replica counts as two Replicas, since no preference reaches it.
	Shards, Replicas int
	// CopiesSegments is set under segment replication.
	CopiesSegments bool
	// UUID tells a recreated or restored index from the one before.
	UUID string
	// NoSeqNo is set where documents may have no _seq_no to search or sort by.
	NoSeqNo bool
	// ListsIgnored is set where _ignored names the keywords of which ignore_above left a value out.
	ListsIgnored bool
	// HasSearchPipeline is set where a pipeline may change what a search of the index returns.
	HasSearchPipeline bool
	// IsLenient is set where fields take malformed values by default, and HasAnalysis where the index defines analysers or their parts.
	IsLenient, HasAnalysis bool
	// IsResized is set for an index that was made from another, whose shards may repeat sequence numbers.
	IsResized bool
	// defaults is the JSON of those that change what a mapping means.
	defaults string
	// analysers is a JSON array of the names of those that the index defines.
	analysers string
}

// HasBuiltIn reports whether the index surely leaves the analyser of a name as it is built in.
func (s Settings) HasBuiltIn(analyser string) bool {
	return s.Identity != "" && !slices.ContainsFunc(gjson.Parse(s.analysers).Array(), func(name gjson.Result) bool {
		first, _, _ := strings.Cut(name.Str, ".")
		return first == analyser || (analyser == "default" && first == "standard")
	})
}

// ParseSettings reads the settings.index object of one index.
func ParseSettings(index gjson.Result) Settings {
	if !index.Exists() {
		return Settings{}
	}
	digest := sha256.Sum256([]byte(index.Raw))
	// The versions of Elasticsearch from 7.15. Those of OpenSearch have higher numbers.
	const firstListing, lastListing = 7_15_00_00, 99_99_99_99
	created := index.Get("version.created").Int()
	return Settings{
		ListsIgnored: created >= firstListing && created <= lastListing, HasSearchPipeline: index.Get("search.default_pipeline").Exists(),
		Identity: string(digest[:]), Shards: int(index.Get("number_of_shards").Int()),
		UUID:           strings.Clone(index.Get("uuid").Str + index.Get("history.uuid").Str),
		Replicas:       int(index.Get("number_of_replicas").Int() + 2*index.Get("number_of_search_replicas").Int()),
		CopiesSegments: strings.EqualFold(index.Get("replication.type").Str, "SEGMENT"),
		NoSeqNo:        index.Get("disable_sequence_numbers").Bool() || (index.Get("mode").Str == "time_series" && !index.Get("disable_sequence_numbers").Exists()),
		IsLenient:      index.Get("mapping.ignore_malformed").Bool(),
		HasAnalysis:    index.Get("analysis").Exists(),
		IsResized:      index.Get("resize").Exists() || index.Get("shrink").Exists(),
		defaults:       strings.Clone(index.Get("{mode,mapping}").Raw),
		analysers:      strings.Clone(index.Get("analysis.analyzer|@keys").Raw),
	}
}

// Layout is one mapping, which many indices may share. Hundreds that differ a little
// take little memory, since they share their properties.
type Layout struct {
	// Digest covers the mapping and the settings that it depends on.
	Digest string
	// Bytes is the length of its JSON.
	Bytes int
	// Meta is the JSON of its _meta, or empty.
	Meta string

	properties []unique.Handle[property] // parents first
	byPath     []int32                   // positions in properties
	open       map[string]bool
	sourceless bool
}

var seed = maphash.MakeSeed()

// layoutsInUse has, by digest, a weak pointer to each layout.
var layoutsInUse sync.Map

// ParseLayout returns the layout of an index's mappings object. Equal mappings get the same one, whoever has read them.
func ParseLayout(mappings gjson.Result, settings Settings) *Layout {
	sum := sha256.Sum256([]byte(settings.defaults + mappings.Raw))
	digest := string(sum[:])
	var parsed *Layout
	for {
		stored, isStored := layoutsInUse.Load(digest)
		if isStored {
			if known := stored.(weak.Pointer[Layout]).Value(); known != nil {
				return known
			}
			layoutsInUse.CompareAndDelete(digest, stored)
		}
		if parsed == nil {
			parsed = newLayout(digest, mappings, settings)
		}
		own := weak.Make(parsed)
		if _, isTaken := layoutsInUse.LoadOrStore(digest, own); !isTaken {
			runtime.AddCleanup(parsed, func(digest string) { layoutsInUse.CompareAndDelete(digest, own) }, digest)
			return parsed
		}
	}
}

func newLayout(digest string, mappings gjson.Result, settings Settings) *Layout {
	d := parseDraft(mappings, gjson.Parse(settings.defaults))
	l := &Layout{
		Digest: digest, Bytes: len(mappings.Raw), Meta: strings.Clone(mappings.Get("_meta").Raw),
		open: map[string]bool{}, sourceless: mappings.Get("_source.enabled").Type == gjson.False,
	}
	for path := range d.open {
		l.open[strings.Clone(path)] = true
	}
	for i, path := range d.paths {
		l.properties, l.byPath = append(l.properties, unique.Make(*d.mappings[path])), append(l.byPath, int32(i))
	}
	slices.SortFunc(l.byPath, func(a, b int32) int { return cmp.Compare(d.paths[a], d.paths[b]) })
	return l
}

// property is false for a path that the layout does not map.
func (l *Layout) property(path string) (property, bool) {
	at, found := slices.BinarySearchFunc(l.byPath, path, func(i int32, path string) int { return strings.Compare(l.properties[i].Value().path, path) })
	if !found {
		return property{}, false
	}
	return l.properties[l.byPath[at]].Value(), true
}

// Maps reports whether the layout has a field at a path.
func (l *Layout) Maps(path string) bool {
	_, mapped := l.property(path)
	return mapped
}

// Paths yields the path of each field that is no object.
func (l *Layout) Paths() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, handle := range l.properties {
			if p := handle.Value(); p.definition != 0 && !yield(p.path) {
				return
			}
		}
	}
}

// MappingOf is false for a path that the layout does not map.
func (l *Layout) MappingOf(path string) (Mapping, bool) {
	p, mapped := l.property(path)
	return p.Mapping, mapped
}

// MapsAll reports whether each of some paths is mapped, or is metadata.
func (l *Layout) MapsAll(paths []string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool { return !l.Maps(path) && !isMeta(path) })
}

// MayHold reports whether a path that the layout does not map may be in _source.
func (l *Layout) MayHold(path string) bool {
	for len(l.open) > 0 {
		if path = parentOf(path); l.open[path] {
			return true
		}
		if _, mapped := l.property(path); mapped || path == "" {
			break
		}
	}
	return false
}

// Defines reports whether the layout maps the fields that match some patterns just as
// an index's part of the reply of _mapping/field does.
func (l *Layout) Defines(patterns []string, fields gjson.Result) bool {
	unseen := 0
	for _, handle := range l.properties {
		if p := handle.Value(); p.definition != 0 && slices.ContainsFunc(patterns, func(pattern string) bool { return value.MatchesPattern(pattern, p.path) }) {
			unseen++
		}
	}
	for path, field := range fields.ForEach {
		switch p, mapped := l.property(path.Str); {
		case p.definition != 0 && p.definition == maphash.String(seed, field.Get("mapping.*").Raw):
			unseen--
		case p.definition != 0, !mapped && !strings.HasPrefix(path.Str, "_"):
			return false
		}
	}
	return unseen == 0
}

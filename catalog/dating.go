package catalog

import (
	"context"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
)

// dating says of each index of a source whether a range query on one field finds all its times.
// It is immutable.
//
// A field keeps its type, so once an index maps it as a date, all later documents have it indexed. Only
// the documents that were there before need a look, and that is taken once for each index.
type dating map[string]indexDating

type indexDating struct {
	// identity changes if the index is made again.
	identity string
	// isDate is set once the index is known to map the field as a date, and hasUndated if some document had none.
	isDate, hasUndated bool
}

var datings = NewFact[dating](0)

// sharedDatings have the indices that a caller without document-level rules has proven. Those hold for all callers.
var sharedDatings = NewFact[dating](0)

func (s Source) sharedDatingKey() Key { return KeyOf(s.Cluster, s.Pattern, s.Window.Path) }

func (s Source) datingKey(ctx context.Context) Key {
	return CallerKey(ctx, s.Cluster, s.Pattern, s.Window.Path)
}

func (d indexDating) isProven() bool { return d.isDate && !d.hasUndated }

// unproven lists the indices that only their mappings can rule out.
func (d dating) unproven() (names []string) {
	for name, index := range d {
		if !index.isProven() {
			names = append(names, name)
		}
	}
	return names
}

// last returns the index that comes last by name, of those with the field if there are any.
func (d dating) last() (last string) {
	for _, name := range slices.Sorted(maps.Keys(d)) {
		if d[name].isDate || !d[last].isDate {
			last = name
		}
	}
	return last
}

// mayHideTimes reports whether an index may have times in _source that a range query misses.
func (d indexDating) mayHideTimes(index schema.Index, path string) bool {
	m, mapped := index.Layout.MappingOf(path)
	if !mapped {
		return index.Layout.MayHold(path)
	}
	return !m.IsIndexedTime() || (d.hasUndated && m.Late)
}

// datingOf completes the list of a source's indices. It looks at those that are new.
func (c *Catalog) datingOf(ctx context.Context, s Source, now dating, lenient map[string]bool) (dating, error) {
	earlier, _ := datings.Recall(c, s.datingKey(ctx))
	shared, _ := sharedDatings.Recall(c, s.sharedDatingKey())
	var added []string
	for name, index := range now {
		switch index.identity {
		case earlier[name].identity:
			now[name] = earlier[name]
		case shared[name].identity:
			now[name] = shared[name]
		default:
			added = append(added, name)
		}
	}
	// The mappings of a few cost less than a look, and judge learns the same from them.
	const fewIndices = 4
	if len(added) <= fewIndices {
		if !maps.Equal(now, earlier) {
			c.keepDating(ctx, s, now)
		}
		return now, nil
	}
	seesAll := Beside(func() (bool, error) { return c.hasNoDocumentRules(ctx, s), nil })
	among := dsl.MatchAll()
	if len(added) < len(now) {
		among = dsl.InIndices(added)
	}
	// First the type and then the documents, so that no document comes between the two unseen.
	dated, err := c.indicesWithDates(ctx, s, among)
	if err != nil {
		return nil, err
	}
	undated, err := c.indicesWithUndated(ctx, s, among)
	if err != nil {
		return nil, err
	}
	for _, name := range added {
		_, isDate := slices.BinarySearch(dated, name)
		_, hasUndated := slices.BinarySearch(undated, name)
		now[name] = indexDating{identity: now[name].identity, isDate: isDate && !lenient[name], hasUndated: hasUndated}
	}
	c.keepDating(ctx, s, now)
	if mayShare, _ := seesAll(); mayShare {
		c.share(s, now, added)
	}
	return now, nil
}

// share adds the indices that a look has just proven. One that this caller does not see is dropped, and looked at again.
func (c *Catalog) share(s Source, d dating, looked []string) {
	earlier, _ := sharedDatings.Recall(c, s.sharedDatingKey())
	shared := dating{}
	for name, index := range earlier {
		if d[name].identity != "" {
			shared[name] = index
		}
	}
	for _, name := range looked {
		if d[name].isProven() {
			shared[name] = d[name]
		}
	}
	sharedDatings.RememberSized(c, s.sharedDatingKey(), shared, 128*int64(len(shared)))
}

// hasNoDocumentRules sends a profiled search that visits no shard. A cluster refuses any under such rules.
func (c *Catalog) hasNoDocumentRules(ctx context.Context, s Source) bool {
	search := profiledSearch()
	search.Indices = s.Pattern
	search.Body["query"] = dsl.MatchNone()
	search.Query.Set("pre_filter_shard_size", "1")
	_, err := c.Clusters[s.Cluster].Search(ctx, search)
	return err == nil
}

func (c *Catalog) keepDating(ctx context.Context, s Source, d dating) {
	datings.RememberSized(c, s.datingKey(ctx), d, 128*int64(len(d)))
}

// listIndices gives each index its identity, and says which take malformed values by default.
func (c *Catalog) listIndices(ctx context.Context, s Source) (_ dating, lenient map[string]bool, err error) {
	listed, lenient := dating{}, map[string]bool{}
	settings, err := c.settings(ctx, s.Cluster, s.Pattern, "index.uuid", "index.history.uuid", "index.mapping.ignore_malformed")
	for name, index := range settings {
		listed[name] = indexDating{identity: index.Identity}
		lenient[name] = index.IsLenient
	}
	if len(listed) > 0 || err != nil {
		return listed, lenient, err
	}
	definitions, err := c.fieldMappings(ctx, s.Cluster, s.Pattern, []string{s.Window.Path})
	for name, defined := range definitions {
		listed[name] = indexDating{identity: defined.Raw}
	}
	return listed, lenient, err
}

// indicesWithDates lists, sorted, indices that map the window's field as a date. A caller who
// may not read the mapping of one field learns that from the documents.
func (c *Catalog) indicesWithDates(ctx context.Context, s Source, among dsl.Object) (names []string, err error) {
	definitions, err := c.fieldMappings(ctx, s.Cluster, s.Pattern, []string{s.Window.Path})
	if definitions == nil && err == nil {
		return c.indicesWith(ctx, s, dsl.All(among, anyDate(s.Window.Path)))
	}
	for name, defined := range definitions {
		definition := defined.Get(gjson.Escape(s.Window.Path) + ".mapping.*")
		if (schema.Mapping{Type: definition.Get("type").Str}).IsDate() && !definition.Get("ignore_malformed").Bool() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, err
}

// anyDate matches the documents with a date in a field. As text its bounds are the wrong way round, so it matches no keyword.
func anyDate(path string) dsl.Object {
	return dsl.Range(path, dsl.Object{"format": "'z'yyyy-MM-dd||'a'yyyy-MM-dd", "gte": "z1970-01-01", "lte": "a2261-12-31"})
}

func (c *Catalog) indicesWithUndated(ctx context.Context, s Source, among dsl.Object) ([]string, error) {
	return c.indicesWith(ctx, s, dsl.All(among, dsl.Not(dsl.Exists(s.Window.Path))))
}

// judge learns from the mappings of the unproven indices, so that those with a plain date need not be read again.
func (c *Catalog) judge(ctx context.Context, s Source, d dating, indices map[string]schema.Index) (dating, error) {
	judged := maps.Clone(d)
	var late []string
	for _, name := range d.unproven() {
		if indices[name].Layout == nil {
			continue
		}
		switch m, _ := indices[name].Layout.MappingOf(s.Window.Path); {
		case !m.IsIndexedTime():
		case !m.Late:
			judged[name] = indexDating{identity: d[name].identity, isDate: true}
		case !d[name].isDate: // documents may have come between the look and the mapping
			late = append(late, name)
		}
	}
	if len(late) > 0 {
		undated, err := c.indicesWithUndated(ctx, s, dsl.InIndices(late))
		if err != nil {
			return nil, err
		}
		for _, name := range late {
			judged[name] = indexDating{identity: d[name].identity, isDate: true, hasUndated: slices.Contains(undated, name)}
		}
	}
	if !maps.Equal(judged, d) {
		c.keepDating(ctx, s, judged)
	}
	return judged, nil
}

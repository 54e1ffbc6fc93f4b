package translate

import (
	"maps"
	"slices"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/translate/syntax"
)

func init() {
	register(bindRename)
	registerResolver(resolveRename)
}

// resolveRename asks for each name that is needed later as it was called before.
func resolveRename(_ *resolution, rename *syntax.Rename, after need) need {
	needed := neededNames{names: nameSet{}, inside: map[string][]string{}}
	needed.add(after.Names...)
	var patterns []string
	for _, pair := range slices.Backward(rename.Pairs) {
		from, to := pair.From.Name, pair.To.Text
		var earlier []string
		if pair.From.Wildcard {
			patterns = append(patterns, from)
			for name := range needed.names {
				if value.MatchesPattern(to, name) {
					earlier = append(earlier, value.Renamed(name, to, from))
				}
			}
		} else {
			earlier = append(earlier, from)
			for _, name := range needed.inside[to] {
				if needed.names[name] {
					earlier = append(earlier, from+name[len(to):])
					delete(needed.names, name)
				}
			}
			delete(needed.inside, to)
		}
		delete(needed.names, to)
		needed.add(earlier...)
	}
	after.Names = nil
	return after.plus(need{Names: slices.Collect(maps.Keys(needed.names)), Patterns: patterns})
}

// neededNames finds the paths inside a name without a pass over all.
type neededNames struct {
	names  nameSet
	inside map[string][]string
}

func (n neededNames) add(names ...string) {
	for _, name := range names {
		if !n.names[name] {
			n.names[name] = true
			for parent := range parentsOf(name) {
				n.inside[parent] = append(n.inside[parent], name)
			}
		}
	}
}

var metadataNames = []string{"_id", "_index", "_score", "_maxscore", "_sort", "_routing"}

func (b *binder) refuseMetadataName(name syntax.Name, use string) {
	if slices.Contains(metadataNames, name.Text) {
		b.failAt(name, diag.Semantic, "Cannot use metadata field [%s] %s.", name.Text, use)
	}
}

func bindRename(b *binder, r *syntax.Rename) {
	b.scope.withIndex(func() {
		for _, pair := range r.Pairs {
			if b.stopped() {
				return
			}
			b.refuseMetadataName(pair.To, "in Rename command")
			if pair.From.Wildcard || !b.scope.renameAlone(pair.From.Name, pair.To.Text) {
				b.scope.withoutIndex(func() { b.renamePair(pair) })
			}
		}
	})
}

func (b *binder) renamePair(pair syntax.Renaming) {
	if pair.From.Wildcard {
		b.renameMatching(pair)
	} else if _, ok := b.lookup(pair.From.Name); ok {
		b.rename(b.named(pair.From), pair.To.Text)
	} else {
		b.scope.remove(pair.To.Text)
	}
}

func (b *binder) renameMatching(pair syntax.Renaming) {
	if strings.Count(pair.From.Name, "*") != strings.Count(pair.To.Text, "*") {
		b.failAt(pair.To, diag.Semantic, "Source and target patterns have different wildcard counts")
		return
	}
	unmappedNames := b.scope.where(func(f field) bool { return f.isUnmappedName() && value.MatchesPattern(pair.From.Name, f.name) })
	for _, match := range append(b.matching(pair.From), unmappedNames...) {
		if indexOf(b.scope.fields, match.name) < 0 {
			continue // it went with its parent
		}
		b.rename(match, value.Renamed(match.name, pair.From.Name, pair.To.Text))
	}
	b.renameInSpreads(pair.From.Name, pair.To.Text)
}

// rename keeps a field's place, and takes the paths inside it along.
func (b *binder) rename(from field, to string) {
	if from.name == to {
		return
	}
	fields := make([]field, 0, len(b.scope.fields))
	for _, f := range b.scope.fields {
		switch {
		case f.name == from.name && f.column == from.column:
			f.name, f.hidden = to, false
		case f.isUnder(from.name):
			f.name = to + f.name[len(from.name):]
		case f.name == to || f.isUnder(to):
			continue
		}
		fields = append(fields, f)
	}
	b.scope.fields = fields
	if indexOf(fields, to) < 0 {
		b.scope.set(to, from.column)
	}
}

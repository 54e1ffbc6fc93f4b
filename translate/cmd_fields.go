package translate

import (
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() {
	register(bindFields)
	registerResolver(resolveFields)
}

func bindFields(b *binder, f *syntax.Fields) {
	if f.Remove {
		b.removeFields(f.Fields)
	} else {
		var kept []field
		b.scope.withIndex(func() { kept = b.keptFields(f.Fields) })
		b.scope.fields = kept
	}
	if len(b.scope.shown()) == 0 {
		b.failAt(f, diag.Semantic, "this leaves no field")
	}
}

func (b *binder) removeFields(refs []*syntax.FieldRef) {
	var removed []field
	for _, ref := range refs {
		if b.stopped() {
			return
		}
		removed = append(removed, b.matching(ref)...)
		removed = append(removed, b.scope.where(func(f field) bool { return f.isUnmappedName() && value.MatchesPattern(ref.Name, f.name) })...)
		b.scope.exclude(ref.Name)
	}
	for _, f := range removed {
		if b.stopped() {
			return
		}
		b.removeFromObjects(f)
		b.scope.remove(f.name)
	}
}

// removeFromObjects takes a path out of the objects that hold it.
func (b *binder) removeFromObjects(path field) {
	for _, object := range b.scope.where(func(f field) bool { return path.isUnder(f.name) && f.name != "" }) {
		if of := object.column.Of; of == value.Struct || of == value.Array || of == value.Dynamic {
			args := []plan.Expr{object.column, textConstant(path.name[len(object.name)+1:])}
			b.update(object, &plan.Call{Fn: function.Named(function.WithoutName), Args: args, Of: of})
		}
	}
}

// withMembers adds after each object the paths inside it that the pattern fits too.
// A bare * means just what is shown.
func (b *binder) withMembers(ref *syntax.FieldRef, matches []field) []field {
	if !ref.Wildcard || ref.End-ref.Start == len("*") {
		return matches
	}
	var all []field
	for _, match := range matches {
		all = append(all, match)
		for _, member := range b.scope.under(match.name) {
			if !member.dynamic && !member.onlyQualified && value.MatchesPattern(ref.Name, member.name) {
				all = append(all, member)
			}
		}
	}
	return all
}

func (b *binder) keptFields(refs []*syntax.FieldRef) []field {
	var chosen, unlisted []field
	var taken []string
	isChosen := map[string]bool{}
	for _, ref := range refs {
		if b.stopped() {
			break
		}
		for _, match := range b.withMembers(ref, b.matching(ref)) {
			if !isChosen[match.name] {
				isChosen[match.name] = true
				match.hidden = false
				chosen, taken = append(chosen, match), append(taken, match.name+".*")
			}
		}
		if !ref.Wildcard {
			continue
		}
		for _, f := range b.unlisted(ref.Name, slices.Clip(taken)) {
			if f.spread != nil {
				chosen = append(chosen, f)
			} else {
				unlisted = append(unlisted, f)
			}
		}
		taken = append(taken, ref.Name)
	}
	for _, match := range chosen {
		chosen = append(chosen, b.scope.under(match.name)...)
	}
	for _, f := range unlisted {
		if indexOf(chosen, f.name) < 0 {
			chosen = append(chosen, f)
		}
	}
	return chosen
}

func resolveFields(r *resolution, f *syntax.Fields, after need) need {
	if f.Remove {
		return r.through(f, after)
	}
	r.closing[f] = true
	listed := needOf(f.Fields...)
	return listed.plus(need{Names: slices.DeleteFunc(slices.Clone(after.Names), func(name string) bool { return !listed.covers(name) })})
}

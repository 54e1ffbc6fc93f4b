package translate

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() {
	register(bindJoin)
	registerResolver(resolveJoin)
}

// resolveJoin asks each side for the names that are qualified as its own, and
// both for the others.
func resolveJoin(r *resolution, j *syntax.Join, after need) need {
	both := r.through(j, after)
	ours, theirs := append(qualifiersOf(r.origin), j.LeftAlias), append(qualifiersOf(j.Right), j.RightAlias)
	r.source(j.Right, both.unqualified(j.RightAlias).withoutQualified(ours, theirs))
	return both.unqualified(j.LeftAlias).withoutQualified(theirs, ours)
}

// qualifiersOf lists the names of a source, outermost first.
func qualifiersOf(source *syntax.Source) []string {
	switch {
	case source == nil:
		return nil
	case source.Subsearch != nil:
		return append([]string{source.Alias.Text}, qualifiersOf(originOf(source.Subsearch))...)
	}
	return []string{source.Alias.Text, strings.Join(source.Indices, ",")}
}

// withoutQualified drops the names behind a qualifier that is only the other side's.
func (n need) withoutQualified(others, own []string) need {
	n.Names = slices.DeleteFunc(slices.Clone(n.Names), func(name string) bool {
		return slices.ContainsFunc(others, func(q string) bool { return strings.HasPrefix(name, q+".") && !slices.Contains(own, q) })
	})
	return n
}

func bindJoin(b *binder, j *syntax.Join) {
	kind := b.joinKind(j)
	right := b.source(j.Right)
	b.scope.unqualify(j.RightAlias)
	b.scope.qualify(j.LeftAlias)
	right.scope.qualify(j.RightAlias)
	on := b.joinCondition(j, right)
	if !kind.OnlyFilters() {
		b.limitMatches(j, right, on)
	}
	b.node = &plan.Join{Kind: kind, Left: b.node, Right: right.node, On: on}
	switch {
	case kind.OnlyFilters():
	case j.On != nil:
		b.keepBothSides(right.scope, cmp.Or(append(append([]string{j.RightAlias}, qualifiersOf(j.Right)...), "right")...))
	default:
		b.mergeSides(right.scope, j.Overwrite)
	}
}

func (b *binder) joinKind(j *syntax.Join) plan.JoinKind {
	if slices.Contains([]string{"right", "full", "cross"}, j.Type) && !b.Env.Settings.AllJoinTypes {
		b.fail(diag.At(j.Span, diag.Semantic, "Join type %s is performance sensitive.", strings.ToUpper(j.Type)).
			Hint("set plugins.calcite.all_join_types.allowed to true to enable it"))
	}
	if j.Type == "cross" {
		return plan.InnerJoin
	}
	return plan.JoinKind(j.Type)
}

func (b *binder) joinCondition(j *syntax.Join, right *binder) plan.Expr {
	keys := j.Fields
	if j.On != nil {
		if keys = bareFields(j.On); keys == nil {
			return b.criteria(j.On, right)
		}
	} else if keys == nil && j.Type != "cross" {
		for _, f := range b.scope.visible() {
			if indexOf(right.scope.visible(), f.name) >= 0 {
				keys = append(keys, &syntax.FieldRef{Span: j.Span, Name: f.name})
			}
		}
	}
	var equalities []plan.Expr
	for _, key := range keys {
		equalities = append(equalities, b.compare(key, "=", b.field(key), right.field(key)))
	}
	return plan.And(equalities...)
}

// bareFields returns the fields of a condition like `a and b`, or nil.
func bareFields(e syntax.Expr) []*syntax.FieldRef {
	if ref, ok := e.(*syntax.FieldRef); ok {
		return []*syntax.FieldRef{ref}
	}
	if call, ok := e.(*syntax.Call); ok && call.Name == "and" && len(call.Args) == 2 {
		if left, right := bareFields(call.Args[0]), bareFields(call.Args[1]); left != nil && right != nil {
			return append(left, right...)
		}
	}
	return nil
}

// criteria binds a condition over the fields of both sides.
func (b *binder) criteria(on syntax.Expr, right *binder) plan.Expr {
	read := &uses{resolution: newResolution()}
	read.add(reflect.ValueOf(on))
	both := b.fork()
	both.scope.fields = nil
	for _, ref := range read.refs {
		ours, inLeft := b.scope.find(ref.Name)
		theirs, inRight := right.scope.find(ref.Name)
		switch {
		case inRight && theirs.name != ref.Name && (!inLeft || ours.name == ref.Name):
			// The right side's qualifier beats a name that an earlier join made.
			both.scope.add(field{name: ref.Name, column: theirs.column})
		case inLeft && inRight && ours.isUnmappedName() == theirs.isUnmappedName():
			b.fail(diag.At(ref.Span, diag.Semantic, "Ambiguous field: %s", ref.Name).
				Hint("name the sides with left=l right=r, and write l.%s or r.%[1]s", ours.name))
		}
	}
	both.scope.add(slices.Concat(b.scope.fields, right.scope.fields)...)
	both.node = &plan.Zip{Left: b.node, Right: right.node}
	return both.condition(on)
}

// limitMatches applies max, which counts right rows by the fields that the
// condition reads, and then the setting that cuts the right side.
func (b *binder) limitMatches(j *syntax.Join, right *binder, on plan.Expr) {
	most := 1
	if b.Env.Settings.LegacyPreferred {
		most = 0
	}
	if most = orDefault(j.Max, most); most > 0 {
		keys := plan.SetOf(right.node.Columns()).Among(plan.FreeColumns(on))
		if len(keys) > 0 {
			right.node = &plan.Dedup{Input: right.node, Keys: plan.Exprs(keys), Count: most}
		} else {
			right.node = &plan.Limit{Input: right.node, Count: most}
		}
	}
	right.node = cut(right.node, b.Env.Settings.JoinMaxOut, "plugins.ppl.join.subsearch_maxout")
}

// cut keeps the first count rows, with a warning. Zero keeps all.
func cut(n plan.Node, count int, setting string) plan.Node {
	if count <= 0 {
		return n
	}
	return &plan.Cut{Input: &plan.Limit{Input: n, Count: count + 1}, Count: count, Setting: setting}
}

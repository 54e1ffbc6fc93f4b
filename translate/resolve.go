package translate

import (
	"reflect"
	"slices"

	"pplproxy/translate/syntax"
)

// resolution is the result of field resolution, a pass before binding. It walks
// from the last command back to each source and works out which names and
// patterns are needed there. It sees no mapping, so a name that could come from
// two places is asked of both.
type resolution struct {
	after   map[syntax.Command]need
	sources map[*syntax.Source]need
	// closing has the commands that keep only the fields they name.
	closing map[syntax.Command]bool
	// origin is the source of the pipeline being walked.
	origin *syntax.Source
}

// resolvers override the default rule, for commands that close or redefine the
// schema. They return what the command needs of its input.
var resolvers = map[reflect.Type]func(*resolution, syntax.Command, need) need{}

func registerResolver[C syntax.Command](resolve func(*resolution, C, need) need) {
	resolvers[reflect.TypeFor[C]()] = func(r *resolution, c syntax.Command, after need) need { return resolve(r, c.(C), after) }
}

// closesSchema declares a command whose output holds only what it names.
func closesSchema[C syntax.Command]() {
	registerResolver(func(r *resolution, c C, _ need) need {
		r.closing[c] = true
		return r.through(c, need{})
	})
}

func newResolution() *resolution {
	return &resolution{after: map[syntax.Command]need{}, sources: map[*syntax.Source]need{}, closing: map[syntax.Command]bool{}}
}

func resolve(pipeline *syntax.Pipeline) *resolution {
	r := newResolution()
	r.pipeline(pipeline, need{Shown: true})
	return r
}

// pipeline returns what is needed before the first command. For a pipeline with
// a source, these are the names that it may read from an enclosing one.
func (r *resolution) pipeline(pipeline *syntax.Pipeline, after need) need {
	defer func(outer *syntax.Source) { r.origin = outer }(r.origin)
	if origin := originOf(pipeline); origin != nil {
		r.origin = origin
	}
	for _, command := range slices.Backward(pipeline.Commands) {
		r.after[command] = r.after[command].plus(after)
		if override, ok := resolvers[reflect.TypeOf(command)]; ok {
			after = override(r, command, after)
		} else {
			after = r.through(command, after)
		}
	}
	return after
}

// originOf returns the source that a pipeline starts with, or nil.
func originOf(pipeline *syntax.Pipeline) *syntax.Source {
	if len(pipeline.Commands) > 0 {
		if search, ok := pipeline.Commands[0].(*syntax.Search); ok {
			return search.Source
		}
	}
	return nil
}

func (r *resolution) source(source *syntax.Source, after need) need {
	after = after.unqualified(source.Alias.Text)
	r.sources[source] = r.sources[source].plus(after)
	if source.Subsearch != nil {
		return r.pipeline(source.Subsearch, after)
	}
	return after
}

// through is the default rule: a part of the tree needs what it reads, and what
// is needed after it unless it defines that.
func (r *resolution) through(part any, after need) need {
	uses := &uses{resolution: r}
	uses.add(reflect.ValueOf(part))
	return after.minus(uses.defined...).plus(needOf(uses.refs...)).plus(uses.bySubqueries)
}

// uses collects the names in a part of the tree.
type uses struct {
	*resolution
	refs         []*syntax.FieldRef
	defined      []string
	bySubqueries need
}

func (u *uses) add(v reflect.Value) {
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer:
		if !v.IsNil() && !u.addNode(v.Interface()) {
			u.add(v.Elem())
		}
	case reflect.Slice:
		for i := range v.Len() {
			u.add(v.Index(i))
		}
	case reflect.Struct:
		if name, ok := v.Interface().(syntax.Name); ok && name.Text != "" {
			u.defined = append(u.defined, name.Text)
		}
		for field, content := range v.Fields() {
			if field.IsExported() {
				u.add(content)
			}
		}
	}
}

func (u *uses) addNode(node any) bool {
	switch node := node.(type) {
	case *syntax.FieldRef:
		u.refs = append(u.refs, node)
	case *syntax.Lambda:
		u.bySubqueries = u.bySubqueries.plus(u.through(node.Body, need{}).minus(node.Params...))
	case *syntax.Pipeline:
		// Which of a subquery's names are the outer row's shows only in binding.
		u.bySubqueries = u.bySubqueries.plus(need{Names: u.pipeline(node, need{Shown: true}).Names})
	case *syntax.Source:
	default:
		return false
	}
	return true
}

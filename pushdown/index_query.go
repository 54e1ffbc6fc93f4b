package pushdown

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"pplproxy/internal/dsl"
	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// ExpensiveQueries is the shape of the queries that a cluster may refuse to run:
// wildcards, ranges of strings, nested and analysed ones.
var ExpensiveQueries = NewFeature("expensiveQueries", Rule)

// lookup is what the index can tell of the documents that pass some test.
type lookup struct {
	// surely matches only such documents, and possibly all of them.
	surely, possibly dsl.Object
	// exact is set if the two agree, given that no guard trips.
	exact  bool
	guards []Guard
}

func exactly(query dsl.Object) lookup { return lookup{surely: query, possibly: query, exact: true} }

func unknown() lookup { return lookup{surely: dsl.MatchNone(), possibly: dsl.MatchAll()} }

// indexed is a field as one group of indices maps it.
type indexed struct {
	schema.Mapping
	planner *Planner
	table   *schema.Table
	field   *schema.Field
	// position is that of Mapping among the field's.
	position int
}

// tests find the documents in which some value of a field passes a function whose
// other arguments are constants that are not null.
var tests = map[string]func(x indexed, constants []value.Value) lookup{}

var mirrored = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

// matchTest translates a test of one field against constants.
func (p *Planner) matchTest(s *Search, call *plan.Call, negated bool) (match, bool) {
	name, args := call.Fn.Name, call.Args
	if mirror, ok := mirrored[name]; ok && s.Field(args[0]) == nil {
		name, args = mirror, []plan.Expr{args[1], args[0]}
	}
	if tests[name] == nil || s.Field(args[0]) == nil {
		return match{}, false
	}
	f := s.Field(args[0])
	constants, sawNull, ok := constantsOf(args[1:])
	switch {
	case !ok:
		return match{}, false
	case negated && name == "cidrmatch" && f.Type != value.IP: // text that is no address is on neither side
		return match{}, false
	case sawNull && name == function.DiffersName:
		return match{}, false
	case sawNull && (negated || name != "in"):
		return match{query: dsl.MatchNone(), exact: true}, true
	case name == "isnull":
		negated = !negated
	}
	passes := p.lookUp(s, f, func(x indexed) lookup { return tests[name](x, constants) })
	m := match{query: passes.possibly, exact: passes.exact, guards: passes.guards}
	if negated {
		m.query = dsl.Not(passes.surely)
	}
	if negated && len(constants) > 0 {
		present := p.lookUp(s, f, indexed.present)
		m.query, m.guards = dsl.All(present.possibly, m.query), slices.Concat(m.guards, present.guards)
		m.exact = m.exact && present.exact
	}
	return m, m.exact || m.query["match_all"] == nil
}

func constantsOf(args []plan.Expr) (constants []value.Value, sawNull, ok bool) {
	for _, arg := range args {
		literal, ok := arg.(*plan.Literal)
		if !ok {
			return nil, false, false
		}
		if literal.Value.IsNull() {
			sawNull = true
		} else {
			constants = append(constants, literal.Value)
		}
	}
	return constants, sawNull, true
}

// lookUp asks each group of indices in the way that its mapping allows.
func (p *Planner) lookUp(s *Search, f *schema.Field, find func(indexed) lookup) lookup {
	masks, ok := p.maskGuards(s, f)
	if !ok {
		return unknown()
	}
	all := lookup{exact: true, guards: masks}
	var surely, possibly []dsl.Object
	for i, m := range f.Mappings {
		x, found := indexed{Mapping: m, planner: p, table: s.Table, field: f, position: i}, unknown()
		if m.Origin == schema.InMapping {
			found = x.byConstant(find)
		} else if x.obstacle() == "" && (f.NestedIn == "" || p.Allows(ExpensiveQueries)) {
			found = x.unlessLate(find(x))
			if m.Inferred && !found.exact { // nothing is known of what else its index may hold
				found = unknown()
			}
			found.surely = dsl.Nested(f.NestedIn, found.surely)
			if found.possibly["match_all"] == nil {
				found.possibly = dsl.Nested(f.NestedIn, found.possibly)
			}
		}
		surely, possibly = append(surely, found.surely), append(possibly, found.possibly)
		all.exact, all.guards = all.exact && found.exact, append(all.guards, found.guards...)
	}
	all.surely, all.possibly = byIndices(f, surely), byIndices(f, possibly)
	return all
}

// unlessLate allows for documents that were written before the field was mapped.
func (x indexed) unlessLate(found lookup) lookup {
	covered := slices.ContainsFunc(found.guards, func(g Guard) bool { return g.Gap != nil && !g.Gap.OnlyPartial() })
	if !x.Late || found.possibly["match_all"] != nil || covered {
		return found
	}
	if guards, ok := x.lateGuards(); ok {
		found.guards = append(found.guards, guards...)
		return found
	}
	if x.field.NestedIn != "" { // the nested objects themselves may be missing
		return lookup{surely: found.surely, possibly: dsl.MatchAll()}
	}
	return lookup{surely: found.surely, possibly: dsl.Any(found.possibly, dsl.Not(dsl.Exists(x.field.Path))), guards: found.guards}
}

// byConstant looks a constant_keyword up as a keyword that every document has.
func (x indexed) byConstant(find func(indexed) lookup) lookup {
	x.Type, x.Keyword = "keyword", x.field.Path
	found := find(x)
	if found.possibly["terms"] == nil && found.possibly["term"] == nil && found.possibly["exists"] == nil {
		return unknown() // versions differ on ranges and wildcards
	}
	return found
}

// byIndices sends each of a field's mappings its own query.
func byIndices(f *schema.Field, queries []dsl.Object) dsl.Object {
	if !slices.ContainsFunc(queries[1:], func(query dsl.Object) bool { return !reflect.DeepEqual(query, queries[0]) }) {
		return queries[0]
	}
	for i, query := range queries {
		if query["match_none"] == nil {
			queries[i] = dsl.All(dsl.InIndices(f.IndicesOf(i)), query)
		}
	}
	return dsl.Any(queries...)
}

// obstacle says why the index cannot stand for the field's values, if it cannot.
func (x indexed) obstacle() string {
	own := x.ValueType()
	switch {
	case x.field.Meta && x.Type != "_id" && x.Type != "_index":
		return "is metadata"
	case x.field.Meta:
		return ""
	case x.Type == schema.Unmapped:
		return "is not mapped in every index that may hold it"
	case x.Inferred && (x.field.NestedIn != "" || (!x.DocValues && !x.IsText())):
		return "is on a remote cluster, where its index cannot be compared with _source"
	case x.Rewritten:
		return "is indexed with other values than _source has"
	case !x.Indexed && (!x.DocValues || !own.IsNumeric()):
		return "is not indexed"
	case own == value.Float && x.field.Type == value.Double:
		return "is a float in only some indices"
	case !x.IsDate() && slices.ContainsFunc(x.field.Mappings, schema.Mapping.IsDate):
		return "is a date in only some indices" // which would fail on the other's range before it is skipped
	case strings.ContainsAny(x.field.Path, "*?"):
		return "has a name that the cluster takes for a pattern"
	case x.Lenient && x.IsDate():
		return "is a date that ignores malformed values"
	case x.Type == "keyword", x.IsText(), own == value.Boolean, own == value.IP, own == value.Date, own == value.Timestamp,
		own.IsNumeric() && x.Type != "unsigned_long":
		return ""
	}
	return "has a type, " + x.Type + ", whose index does not hold its values as PPL sees them"
}

// whyUnindexed says what keeps the index from answering for an inlined expression.
func (s *Search) whyUnindexed(e plan.Expr) string {
	var why string
	plan.Visit(e, func(e plan.Expr) {
		if path, ok := s.path(e); ok && why == "" {
			if obstacle := s.obstacleAt(path); obstacle != "" {
				why = fmt.Sprintf("%s %s", path, obstacle)
			}
		}
	})
	if why == "" {
		return "the index has no exact form of it"
	}
	return why
}

func (s *Search) obstacleAt(path string) string {
	f := s.Table.Field(path)
	if f == nil {
		return "is not mapped"
	}
	for _, m := range f.Mappings {
		switch obstacle := (indexed{Mapping: m, field: f}).obstacle(); {
		case obstacle != "":
			return obstacle
		case m.IsText() && m.Keyword == "":
			return "is text with no keyword sub-field"
		case m.Rounded():
			return "is rounded in the index"
		}
	}
	return ""
}

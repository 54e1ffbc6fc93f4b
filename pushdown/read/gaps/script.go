package gaps

import (
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
)

// lookAggregation compares every value in the _source of its documents with the doc values
// of its field, and of the sub-fields with some suffixes. It needs no mapping, so its findings
// also hold for fields that are mapped later.
func lookAggregation(t *schema.Table, suffixes []string) dsl.Object {
	// Asking for the doc values of these would fill a node's heap, or run a script.
	avoided := []string{}
	for _, f := range t.All() {
		if slices.ContainsFunc(f.Mappings, isCostly) {
			avoided = append(avoided, f.Path)
		}
	}
	const mostNames, mostMembers, longestPath = 20_000, 3000, 1000
	return dsl.Object{"scripted_metric": dsl.Object{
		"params": dsl.Object{
			"suffixes": suffixes, "avoided": avoided, "mostNames": mostNames, "mostMembers": mostMembers, "longestPath": longestPath,
		},
		"init_script": `state.found = [:]; state.fields = [:]; state.root = ['path': '', 'members': [:]];
			state.count = 0; state.names = 0`,
		"map_script":     lookScript,
		"combine_script": `return state.found`,
		"reduce_script":  `return states`,
	}}
}

func isCostly(m schema.Mapping) bool {
	return m.Fielddata || m.Origin == schema.InScript || m.Type == "join"
}

// suspectsIn reads the result of lookAggregation.
func suspectsIn(result gjson.Result) suspects {
	found := suspects{}
	for _, part := range result.Get("value").ForEach {
		for finding, numbers := range part.ForEach {
			if digest := digestOf(finding.Str); numbers.IsArray() {
				found[digest] = found[digest].hull(span{numbers.Get("0").Int(), numbers.Get("1").Int() + 1})
			}
		}
	}
	return found
}

// lookScript keeps a tree of the members that it has met, so that it builds each path once.
// Text has no doc values: it counts as indexed where one of its sub-fields is.
const lookScript = `void note(Map state, def doc, String finding) {
  long number = doc['_seq_no'].value;
  List numbers = state.found[finding];
  if (numbers == null) { state.found[finding] = [number, number]; }
  else if (number < numbers[0]) { numbers[0] = number; }
  else if (number > numbers[1]) { numbers[1] = number; }
}
boolean hasDocValues(def doc, Map params, String name) {
  if (params.avoided.contains(name) || !doc.containsKey(name)) return false;
  try { doc[name].size(); return true; } catch (Exception e) { return false; }
}
Map describe(def doc, Map params, String path) {
  List columns = [];
  List absent = [];
  boolean own = hasDocValues(doc, params, path);
  if (own) columns.add(path);
  for (String suffix : params.suffixes) {
    String name = path + suffix;
    if (!params.avoided.contains(path) && hasDocValues(doc, params, name)) { columns.add(name); }
    else if (!own) { absent.add(name + '` + missing + `'); }
  }
  return ['columns': columns, 'absent': absent, 'unindexed': own ? null : path + '` + missing + `', 'count': 0];
}
void compare(def v, Map field, Map state, def doc) {
  if (field.count != state.count) {
    field.count = state.count;
    field.first = v;
    field.values = null;
    boolean indexed = false;
    for (String name : field.columns) {
      if (doc[name].size() > 0) { indexed = true; } else { note(state, doc, name + '` + missing + `'); }
    }
    for (String finding : field.absent) note(state, doc, finding);
    if (!indexed && field.unindexed != null) note(state, doc, field.unindexed);
  } else if (!field.columns.isEmpty()) {
    if (field.values == null) { field.values = new HashSet(); field.values.add(field.first.toString()); }
    field.values.add(v.toString());
    for (String name : field.columns) {
      int held = doc[name].size();
      if (held > 0 && held < field.values.size()) note(state, doc, name + '` + partial + `');
    }
  }
}
void walk(def v, Map node, Map state, def doc, Map params) {
  if (v instanceof Map) {
    Map members = node.members;
    for (def member : v.entrySet()) {
      Map child = members[member.getKey()];
      if (child == null) {
        String path = node.path == '' ? member.getKey() : node.path + '.' + member.getKey();
        if (state.names >= params.mostNames || members.size() >= params.mostMembers || path.length() > params.longestPath) {
          note(state, doc, node.path + '` + unexplored + `');
          continue;
        }
        state.names += 1;
        child = ['path': path, 'members': [:]];
        members[member.getKey()] = child;
      }
      walk(member.getValue(), child, state, doc, params);
    }
  } else if (v instanceof List) {
    for (def item : v) walk(item, node, state, doc, params);
  } else if (v != null) {
    if (node.field == null) {
      if (!state.fields.containsKey(node.path)) state.fields[node.path] = describe(doc, params, node.path);
      node.field = state.fields[node.path];
    }
    compare(v, node.field, state, doc);
  }
}
state.count += 1;
walk(params._source, state.root, state, doc, params);`

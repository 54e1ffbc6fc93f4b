package painless

import "pplproxy/internal/dsl"

const atInstantsSource = `List instants = params.instants;
for (def time : doc[params.field]) {
  long millis = time.toInstant().toEpochMilli();
  int low = 0; int high = instants.size();
  while (low < high) {
    int middle = (low + high) >>> 1;
    long instant = instants[middle];
    if (instant == millis) { return 1; }
    if (instant < millis) { low = middle + 1; } else { high = middle; }
  }
}
return 0;`

// AtInstants narrows a query to the documents whose date field has one of some
// sorted epoch milliseconds. A terms query on a date takes a clause for each.
func AtInstants(query dsl.Object, field string, instants []int64) dsl.Object {
	script := dsl.Object{"source": atInstantsSource, "params": dsl.Object{"field": field, "instants": instants}}
	return dsl.Object{"function_score": dsl.Object{
		"query": query, "script_score": dsl.Object{"script": script}, "boost_mode": "replace", "min_score": 1,
	}}
}

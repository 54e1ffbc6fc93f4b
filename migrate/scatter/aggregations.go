package scatter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

type aggregations []*aggregation

type aggregation struct {
	name, kind string
	// definition is what the request has under name, without the aggregations inside it.
	definition object
	// given are the user's options. options are those that are sent, changed so that the replies can be merged.
	given   gjson.Result
	options object
	inner   aggregations
	// isTyped is set if a reply has the type before the name, as in sum#name.
	isTyped bool
	// weight is the count and sum that are asked for beside an average.
	weight *aggregation
	// ordering is that of the keys of the buckets.
	ordering ordering
}

var (
	metrics    = []string{"sum", "value_count", "min", "max", "avg", "stats"}
	containers = []string{"filter", "missing", "global", "nested", "reverse_nested"}
	histograms = []string{"histogram", "date_histogram"}
	mergeable  = slices.Concat(metrics, containers, histograms, []string{"terms", "filters", "range", "date_range", "ip_range"})
	// bucketMembers could not be told from an inner aggregation of the same name.
	bucketMembers = []string{"key", "key_as_string", "doc_count", "meta", "from", "to"}
)

// parseAggregations takes them out of a request, or out of another aggregation.
func parseAggregations(parent *object, isTyped, isInner bool) (all aggregations, err error) {
	definitions := slices.Concat(objectOf(parent.get("aggs")), objectOf(parent.get("aggregations")))
	if len(definitions) > 0 {
		parent.remove("aggs")
		parent.remove("aggregations")
	}
	for _, each := range definitions {
		a := &aggregation{name: each.name, definition: objectOf(gjson.Parse(each.json)), isTyped: isTyped, ordering: byFraction}
		if a.inner, err = parseAggregations(&a.definition, isTyped, true); err != nil {
			return nil, err
		}
		for _, m := range a.definition {
			if m.name != "aggs" && m.name != "aggregations" && m.name != "meta" {
				a.kind = m.name
			}
		}
		a.given = a.definition.get(a.kind)
		a.options = objectOf(a.given)
		if !slices.Contains(mergeable, a.kind) || (isInner && !isTyped && slices.Contains(bucketMembers, a.name)) {
			return nil, a.refuse("")
		}
		if a.kind == "avg" {
			a.weight = &aggregation{name: a.name + "--weight", kind: "stats", given: a.given, options: a.options, isTyped: isTyped}
		} else if err := a.askForAllBuckets(isInner); err != nil {
			return nil, err
		}
		all = append(all, a)
	}
	return all, nil
}

// refuse names the aggregation, and perhaps what is the matter with it.
func (a *aggregation) refuse(detail string) error {
	return refuse(strings.TrimSpace(fmt.Sprintf("the aggregation [%s] (%s)%s", a.name, a.kind, detail)))
}

// putIn returns a request or a definition with the aggregations as they are to be sent.
func (all aggregations) putIn(parent object) object {
	var definitions object
	for _, a := range all {
		for _, sent := range []*aggregation{a, a.weight} {
			if sent == nil {
				continue
			}
			definition := sent.inner.putIn(sent.definition)
			if sent.given.IsObject() {
				definition.setJSON(sent.kind, sent.options.String())
			}
			definitions = append(definitions, member{sent.name, definition.String()})
		}
	}
	parent = slices.Clone(parent)
	if len(definitions) > 0 {
		parent.setJSON("aggs", definitions.String())
	}
	return parent
}

func (all aggregations) termFields() (fields []string) {
	for _, a := range all {
		if field := a.given.Get("field").Str; a.kind == "terms" && field != "" {
			fields = append(fields, field)
		}
		fields = append(fields, a.inner.termFields()...)
	}
	return fields
}

func (all aggregations) learn(types fieldTypes) (err error) {
	for _, a := range all {
		if a.kind == "terms" {
			if a.ordering, err = types.orderingOf(a.given.Get("field").Str); err != nil {
				return err
			}
			if a.given.Get("value_type").Str == "ip" {
				a.ordering = byAddress
			}
		}
		if err := a.inner.learn(types); err != nil {
			return err
		}
	}
	return nil
}

// resultsIn finds the aggregation's result in each of some replies or buckets. Those that have met
// documents come first, since a cluster that lacks a field can only guess its type and format.
func (a *aggregation) resultsIn(parents []gjson.Result) (spelled string, results []gjson.Result) {
	for _, parent := range parents {
		for key, result := range parent.ForEach {
			name := key.Str
			if a.isTyped {
				_, name, _ = strings.Cut(name, "#")
			}
			switch {
			case name != a.name:
			case len(results) == 0 || (!hasDocuments(results[0]) && hasDocuments(result)):
				spelled = key.Str
				results = slices.Insert(results, 0, result)
			default:
				results = append(results, result)
			}
		}
	}
	return spelled, results
}

func hasDocuments(result gjson.Result) bool {
	for _, bucket := range result.Get("buckets").ForEach {
		if bucket.Get("doc_count").Int() > 0 {
			return true
		}
	}
	return result.Get("doc_count").Int() > 0 || result.Get("count").Int() > 0 || result.Get("value").Num != 0
}

// merge puts the merged results of some replies or buckets into another.
func (all aggregations) merge(parents []gjson.Result, into *object) error {
	for _, a := range all {
		spelled, results := a.resultsIn(parents)
		if len(results) == 0 {
			continue
		}
		var merged object
		var err error
		switch {
		case a.weight != nil:
			weightSpelled, weights := a.weight.resultsIn(parents)
			into.remove(weightSpelled)
			merged, err = a.mergeMetric(results, weights)
		case slices.Contains(metrics, a.kind):
			merged, err = a.mergeMetric(results, results)
		case slices.Contains(containers, a.kind):
			merged, err = a.mergeBucket(results)
		default:
			merged, err = a.mergeBuckets(results)
		}
		if err != nil {
			return err
		}
		if a.isTyped { // the type may be another than the first parent's
			*into = slices.DeleteFunc(*into, func(m member) bool { _, name, _ := strings.Cut(m.name, "#"); return name == a.name })
		}
		into.setJSON(spelled, merged.String())
	}
	return nil
}

package compare

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
)

// incidental members differ between clusters that hold the same documents. Scores
// do, since they depend on the version and on how documents fall into shards.
var incidental = []string{
	"took", "_shards", "_clusters", "num_reduce_phases", "terminated_early", "profile", "pit_id", "_scroll_id",
	"_seq_no", "_primary_term", "_version", "_type", "_score", "max_score", "_shard", "_node", "_explanation", "_ignored",
	"doc_count_error_upper_bound",
}

// documents compares the replies of the search and document APIs.
func documents(from, to gjson.Result, tolerance float64) Verdict {
	if left, right := from.Get("responses").Array(), to.Get("responses").Array(); len(left) > 0 && len(left) == len(right) {
		var v Verdict
		for i := range left {
			v = worse(v, documents(left[i], right[i], tolerance))
		}
		return v
	}
	if from.Get("error").Exists() && to.Get("error").Exists() {
		return Verdict{Outcome: Rejected, Why: "both sides refuse one of the searches"}
	}
	rest := compareRows([]string{"member", "value"}, leaves(nil, "", from, tolerance), leaves(nil, "", to, tolerance), promise{})
	hits := from.Get("hits.hits").Array()
	total := from.Get("hits.total")
	if total.IsObject() {
		total = total.Get("value")
	}
	cut := !total.Exists() || int(total.Int()) > len(hits)
	p, others := promise{sorted: from.Get("hits.hits.0.sort").Exists(), cutAfter: cut}, to.Get("hits.hits").Array()
	if !p.sorted {
		rest = worse(rest, rankings(hits, others, cut))
	}
	return worse(rest, compareRows(hitColumns, hitRows(hits, tolerance), hitRows(others, tolerance), p))
}

var hitColumns = []string{"_index", "_id", "_source", "fields"}

// rankings compares hits that are ordered by score. The scores themselves change between versions, so
// a difference is a pair of hits that each side ranks strictly, and the other way round. A hit that a
// side has cut off ranks at most as high as its last.
func rankings(from, to []gjson.Result, cut bool) Verdict {
	const longest, closeScores = 1000, 1e-6
	from, to = from[:min(len(from), longest)], to[:min(len(to), longest)]
	name := func(hit gjson.Result) string { return hit.Get("_index").Str + "/" + hit.Get("_id").Str }
	scoresOf := func(hits []gjson.Result) (scores map[string]float64, least float64) {
		scores = map[string]float64{}
		for _, hit := range hits {
			least = hit.Get("_score").Num
			scores[name(hit)] = least
		}
		return scores, least
	}
	left, leftLeast := scoresOf(from)
	right, rightLeast := scoresOf(to)
	var scored [][2]float64
	for _, hit := range slices.Concat(from, to) {
		l, inLeft := left[name(hit)]
		r, inRight := right[name(hit)]
		if !inLeft {
			l = leftLeast
		}
		if !inRight {
			r = rightLeast
		}
		scored = append(scored, [2]float64{l, r})
		if cut && ((!inRight && l > leftLeast*(1+closeScores)) || (!inLeft && r > rightLeast*(1+closeScores))) {
			return rankedDifferently(from, to, name(hit)+" is among the best hits of one side only")
		}
	}
	for i, a := range scored[:len(from)] {
		for j, b := range scored[:len(from)] {
			if _, known := right[name(from[j])]; known && a[0] > b[0]*(1+closeScores) && b[1] > a[1]*(1+closeScores) {
				return rankedDifferently(from, to, name(from[i])+" and "+name(from[j])+" change places")
			}
		}
	}
	return Verdict{}
}

func rankedDifferently(from, to []gjson.Result, how string) Verdict {
	return Verdict{Outcome: Different, Why: "the ranking differs: " + how, Columns: hitColumns, From: shown(hitRows(from, 0)), To: shown(hitRows(to, 0))}
}

func hitRows(hits []gjson.Result, tolerance float64) []row {
	rows := make([]row, len(hits))
	for i, hit := range hits {
		var whole, key printer
		rows[i].cells = gjson.GetMany(hit.Raw, "_index", "_id", "_source", "fields")
		for _, cell := range rows[i].cells {
			whole.add(cell, false, tolerance)
		}
		whole.add(hit.Get("highlight"), false, tolerance)
		key.add(hit.Get("sort"), false, tolerance)
		rows[i].whole, rows[i].key = whole.done(), key.done()
	}
	return rows
}

// leaves makes a row of each value beside the hits, with its path.
func leaves(rows []row, path string, v gjson.Result, tolerance float64) []row {
	if v.Type != gjson.JSON {
		name := gjson.Parse(strconv.Quote(path))
		var whole printer
		whole.add(name, false, 0)
		whole.add(v, false, tolerance)
		return append(rows, row{cells: []gjson.Result{name, v}, whole: whole.done()})
	}
	for key, member := range v.ForEach {
		name := key.String()
		if label := cmp.Or(member.Get("key_as_string").Str, member.Get("key|@ugly").String()); v.IsArray() && label != "" {
			name += "[" + label + "]"
		}
		if path != "" {
			name = path + "." + name
		}
		if name != "hits.hits" && (!slices.Contains(incidental, key.Str) || isUserData(path)) {
			rows = leaves(rows, name, member, tolerance)
		}
	}
	return rows
}

// isUserData reports whether users choose the names under a path.
func isUserData(path string) bool {
	return path == "aggregations" || inSource.MatchString(path)
}

var inSource = regexp.MustCompile(`(^|\.)(_source|fields|key)(\.|$)`)

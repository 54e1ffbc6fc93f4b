package cluster

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Fault is a set of reasons for which a cluster fails a request. The status does not
// tell them apart: one limit may be a 400, 429, 500 or 503.
type Fault uint32

// The faults that something can be done about.
const (
	NoScripts Fault = 1 << iota // other scripts would fail too
	ScriptFailed
	NoExpensiveQueries
	TooComplex // a wildcard or regular expression
	TooManyClauses
	TooManyBuckets
	TooManyHits
	TooManyDocValues
	overIndexLimit
	NotSearchable // Elasticsearch 7 cannot search doc values
	CannotCollapse
	LostNode
	OutOfMemory
	Cancelled
	NoSeqNo
	LostIndex
	TooManyContexts // points in time or scrolls
	DocumentRules   // apply to the caller, who may therefore not profile a search
	NoRoute         // the cluster has no such API
	UnknownZone
	NoSearchPipelines
	NoPrimaryPreference
	UnknownSetting

	// OverLimit is a request for more than the cluster ever allows.
	OverLimit = TooManyClauses | TooManyBuckets | overIndexLimit
)

// Has reports whether f holds any of some faults.
func (f Fault) Has(some Fault) bool { return f&some != 0 }

// signs are matched against "type: reason" of each cause. A reason can quote the query,
// so those that outlast one query are anchored at its start.
var signs = map[Fault]*regexp.Regexp{
	NoScripts:          regexp.MustCompile(`^illegal_argument_exception: (cannot execute (\[inline\] scripts|scripts using)|script_lang not supported)|^\w*: .{0,60}contains not allowed script`),
	ScriptFailed:       regexp.MustCompile(`^\w*script_exception:|^\w+: (\[script\] Too many dynamic script compilations|exceeded max allowed inline script size)`),
	NoExpensiveQueries: regexp.MustCompile(`'search\.allow_expensive_queries' is set to false`),
	TooComplex:         regexp.MustCompile(`^too_complex_to_determinize`),
	TooManyClauses:     regexp.MustCompile(`^too_many_(nested_)?clauses`),
	TooManyBuckets:     regexp.MustCompile(`^too_many_buckets_exception`),
	TooManyHits:        regexp.MustCompile(`\[index\.max_(inner_)?result_window\]`),
	TooManyDocValues:   regexp.MustCompile(`\[index\.max_docvalue_fields_search\]`),
	overIndexLimit:     regexp.MustCompile(`changing the \[index\.max_`),
	NotSearchable:      regexp.MustCompile(`since it is not indexed`),
	CannotCollapse:     regexp.MustCompile(`^\w+: failed to collapse`),
	LostNode:           regexp.MustCompile(`^node_(not_connected|disconnected|closed)_exception`),
	NoSeqNo:            regexp.MustCompile(`^(illegal_argument|query_shard|unsupported_operation)_exception: .*(\[_seq_no\]|seq_no_primary_term|disable_sequence_numbers)`),
	LostIndex:          regexp.MustCompile(`^(index_not_found|index_closed|shard_not_found|search_context_missing)_exception`),
	TooManyContexts:    regexp.MustCompile(`^\w+: Trying to create too many (Point In Time|scroll) contexts`),
	UnknownZone:        regexp.MustCompile(`^(zone_rules|date_time)_exception:|^\w+: (Unknown time-zone ID|Invalid ID for)`),
	UnknownSetting:     regexp.MustCompile(`not recognized`),
	OutOfMemory:        regexp.MustCompile(`^circuit_breaking_exception`),
	Cancelled:          regexp.MustCompile(`^\w+: cancelled task with reason`),

	NoSearchPipelines:   regexp.MustCompile(`^illegal_argument_exception: request .* unrecognized parameters?: \[search_pipeline\]`),
	NoPrimaryPreference: regexp.MustCompile(`^illegal_argument_exception: no Preference for \[_primary(_first)?\]`),
	DocumentRules:       regexp.MustCompile(`^\w+: (Profiling is not supported when DLS|A search request cannot be profiled if document level)`),
	// Elasticsearch 7 reads a plugin's path as /index/type/id.
	NoRoute: regexp.MustCompile(`^\w*: (no handler found for uri|Incorrect HTTP method for uri|(Invalid index name|no such index) \[_plugins\])`),
}

// Classify is the one place that reads a cluster's error text. Any other error has no faults.
func Classify(err error) Fault {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.faults | ClassifyReply(failure.Body)
	}
	return 0
}

// ClassifyReply is Classify for the body of a refusal that was passed through.
func ClassifyReply(body string) (faults Fault) {
	for _, cause := range causesIn(body) {
		for fault, sign := range signs {
			if sign.MatchString(cause) {
				faults |= fault
			}
		}
	}
	return faults
}

var windowSign = regexp.MustCompile(`(?:window|size) is too large.*?equal to: \[(\d+)\]`)

// SmallerWindow returns an index's max_result_window, if err says that it is below window.
func SmallerWindow(err error, window int) (int, bool) {
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		return window, false
	}
	for _, cause := range causesIn(failure.Body) {
		if found := windowSign.FindStringSubmatch(cause); found != nil {
			if allowed, _ := strconv.Atoi(found[1]); allowed > 0 && allowed < window {
				return allowed, true
			}
		}
	}
	return window, false
}

var foreignHandleSign = regexp.MustCompile(`is not available|No search context found|isn't running|node_not_connected|no_shard_available|` +
	`index_not_found|no handler found|Cannot parse scroll id|invalid id|unknown node|no_such_node|resource_not_found`)

// DisownsHandle reports whether a reply sounds as if a scroll, point in time or task were another cluster's.
// It is only good for choosing which error to show.
func DisownsHandle(body string) bool { return foreignHandleSign.MatchString(body) }

// Mentions reports whether a refusal quotes a name that the proxy sent.
func Mentions(refusal error, name string) bool { return strings.Contains(refusal.Error(), name) }

// WithoutUser returns an error's text without the user and roles that the security plugin adds.
func WithoutUser(err error) string {
	text, _, _ := strings.Cut(err.Error(), " and User [")
	return text
}

// causesIn lists "type: reason" for a cluster's error and all its causes, on any shard.
func causesIn(body string) (causes []string) {
	if strings.HasPrefix(body, "---") { // the caller asked for YAML
		return []string{body}
	}
	var collect func(gjson.Result)
	collect = func(described gjson.Result) {
		if kind := described.Get("type"); kind.Type == gjson.String {
			causes = append(causes, kind.Str+": "+described.Get("reason").Str)
		}
		for _, member := range described.ForEach {
			if member.Type == gjson.JSON {
				collect(member)
			}
		}
	}
	described := gjson.Get(body, "error")
	if described.Type == gjson.String { // it has no type
		return []string{": " + described.Str}
	}
	collect(described)
	return causes
}

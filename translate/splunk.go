package translate

import (
	"regexp"
	"strings"

	"pplproxy/internal/value"
	"pplproxy/translate/syntax"
)

// splunkFunctions says what to write for the functions that PPL lacks.
var splunkFunctions = map[string]string{
	"relative_time": "write earliest('-1h@h', @timestamp), or @timestamp >= now() - interval 1 hour",
	"strptime":      "write str_to_date(TEXT, '%Y-%m-%d %H:%i:%S'), where %i is the minute; unix_timestamp() of that gives seconds",
	"mvfilter":      "write filter(ARRAY, x -> CONDITION)",
	"searchmatch":   "write query_string('TEXT')",
}

// splunkTime is the name that Splunk gives every event's time.
const splunkTime = "_time"

// timeFieldName returns the field to write for splunkTime.
func (b *binder) timeFieldName() string {
	times := b.scope.where(func(f field) bool { return !f.hidden && f.column.Of == value.Timestamp })
	if len(times) == 0 || indexOf(times, "@timestamp") >= 0 {
		return "@timestamp"
	}
	return syntax.Quoted(times[0].name)
}

// regexSigns are anchors, repeats, classes, flags and alternatives.
var regexSigns = regexp.MustCompile(`^\^|\S\$$|\.[*+]|\\[dwsDWS](?:[*+{]|\\|$)|\\[.b]|\[\^|\[[^\]]*\w-\w[^\]]*\]|\][*+{]|\(\?|\S\|\S`)

// warnOfRegex is for Splunk's match, which takes a regular expression. The plugin's searches for words, so the call is no error.
func (b *binder) warnOfRegex(call *syntax.Call, r *syntax.Relevance) {
	if call.Name == "match" && len(r.Options) == 0 && regexSigns.MatchString(r.Query.Text()) {
		pattern := strings.NewReplacer(`\\`, `\\\\`, `'`, `''`).Replace(r.Query.Text())
		b.warn("match searches for words, and takes no regular expression; for one, write regexp_match(%s, '%s')",
			syntax.Quoted(r.Fields[0].Field.Name), pattern)
	}
}

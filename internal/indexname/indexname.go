// Package indexname knows how a cluster names indices: patterns, date math, the backing
// indices of data streams, and how many names fit in a URL.
package indexname

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"pplproxy/internal/value"
)

// Matches reports whether a pattern covers a name. If name is a pattern too, it reports
// whether all that name stands for is covered.
func Matches(pattern, name string) bool { return value.MatchesPattern(pattern, name) }

// MatchesAny is Matches for several patterns.
func MatchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return Matches(pattern, name) })
}

// IsPattern reports whether a term has a wildcard.
func IsPattern(term string) bool { return strings.Contains(term, "*") }

// Overlap reports whether some name matches both patterns.
func Overlap(a, b string) bool {
	if !IsPattern(a) || !IsPattern(b) {
		return Matches(a, b) || Matches(b, a)
	}
	startA, startB := a[:strings.Index(a, "*")], b[:strings.Index(b, "*")]
	endA, endB := a[strings.LastIndex(a, "*")+1:], b[strings.LastIndex(b, "*")+1:]
	return (strings.HasPrefix(startA, startB) || strings.HasPrefix(startB, startA)) &&
		(strings.HasSuffix(endA, endB) || strings.HasSuffix(endB, endA))
}

// AsPattern returns a name or pattern that covers all that one term of a request may stand
// for, at any time. Aliases are not looked up, and a backing index counts as its data stream.
func AsPattern(term string) string {
	if term == "_all" {
		return "*"
	}
	if IsDateMath(term) {
		term, _ = replaceDates(term, func(string) (string, bool) { return "*", true })
	}
	return StreamOf(term)
}

const backingPrefix = ".ds-"

var (
	backingIndex   = regexp.MustCompile(`^\.ds-(.+?)(-\d{4}\.\d\d\.\d\d)?-\d{6,}$`)
	backingPattern = regexp.MustCompile(`^\.ds-(.+?)(-[\d.*-]*)?$`)
)

// StreamOf returns the data stream that a backing index is named after, and any other name as it is.
func StreamOf(index string) string {
	if !strings.HasPrefix(index, backingPrefix) {
		return index
	}
	return backingIndex.ReplaceAllString(index, "$1")
}

// StreamsOf returns a pattern for the data streams whose backing indices a pattern such as
// .ds-logs-* may match, and "" if it can match none by the start of their names.
func StreamsOf(pattern string) string {
	start, _, isPattern := strings.Cut(pattern, "*")
	switch {
	case !isPattern || start == "":
		return ""
	case strings.HasPrefix(backingPrefix, start):
		return "*"
	case strings.HasPrefix(start, backingPrefix):
		return backingPattern.ReplaceAllString(start, "$1") + "*"
	}
	return ""
}

// LongestList is the most bytes of names that leave room in a request line, of which a cluster takes 4 KB.
const LongestList = 3000

// Fits reports whether a list of names, once escaped, is short enough for a URL.
func Fits(list string) bool { return len(url.PathEscape(list)) <= LongestList }

// Lists joins names into as few lists as fit a URL each.
func Lists(names []string) (lists []string) {
	start, length := 0, 0
	for i, name := range names {
		escaped := len(url.PathEscape(name + ","))
		if length+escaped > LongestList && i > start {
			lists = append(lists, strings.Join(names[start:i], ","))
			start, length = i, 0
		}
		length += escaped
	}
	if start < len(names) {
		lists = append(lists, strings.Join(names[start:], ","))
	}
	return lists
}

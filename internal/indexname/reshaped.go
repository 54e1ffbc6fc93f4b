package indexname

import (
	"regexp"
	"strconv"
	"strings"
)

// An index that is reshaped in place is replaced by one whose name has a mark, with the turn and the tag of the move.

const markStart = "-reshaped"

// TagLength is how many lower-case letters and digits tell one move's marks from another's.
const TagLength = 6

var (
	mark         = regexp.MustCompile(markStart + `(\d+)-([a-z0-9]{6})`)
	endsInNumber = regexp.MustCompile(`-\d+$`)
	endsInDate   = regexp.MustCompile(`\d{4}-\d\d(-\d\d)?$`)
)

// Marked returns a name with a mark. A number that a rollover counts up stays at the end.
func Marked(name string, turn int, tag string) string {
	number := endsInNumber.FindString(name)
	if endsInDate.MatchString(name) {
		number = ""
	}
	return strings.TrimSuffix(name, number) + markStart + strconv.Itoa(turn) + "-" + tag + number
}

// AllMarked is a pattern for the names that have a mark with a tag.
func AllMarked(tag string) string { return "*" + markStart + "*-" + tag + "*" }

// CutMark takes the mark with a tag out of a name. Without one, the turn is 0.
func CutMark(name, tag string) (plain string, turn int) {
	for _, at := range mark.FindAllStringSubmatchIndex(name, -1) {
		if name[at[4]:at[5]] == tag {
			turn, _ = strconv.Atoi(name[at[2]:at[3]]) // of digits
			return name[:at[0]] + name[at[1]:], turn
		}
	}
	return name, 0
}

// Unmarked returns the name that an index had before it was ever reshaped.
func Unmarked(name string) string {
	if !strings.Contains(name, markStart) {
		return name
	}
	return mark.ReplaceAllString(name, "")
}

var datedGeneration = regexp.MustCompile(`^(?:\d{4}\.\d\d\.\d\d-)?(\d+)$`)

// Generation returns the name that OpenSearch gives to a backing index of a data stream. Elasticsearch adds a date.
// It reports false for an index that was made otherwise, and then added to the stream.
func Generation(stream, index string) (string, bool) {
	start := backingPrefix + stream + "-"
	rest, hasStart := strings.CutPrefix(index, start)
	if parts := datedGeneration.FindStringSubmatch(rest); hasStart && parts != nil {
		return start + parts[1], true
	}
	return index, false
}

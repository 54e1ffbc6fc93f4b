package value

import (
	"strings"
	"time"
)

// ParseTemporal reads "2024-02-01" as a Date, "08:00[:00[.5]]" as a Time, and
// the two joined by a space or a T, with an optional zone offset, as a
// Timestamp. Without an offset it is in UTC; see Zone.Parse.
func ParseTemporal(text string) (Value, bool) {
	text = strings.TrimSpace(text)
	const dateLength = len(time.DateOnly)
	switch {
	case len(text) > 2 && text[2] == ':':
		if t, ok := parseAny(text, time.TimeOnly, "15:04"); ok {
			return OfTime(t), true
		}
	case len(text) == dateLength:
		if t, ok := parseAny(text, time.DateOnly); ok {
			return OfDate(t), true
		}
	case len(text) > dateLength:
		if text[dateLength] == ' ' {
			text = text[:dateLength] + "T" + text[dateLength+1:]
		}
		t, ok := parseAny(text, "2006-01-02T15:04:05", time.RFC3339, "2006-01-02T15:04",
			"2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700")
		if ok {
			return OfTimestamp(t), true
		}
	}
	return Null, false
}

func parseAny(text string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// HasOffset reports whether text that ParseTemporal reads as a Timestamp names its zone.
func HasOffset(text string) bool {
	text = strings.TrimSpace(text)
	return len(text) > len(time.DateOnly) && strings.ContainsAny(text[len(time.DateOnly):], "Z+-")
}

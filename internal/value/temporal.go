package value

import (
	"slices"
	"strings"
	"time"
)

// ParseTemporal reads "2024-02-01" as a Date, "08:00[:00[.5]]" as a Time, and
// the two joined by a space or a T, with an optional zone offset, as a
// Timestamp.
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

// InZone returns the instant at which a zone's clocks show what wall does in UTC. As in
// Java, a time that comes twice is the earlier one, and one that is skipped moves on by the gap.
func InZone(wall time.Time, zone *time.Location) time.Time {
	if zone == time.UTC {
		return wall
	}
	var first time.Time
	for i, near := range [...]time.Time{wall.Add(-24 * time.Hour), wall.Add(24 * time.Hour)} {
		_, offset := near.In(zone).Zone()
		instant := wall.Add(-time.Duration(offset) * time.Second)
		if _, actual := instant.In(zone).Zone(); actual == offset {
			return instant
		} else if i == 0 {
			first = instant
		}
	}
	return first
}

// WallIn returns, as a time in UTC, what a zone's clocks show at an instant.
func WallIn(instant time.Time, zone *time.Location) time.Time {
	_, offset := instant.In(zone).Zone()
	return instant.UTC().Add(time.Duration(offset) * time.Second)
}

// HasOffset reports whether text that ParseTemporal reads as a Timestamp names its zone.
func HasOffset(text string) bool {
	text = strings.TrimSpace(text)
	return len(text) > len(time.DateOnly) && strings.ContainsAny(text[len(time.DateOnly):], "Z+-")
}

// ShownIn returns v with each timestamp in it as a zone's clocks show it.
func ShownIn(v Value, zone *time.Location) Value {
	switch v.kind {
	case Timestamp:
		return OfTimestamp(WallIn(v.Time(), zone))
	case Array:
		items := make([]Value, len(v.Items()))
		for i, item := range v.Items() {
			items[i] = ShownIn(item, zone)
		}
		return v.WithItems(items)
	case Struct:
		members := slices.Clone(v.Members())
		for i := range members {
			members[i].Value = ShownIn(members[i].Value, zone)
		}
		return OfStruct(members)
	}
	return v
}

package value

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // named zones must work where the system has none
)

// Zone is the one place that turns an instant into a clock time, or back. The zero Zone is UTC.
//
// A Timestamp is an instant. A Date, a Time and text without an offset are what clocks
// show. Such a reading is a time.Time in UTC with those digits, and is called a wall time.
type Zone struct{ location *time.Location }

// UTC is the zone of a query that names none.
var UTC Zone

// ZoneOf returns the zone with a location's rules.
func ZoneOf(location *time.Location) Zone {
	if location == time.UTC {
		return UTC
	}
	return Zone{location}
}

var zoneOffset = regexp.MustCompile(`^(?:UTC|GMT|UT)?([+-])(\d\d?)(?::?([0-5]\d))?$`)

// ParseZone reads a name such as Europe/Berlin, or an offset from -13:59 to +14:00.
func ParseZone(name string) (Zone, bool) {
	if match := zoneOffset.FindStringSubmatch(name); match != nil {
		hours, _ := strconv.Atoi(match[1] + match[2])
		minutes, _ := strconv.Atoi(match[1] + "0" + match[3])
		offset := time.Duration(hours)*time.Hour + time.Duration(minutes)*time.Minute
		return FixedZone(offset), offset > -14*time.Hour && offset <= 14*time.Hour
	}
	if name == "Z" {
		return UTC, true
	}
	location, err := time.LoadLocation(name)
	if err != nil || name == "" || strings.HasPrefix(strings.ToLower(name), "local") {
		return UTC, false
	}
	return ZoneOf(location), true
}

// FixedZone returns the zone that is always some whole minutes ahead of UTC. Its name is like +05:30.
func FixedZone(offset time.Duration) Zone {
	sign := "+"
	if offset < 0 {
		sign = "-"
	}
	minutes := int(offset.Abs() / time.Minute)
	return Zone{time.FixedZone(fmt.Sprintf("%s%02d:%02d", sign, minutes/60, minutes%60), int(offset/time.Second))}
}

// Location returns the zone's rules.
func (z Zone) Location() *time.Location { return cmp.Or(z.location, time.UTC) }

func (z Zone) String() string { return z.Location().String() }

// Offset is how far the clocks are ahead of UTC at an instant.
func (z Zone) Offset(instant time.Time) time.Duration {
	if z == UTC {
		return 0
	}
	_, seconds := instant.In(z.location).Zone()
	return time.Duration(seconds) * time.Second
}

// Steady returns a stretch around an instant in which the offset stays the same. It includes
// since and not until. Either is zero where the stretch has no end.
func (z Zone) Steady(instant time.Time) (since, until time.Time) {
	since, until = instant.In(z.Location()).ZoneBounds()
	if !until.IsZero() && !until.After(instant) { // where it goes by yearly rules, package time ends a leap year a day early
		until = until.Add(24 * time.Hour)
	}
	return since.UTC(), until.UTC()
}

// WallAt returns what the clocks show at an instant.
func (z Zone) WallAt(instant time.Time) time.Time { return instant.UTC().Add(z.Offset(instant)) }

// InstantAt returns when the clocks show a wall time. As in Java, a time that comes twice
// is the earlier one, and one that is skipped moves on by the length of the gap.
func (z Zone) InstantAt(wall time.Time) time.Time {
	if z == UTC {
		return wall
	}
	before := wall.Add(-z.Offset(wall.Add(-24 * time.Hour)))
	if z.WallAt(before).Equal(wall) {
		return before
	}
	if after := wall.Add(-z.Offset(wall.Add(24 * time.Hour))); z.WallAt(after).Equal(wall) {
		return after
	}
	return before
}

// Reaches returns the first instant at which the clocks show a wall time or have jumped past it.
func (z Zone) Reaches(wall time.Time) time.Time {
	instant := z.InstantAt(wall)
	if !z.WallAt(instant).Equal(wall) {
		instant, _ = z.Steady(instant)
	}
	return instant
}

// Wall returns the digits of a temporal value.
func (z Zone) Wall(v Value) time.Time {
	if v.kind == Timestamp {
		return z.WallAt(v.Time())
	}
	return v.Time()
}

// Instant returns a Timestamp's instant, or that at which a Date begins.
func (z Zone) Instant(v Value) time.Time {
	if v.kind == Date {
		return z.Reaches(v.Time())
	}
	return v.Time()
}

// Comparable returns v as Compare and AppendKey need it where dates meet timestamps.
func (z Zone) Comparable(v Value) Value {
	if v.kind == Date {
		return OfTimestamp(z.Instant(v))
	}
	return v
}

// Parse is ParseTemporal, with a timestamp that has no offset read on the zone's clocks.
func (z Zone) Parse(text string) (Value, bool) {
	v, ok := ParseTemporal(text)
	if z != UTC && v.kind == Timestamp && !HasOffset(text) {
		v = OfTimestamp(z.InstantAt(v.Time()))
	}
	return v, ok
}

// Shown returns v with each timestamp in it replaced by one that prints as the clocks show it.
// The result is only for printing.
func (z Zone) Shown(v Value) Value {
	switch {
	case z == UTC:
	case v.kind == Timestamp:
		return OfTimestamp(z.WallAt(v.Time()))
	case v.kind == Array:
		items := make([]Value, len(v.Items()))
		for i, item := range v.Items() {
			items[i] = z.Shown(item)
		}
		return v.WithItems(items)
	case v.kind == Struct:
		members := slices.Clone(v.Members())
		for i := range members {
			members[i].Value = z.Shown(members[i].Value)
		}
		return OfStruct(members)
	}
	return v
}

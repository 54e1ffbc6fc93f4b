package function

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // named zones must work where the system has none

	"pplproxy/internal/value"
)

var zoneOffset = regexp.MustCompile(`^(?:UTC|GMT|UT)?([+-])(\d\d?)(?::?([0-5]\d))?$`)

// ParseZone returns nil for what is not a zone.
func ParseZone(name string) *time.Location {
	if match := zoneOffset.FindStringSubmatch(name); match != nil {
		hours, _ := strconv.Atoi(match[1] + match[2])
		minutes, _ := strconv.Atoi(match[1] + "0" + match[3])
		if offset := hours*60 + minutes; offset > -14*60 && offset <= 14*60 {
			return time.FixedZone(fmt.Sprintf("%s%02d:%02d", match[1], max(hours, -hours), max(minutes, -minutes)), offset*60)
		}
		return nil
	}
	if name == "Z" {
		return time.UTC
	}
	if zone, err := time.LoadLocation(name); err == nil && name != "" && !strings.HasPrefix(strings.ToLower(name), "local") {
		return zone
	}
	return nil
}

// zoneCache spares each row the loading of a zone.
type zoneCache map[string]*time.Location

func (c zoneCache) get(name string) *time.Location {
	const capacity = 1024
	zone, ok := c[name]
	if !ok {
		zone = ParseZone(name)
		if len(c) < capacity {
			c[strings.Clone(name)] = zone
		}
	}
	return zone
}

// convert moves a wall-clock time between zones. Where clocks change, a time
// that is skipped or repeated takes the offset from before the change.
func (c zoneCache) convert(wall time.Time, fromName, toName string) value.Value {
	from, to := c.get(fromName), c.get(toName)
	if from == nil || to == nil {
		return value.Null
	}
	return value.OfTimestamp(value.WallIn(value.InZone(wall, from), to))
}

func isTextWithoutTime(v value.Value) bool {
	return v.Kind() == value.String && !strings.Contains(v.Text(), ":")
}

func prepareConvertZone(*Env, Site) (Eval, error) {
	zones := zoneCache{}
	return func(_ *Env, args []value.Value) (value.Value, error) {
		wall, ok := value.Coerce(args[0], value.Timestamp)
		if !ok || isTextWithoutTime(args[0]) {
			return value.Null, nil
		}
		return zones.convert(wall.Time(), args[1].Text(), args[2].Text()), nil
	}, nil
}

func prepareDatetime(*Env, Site) (Eval, error) {
	zones := zoneCache{}
	return func(_ *Env, args []value.Value) (value.Value, error) {
		text, from := args[0].Text(), "Z"
		if sign := strings.LastIndexAny(text, "+-"); sign > len(time.DateOnly) {
			text, from = text[:sign], text[sign:]
		}
		wall, ok := value.Coerce(value.OfString(text), value.Timestamp)
		switch {
		case !ok || isTextWithoutTime(args[0]) || (from != "Z" && !zoneOffset.MatchString(from)):
			return value.Null, nil
		case len(args) == 1:
			return wall, nil
		}
		return zones.convert(wall.Time(), from, args[1].Text()), nil
	}, nil
}

package function

import (
	"strings"
	"time"

	"pplproxy/internal/value"
)

// The functions that name zones of their own. Their result is a clock time of the zone that they
// name, and is shown as such whatever the query's zone.

// zoneCache spares each row the loading of a zone. It has nil for what is no zone.
type zoneCache map[string]*value.Zone

func (c zoneCache) get(name string) *value.Zone {
	const capacity = 1024
	zone, known := c[name]
	if known {
		return zone
	}
	if parsed, ok := value.ParseZone(name); ok {
		zone = &parsed
	}
	if len(c) < capacity {
		c[strings.Clone(name)] = zone
	}
	return zone
}

func isTextWithoutTime(v value.Value) bool {
	return v.Kind() == value.String && !strings.Contains(v.Text(), ":")
}

func prepareConvertZone(*Env, Site) (Eval, error) {
	zones := zoneCache{}
	return func(env *Env, args []value.Value) (value.Value, error) {
		written, ok := value.Coerce(args[0], value.Timestamp)
		from, to := zones.get(args[1].Text()), zones.get(args[2].Text())
		if !ok || isTextWithoutTime(args[0]) || from == nil || to == nil {
			return value.Null, nil
		}
		instant := from.InstantAt(written.Time())
		if args[0].Kind() == value.Timestamp && from.String() == env.Zone.String() {
			instant = args[0].Time()
		}
		return env.timestampAt(to.WallAt(instant)), nil
	}, nil
}

func prepareDatetime(*Env, Site) (Eval, error) {
	zones := zoneCache{}
	return func(env *Env, args []value.Value) (value.Value, error) {
		written, from := args[0], &env.Zone
		if text := strings.TrimSpace(written.Text()); written.Kind() == value.String && value.HasOffset(text) {
			at := max(strings.LastIndexAny(text, "Z+-"), len(time.DateOnly))
			written, from = value.OfString(text[:at]), zones.get(text[at:])
		}
		if from == nil || isTextWithoutTime(written) {
			return value.Null, nil
		}
		instant, ok := from.Coerce(written, value.Timestamp)
		to := from
		if len(args) == 2 {
			to = zones.get(args[1].Text())
		}
		switch {
		case !ok || to == nil:
			return value.Null, nil
		case *to == env.Zone:
			return instant, nil
		}
		return env.timestampAt(to.Wall(instant)), nil
	}, nil
}

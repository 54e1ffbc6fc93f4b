package function

import (
	"cmp"
	"pplproxy/internal/value"
	"time"
)

// A timestamp is always an instant. In a query with a time zone, the binder wraps the
// functions that read or make a clock's digits in these two.
const (
	// ToLocalName gives what the zone's clocks show at an instant, or at text with an offset.
	ToLocalName = "$to_local"
	// FromLocalName gives the instant of a clock's reading, or of text with an offset.
	FromLocalName = "$from_local"
)

func init() { register("Time zones", localFunctions) }

var localFunctions = []Function{
	{
		Name: ToLocalName, Sig: takes(anything).returnsFirst(),
		Eval: func(env *Env, args []value.Value) (value.Value, error) {
			v := args[0]
			if v.Kind() != value.String || !value.HasOffset(v.Text()) {
				return value.ShownIn(v, env.Zone), nil
			}
			if instant, ok := value.ParseTemporal(v.Text()); ok {
				return value.OfString(value.ShownIn(instant, env.Zone).Text()), nil
			}
			return v, nil
		},
	},
	{
		Name: FromLocalName, Sig: takes(aScalar).returns(value.Timestamp),
		Eval: func(env *Env, args []value.Value) (value.Value, error) {
			wall, ok := value.Coerce(args[0], value.Timestamp)
			if !ok || (args[0].Kind() == value.String && value.HasOffset(args[0].Text())) {
				return wall, nil
			}
			return value.OfTimestamp(value.InZone(wall.Time(), env.Zone)), nil
		},
	},
}

// ReadsClocks reports whether a function works on the digits of dates and times.
func (f *Function) ReadsClocks() bool { return f.Category == dateAndTime }

// zone is the query's, or UTC.
func (e *Env) zone() *time.Location { return cmp.Or(e.Zone, time.UTC) }

// LocalBucket is the start of a time's span on a zone's clocks. An hour that comes twice
// is two spans. One whose start was skipped begins when the clocks jump.
func LocalBucket(t time.Time, width value.Value, zone *time.Location) (time.Time, error) {
	wall, err := timeBucket(value.OfTimestamp(value.WallIn(t, zone)), width)
	if err != nil {
		return t, err
	}
	months, micros := SpanLength(width)
	same := t.Add(wall.Time().Sub(value.WallIn(t, zone)))
	if months == 0 && micros < microsIn[value.Day] && value.WallIn(same, zone).Equal(wall.Time()) {
		return same.UTC(), nil
	}
	start := value.InZone(wall.Time(), zone)
	if !value.WallIn(start, zone).Equal(wall.Time()) {
		start, _ = start.In(zone).ZoneBounds()
	}
	return start.UTC(), nil
}

// NextBucket returns the start of the span after the one that begins at start. The width must be one that LocalBucket takes.
func NextBucket(start time.Time, width value.Value, zone *time.Location) time.Time {
	months, micros := SpanLength(width)
	length := time.Duration(micros)*time.Microsecond + time.Duration(months)*28*24*time.Hour
	step := min(length, 30*time.Minute)
	for t := start.Add(max(length-2*time.Hour, step)); ; t = t.Add(step) {
		if next, _ := LocalBucket(t, width, zone); next.After(start) {
			return next
		}
	}
}

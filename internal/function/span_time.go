package function

import (
	"math"
	"time"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

// Spans cuts time into stretches of one width on a zone's clocks.
//
// A span shorter than a day starts whenever the clocks show, or jump over, a multiple of
// the width, so an hour that comes twice is two spans. A longer one starts only the first time.
type Spans struct {
	zone   value.Zone
	steps  timeSteps
	origin int64 // the place of a wall time at which a span starts
}

// SpansOf counts spans from 1970, and weeks from a Monday.
func SpansOf(width value.Value, zone value.Zone) (Spans, error) {
	months, micros := SpanLength(width)
	if months <= 0 && micros <= 0 {
		return Spans{}, diag.New(diag.Evaluation, "a span of %s is too long", width.Text())
	}
	spans := Spans{zone: zone, steps: timeSteps{size: max(months, micros), inMonths: months > 0}}
	if _, unit := width.Interval(); unit == value.Week {
		spans.origin = -3 * microsPerDay // 1970 began on a Thursday
	}
	return spans, nil
}

// spansFor returns the spans for a temporal value. Those of a date or a time of day are the same in any zone.
func spansFor(v, width value.Value, zone value.Zone) (Spans, error) {
	if v.Kind() != value.Timestamp {
		zone = value.UTC
	}
	return SpansOf(width, zone)
}

func (s Spans) isShort() bool { return !s.steps.inMonths && s.steps.size < microsPerDay }

// boundary returns the wall time at which the span of a wall time starts, or one so many spans later.
func (s Spans) boundary(wall time.Time, later int64) time.Time {
	return s.steps.time(s.origin + floorTo(s.steps.place(wall)-s.origin, s.steps.size) + later*s.steps.size)
}

// Start returns the start of an instant's span.
func (s Spans) Start(t time.Time) time.Time {
	if s.zone == value.UTC {
		return s.boundary(t.UTC(), 0)
	}
	if !s.isShort() {
		return s.zone.Reaches(s.boundary(s.zone.WallAt(t), 0))
	}
	for {
		boundary := s.boundary(s.zone.WallAt(t), 0)
		start := boundary.Add(-s.zone.Offset(t))
		change, _ := s.zone.Steady(t)
		if change.IsZero() || !start.Before(change) {
			return start
		}
		t = change.Add(-time.Nanosecond)
		if boundary.After(s.zone.WallAt(t)) {
			return change
		}
	}
}

// Next returns the start of the span after that of an instant.
func (s Spans) Next(t time.Time) time.Time {
	if s.zone == value.UTC || !s.isShort() {
		return s.zone.Reaches(s.boundary(s.zone.WallAt(t), 1))
	}
	for {
		next := s.boundary(s.zone.WallAt(t), 1).Add(-s.zone.Offset(t))
		_, change := s.zone.Steady(t)
		if change.IsZero() || next.Before(change) {
			return next
		}
		if t = change; s.Start(change).Equal(change) {
			return change
		}
	}
}

// startOf is Start for a temporal value, and keeps its kind.
func (s Spans) startOf(v value.Value) value.Value {
	start, _ := value.Coerce(value.OfTimestamp(s.Start(v.Time())), v.Kind())
	return start
}

const microsPerDay = secondsPerDay * 1e6

// timeSteps measures an interval, and wall times since 1970, in months or in microseconds.
type timeSteps struct {
	size     int64
	inMonths bool
}

func stepsOf(interval value.Value) timeSteps {
	const longest = math.MaxInt64 / 4
	amount, unit := interval.Interval()
	if months, ok := monthsIn[unit]; ok {
		return timeSteps{size: min(amount, math.MaxInt32) * months, inMonths: true}
	}
	return timeSteps{size: min(amount, longest/microsIn[unit]) * microsIn[unit]}
}

func (s timeSteps) place(wall time.Time) int64 {
	if s.inMonths {
		return int64(wall.Year()-1970)*12 + int64(wall.Month()-1)
	}
	return wall.UnixMicro()
}

func (s timeSteps) time(place int64) time.Time {
	if s.inMonths {
		return time.Date(1970, time.Month(place+1), 1, 0, 0, 0, 0, time.UTC)
	}
	return time.UnixMicro(place).UTC()
}

package function

import (
	"regexp"
	"strings"
	"time"

	"pplproxy/internal/value"
)

// RelativeTimeName is the internal function behind earliest and latest.
const RelativeTimeName = "$relative_time"

var (
	relativeStep  = regexp.MustCompile(`^(?:@([wW][0-7]|[a-zA-Z]+)|([+-])(\d{0,12})([a-zA-Z]+))`)
	relativeUnits = func() map[string]value.Unit {
		units := map[string]value.Unit{}
		for unit, names := range map[value.Unit]string{
			value.Second: "s sec secs", value.Minute: "m min mins", value.Hour: "h hr hrs", value.Day: "d",
			value.Week: "w wk wks", value.Month: "M mon", value.Quarter: "q qtr qtrs", value.Year: "y yr yrs",
		} {
			for _, name := range append(strings.Fields(names), unit.String(), unit.String()+"s") {
				units[name] = unit
			}
		}
		return units
	}()
)

// resolveRelativeTime reads now, an absolute time, or steps from now: offsets
// such as -3d, and snaps such as @h or @w1 back to the start of a unit or weekday.
func resolveRelativeTime(text string, now time.Time, zone value.Zone) (time.Time, error) {
	if absolute, ok := zone.Parse(text); ok && absolute.Kind() != value.Time {
		return zone.Instant(absolute), nil
	}
	if absolute, err := time.Parse("01/02/2006:15:04:05", text); err == nil {
		return zone.InstantAt(absolute), nil
	}
	t, rest := now.UTC(), text
	if len(rest) >= 3 && strings.EqualFold(rest[:3], "now") {
		rest = strings.TrimPrefix(rest[3:], "()")
	}
	for ok := text != ""; !ok || rest != ""; {
		step := relativeStep.FindStringSubmatch(rest)
		if !ok || step == nil {
			return t, malformed(value.OfString(text), "time").Hint("write now, a timestamp, or steps such as -1d@h")
		}
		if step[1] != "" {
			t, ok = snapBack(zone, t, step[1])
		} else {
			t, ok = offsetBy(zone, t, signedAmount(step[2], step[3]), step[4])
		}
		rest = rest[len(step[0]):]
	}
	return t, nil
}

func relativeUnit(name string) (value.Unit, bool) {
	if name != "M" { // only M and m differ by case
		name = strings.ToLower(name)
	}
	unit, ok := relativeUnits[name]
	return unit, ok
}

func offsetBy(zone value.Zone, t time.Time, amount int64, unitName string) (time.Time, bool) {
	unit, ok := relativeUnit(unitName)
	t, err := shiftOnClocks(zone, value.OfTimestamp(t), amount, unit)
	return t, ok && err == nil
}

func snapBack(zone value.Zone, t time.Time, name string) (time.Time, bool) {
	weekday := time.Sunday
	if digit := name[len(name)-1]; digit <= '7' {
		name, weekday = "w", time.Weekday(digit-'0')%7
	}
	unit, ok := relativeUnit(name)
	if unit == value.Week {
		return zone.Reaches(startOfWeek(zone.WallAt(t), weekday)), ok
	}
	spans, _ := SpansOf(value.OfInterval(1, unit), zone)
	return spans.Start(t), ok
}

package function

import (
	"regexp"
	"strconv"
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
func resolveRelativeTime(text string, now time.Time, zone *time.Location) (time.Time, error) {
	if absolute, ok := value.ParseTemporal(text); ok && absolute.Kind() != value.Time {
		if value.HasOffset(text) {
			return absolute.Time(), nil
		}
		return value.InZone(absolute.Time(), zone), nil
	}
	if absolute, err := time.Parse("01/02/2006:15:04:05", text); err == nil {
		return value.InZone(absolute, zone), nil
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
		// Hours and less are lengths of time. Days and more go by the clocks.
		wall := value.WallIn(t, zone)
		var moved time.Time
		if step[1] != "" {
			moved, ok = snapBack(wall, step[1])
		} else {
			moved, ok = offsetBy(wall, step[2], step[3], step[4])
		}
		if unit, known := relativeUnit(step[1] + step[4]); known && unit < value.Day {
			t = moved.Add(t.Sub(wall))
		} else {
			t = value.InZone(moved, zone)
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

func offsetBy(t time.Time, sign, digits, unitName string) (time.Time, bool) {
	if digits == "" {
		digits = "1"
	}
	amount, _ := strconv.ParseInt(sign+digits, 10, 64)
	unit, ok := relativeUnit(unitName)
	t, err := shiftTime(t, amount, unit)
	return t, ok && err == nil
}

func snapBack(t time.Time, name string) (time.Time, bool) {
	weekday := time.Sunday
	if digit := name[len(name)-1]; digit <= '7' {
		name, weekday = "w", time.Weekday(digit-'0')%7
	}
	unit, ok := relativeUnit(name)
	if unit == value.Week {
		return startOfWeek(t, weekday), ok
	}
	start, err := timeBucket(value.OfTimestamp(t), value.OfInterval(1, unit))
	return start.Time(), ok && err == nil
}

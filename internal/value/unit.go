package value

import "strings"

// Unit is the calendar unit of an Interval.
type Unit uint8

// The units, from short to long.
const (
	Microsecond Unit = iota
	Millisecond
	Second
	Minute
	Hour
	Day
	Week
	Month
	Quarter
	Year
)

var unitNames = [...]string{
	"microsecond", "millisecond", "second", "minute", "hour", "day", "week", "month", "quarter", "year",
}

func (u Unit) String() string { return unitNames[u] }

// ParseUnit reads a unit's full name, in any case.
func ParseUnit(name string) (Unit, bool) {
	for unit, known := range unitNames {
		if strings.EqualFold(name, known) {
			return Unit(unit), true
		}
	}
	return 0, false
}

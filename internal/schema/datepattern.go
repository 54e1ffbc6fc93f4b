package schema

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for zone names, on machines without a zone database

	"pplproxy/internal/value"
)

// datePattern is a pattern of java.time's DateTimeFormatter, for parsing.
type datePattern []dateStep

// dateStep is a run of one pattern letter, a literal, or the start of an optional section.
type dateStep struct {
	letter  byte // 0 for a literal, [ for a section
	count   int  // of the letter, or of the steps in the section
	literal string
}

func compileDatePattern(text string) datePattern {
	var steps datePattern
	var sections []int
	closeSection := func() {
		start := sections[len(sections)-1]
		steps[start].count, sections = len(steps)-start-1, sections[:len(sections)-1]
	}
	for text != "" {
		c, length := text[0], 1
		switch {
		case c == '\'':
			literal, _, closed := strings.Cut(text[1:], "'")
			length = len(literal) + 2
			if !closed {
				length--
			}
			literal = cmp.Or(literal, "'")
			steps = append(steps, dateStep{literal: literal})
		case c == '[':
			sections, steps = append(sections, len(steps)), append(steps, dateStep{letter: c})
		case c == ']' && len(sections) > 0:
			closeSection()
		case c|0x20 >= 'a' && c|0x20 <= 'z':
			length = len(text) - len(strings.TrimLeft(text, text[:1]))
			steps = append(steps, dateStep{letter: c, count: length})
		default:
			steps = append(steps, dateStep{literal: text[:1]})
		}
		text = text[length:]
	}
	for len(sections) > 0 {
		closeSection()
	}
	return steps
}

func (p datePattern) valueType() value.Type {
	var hasDate, hasTime bool
	for _, step := range p {
		hasDate = hasDate || strings.IndexByte("GuyYQqMLwWdDEecF", step.letter) >= 0
		hasTime = hasTime || strings.IndexByte("aHkKhmsSAnN", step.letter) >= 0
	}
	switch {
	case hasDate == hasTime:
		return value.Timestamp
	case hasDate:
		return value.Date
	}
	return value.Time
}

// dateParts is what has been parsed so far. What a pattern lacks is as on 1970-01-01.
type dateParts struct {
	year, month, day, dayOfYear, week, weekday int
	weekBased                                  bool
	hour                                       int
	clock                                      time.Duration // within the hour
	afternoon                                  bool
	zone                                       *time.Location
}

func (p datePattern) parse(text string) (time.Time, bool) {
	return p.match(text, dateParts{year: 1970, month: 1, day: 1, week: 1, weekday: 1, zone: time.UTC})
}

// match backtracks over optional sections and the widths of numbers.
func (p datePattern) match(text string, parts dateParts) (time.Time, bool) {
	for i, step := range p {
		var ok bool
		switch least, most := step.widths(); {
		case step.letter == 0:
			text, ok = strings.CutPrefix(text, step.literal)
		case step.letter == 'p':
			text, ok = strings.TrimLeft(text, " "), true
		case step.letter == '[':
			if t, ok := p[i+1:].match(text, parts); ok {
				return t, true
			}
			return p[i+1+step.count:].match(text, parts)
		case most == 0:
			text, ok = parts.readWord(step.letter, text)
		default:
			return p[i:].matchNumber(text, parts, least, most)
		}
		if !ok {
			return time.Time{}, false
		}
	}
	t, valid := parts.instant()
	return t, valid && text == ""
}

func (p datePattern) matchNumber(text string, parts dateParts, least, most int) (time.Time, bool) {
	digits := 0
	for digits < min(most, len(text)) && text[digits]-'0' <= 9 {
		digits++
	}
	for ; digits >= least; digits-- {
		if next := parts; next.setNumber(p[0], text[:digits]) {
			if t, ok := p[1:].match(text[digits:], next); ok {
				return t, true
			}
		}
	}
	return time.Time{}, false
}

// widths returns how many digits a step reads, or zeros if it reads no number.
func (s dateStep) widths() (least, most int) {
	switch s.letter {
	case 'y', 'u', 'Y':
		if s.count == 2 {
			return 2, 2
		}
		return s.count, max(s.count, 4)
	case 'M', 'L', 'e', 'c', 'Q', 'q':
		if s.count > 2 {
			return 0, 0
		}
		return s.count, 2
	case 'd', 'w', 'W', 'F', 'H', 'k', 'K', 'h', 'm', 's':
		return s.count, 2
	case 'D':
		return s.count, 3
	case 'S':
		return 1, s.count
	case 'f', 'n', 'A':
		return 1, 9
	case 'N':
		return 1, 14
	}
	return 0, 0
}

func (d *dateParts) setNumber(step dateStep, digits string) bool {
	n, _ := strconv.Atoi(digits)
	switch step.letter {
	case 'y', 'u', 'Y':
		d.year, d.weekBased = n, step.letter == 'Y'
		if step.count == 2 {
			d.year += 2000
		}
	case 'M', 'L':
		d.month = n
		return n >= 1 && n <= 12
	case 'd':
		d.day = n
	case 'D':
		d.dayOfYear = n
		return n >= 1 && n <= 366
	case 'w':
		d.week = n
	case 'e', 'c':
		d.weekday = n
	case 'H', 'K', 'k':
		d.hour = n % 24
		return n < 24 || (n == 24 && step.letter == 'k')
	case 'h':
		d.hour = n % 12
		return n >= 1 && n <= 12
	case 'm':
		d.clock += time.Duration(n) * time.Minute
		return n < 60
	case 's':
		d.clock += time.Duration(n) * time.Second
		return n < 60
	case 'S', 'f':
		for range 9 - len(digits) {
			n *= 10
		}
		d.clock += time.Duration(n)
	case 'n':
		d.clock += time.Duration(n)
	case 'A':
		d.hour, d.clock = 0, time.Duration(n)*time.Millisecond
	case 'N':
		d.hour, d.clock = 0, time.Duration(n)
	}
	return true
}

func (d *dateParts) readWord(letter byte, text string) (rest string, ok bool) {
	var i int
	switch letter {
	case 'M', 'L':
		i, rest, ok = CutName(text, 12, func(i int) string { return time.Month(i + 1).String() })
		d.month = i + 1
	case 'E', 'e', 'c':
		i, rest, ok = CutName(text, 7, func(i int) string { return time.Weekday((i + 1) % 7).String() })
		d.weekday = i + 1
	case 'a':
		i, rest, ok = CutName(text, 2, func(i int) string { return [...]string{"AM", "PM"}[i] })
		d.afternoon = i == 1
	case 'G':
		_, rest, ok = CutName(text, 2, func(i int) string { return [...]string{"AD", "CE"}[i] })
	case 'X', 'x', 'Z', 'z', 'V', 'O', 'v':
		d.zone, rest, ok = cutZone(text)
	}
	return rest, ok
}

// CutName removes one of n names, or its first three letters, from the start of text.
func CutName(text string, n int, name func(int) string) (int, string, bool) {
	for i := range n {
		full := name(i)
		for _, form := range [...]string{full, full[:min(3, len(full))]} {
			if len(text) >= len(form) && strings.EqualFold(text[:len(form)], form) {
				return i, text[len(form):], true
			}
		}
	}
	return 0, text, false
}

var (
	zonePattern = regexp.MustCompile(`^(?:(?:UTC|GMT|UT)?([+-])(\d\d?)(?::?(\d\d))?(?::?(\d\d))?|[A-Za-z]+(?:/[\w+-]+)*)`)
	zones       sync.Map // the name of a zone to *time.Location
	// Java reads an abbreviation as its region, whatever the season.
	zoneRegions = map[string]string{
		"Z": "UTC", "UT": "UTC", "EST": "America/New_York", "EDT": "America/New_York", "CST": "America/Chicago",
		"CDT": "America/Chicago", "MST": "America/Denver", "MDT": "America/Denver", "PST": "America/Los_Angeles",
		"PDT": "America/Los_Angeles", "CEST": "Europe/Paris", "EEST": "Europe/Athens", "BST": "Europe/London",
		"IST": "Asia/Kolkata", "MSK": "Europe/Moscow", "HKT": "Asia/Hong_Kong", "SGT": "Asia/Singapore", "WEST": "Europe/Lisbon",
		"NZST": "Pacific/Auckland", "NZDT": "Pacific/Auckland", "AKST": "America/Anchorage", "AKDT": "America/Anchorage",
		"ACST": "Australia/Adelaide", "ACDT": "Australia/Adelaide", "AWST": "Australia/Perth", "SAST": "Africa/Johannesburg",
		"JST": "Asia/Tokyo", "KST": "Asia/Seoul", "AEST": "Australia/Sydney", "AEDT": "Australia/Sydney",
	}
)

func cutZone(text string) (*time.Location, string, bool) {
	if text == "Z" {
		return time.UTC, "", true
	}
	match := zonePattern.FindStringSubmatch(text)
	if match == nil {
		return nil, text, false
	}
	name, rest := match[0], text[len(match[0]):]
	if match[1] != "" {
		seconds := 0
		for _, part := range match[2:] {
			n, _ := strconv.Atoi(match[1] + part)
			seconds = seconds*60 + n
		}
		return time.FixedZone("", seconds), rest, true
	}
	if known, ok := zones.Load(name); ok {
		return known.(*time.Location), rest, true
	}
	region, ok := zoneRegions[name]
	if !ok {
		region = name
	}
	zone, err := time.LoadLocation(strings.Clone(region))
	if err == nil {
		zones.Store(strings.Clone(name), zone)
	}
	return zone, rest, err == nil
}

func (d *dateParts) instant() (time.Time, bool) {
	month, day, hour := d.month, d.day, d.hour
	switch {
	case d.weekBased:
		// ISO week 1 is the one with January 4 in it.
		sinceMonday := (int(time.Date(d.year, 1, 4, 0, 0, 0, 0, time.UTC).Weekday()) + 6) % 7
		month, day = 1, 4-sinceMonday+(d.week-1)*7+d.weekday-1
	case d.dayOfYear > 0:
		month, day = 1, d.dayOfYear
	case time.Date(d.year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Day() != day:
		return time.Time{}, false
	}
	if d.afternoon && hour < 12 {
		hour += 12
	}
	wall := time.Date(d.year, time.Month(month), day, hour, 0, int(d.clock/time.Second), int(d.clock%time.Second), time.UTC)
	return value.ZoneOf(d.zone).InstantAt(wall), true
}

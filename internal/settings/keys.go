package settings

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"pplproxy/internal/diag"
)

// inert are the plugin's keys that tune an engine which pplproxy does not have.
// They are checked, stored and shown, so that scripts which set them keep working.
type inert struct {
	Calcite         bool    `setting:"plugins.calcite.enabled"`
	Fallback        bool    `setting:"plugins.calcite.fallback.allowed"`
	RowCountFactor  float64 `setting:"plugins.calcite.pushdown.rowcount.estimation.factor"`
	MemoryLimit     string  `setting:"plugins.query.memory_limit" match:"[0-9.]+(%|[kmgtp]?b)"`
	Buckets         int     `setting:"plugins.query.buckets"`
	MetricsWindow   int     `setting:"plugins.query.metrics.rolling_window" min:"2"`
	MetricsInterval int     `setting:"plugins.query.metrics.rolling_interval" min:"1"`
	Pruning         bool    `setting:"plugins.query.pruning.enabled"`
	PartialResult   bool    `setting:"plugins.query.partial_result.on_mapping_conflict.enabled"`
}

var inertDefaults = inert{
	Calcite: true, RowCountFactor: 0.9, MemoryLimit: "85%", Buckets: 10_000, MetricsWindow: 3600, MetricsInterval: 60, Pruning: true,
}

// formerKeys are the Open Distro names that the plugin still takes.
var formerKeys = map[string]string{
	"opendistro.ppl.enabled":            "plugins.ppl.enabled",
	"opendistro.ppl.query.memory_limit": "plugins.query.memory_limit",
	"opendistro.sql.enabled":            "plugins.sql.enabled",
	"opendistro.sql.cursor.keep_alive":  "plugins.sql.cursor.keep_alive",
	"opendistro.query.size_limit":       "plugins.query.size_limit",
}

type slot struct {
	tag   reflect.StructTag
	value reflect.Value
}

// slotsOf maps every key to its field in s, or in a copy of the inert defaults.
func slotsOf(s *Settings) map[string]slot {
	slots := map[string]slot{}
	for _, section := range []any{s, new(inertDefaults)} {
		for field, value := range reflect.ValueOf(section).Elem().Fields() {
			slots[field.Tag.Get("setting")] = slot{field.Tag, value}
		}
	}
	return slots
}

// DefaultTexts returns every key with its default, as a cluster prints settings.
func DefaultTexts() map[string]string {
	texts := map[string]string{}
	for key, s := range slotsOf(new(Defaults())) {
		texts[key] = fmt.Sprint(s.value.Interface())
		if duration, ok := s.value.Interface().(time.Duration); ok {
			texts[key] = fmt.Sprintf("%.0fs", duration.Seconds())
		}
	}
	return texts
}

// Key returns the present name of a setting, and whether pplproxy keeps it.
func Key(name string) (string, bool) {
	if present, ok := formerKeys[name]; ok {
		return present, true
	}
	_, ok := slotsOf(&Settings{})[name]
	return name, ok
}

// Unknown is the error for a name that Key does not know.
func Unknown(name string) error {
	return diag.New(diag.Semantic, "setting [%s] not recognized", name).Suggest(name, slices.Collect(maps.Keys(DefaultTexts())))
}

// Check returns an error if text is not a value of key.
func Check(key, text string) error {
	s, ok := slotsOf(&Settings{})[key]
	if !ok {
		return Unknown(key)
	}
	if wanted := s.set(text); wanted != "" {
		return diag.New(diag.Semantic, "setting [%s] cannot be [%s]: it takes %s", key, text, wanted)
	}
	return nil
}

// set stores text, or says what it should have been.
func (s slot) set(text string) (wanted string) {
	text = strings.ToLower(strings.TrimSpace(text))
	switch target := s.value.Addr().Interface().(type) {
	case *bool:
		if text != "true" && text != "false" {
			return "true or false"
		}
		*target = text == "true"
	case *int:
		least, _ := strconv.ParseInt(s.tag.Get("min"), 10, 32)
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil || n < least {
			return fmt.Sprintf("a whole number from %d to 2147483647", least)
		}
		*target = int(max(n, 0)) // -1 is another way to say unlimited
	case *float64:
		f, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return "a number"
		}
		*target = f
	case *time.Duration:
		duration, ok := ParseDuration(text)
		if !ok {
			return "a time such as 60s or 5m, or -1 for none"
		}
		*target = duration
	case *string:
		if pattern := s.tag.Get("match"); !regexp.MustCompile("^(" + pattern + ")$").MatchString(text) {
			return "a value that matches " + pattern
		}
		*target = text
	}
	return ""
}

var timeUnits = map[string]time.Duration{
	"nanos": time.Nanosecond, "micros": time.Microsecond, "ms": time.Millisecond,
	"s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
}

// ParseDuration reads a time as a cluster's settings write it.
func ParseDuration(text string) (time.Duration, bool) {
	if text == "0" || text == "-1" {
		return 0, true
	}
	unitName := strings.TrimLeft(text, "0123456789")
	n, err := strconv.ParseInt(strings.TrimSuffix(text, unitName), 10, 64)
	unit, ok := timeUnits[strings.TrimSpace(unitName)]
	duration := time.Duration(n) * unit
	return duration, err == nil && ok && duration/unit == time.Duration(n)
}

// Stored is what users have set. A transient value overrides a persistent one.
type Stored struct {
	Persistent map[string]string `json:"persistent"`
	Transient  map[string]string `json:"transient"`
}

// Settings returns the values in force. It skips what only a newer release knows.
func (stored Stored) Settings() Settings {
	s := Defaults()
	slots := slotsOf(&s)
	for _, scope := range []map[string]string{stored.Persistent, stored.Transient} {
		for key, text := range scope {
			if slot, ok := slots[key]; ok {
				slot.set(text)
			}
		}
	}
	return s
}

// Under returns the settings with those of top in place of their own.
func (stored Stored) Under(top Stored) Stored {
	merged := stored.With(Change{})
	maps.Copy(merged.Persistent, top.Persistent)
	maps.Copy(merged.Transient, top.Transient)
	return merged
}

// Change is an update of Stored. A nil value resets its key.
type Change struct{ Persistent, Transient map[string]*string }

// With returns the settings after a change.
func (stored Stored) With(change Change) Stored {
	return Stored{changed(stored.Persistent, change.Persistent), changed(stored.Transient, change.Transient)}
}

func changed(scope map[string]string, change map[string]*string) map[string]string {
	after := map[string]string{}
	maps.Copy(after, scope)
	for key, text := range change {
		delete(after, key)
		if text != nil {
			after[key] = *text
		}
	}
	return after
}

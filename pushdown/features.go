package pushdown

import (
	"maps"
	"slices"
	"strings"
)

// Feature is the name of something that changes only speed, and so can be turned off:
// by ?without=, or by the fallback. A feature of one field has the field after a colon.
type Feature string

// FeatureKind says what has to be done again once a feature is turned off.
type FeatureKind uint8

const (
	// Rule is a rewrite of the plan, or a form of request that rules choose.
	Rule FeatureKind = iota
	// Strategy is one way to read a physical node.
	Strategy
	// Rewrite changes the logical plan before pushdown sees it.
	Rewrite
)

var features = map[Feature]FeatureKind{}

// NewFeature registers a name. Call it only to set a package's variable.
func NewFeature(name string, kind FeatureKind) Feature {
	features[Feature(name)] = kind
	return Feature(name)
}

// AllPushdown stands for everything that the coordinator can do instead.
var AllPushdown = NewFeature("pushdown", Rule)

// Of returns the feature as it applies to one field.
func (f Feature) Of(path string) Feature { return f + ":" + Feature(path) }

// Base returns the feature without its field.
func (f Feature) Base() Feature {
	base, _, _ := strings.Cut(string(f), ":")
	return Feature(base)
}

// Kind is that of a registered feature.
func (f Feature) Kind() FeatureKind { return features[f.Base()] }

// IsKnown reports whether the name is registered.
func (f Feature) IsKnown() bool {
	_, known := features[f.Base()]
	return known
}

// FeatureNames lists the registered names, sorted.
func FeatureNames() (names []string) {
	for _, f := range slices.Sorted(maps.Keys(features)) {
		names = append(names, string(f))
	}
	return names
}

// Features is a set of features that are turned off.
type Features map[Feature]bool

// With returns a copy that holds more.
func (set Features) With(more ...Feature) Features {
	grown := Features{}
	maps.Copy(grown, set)
	for _, f := range more {
		grown[f] = true
	}
	return grown
}

// Allows reports whether a feature may be used.
func (set Features) Allows(f Feature) bool { return !set[AllPushdown] && !set[f] && !set[f.Base()] }

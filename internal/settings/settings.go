// Package settings holds the official plugin's documented limits and defaults.
package settings

import "time"

// Settings are the values in force for one query. Each tag is the plugin's key.
type Settings struct {
	Enabled            bool          `setting:"plugins.ppl.enabled"`
	Timeout            time.Duration `setting:"plugins.ppl.query.timeout"`
	SizeLimit          int           `setting:"plugins.query.size_limit"`
	FieldTypeTolerance bool          `setting:"plugins.query.field_type_tolerance"`
	AllJoinTypes       bool          `setting:"plugins.calcite.all_join_types.allowed"`
	LegacyPreferred    bool          `setting:"plugins.ppl.syntax.legacy.preferred"`
	RexMaxMatch        int           `setting:"plugins.ppl.rex.max_match.limit"`

	// Zero is unlimited for these three.
	ValuesLimit     int `setting:"plugins.ppl.values.max.limit"`
	SubsearchMaxOut int `setting:"plugins.ppl.subsearch.maxout"`
	JoinMaxOut      int `setting:"plugins.ppl.join.subsearch_maxout"`

	PatternMethod         string `setting:"plugins.ppl.pattern.method"`
	PatternMode           string `setting:"plugins.ppl.pattern.mode"`
	PatternMaxSampleCount int    `setting:"plugins.ppl.pattern.max.sample.count"`
	PatternBufferLimit    int    `setting:"plugins.ppl.pattern.buffer.limit"`
	PatternNumberedTokens bool   `setting:"plugins.ppl.pattern.show.numbered.token"`
}

// Defaults are the plugin's, except that no operator's input is cut unasked.
func Defaults() Settings {
	return Settings{
		Enabled:               true,
		Timeout:               300 * time.Second,
		SizeLimit:             10_000,
		FieldTypeTolerance:    true,
		LegacyPreferred:       true,
		RexMaxMatch:           10,
		PatternMethod:         "simple_pattern",
		PatternMode:           "label",
		PatternMaxSampleCount: 10,
		PatternBufferLimit:    100_000,
	}
}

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
	RexMaxMatch        int           `setting:"plugins.ppl.rex.max_match.limit" min:"1"`
	Pushdown           bool          `setting:"plugins.calcite.pushdown.enabled"`

	SQLEnabled      bool          `setting:"plugins.sql.enabled"`
	CursorKeepAlive time.Duration `setting:"plugins.sql.cursor.keep_alive"`

	// Zero is unlimited for these four, and for Timeout.
	ExpressionDepth int `setting:"plugins.query.max_expression_depth"`
	ValuesLimit     int `setting:"plugins.ppl.values.max.limit" min:"-1"`
	SubsearchMaxOut int `setting:"plugins.ppl.subsearch.maxout" min:"-1"`
	JoinMaxOut      int `setting:"plugins.ppl.join.subsearch_maxout" min:"-1"`

	PatternMethod         string `setting:"plugins.ppl.pattern.method" match:"simple_pattern|brain"`
	PatternMode           string `setting:"plugins.ppl.pattern.mode" match:"label|aggregation"`
	PatternMaxSampleCount int    `setting:"plugins.ppl.pattern.max.sample.count"`
	PatternBufferLimit    int    `setting:"plugins.ppl.pattern.buffer.limit" min:"50000"`
	PatternNumberedTokens bool   `setting:"plugins.ppl.pattern.show.numbered.token"`
}

// Defaults are the plugin's, except that no operator's input is cut unasked.
func Defaults() Settings {
	return Settings{
		Enabled:               true,
		SQLEnabled:            true,
		CursorKeepAlive:       time.Minute,
		Timeout:               300 * time.Second,
		SizeLimit:             10_000,
		FieldTypeTolerance:    true,
		LegacyPreferred:       true,
		Pushdown:              true,
		RexMaxMatch:           10,
		PatternMethod:         "simple_pattern",
		PatternMode:           "label",
		PatternMaxSampleCount: 10,
		PatternBufferLimit:    100_000,
	}
}

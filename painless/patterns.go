package painless

import (
	"pplproxy/internal/ansi"
	"pplproxy/internal/dsl"
	"pplproxy/internal/function"
	"pplproxy/internal/pattern"
	"pplproxy/internal/value"
)

func init() { specialForms[function.PatternOf] = patternOf }

// longestLine keeps the maskers far below the node's limit on loops.
const longestLine = 100_000

func patternOf(b *Builder, args []Term, result value.Type) Term {
	class, ok := pattern.ClassOf(args[2].constant.Text())
	if !ok || args[1].constant.Text() != pattern.Simple || args[0].Type != value.String {
		return b.Decline("this pattern")
	}
	form := &Form{
		Takes: []Kind{Whole}, TakesNulls: true,
		Body: "String line = lineOf(a); return line == null ? '' : maskClass(line, b, c);",
	}
	return Term{code: b.apply("patternOf", form, result, b.code(args[0]), b.param(class.Table()), b.param(class.Runs)), Type: result}
}

// Sequences is the map of the patterns command as an aggregation.
//
// Its value is {"parts": n} if a shard overflowed, where n estimates how many
// times. Otherwise it is "indices", one per shard, and "entries" of the form
// [key, count, samples]. A key is the sequence, or with Keys a list of it and their
// values. A sample is [line, _seq_no, position in indices].
type Sequences struct {
	// Line and Keys are paths of _source.
	Line string
	Keys []string
	// Class is what to mask, or nil for Brain's masks, or those of Auto.
	Auto       bool
	Class      *pattern.Class
	MaxSamples int
	// MaxEntries and MaxBytes cap the state on a shard.
	MaxEntries, MaxBytes int
}

// Unmasked starts a sequence of Auto that is a line for the proxy to mask. No masked one has this character.
const Unmasked = "\n"

// Aggregation returns the scripted_metric.
func (s Sequences) Aggregation() dsl.Object {
	params := dsl.Object{
		"line": s.Line, "keys": append([]string{}, s.Keys...), "samples": s.MaxSamples,
		"entries": s.MaxEntries, "bytes": s.MaxBytes, "longest": longestLine,
	}
	mask := "maskBrain(line)"
	if s.Class != nil {
		mask, params["members"], params["runs"] = "maskClass(line, params.members, params.runs)", s.Class.Table(), s.Class.Runs
	} else if s.Auto {
		words := dsl.Object{"unmasked": Unmasked, "colours": ansi.Signs}
		for name, list := range pattern.AutoWords() {
			words[name] = list
		}
		mask, params["words"] = "maskAuto(line, params.words)", words
	}
	masker := map[string]string{"maskLine": "String maskLine(String line, Map params) { return " + mask + "; }"}
	return dsl.Object{"scripted_metric": dsl.Object{
		"params":         params,
		"init_script":    "state.table = new HashMap(); state.tally = new long[3];",
		"map_script":     link("countSequence(state, params, doc);", masker),
		"combine_script": link("return shardSequences(state);", nil),
		"reduce_script":  link("return mergedSequences(states, params.samples);", nil),
	}}
}

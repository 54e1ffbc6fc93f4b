// Package pattern finds the templates that log lines were printed from.
//
// Every method masks a line into a sequence. For a streaming method that is the
// pattern. A TwoPass method then learns from the distinct sequences and their
// counts, so its result cannot depend on the order or the sharding of the lines.
//
// A method is one file, which registers it. Start reading at Method.
package pattern

import (
	"maps"
	"slices"

	"pplproxy/internal/regex"
)

// Variable stands for a part of a line that varies.
const Variable = "<*>"

// Masker turns a line into its sequence, which is valid until the next call. It
// is for use by one goroutine.
type Masker func(line string) ([]byte, error)

// Method is one way to find patterns.
type Method interface {
	// NewMasker takes the user's regular expression, or "". Methods may ignore it.
	NewMasker(expression string, limit regex.TimeLimit) (Masker, error)
}

// TwoPass is a method that must see all sequences before it names a pattern.
type TwoPass interface {
	Method
	Learn(corpus Corpus, tuning Tuning) (Model, error)
}

// Corpus is the distinct sequences of some lines.
type Corpus interface {
	// Each visits them in ascending order. It may be called many times.
	Each(visit func(sequence string, lines int64) error) error
	// Reserve accounts for memory that the model keeps.
	Reserve(bytes int64) error
}

// Tuning holds the options that bear on learning.
type Tuning struct {
	VariableCount  int
	FrequencyShare float32
	// Numbered is set if the labels will be shown with numbered placeholders.
	Numbered bool
}

// DefaultTuning is the official plugin's.
func DefaultTuning() Tuning { return Tuning{VariableCount: 5, FrequencyShare: 0.3} }

// Model names the sequences of the corpus it was learned from. It is for use by
// one goroutine.
type Model interface {
	// Pattern is what aggregation mode counts a sequence under.
	Pattern(sequence string) string
	// Label is what label mode shows, which a method may choose differently.
	Label(sequence string) (string, error)
}

var methods = map[string]Method{}

// Lookup finds a method by its name in lower case.
func Lookup(name string) (Method, bool) {
	method, ok := methods[name]
	return method, ok
}

// Names lists the methods, sorted.
func Names() []string { return slices.Sorted(maps.Keys(methods)) }

// Learn runs a method's reduce. A streaming method's sequences are its patterns.
func Learn(method Method, corpus Corpus, tuning Tuning) (Model, error) {
	if learner, ok := method.(TwoPass); ok {
		return learner.Learn(corpus, tuning)
	}
	return renamed(nil), nil
}

// renamed is a model that lists the sequences which are not their own pattern.
type renamed map[string]string

func (r renamed) Pattern(sequence string) string {
	if pattern, ok := r[sequence]; ok {
		return pattern
	}
	return sequence
}

func (r renamed) Label(sequence string) (string, error) { return r.Pattern(sequence), nil }

// entrySize is what a map entry costs beside its text, in bytes.
const entrySize = 64

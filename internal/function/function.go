// Package function is the table of PPL's operators, functions and aggregates.
// An entry's Go form defines its meaning.
//
// Each file holds the table of one category and registers it. Start reading at
// Function.
package function

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"pplproxy/internal/regex"
	"pplproxy/internal/settings"
	"pplproxy/internal/value"
)

// Env is what a function may know beyond its arguments.
type Env struct {
	Context  context.Context
	Now      time.Time // fixed for the query
	Settings settings.Settings
	// Zone is the query's. It makes every clock time of an instant, and every instant of a clock time.
	Zone      value.Zone
	RegexTime regex.TimeLimit

	readToday atomic.Bool
	// patterns holds each regular expression of the query by its source, compiled once.
	patterns sync.Map
}

// today is for a function whose result depends on the date only for some values.
func (e *Env) today() time.Time {
	e.readToday.Store(true)
	return value.OfDate(e.Zone.WallAt(e.Now)).Time()
}

// timestampAt returns the instant at which the query's clocks show a wall time.
func (e *Env) timestampAt(wall time.Time) value.Value {
	return value.OfTimestamp(e.Zone.InstantAt(wall))
}

// ReadToday reports whether a result depends on the date, though its functions are Immutable.
func (e *Env) ReadToday() bool { return e.readToday.Load() }

// Eval computes one call. It must not keep or change args.
type Eval func(env *Env, args []value.Value) (value.Value, error)

// Site is what is known of a call before any row is read.
type Site struct {
	Types     []value.Type
	Constants []*value.Value // nil where the argument is not a literal
	Result    value.Type
	Shared    *Shared // may be nil
}

// Volatility says what a result depends on beside the arguments.
type Volatility uint8

// The volatilities.
const (
	Immutable Volatility = iota
	PerQuery             // reads Env.Now
	PerRow               // differs from call to call
)

// Function is one scalar function or operator.
type Function struct {
	Name     string
	Aliases  []string
	Category string // set by register
	Doc      string // one or two sentences; entries without one are internal
	Sig      Signature
	// Usage shows a call that Sig does not describe. An entry with no Sig is only
	// documentation: the binder rewrites its calls.
	Usage string
	// Returns names the result of an entry with no Sig.
	Returns string

	// Eval gets arguments already converted as Sig says. It sees no null unless
	// TakesNulls is set, and no array except in a parameter that takes one whole:
	// otherwise it is applied to each value of a multi-valued argument.
	Eval Eval
	// Prepare replaces Eval where work can be done once per call site, such as
	// compiling a regex. Its error is reported before the query runs.
	Prepare func(env *Env, site Site) (Eval, error)

	TakesNulls bool
	// Prints is for a function that reads values of any type as text, and gives no string.
	// Like all that give a string, it gets the timestamps among them as they are shown.
	Prints     bool
	Volatility Volatility
	// NeverFails is for a function that has no error for any value, so that a call whose
	// result is not read may be left out. Running out of time does not count.
	NeverFails bool
}

func (f *Function) String() string { return f.Name }

func (f Function) alsoCalled(aliases ...string) Function {
	f.Aliases = aliases
	return f
}

// Forms lists the ways to write a call.
func (f *Function) Forms() []string {
	if f.Usage != "" {
		return []string{f.Usage}
	}
	return f.Sig.forms(f.Name)
}

var functions = map[string]*Function{}

func register(category string, table []Function) {
	for i := range table {
		f := &table[i]
		f.Category = category
		addNames(functions, f, f.Name, f.Aliases)
	}
}

func addNames[T any](registry map[string]*T, entry *T, name string, aliases []string) {
	for _, name := range append([]string{name}, aliases...) {
		if registry[name] != nil {
			panic("function registered twice: " + name)
		}
		registry[name] = entry
	}
}

// Lookup finds a function by name or alias, in any case.
func Lookup(name string) (*Function, bool) {
	f, ok := functions[strings.ToLower(name)]
	return f, ok
}

// Named returns a function that the caller knows to exist.
func Named(name string) *Function {
	f, ok := functions[name]
	if !ok {
		panic("no such function: " + name)
	}
	return f
}

// Names lists all names and aliases, sorted.
func Names() []string { return slices.Sorted(maps.Keys(functions)) }

// IsInternal reports whether a name is one that only the binder writes.
func IsInternal(name string) bool { return strings.HasPrefix(name, "$") }

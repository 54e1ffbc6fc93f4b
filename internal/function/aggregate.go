package function

import (
	"maps"
	"slices"
	"strings"

	"pplproxy/internal/value"
)

// Accumulator folds the rows of one group.
type Accumulator interface {
	// Add takes one row's arguments as they are: null, multi-valued or, from a
	// dynamic column, of any kind. It clones what it keeps, and returns the bytes
	// by which it grew.
	Add(args []value.Value) (grown int64, err error)
	// Result may be called at any time, and Add again after it.
	Result() (value.Value, error)
}

// Aggregate is one aggregate function.
type Aggregate struct {
	Name    string
	Aliases []string
	Doc     string
	Sig     Signature
	// Prepare checks a call site and returns the maker of its accumulators.
	Prepare func(env *Env, site Site) (func() Accumulator, error)
	// AnyOrder is set where rows in any order give the same result, up to float rounding.
	AnyOrder bool
	// MergedBy names the aggregate that turns its results over parts of the rows into that
	// over all, if there is one. For avg, each part weighs as much as it has values.
	MergedBy string
	// HasState is set if, for want of that, its accumulators are Mergeable.
	HasState bool
}

func (a *Aggregate) String() string { return a.Name }

var aggregates = map[string]*Aggregate{}

func registerAggregates(table []Aggregate) {
	for i := range table {
		addNames(aggregates, &table[i], table[i].Name, table[i].Aliases)
	}
}

// LookupAggregate finds an aggregate by name or alias, in any case.
func LookupAggregate(name string) (*Aggregate, bool) {
	a, ok := aggregates[strings.ToLower(name)]
	return a, ok
}

// AggregateNames lists all names and aliases, sorted.
func AggregateNames() []string { return slices.Sorted(maps.Keys(aggregates)) }

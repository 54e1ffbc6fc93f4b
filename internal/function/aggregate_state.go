package function

import (
	"fmt"

	"pplproxy/internal/value"
)

// Mergeable is an accumulator that can take over what another has seen.
type Mergeable interface {
	Accumulator
	// State stands for the rows so far.
	State() (value.Value, error)
	// Merge adds the rows that a State stands for, and returns the bytes by which it grew.
	Merge(state value.Value) (grown int64, err error)
}

// Staged returns a variant of an aggregate that HasState. With fromStates, its first argument
// is the states of parts of the rows. With toState, its result is a state.
func (a *Aggregate) Staged(fromStates, toState bool) *Aggregate {
	variant := &Aggregate{Name: fmt.Sprintf("%s(from states: %t, to state: %t)", a.Name, fromStates, toState), AnyOrder: a.AnyOrder}
	variant.Prepare = func(env *Env, site Site) (func() Accumulator, error) {
		start, err := a.Prepare(env, site)
		return func() Accumulator { return &staged{start().(Mergeable), fromStates, toState} }, err
	}
	return variant
}

type staged struct {
	Mergeable
	fromStates, toState bool
}

func (s *staged) Add(args []value.Value) (int64, error) {
	if !s.fromStates {
		return s.Mergeable.Add(args)
	}
	return s.Merge(args[0])
}

func (s *staged) Result() (value.Value, error) {
	if !s.toState {
		return s.Mergeable.Result()
	}
	return s.State()
}

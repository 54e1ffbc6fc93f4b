package syntax

import (
	"reflect"

	"pplproxy/internal/diag"
)

// sizeCheck bounds what the parser reads in a loop and later stages walk by recursion.
type sizeCheck struct {
	Limits
	commands int
}

// walk visits a tree. chain counts the expressions above v.
func (c *sizeCheck) walk(v reflect.Value, chain int) (err error) {
	switch v.Kind() {
	case reflect.Interface:
		if v.Type() == reflect.TypeFor[Command]() && !v.IsNil() {
			if c.commands++; c.Commands > 0 && c.commands > c.Commands {
				return diag.New(diag.LimitExceeded, "the query has more than %d commands", c.Commands).Hint("split it, or raise limits.commands")
			}
		} else if chain++; c.Chain > 0 && chain > c.Chain+c.Depth {
			return diag.New(diag.LimitExceeded, "the query has more than %d operators in a row", c.Chain).
				Hint("use in (...) for a list of values, or raise limits.chain")
		}
		return c.walk(v.Elem(), chain)
	case reflect.Pointer:
		return c.walk(v.Elem(), chain)
	case reflect.Struct:
		for i := 0; i < v.NumField() && err == nil; i++ {
			err = c.walk(v.Field(i), chain)
		}
	case reflect.Slice:
		for i := 0; i < v.Len() && err == nil; i++ {
			err = c.walk(v.Index(i), chain)
		}
	}
	return err
}

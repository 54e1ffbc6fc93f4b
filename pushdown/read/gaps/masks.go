package gaps

import (
	"cmp"
	"context"
	"slices"
)

// maskable lists the fields whose gaps a mask would hide, since it changes the length of their values.
func (c *check) maskable() (paths []string) {
	for _, gap := range c.Gaps {
		if gap.Longest > 0 {
			paths = append(paths, gap.Source)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// checkUnmasked fails if a look at those fields would prove nothing about their true values.
func (c *check) checkUnmasked(ctx context.Context) error {
	for _, path := range c.maskable() {
		if masked, err := c.IsMasked(ctx, path); masked || err != nil {
			return cmp.Or(err, errNoProofs)
		}
	}
	return nil
}

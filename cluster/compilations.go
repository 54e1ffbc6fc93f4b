package cluster

import (
	"context"
	"crypto/sha256"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"

	"pplproxy/internal/dsl"
)

// A node compiles 75 scripts of a kind in five minutes, for all its users, and keeps 100.
const compilationPeriod, keptScripts = 5 * time.Minute, 100

// compilations keeps the new scripts that a proxy sends within a budget.
type compilations struct {
	mu     sync.Mutex
	known  *expirable.LRU[[sha256.Size]byte, bool]
	recent []time.Time
}

type budgetKey struct{}

// WithCompilations returns a context whose searches may bring so many new scripts in
// five minutes, together with all others. Zero is any number.
func WithCompilations(ctx context.Context, most int) context.Context {
	return context.WithValue(ctx, budgetKey{}, most)
}

// admit refuses a search as a node would, before the node has to.
func (c *compilations) admit(ctx context.Context, body dsl.Object) error {
	most, _ := ctx.Value(budgetKey{}).(int)
	if most == 0 {
		return nil
	}
	var scripts [][sha256.Size]byte
	eachScript(body, "", "", func(text string) { scripts = append(scripts, sha256.Sum256([]byte(text))) })
	if len(scripts) == 0 {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent = slices.DeleteFunc(c.recent, func(t time.Time) bool { return time.Since(t) > compilationPeriod })
	for _, script := range scripts {
		if _, known := c.known.Get(script); known {
			continue
		}
		if len(c.recent) >= most {
			return errNoCompilations
		}
		c.recent = append(c.recent, time.Now())
		c.known.Add(script, true)
	}
	return nil
}

// eachScript finds the scripts in the part of a request that has some key, in an object under outer.
func eachScript(part any, key, outer string, found func(string)) {
	switch part := part.(type) {
	case string:
		if strings.HasSuffix(key, "_script") || (key == "source" && strings.HasSuffix(outer, "script")) {
			found(outer + part)
		}
	case dsl.Object:
		for name, member := range part {
			eachScript(member, name, key, found)
		}
	case []dsl.Object:
		for _, item := range part {
			eachScript(item, key, outer, found)
		}
	case []any:
		for _, item := range part {
			eachScript(item, key, outer, found)
		}
	}
}

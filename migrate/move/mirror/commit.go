package mirror

import (
	"context"
	"net/http"
	"slices"

	"pplproxy/internal/indexname"
)

// commitCopies flushes the copies whose translog is asynchronous.
// A crash would else take writes from them that were long safe on the old side.
func (m *Mirror) commitCopies(ctx context.Context) error {
	var names []string
	for _, p := range m.pairsAt(m.states) {
		if p.copied != nil && p.copied.isAsync() && !slices.Equal(p.stateOfCopy.Heads, p.stateOfCopy.Committed) {
			names = append(names, p.copied.name)
		}
	}
	for _, list := range indexname.Lists(names) {
		if err := send(ctx, m.to, http.MethodPost, nil, list, "_flush"); err != nil {
			return err
		}
	}
	return nil
}
